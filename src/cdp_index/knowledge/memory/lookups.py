"""What other subjects ask of memory's tables. Hooks load this, so it imports none of its types."""

from collections.abc import Iterable, Sequence

import apsw

from cdp_index.store.index.items import as_json

# Subqueries to join with. `item_id` is the atom.
CITATIONS = "(SELECT item_id, kind, target, path FROM atom_evidence)"
# Each citation at the `place` and symbol `name` that it was given, and again where it has moved.
CITED_PLACES = """(
    SELECT item_id, ordinal, target, now_target, relation, path AS place, symbol AS name
    FROM atom_evidence
    UNION ALL
    SELECT item_id, ordinal, target, now_target, relation, now_path, now_symbol
    FROM atom_evidence
)"""


def held_after(item: str, time: str) -> str:
    """Return SQL that is false if the row `item` is an atom that had ended by the SQL `time`."""
    return f"""(
        {item}.kind != 'memory' OR {item}.status = 'active'
        OR (SELECT ended_at FROM atoms WHERE item_id = {item}.id) > {time}
    )"""


def count_atoms(db: apsw.Connection) -> int:
    """Count every atom, ended or not, whoever may read it."""
    count: int = db.execute("SELECT count(*) FROM atoms").get
    return count


def atoms_among(db: apsw.Connection, ids: Iterable[str]) -> list[str]:
    """Return the `ids` that are atoms', sorted, whoever may read them."""
    rows = db.execute(
        "SELECT item_id FROM atoms WHERE item_id IN (SELECT value FROM json_each(:ids))"
        " ORDER BY item_id",
        {"ids": as_json(list(ids))},
    )
    return [atom_id for (atom_id,) in rows]


def evidence_of(
    db: apsw.Connection, atom_id: str
) -> list[tuple[str, str, str, str | None, str | None]]:
    """Return the kind, target, relation, path and symbol of each citation of an atom, in order."""
    rows = db.execute(
        "SELECT kind, target, relation, path, symbol FROM atom_evidence"
        " WHERE item_id = :id ORDER BY ordinal",
        {"id": atom_id},
    )
    return list(rows)


def is_any_cited(db: apsw.Connection, paths: Sequence[str]) -> bool:
    """Say whether an atom cites one of `paths`, or something that has moved to one."""
    found = db.execute(
        f"SELECT 1 FROM {CITED_PLACES}"
        " WHERE place IN (SELECT value FROM json_each(:paths)) LIMIT 1",
        {"paths": as_json(paths)},
    )
    return bool(found.get)
