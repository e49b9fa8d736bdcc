"""A D1 copy's schema: the index's migrations, and the views that units are written through.

D1 has no transaction that spans requests, and its REST API does not promise one for a batch. A
single statement is always atomic, so a unit is one row inserted into `publish_units`, whose
trigger replaces the unit's rows, its full-text rows and its digest together.
"""

import hashlib
import re
from collections.abc import Iterator
from functools import cache

import apsw

from cdp_index.sharing.database import projected
from cdp_index.sharing.tables import ITEMS, TABLES, Table
from cdp_index.store.index.database import MIGRATIONS

# Created before anything else, so it also marks the database as ours. A unit too large for one
# request waits here, where no reader looks, until it is complete.
PIECES = "publish_pieces"
FIRST = (
    f"""CREATE TABLE IF NOT EXISTS {PIECES} (
        digest TEXT NOT NULL, ordinal INTEGER NOT NULL, piece_json TEXT NOT NULL,
        PRIMARY KEY (digest, ordinal)
    ) STRICT""",
    """CREATE TABLE IF NOT EXISTS migrations (
        version INTEGER PRIMARY KEY, name TEXT NOT NULL, applied_at TEXT NOT NULL
    ) STRICT""",
    "DROP VIEW IF EXISTS publish_units",
    "DROP VIEW IF EXISTS publish_rows",
)

# A piece is `[table, rows]`. A unit with no digest is deleted, and one that D1 has is skipped.
_UNIT_TRIGGER = f"""
CREATE TRIGGER IF NOT EXISTS publish_unit INSTEAD OF INSERT ON publish_units
WHEN NEW.digest IS NOT (
    SELECT digest FROM published_units WHERE table_name = NEW.table_name AND id = NEW.id
)
BEGIN
    SELECT RAISE(ABORT, 'another publish is running')
    WHERE NEW.waiting != (SELECT count(*) FROM {PIECES} WHERE digest = NEW.digest);

    INSERT INTO passages_fts (passages_fts, rowid, heading, text, terms)
    SELECT 'delete', num, heading, text, terms FROM passages
    WHERE item_num = (SELECT num FROM knowledge_items WHERE {{item}});
    INSERT INTO knowledge_items_fts (knowledge_items_fts, rowid, title, body, keywords, terms)
    SELECT 'delete', num, title, body, keywords, terms FROM knowledge_items WHERE {{item}};
    DELETE FROM knowledge_items WHERE {{item}};
    {{deletions}}
    DELETE FROM published_units WHERE table_name = NEW.table_name AND id = NEW.id;

    INSERT INTO publish_rows SELECT NEW.id, piece_json ->> 0, piece_json -> 1
    FROM {PIECES} WHERE digest = NEW.digest ORDER BY ordinal;
    DELETE FROM {PIECES} WHERE digest = NEW.digest;
    INSERT INTO publish_rows SELECT NEW.id, value ->> 0, value -> 1 FROM json_each(NEW.pieces_json);

    INSERT INTO knowledge_items_fts (rowid, title, body, keywords, terms)
    SELECT num, title, body, keywords, terms FROM knowledge_items WHERE {{item}};
    INSERT INTO passages_fts (rowid, heading, text, terms)
    SELECT num, heading, text, terms FROM passages
    WHERE item_num = (SELECT num FROM knowledge_items WHERE {{item}});
    INSERT INTO published_units SELECT NEW.table_name, NEW.id, NEW.digest
    WHERE NEW.digest IS NOT NULL;
END"""


@cache
def migrations() -> dict[str, list[str]]:
    """Return each migration's statements by its name, in a form that can run twice."""
    files = sorted(MIGRATIONS.glob("*.sql"))
    return {file.name: list(_statements(file.read_text("utf-8"))) for file in files}


def adds_column(statement: str) -> bool:
    """Say whether this is the one sort of statement that cannot run twice."""
    return statement.startswith("ALTER TABLE") and " ADD COLUMN " in statement


@cache
def columns() -> dict[str, list[str]]:
    """Return the columns that are sent, by table. D1 gives its own nums."""
    with projected("public", ()) as db:
        sql = "SELECT name FROM pragma_table_info(?) WHERE name NOT IN ('num', 'item_num')"
        return {table: [name for (name,) in db.execute(sql, (table,))] for table in TABLES}


def last_statements() -> list[str]:
    """Return what follows the migrations."""
    deletions = "\n".join(
        f"DELETE FROM {name} WHERE id = NEW.id AND NEW.table_name = '{name}'"
        " AND NEW.digest IS NULL;"
        for name, table in TABLES.items()
        if _is_plain(table)
    )
    item = f"id = NEW.id AND NEW.table_name = '{ITEMS.name}'"
    return [
        # Otherwise FTS5 records a deletion by listing the deleted words again.
        "INSERT INTO knowledge_items_fts (knowledge_items_fts, rank) VALUES ('secure-delete', 1)",
        "INSERT INTO passages_fts (passages_fts, rank) VALUES ('secure-delete', 1)",
        "CREATE VIEW IF NOT EXISTS publish_rows (id, table_name, rows_json) AS SELECT 0, 0, 0",
        *(_rows_trigger(table) for table in TABLES.values()),
        "CREATE VIEW IF NOT EXISTS publish_units (table_name, id, digest, waiting, pieces_json)"
        " AS SELECT 0, 0, 0, 0, 0",
        _UNIT_TRIGGER.format(item=item, deletions=deletions).strip(),
    ]


@cache
def stamp() -> str:
    """Return what changes whenever a copy must be migrated and written again."""
    return hashlib.sha256(repr([*migrations(), *last_statements()]).encode()).hexdigest()[:16]


def _is_plain(table: Table) -> bool:
    """Say whether the table's rows are units with no parts, which are updated in place."""
    return not table.owner and table is not ITEMS


def _rows_trigger(table: Table) -> str:
    values = {name: f"value ->> {place}" for place, name in enumerate(columns()[table.name])}
    updates = ", ".join(f"{name} = excluded.{name}" for name in values if name != "id")
    if table.owner == "item_num":
        values["item_num"] = "(SELECT num FROM knowledge_items WHERE id = NEW.id)"
    conflict = f"WHERE TRUE ON CONFLICT (id) DO UPDATE SET {updates}" if _is_plain(table) else ""
    return f"""CREATE TRIGGER IF NOT EXISTS publish_{table.name} INSTEAD OF INSERT ON publish_rows
        WHEN NEW.table_name = '{table.name}'
        BEGIN
            INSERT INTO {table.name} ({", ".join(values)})
            SELECT {", ".join(values.values())} FROM json_each(NEW.rows_json) {conflict};
        END"""


def _statements(script: str) -> Iterator[str]:
    statement = ""
    for line in script.splitlines(keepends=True):
        if not line.lstrip().startswith("--"):
            statement += line
        if apsw.complete(statement):
            yield re.sub(r"^CREATE [A-Z ]*(TABLE|INDEX)", r"\g<0> IF NOT EXISTS", statement.strip())
            statement = ""
