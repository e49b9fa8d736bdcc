"""What the graph reads of an atom."""

import apsw


def evidence_rows(
    db: apsw.Connection, atom: str
) -> list[tuple[str, str, str, str | None, str | None]]:
    """Return the kind, target, relation, path and symbol of each piece of evidence, in order."""
    rows = db.execute(
        "SELECT kind, target, relation, path, symbol FROM atom_evidence"
        " WHERE item_id = :atom ORDER BY ordinal",
        {"atom": atom},
    )
    return list(rows)
