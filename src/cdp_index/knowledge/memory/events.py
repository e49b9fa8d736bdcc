"""The events of the `memory` stream: the stored format of atoms."""

import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from cdp_index.store.records.events import Event, Forget, Id
from cdp_index.store.repo.sections import Visibility

STREAM = "memory"

AtomType = Literal["fact", "decision", "goal", "constraint", "architecture", "state", "skill"]
Provenance = Literal["observed", "stated", "inferred"]


class Value(msgspec.Struct, frozen=True, omit_defaults=True):
    """A value as the atom spells it, and hashes of the names that the code gave it to."""

    text: str
    names: tuple[str, ...] = ()
    # How many names in all had this value.
    holders: int = 1


class Seen(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a cited symbol or file was like. It holds no code, only hashes."""

    # Of a symbol: its code, its code without its name, and its longest word.
    digest: str = ""
    shape: str = ""
    clue: Annotated[str, Meta(pattern=r"^(\d\d?:\w+)?$")] = ""
    # Of the file: what to know it by under another name.
    size: int = 0
    sketch: str = ""
    values: tuple[Value, ...] = ()
    # Its look-alikes: places that already looked the same, to which it cannot have moved.
    twins: tuple[str, ...] = ()
    # A symbol's digest without its type annotations, if it has any.
    bare: str = ""
    # The atom's own words: those that were there, and those that it rightly said were not.
    names: tuple[str, ...] = ()
    denied: tuple[str, ...] = ()


class Named(msgspec.Struct, frozen=True, omit_defaults=True):
    """A path or an identifier that an atom names and the checkout had, with what stood by it."""

    text: Annotated[str, Meta(pattern=r"^[\w.-][\w./-]{0,400}\Z")]
    is_path: bool = False
    values: tuple[Value, ...] = ()
    version: Annotated[str, Meta(pattern=r"^[\d.]{0,20}\Z")] = ""

    def __post_init__(self) -> None:
        if ".." in self.text.split("/"):
            raise ValueError("no named path can leave the repository")


class Evidence(msgspec.Struct, frozen=True, omit_defaults=True):
    """Something that an atom cites. A path is from the root; a symbol is `path#name`."""

    kind: Literal["file", "symbol", "commit", "test", "url", "item"]
    target: str
    relation: Literal["supports", "contradicts"] = "supports"
    seen: Seen | None = None

    def __post_init__(self) -> None:
        if "\0" in self.target and "\0" in (self.path or ""):
            raise ValueError("no path can hold a NUL character")

    @property
    def path(self) -> str | None:
        """The file that it is in, if it is in one."""
        is_local = self.kind in ("file", "symbol", "test")
        return re.split(r"#|::|:\d", self.target)[0] if is_local else None

    @property
    def symbol(self) -> str | None:
        """The dotted name that it cites in that file, if any."""
        named = re.search(r"(?:#|::)([^\[]+)", self.target) if self.path else None
        return named[1].replace("::", ".") if named else None


def merged(*groups: Iterable[Evidence]) -> tuple[Evidence, ...]:
    """Return each citation once, as it was last seen."""
    return tuple({(e.target, e.relation): e for group in groups for e in group}.values())


class Remember(Event, frozen=True):
    """A new atom, whose id is this event's."""

    text: str
    type: AtomType = "fact"
    title: str | None = None
    key: str | None = None
    tags: tuple[str, ...] = ()
    reasoning: str | None = None
    alternatives: tuple[str, ...] = ()
    confidence: Annotated[float, Meta(ge=0, le=1)] = 1.0
    provenance: Provenance = "stated"
    evidence: tuple[Evidence, ...] = ()
    visibility: Visibility = "internal"
    supersedes: tuple[Id, ...] = ()
    # The first atoms of the lines that it continues. Two ends of one line are a dispute.
    origins: tuple[Id, ...] = ()
    # The atoms that a summary was made from.
    sources: tuple[Id, ...] = ()
    named: tuple[Named, ...] = ()

    def subjects(self) -> Sequence[str]:
        return (self.id, *self.supersedes)


class _AboutAtom(Event, frozen=True):
    atom: Id

    def subjects(self) -> Sequence[str]:
        return (self.atom,)


class Annotate(_AboutAtom, frozen=True):
    """More for an atom, from a write that repeated its text. It only ever adds."""

    tags: tuple[str, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    title: str | None = None
    key: str | None = None
    reasoning: str | None = None
    alternatives: tuple[str, ...] = ()


class Confirm(_AboutAtom, frozen=True):
    """Someone checked that the atom still holds."""

    # What it cites, as it was then, and the targets that had gone or moved.
    evidence: tuple[Evidence, ...] = ()
    dropped: tuple[str, ...] = ()
    # What it names, if that was looked for again.
    named: tuple[Named, ...] | None = None


class Promote(_AboutAtom, frozen=True):
    """Repositories that link this one may read the atom."""


class Demote(_AboutAtom, frozen=True):
    """Withdraws `promotions`. It names them, so no machine's clock decides the outcome."""

    promotions: tuple[Id, ...]


class Retire(_AboutAtom, frozen=True):
    """The atom no longer holds, or with `archived` is no longer of interest."""

    reason: str | None = None
    status: Literal["retired", "archived", "superseded"] = "retired"


class Replace(Event, frozen=True):
    """A verdict that `keep` supersedes `atoms`."""

    keep: Id
    atoms: tuple[Id, ...]
    # Earlier verdicts that went the other way, and that this one was made in sight of.
    overrules: tuple[Id, ...] = ()

    def subjects(self) -> Sequence[str]:
        return (self.keep, *self.atoms)


class BothHold(Event, frozen=True, tag="both-hold"):
    """A verdict that `atoms` do not contradict one another."""

    atoms: Annotated[tuple[Id, ...], Meta(min_length=1, max_length=100)]

    def subjects(self) -> Sequence[str]:
        return self.atoms


MemoryEvent = (
    Remember | Annotate | Confirm | Retire | Replace | BothHold | Promote | Demote | Forget
)
