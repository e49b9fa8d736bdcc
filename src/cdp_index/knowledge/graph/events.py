"""The events of the `graph` stream: the stored format of entities and relationships."""

from collections.abc import Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from cdp_index.knowledge.memory.events import Provenance
from cdp_index.store.records.events import Event, Forget, Id
from cdp_index.store.repo.sections import Visibility

STREAM = "graph"
# A relationship with exactly these roles is an edge, and any other is a hyperedge.
EDGE_ROLES = ("source", "target")


class Citation(msgspec.Struct, frozen=True, omit_defaults=True):
    """The item that a record was taken from. `path` is filled in from the item."""

    item: str
    line: Annotated[int, Meta(ge=1, le=2**31)] | None = None
    quote: str | None = None
    path: str | None = None


class Creation(Event, frozen=True, kw_only=True):
    """Brings `target` into being. A repeat adds to it, and one after a deletion starts afresh."""

    target: Id
    visibility: Visibility = "internal"
    provenance: Provenance = "stated"
    source: Citation | None = None

    def subjects(self) -> Sequence[str]:
        return (self.target,)


class Add(Creation, frozen=True, kw_only=True):
    """An entity."""

    name: str | None = None
    type: str
    aliases: tuple[str, ...] = ()
    properties: dict[str, Any] = {}


class Relate(Creation, frozen=True, kw_only=True):
    """A relationship. Each member is a role and an entity's id."""

    type: str
    members: Annotated[tuple[tuple[str, str], ...], Meta(min_length=2, max_length=200)]
    properties: dict[str, Any] = {}


class Observe(Creation, frozen=True, kw_only=True):
    """An observation."""

    entity: str
    content: str
    category: str | None = None


class Update(Event, frozen=True):
    """A change to an entity or a relationship. A null property is removed."""

    target: Id
    name: str | None = None
    type: str | None = None
    aliases: tuple[str, ...] = ()
    remove_aliases: tuple[str, ...] = ()
    properties: dict[str, Any] = {}

    def subjects(self) -> Sequence[str]:
        return (self.target,)


class Delete(Event, frozen=True):
    """Ends `target`. An entity takes with it what was recorded about it until then."""

    target: Id

    def subjects(self) -> Sequence[str]:
        return (self.target,)


class Merge(Event, frozen=True):
    """`duplicate` is the same entity as `target`."""

    target: Id
    duplicate: Id

    def subjects(self) -> Sequence[str]:
        return (self.target, self.duplicate)


GraphEvent = Add | Relate | Observe | Update | Delete | Merge | Forget
