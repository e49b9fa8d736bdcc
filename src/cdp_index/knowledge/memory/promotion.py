"""Promotion: offering an atom to the repositories that link this one."""

from collections.abc import Sequence

import apsw

from cdp_index.errors import RefusedError
from cdp_index.knowledge.memory.atoms import Atom, find_atom, read_atoms
from cdp_index.knowledge.memory.events import STREAM, Demote, MemoryEvent, Promote
from cdp_index.knowledge.memory.fold import LOADER, fold_atom, store_atoms
from cdp_index.knowledge.memory.remember import current_atom, store
from cdp_index.store.index.events import EventLoader, Logged
from cdp_index.store.index.view import View
from cdp_index.store.index.writer import Writer
from cdp_index.store.records.audiences import is_tracked

_Log = Sequence[Logged[MemoryEvent]]


def promote(writer: Writer, reference: str) -> Atom:
    """Offer an active, tracked atom to peers."""
    atom = current_atom(writer, reference)
    if not is_tracked(atom.visibility):
        raise RefusedError(
            f"Atom {atom.id} is {atom.visibility}, so it cannot be promoted.",
            "Revise it with the visibility internal first, if the team may read it.",
        )
    if not _promotions(LOADER.events_of(writer.view.db, [atom.id])[atom.id]):
        event = Promote(**writer.header(), atom=atom.id)
        store(writer, writer.projects.named(atom.project), [(atom.visibility, event)])
    return atom


def demote(writer: Writer, reference: str) -> Atom:
    """Stop offering an atom to peers."""
    atom = find_atom(writer.view, reference)
    if in_force := _promotions(LOADER.events_of(writer.view.db, [atom.id])[atom.id]):
        event = Demote(**writer.header(), atom=atom.id, promotions=in_force)
        store(writer, writer.projects.named(atom.project), [(atom.visibility, event)])
    return atom


def promoted_atoms(view: View) -> list[Atom]:
    """Return the atoms that peers see, in order of id."""
    rows = view.db.execute(
        """
        SELECT DISTINCT subject FROM events
        WHERE stream = :stream AND event_json ->> 'op' = 'promote' ORDER BY subject
        """,
        {"stream": STREAM},
    )
    logs = LOADER.events_of(view.db, [atom_id for (atom_id,) in rows])
    return read_atoms(view, [atom_id for atom_id, log in logs.items() if _is_shared(atom_id, log)])


def _promotions(log: _Log) -> tuple[str, ...]:
    events = [each.event for each in log]
    withdrawn = {id_ for event in events if isinstance(event, Demote) for id_ in event.promotions}
    return tuple(e.id for e in events if isinstance(e, Promote) and e.id not in withdrawn)


def _is_shared(atom_id: str, log: _Log) -> bool:
    atom = fold_atom(atom_id, log) if _promotions(log) else None
    return atom is not None and atom.status == "active" and is_tracked(atom.visibility)


def _store_shared(db: apsw.Connection, logs: dict[str, list[Logged[MemoryEvent]]]) -> None:
    store_atoms(db, {id_: log if _is_shared(id_, log) else [] for id_, log in logs.items()})


# For the index of a peer. No other atom gets a row, so none can show as a rival or in a chain.
PEER_LOADER: EventLoader[MemoryEvent] = EventLoader(
    STREAM, MemoryEvent, _store_shared, LOADER.revision
)
