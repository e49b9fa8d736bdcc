"""Looking through atoms: lists, and how one came to be."""

from collections.abc import Iterator, Sequence
from typing import get_args

import msgspec

from cdp_index.errors import UsageError, require_within
from cdp_index.knowledge.memory.atoms import Atom, AtomStatus, find_atom, read_atoms
from cdp_index.knowledge.memory.events import (
    Annotate,
    AtomType,
    BothHold,
    Confirm,
    Demote,
    MemoryEvent,
    Promote,
    Remember,
    Replace,
    Retire,
)
from cdp_index.knowledge.memory.fold import LOADER
from cdp_index.store.index.items import as_json
from cdp_index.store.index.kinds import MEMORY, all_of
from cdp_index.store.index.view import View


class Change(msgspec.Struct, frozen=True):
    """One thing that happened to an atom."""

    at: str
    by: str
    action: str
    atom: str
    text: str
    detail: str | None


class History(msgspec.Struct, frozen=True):
    """An atom with all its predecessors and successors, and what happened to them, oldest first."""

    atoms: list[Atom]
    changes: list[Change]


def list_atoms(
    view: View,
    *,
    type: str | None = None,
    tags: Sequence[str] = (),
    status: str = "active",
    limit: int | None = None,
) -> list[Atom]:
    """Return the atoms of the reader's projects, newest first."""
    for name, value, choices in (
        ("type", type, get_args(AtomType)),
        ("status", status, (*get_args(AtomStatus), "all")),
    ):
        if value is not None and value.lower() not in choices:
            raise UsageError(
                f"There is no {name} {value[:40]!r}.", f"Use one of: {', '.join(choices)}."
            )
    if limit is not None:
        require_within("limit", limit, 1)
    wanted = {tag.strip().lstrip("#").lower() for tag in tags}
    rows = view.db.execute(
        f"""
        SELECT item.id FROM knowledge_items AS item
        WHERE {all_of("item", lambda kind: kind is MEMORY)} AND {view.in_scope("item")}
          AND lower(:status) IN (item.status, 'all')
          AND item.type = coalesce(lower(:type), item.type)
          AND NOT EXISTS (
            SELECT value FROM json_each(:tags)
            EXCEPT SELECT tag FROM item_tags WHERE item_num = item.num
          )
        ORDER BY item.occurred_at DESC, item.id DESC LIMIT :limit
        """,
        {"status": status, "type": type, "tags": as_json(wanted), "limit": min(limit or -1, 2**62)},
    )
    return read_atoms(view, [atom_id for (atom_id,) in rows])


def history(view: View, reference: str) -> History:
    """Return the line that an atom belongs to."""
    found: dict[str, Atom] = {}
    waiting = [find_atom(view, reference)]
    while waiting:
        found |= {atom.id: atom for atom in waiting}
        kin = {each for atom in waiting for each in (*atom.supersedes, *atom.superseded_by)}
        waiting = read_atoms(view, sorted(kin - found.keys()))
    happened = [
        (logged.event, action, atom_id, detail)
        for atom_id, log in LOADER.events_of(view.db, list(found)).items()
        for logged in log
        for action, detail in _describe(view, atom_id, logged.event)
    ]
    happened.sort(key=lambda each: (each[0].order, each[1] == "added", each[2]))
    changes = [
        Change(event.at, event.by if view.is_team else "", action, id, found[id].text, detail)
        for event, action, id, detail in happened
    ]
    born = {id: event.order for event, action, id, _ in happened if action == "added"}
    atoms = sorted(found.values(), key=lambda atom: (born.get(atom.id, atom.at), atom.id))
    return History(atoms, changes)


def _describe(view: View, atom_id: str, event: MemoryEvent) -> Iterator[tuple[str, str | None]]:
    """Yield what `event` did to the atom, naming only atoms that this audience may read."""

    def for_team(words: str | None) -> str | None:
        return words if words and view.is_team else None

    match event:
        case Remember() if event.id == atom_id:
            yield "added", for_team(event.reasoning)
        case Remember(id=successor) | Replace(keep=successor) if successor != atom_id:
            yield "superseded", f"by {successor}" if read_atoms(view, [successor]) else None
        case BothHold():
            if others := [atom.id for atom in read_atoms(view, event.atoms) if atom.id != atom_id]:
                yield "both-hold", f"with {', '.join(others)}"
        case Annotate():
            added = [*(f"#{tag}" for tag in event.tags), *(each.target for each in event.evidence)]
            yield "annotated", for_team(" ".join(added))
        case Confirm():
            changes = [f"no longer cites {target}" for target in event.dropped]
            changes += [f"saw {each.target}" for each in event.evidence]
            yield "confirmed", for_team("; ".join(changes))
        case Promote() | Demote():
            yield "promoted" if isinstance(event, Promote) else "demoted", None
        case Retire():
            yield event.status, for_team(event.reason)
