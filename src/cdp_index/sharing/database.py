"""Storing units in a SQLite file that has the index's schema, and can be searched on its own."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path

import apsw
import msgspec

from cdp_index.sharing.projection import BATCH, Row, Unit
from cdp_index.sharing.tables import ITEMS, PARTS
from cdp_index.store.index.database import MIGRATIONS, migrate, transaction
from cdp_index.store.index.exported import APPLICATION_ID, AUDIENCE_KEY
from cdp_index.store.index.items import Item, Passage, put_items
from cdp_index.store.index.kinds import WORD_INDEXES
from cdp_index.store.index.meta import set_meta
from cdp_index.store.records.batching import batched

# Required columns that the projection withholds.
_BLANKS = {"projects": {"created_at": "", "updated_at": ""}, "sources": {"config_json": "{}"}}


def write_database(file: Path, audience: str, units: Iterable[Unit]) -> None:
    """Write a new database at `file`. The same units give the same bytes."""
    with projected(audience, units) as db:
        merge_words(db)
        # A copy has no free space, in which this run's times would linger.
        db.execute("VACUUM INTO :file", {"file": str(file)})


def merge_words(db: apsw.Connection) -> None:
    """Merge each full-text table into one segment, which drops the words of deleted items."""
    for words in WORD_INDEXES:
        for table in filter(None, (words.items, words.passages)):
            db.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")


@contextmanager
def projected(audience: str, units: Iterable[Unit]) -> Iterator[apsw.Connection]:
    """Lend a temporary database that holds `units` and nothing else."""
    with closing(apsw.Connection("")) as db:
        db.execute("PRAGMA foreign_keys = ON; PRAGMA cache_size = -32000")
        prepare(db, audience)
        with transaction(db):
            put_units(db, units)
        yield db


def prepare(db: apsw.Connection, audience: str) -> None:
    """Give `db` the index's schema, and mark it as a projection for `audience`."""
    migrate(db, MIGRATIONS)
    db.execute("UPDATE migrations SET applied_at = ''")
    db.pragma("application_id", APPLICATION_ID)
    set_meta(db, AUDIENCE_KEY, audience)


def put_units(db: apsw.Connection, units: Iterable[Unit]) -> None:
    """Add `units`, each replacing any with its id. Foreign keys must be on."""
    for table, group in groupby(units, lambda unit: unit.table):
        for batch in batched(group, BATCH):
            if table == ITEMS.name:
                _put_items(db, batch)
            else:
                rows = [unit.row | _BLANKS.get(table, {}) for unit in batch]
                updates = ", ".join(f"{name} = excluded.{name}" for name in rows[0])
                _insert(db, table, rows, f"ON CONFLICT (id) DO UPDATE SET {updates}")


def _put_items(db: apsw.Connection, units: Sequence[Unit]) -> None:
    # The index's own writer derives the search terms, from the projected text alone.
    nums = put_items(db, [_item(unit) for unit in units])
    db.execute(
        """
        UPDATE knowledge_items SET ingested_at = '' WHERE num >= :first;
        DELETE FROM vector_outbox;
        """,
        {"first": nums[0]},
    )
    for part in PARTS:
        rows = [
            {part.owner: num if part.owner == "item_num" else unit.id} | row
            for num, unit in zip(nums, units, strict=True)
            for row in unit.parts.get(part.name, ())
        ]
        if rows and part.name != "passages":
            _insert(db, part.name, rows)


def _item(unit: Unit) -> Item:
    row = dict(unit.row)
    row["project"] = row.pop("project_id")
    row["payload"] = msgspec.json.decode(row.pop("payload_json"))
    passages = [
        Passage(each["line"], each["end_line"], each["heading"], each["text"])
        for each in unit.parts.get("passages", ())
    ]
    return Item(**row, passages=passages)


def _insert(db: apsw.Connection, table: str, rows: Sequence[Row], conflict: str = "") -> None:
    names, marks = ", ".join(rows[0]), ", ".join("?" * len(rows[0]))
    db.executemany(
        f"INSERT INTO {table} ({names}) VALUES ({marks}) {conflict}",
        (tuple(row.values()) for row in rows),
    )
