"""Units as the rows that D1 will hold, cut into pieces that fit its limits."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import apsw
import msgspec

from cdp_index.providers.d1.schema import columns
from cdp_index.sharing.database import projected, put_units
from cdp_index.sharing.projection import BATCH, Unit
from cdp_index.sharing.tables import TABLES
from cdp_index.store.index.database import transaction
from cdp_index.store.records.batching import batched

T = TypeVar("T")

# D1's 2,000,000 bytes for a row or a parameter, less room for what wraps a row on its way.
MAX_ROW_BYTES = 1_990_000
# What one request carries, unless one row is larger. D1 ends a request after 30 seconds.
REQUEST_BYTES = 1_000_000

# Each row is a JSON array, which keeps nulls and 64-bit integers as bound parameters would not.
Rows = dict[str, list[bytes]]


def staged(audience: str, units: Iterable[Unit]) -> Iterator[tuple[Unit, Rows]]:
    """Return each unit with its rows by table, as the index's own writer stores them."""
    for batch in batched(units, BATCH):
        with projected(audience, ()) as db:
            # The project and the source that a changed item names are in D1 already.
            db.pragma("foreign_keys", False)
            with transaction(db):
                put_units(db, batch)
            for unit in batch:
                yield unit, {name: _rows(db, name, unit) for name in (unit.table, *unit.parts)}


def pieces(rows: Rows) -> list[bytes]:
    """Return `[table, rows]` arrays, in an order that foreign keys accept."""
    return [
        b'["%s",[%s]]' % (table.encode(), b",".join(group))
        for table in TABLES
        for group in packed(rows.get(table, ()), len)
    ]


def packed(values: Iterable[T], size: Callable[[T], int]) -> Iterator[list[T]]:
    """Group `values`, in order, so that a group fits a request or has one member."""
    group: list[T] = []
    total = 0
    for value in values:
        if group and total + size(value) > REQUEST_BYTES:
            yield group
            group, total = [], 0
        group.append(value)
        total += size(value)
    if group:
        yield group


def _rows(db: apsw.Connection, name: str, unit: Unit) -> list[bytes]:
    table = TABLES[name]
    own = "(SELECT num FROM knowledge_items WHERE id = ?)" if table.owner == "item_num" else "?"
    sql = f"""SELECT {", ".join(columns()[name])} FROM {name}
        WHERE {table.owner or "id"} = {own} ORDER BY {", ".join(table.key) or 1}"""
    return [msgspec.json.encode(row) for row in db.execute(sql, (unit.id,))]
