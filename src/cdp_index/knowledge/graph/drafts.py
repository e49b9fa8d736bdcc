"""What a caller asks to record, and the checks that need no index."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import msgspec

from cdp_index.errors import LimitError, UsageError
from cdp_index.knowledge.graph.events import EDGE_ROLES, Citation
from cdp_index.knowledge.graph.model import name_key
from cdp_index.knowledge.memory.events import Provenance
from cdp_index.store.repo.sections import Visibility

MAX_NAME = 300
MAX_PROPERTIES = 20_000


class Draft(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What all drafts share. A record is at least as guarded as its members and its source."""

    visibility: Visibility | None = None
    provenance: Provenance = "stated"
    source: Citation | None = None


class NewEntity(Draft, frozen=True):
    """An entity to create, or to add to if the project has one of this name and type."""

    name: str | None = None
    type: str = "entity"
    aliases: tuple[str, ...] = ()
    properties: dict[str, Any] = {}
    observations: tuple[str, ...] = ()


class NewMember(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An entity, by id, name or TYPE:NAME, and its role."""

    entity: str
    role: str = "member"


class NewRelationship(Draft, frozen=True):
    """A relationship. The roles `source` and `target` make an edge, and any others a hyperedge."""

    type: str
    members: tuple[NewMember, ...]
    properties: dict[str, Any] = {}


class NewObservation(Draft, frozen=True):
    """Something to note about an entity."""

    entity: str
    content: str
    category: str | None = None


D = TypeVar("D", bound=Draft)


def edge_members(source: str, target: str) -> tuple[NewMember, ...]:
    """Return the members of an edge from `source` to `target`."""
    return tuple(map(NewMember, (source, target), EDGE_ROLES))


def with_ends(given: NewRelationship | Mapping[str, Any]) -> NewRelationship | Mapping[str, Any]:
    """Read a mapping's `source` and `target`, where they name entities, as members."""
    if not isinstance(given, Mapping):
        return given
    fields = {key: value for key, value in given.items() if value is not None}
    # A `source` that is not text is a citation.
    ends = [NewMember(fields.pop(r), r) for r in EDGE_ROLES if isinstance(fields.get(r), str)]
    members = fields.get("members", ())
    return fields | {"members": [*ends, *members] if isinstance(members, list | tuple) else members}


def read_drafts(given: Iterable[D | Mapping[str, Any]], kind: type[D]) -> list[D]:
    """Return drafts from drafts or mappings, with every field's type checked."""
    try:
        return msgspec.convert(msgspec.to_builtins(list(given)), list[kind])  # type: ignore[valid-type]
    except (msgspec.ValidationError, TypeError, RecursionError, UnicodeError) as error:
        fields = ", ".join(kind.__struct_fields__)
        raise UsageError(
            f"That is not a valid {kind.__name__}: {str(error)[:200]}.",
            f"Its fields are: {fields}.",
        ) from None


def clean_name(name: str, field: str = "name") -> str:
    """Return a name on one line."""
    if len(name) > MAX_NAME:
        raise LimitError(
            f"`{field}` has {len(name):,} characters; the limit is {MAX_NAME}.", "Shorten it."
        )
    if not name_key(name):
        raise UsageError(f"`{field}` is empty.", "Give some text.")
    return " ".join(name.split())


def clean_label(label: str, field: str = "type") -> str:
    """Return a type, role or category as it is stored: in lower case."""
    return name_key(clean_name(label, field))


def clean_properties(properties: Mapping[str, Any]) -> dict[str, Any]:
    """Return properties as they will read back, unless they are not JSON or are too large."""
    if not properties:
        return {}
    try:
        text = json.dumps(dict(properties), allow_nan=False, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(
            f"`properties` is not JSON: {str(error)[:100]}.",
            "Use text, finite numbers, booleans, lists and objects.",
        ) from None
    if len(text) > MAX_PROPERTIES:
        raise LimitError(
            f"`properties` has {len(text):,} characters; the limit is {MAX_PROPERTIES:,}.",
            "Put the detail in a Markdown file.",
        )
    return dict(json.loads(text))
