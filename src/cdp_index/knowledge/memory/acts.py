"""Explicit acts on atoms that exist: revise, retire, confirm and resolve."""

from collections.abc import Mapping, Sequence
from typing import Literal

import msgspec

from cdp_index.errors import UsageError
from cdp_index.knowledge.memory.atoms import Atom, read_atoms
from cdp_index.knowledge.memory.disputes import sides
from cdp_index.knowledge.memory.drafts import read_draft
from cdp_index.knowledge.memory.events import BothHold, Confirm, MemoryEvent, Retire
from cdp_index.knowledge.memory.evidence import followed
from cdp_index.knowledge.memory.fold import LOADER, verdicts_in_force
from cdp_index.knowledge.memory.named import named_in
from cdp_index.knowledge.memory.remember import (
    Remembered,
    current_atom,
    remember,
    replace_events,
    require_replaceable,
    store,
    with_duplicates,
)
from cdp_index.knowledge.memory.topics import wording
from cdp_index.store.index.access import Access
from cdp_index.store.index.writer import Writer
from cdp_index.store.records.audiences import is_tracked, strictest
from cdp_index.store.records.checks import check_record
from cdp_index.store.repo.sections import Visibility

Verdict = Literal["replace", "both-hold"]

_KEPT = (
    "text",
    "title",
    "type",
    "key",
    "tags",
    "reasoning",
    "alternatives",
    "evidence",
    "visibility",
)


class Resolved(msgspec.Struct, frozen=True):
    """A verdict on the atom `id` and the `others`."""

    id: str
    verdict: Verdict
    others: list[Atom]


def revise(
    writer: Writer,
    access: Access,
    reference: str,
    changes: Mapping[str, object],
    *,
    allow_sensitive: bool,
) -> Remembered:
    """Supersede an atom with a copy that has `changes`, so the old wording stays in history."""
    changes = {name: value for name, value in changes.items() if value is not None}
    if not changes:
        raise UsageError("Nothing was given to change.", "Give new text or another field.")
    old = current_atom(writer, reference)
    kept = {name: getattr(old, name) for name in _KEPT}
    if "text" not in changes:
        # Retagging a guess does not make it a statement.
        provenance = (
            "stated" if old.confirmed_at and old.provenance == "inferred" else old.provenance
        )
        kept |= {"provenance": provenance, "confidence": old.confidence, "sources": old.sources}
    elif "evidence" not in changes:
        # New words are about the code as it is now. Other changes leave its drift as it is.
        now = followed(writer.repo, old, str(changes["text"]))
        kept["evidence"] = [now.get(each) or each for each in old.evidence]
    draft = read_draft(kept | changes | {"supersedes": old.id})
    return remember(writer, access, draft, allow_sensitive=allow_sensitive)


def retire(writer: Writer, reference: str, reason: str | None) -> Atom:
    """End an atom that no longer holds and has no successor."""
    atom = current_atom(writer, reference)
    check_record({"reason": reason}, tracked=is_tracked(atom.visibility))
    events = [
        Retire(**writer.header(), atom=each.id, reason=reason or None)
        for each in with_duplicates(writer, [atom])
    ]
    return _act(writer, atom, [(atom.visibility, event) for event in events])


def confirm(writer: Writer, reference: str) -> Atom:
    """Record that an atom was checked and still holds, and what its evidence shows now."""
    atom = current_atom(writer, reference)
    now = followed(writer.repo, atom, atom.text)
    event = Confirm(
        **writer.header(),
        atom=atom.id,
        evidence=tuple(new for old, new in now.items() if new and new != old),
        named=named_in(writer, atom.text, list(filter(None, now.values()))),
        dropped=tuple(
            old.target for old, new in now.items() if not new or new.target != old.target
        ),
    )
    return _act(writer, atom, [(atom.visibility, event)])


def resolve(writer: Writer, reference: str, others: Sequence[str], verdict: str) -> Resolved:
    """Rule that an atom replaces `others`, or holds beside them: by default, all its rivals."""
    if verdict not in ("replace", "both-hold"):
        raise UsageError("That is not a verdict.", "Use replace or both-hold.")
    atom = current_atom(writer, reference)
    own = wording(atom.project, atom.text)
    if others:
        named = [current_atom(writer, other) for other in others]
    else:
        named = read_atoms(
            writer.view, [side.id for side in sides(writer.view, atom.id) if side.wording != own]
        )
    rest = [other for other in with_duplicates(writer, named) if other.id != atom.id]
    if not rest:
        raise UsageError(f"Nothing disputes {atom.id}.", "Name the other atoms after it.")
    if verdict == "both-hold":
        # The sides of one dispute all hold together. Any other atom was only compared with this
        # one, and may yet correct another that is named.
        disputing = {side.wording for side in sides(writer.view, atom.id)}
        rivals = [other for other in named if wording(other.project, other.text) in disputing]
        groups = [rivals, *([other] for other in named if other not in rivals)]
        events = [e for group in groups if group for e in _both_hold(writer, [atom, *group])]
        _act(writer, atom, events)
        return Resolved(atom.id, "both-hold", rest)
    require_replaceable(atom.visibility, rest)
    log = LOADER.events_of(writer.view.db, [atom.id])[atom.id]
    losers = {other.id for other in rest}
    opposed = [
        each.id
        for each in verdicts_in_force([logged.event for logged in log])
        if each.keep in losers
    ]
    _act(writer, atom, replace_events(writer, atom.id, atom.visibility, rest, opposed))
    return Resolved(atom.id, "replace", read_atoms(writer.view, [other.id for other in rest]))


def _both_hold(writer: Writer, atoms: Sequence[Atom]) -> list[tuple[Visibility, MemoryEvent]]:
    """The team gets the verdict on the atoms that it shares; the whole one stays private."""
    shared = [atom for atom in atoms if is_tracked(atom.visibility)]
    groups = [atoms] if len(shared) in (0, 1, len(atoms)) else [shared, atoms]
    if len(atoms) > 100:
        raise UsageError("One verdict covers at most 100 atoms.", "Name fewer.")
    return [
        (
            strictest(*(atom.visibility for atom in group)),
            BothHold(**writer.header(), atoms=tuple(atom.id for atom in group)),
        )
        for group in groups
    ]


def _act(writer: Writer, atom: Atom, events: Sequence[tuple[Visibility, MemoryEvent]]) -> Atom:
    store(writer, writer.projects.named(atom.project), events)
    return read_atoms(writer.view, [atom.id])[0]
