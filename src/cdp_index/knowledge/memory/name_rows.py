"""The rows of what atoms name. Every read loads this, so it is apart from the looking."""

from collections.abc import Mapping, Sequence

import apsw
import msgspec

from cdp_index.knowledge.memory.atoms import Atom
from cdp_index.knowledge.memory.events import Confirm, MemoryEvent, Named, Remember
from cdp_index.store.index.events import Logged


def store_named(
    db: apsw.Connection, atoms: Sequence[Atom], logs: Mapping[str, Sequence[Logged[MemoryEvent]]]
) -> None:
    """Add a row for each thing that an active atom named when it was written or last confirmed."""
    rows = []
    for atom in atoms:
        named: Sequence[Named] = ()
        for event in (each.event for each in logs[atom.id] if atom.status == "active"):
            if isinstance(event, Remember | Confirm) and event.subjects()[0] == atom.id:
                named = named if event.named is None else event.named
        rows += [(atom.id, n, e.text, msgspec.json.encode(e).decode()) for n, e in enumerate(named)]
    # A name that another atom has is being watched already.
    db.executemany(
        """
        INSERT INTO atom_names (item_id, ordinal, name, named_json, is_due, path)
        SELECT ?1, ?2, ?3, ?4, count(*) = 0, max(path) FROM (
            SELECT path FROM atom_names
            WHERE named_json = ?4 AND NOT is_due AND reason IS NULL LIMIT 1
        )
        """,
        rows,
    )
