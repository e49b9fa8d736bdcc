"""A D1 database as a hosted copy."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import apsw
import msgspec

from cdp_index.errors import RefusedError, ServiceError, TooNewError
from cdp_index.providers.d1 import schema
from cdp_index.providers.d1.client import Client, Statement
from cdp_index.providers.d1.schema import columns
from cdp_index.sharing.database import projected, put_units
from cdp_index.sharing.projection import BATCH, Unit
from cdp_index.sharing.publish import Key, Published, is_time_due, publish
from cdp_index.sharing.tables import TABLES
from cdp_index.store.index.access import Access
from cdp_index.store.index.database import transaction
from cdp_index.store.index.exported import AUDIENCE_KEY, PUBLISHED_KEY
from cdp_index.store.records.batching import batched
from cdp_index.store.records.times import timestamp

DIGESTS_PER_PAGE = 20_000
# A unit counts as at least this much of a request. Deleting one costs as its text does, which is
# unknown here.
_LEAST_BYTES, _DELETION_BYTES = 1_000, 10_000
# How a request that took too long or was too large may be answered.
_TOO_MUCH = (400, 413, 500, 504)
_SCHEMA_KEY = "published_schema"
_WRITE = """INSERT INTO publish_units
    SELECT value ->> 0, value ->> 1, value ->> 2, value ->> 3, value -> 4 FROM json_each(?)"""
_MAKE_ANOTHER = (
    "Create an empty database with `wrangler d1 create`, and put its id in the settings."
)
T = TypeVar("T")

# D1's 2,000,000 bytes for a row or a parameter, less room for what wraps a row on its way.
MAX_ROW_BYTES = 1_990_000
# What one request carries, unless one row is larger. D1 ends a request after 30 seconds.
REQUEST_BYTES = 1_000_000

# Each row is a JSON array, which keeps nulls and 64-bit integers as bound parameters would not.
Rows = dict[str, list[bytes]]


def publish_d1(access: Access, client: Client, audience: str, *, dry_run: bool) -> Published:
    """Bring a database up to date. A unit that D1 cannot hold is left out, and named."""
    target = _Database(client)
    done = publish(access, target, audience, dry_run=dry_run)
    if is_time_due(done, target.published_at):
        client.query("INSERT OR REPLACE INTO meta VALUES (?, ?)", PUBLISHED_KEY, timestamp())
    dropped = len(target.refused.keys() & target.held.keys())
    return msgspec.structs.replace(
        done,
        added=done.added - len(target.refused) + dropped,
        changed=done.changed - dropped,
        removed=done.removed + dropped,
        refused=list(target.refused.values()),
    )


class _Database:
    """The target. `digests` comes first, and learns what `prepare` must do."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._applied: set[int] = set()
        self._is_current = False
        self.published_at: str | None = None
        self.held: dict[Key, str] = {}
        self.refused: dict[Key, str] = {}

    @property
    def name(self) -> str:
        return f"D1 database {self._client.database}"

    def digests(self, audience: str) -> dict[Key, str]:
        tables = self._tables()
        if "migrations" in tables:
            rows = self._client.query("SELECT version FROM migrations")
            self._applied = {row["version"] for row in rows}
        if self._applied - {int(name[:4]) for name in schema.migrations()}:
            raise TooNewError(
                f"The {self.name} was written by a newer release of cdp-index.",
                "Upgrade cdp-index; the database was not changed.",
            )
        if "meta" in tables:
            meta = self._meta(audience)
            self._is_current = meta.get(_SCHEMA_KEY) == schema.stamp()
            self.published_at = meta.get(PUBLISHED_KEY)
        if "published_units" in tables:
            # After a migration every unit is written again, as the index loads every file again.
            self.held = {key: each if self._is_current else "" for key, each in self._digests()}
        return self.held

    def prepare(self, audience: str) -> None:
        self._audience = audience
        if not self._is_current:
            self._migrate()
        # What an interrupted run left waiting may since have been forgotten.
        self._client.query(f"DELETE FROM {schema.PIECES}")

    def put(self, units: Iterable[Unit]) -> None:
        for group in packed(self._entries(units), lambda sized: max(sized[1], _LEAST_BYTES)):
            self._write([entry for entry, _ in group])

    def remove(self, keys: Sequence[Key]) -> None:
        for entries in packed(map(_entry, keys), lambda _: _DELETION_BYTES):
            self._write(entries)

    def _tables(self) -> set[str]:
        rows = self._client.query("SELECT name FROM sqlite_master WHERE type = 'table'")
        tables = {row["name"] for row in rows if not row["name"].startswith(("_cf_", "sqlite_"))}
        if tables and schema.PIECES not in tables:
            raise RefusedError(
                f"The {self.name} has tables that `publish` did not make.", _MAKE_ANOTHER
            )
        return tables

    def _meta(self, audience: str) -> dict[str, str]:
        meta = {row["key"]: row["value"] for row in self._client.query("SELECT * FROM meta")}
        if (held := meta.get(AUDIENCE_KEY, audience)) != audience:
            raise RefusedError(
                f"The {self.name} is published for the {held} audience, not the {audience}.",
                _MAKE_ANOTHER,
            )
        return meta

    def _digests(self) -> Iterator[tuple[Key, str]]:
        sql = f"""SELECT table_name, id, digest FROM published_units
            WHERE (table_name, id) > (?, ?) ORDER BY table_name, id LIMIT {DIGESTS_PER_PAGE}"""
        key = Key("", "")
        while True:
            rows = self._client.query(sql, *key)
            for row in rows:
                key = Key(row["table_name"], row["id"])
                yield key, row["digest"]
            if len(rows) < DIGESTS_PER_PAGE:
                return

    def _migrate(self) -> None:
        steps = [Statement(sql) for sql in schema.FIRST]
        for name, statements in schema.migrations().items():
            if int(name[:4]) not in self._applied:
                for sql in statements:
                    if schema.adds_column(sql):
                        self._add_column(steps, sql)
                        steps = []
                    else:
                        steps.append(Statement(sql))
                record = "INSERT OR IGNORE INTO migrations VALUES (?, ?, '')"
                steps.append(Statement(record, (name[:4], name)))
        claim = Statement(
            "INSERT OR IGNORE INTO meta VALUES (?, ?)", (AUDIENCE_KEY, self._audience)
        )
        self._client.batch([*steps, claim])
        # Another publisher may have claimed the empty database first.
        self._meta(self._audience)
        self._client.batch([
            *map(Statement, schema.last_statements()),
            Statement("UPDATE published_units SET digest = ''"),
            Statement("INSERT OR REPLACE INTO meta VALUES (?, ?)", (_SCHEMA_KEY, schema.stamp())),
        ])  # fmt: skip

    def _add_column(self, before: list[Statement], sql: str) -> None:
        """Send a statement that has no IF NOT EXISTS alone, since a lost reply repeats it."""
        if before:
            self._client.batch(before)
        try:
            self._client.query(sql)
        except ServiceError as error:
            if "duplicate column name" not in error.message:
                raise

    def _entries(self, units: Iterable[Unit]) -> Iterator[tuple[bytes, int]]:
        """Return each unit's entry and size, having sent ahead the pieces of a large one."""
        for unit, rows in staged(self._audience, units):
            key, digest = Key(unit.table, unit.id), unit.digest()
            size = max(len(row) for each in rows.values() for row in each)
            if size > MAX_ROW_BYTES:
                self.refused[key] = (
                    f"{unit.row.get('path') or unit.table} ({unit.id}) was not published: with its"
                    f" search terms it takes {size:,} bytes, and a row of D1 holds"
                    f" {MAX_ROW_BYTES:,}. Split it, or add it to `exclude`."
                )
                # An older version may hold text that has since been taken out.
                yield _entry(key), _DELETION_BYTES
            elif (total := sum(map(len, cut := pieces(rows)))) <= REQUEST_BYTES:
                yield _entry(key, digest, cut), total
            else:
                sql = f"INSERT OR REPLACE INTO {schema.PIECES} VALUES (?, ?, ?)"
                for ordinal, piece in enumerate(cut):
                    self._client.query(sql, digest, str(ordinal), piece.decode())
                yield _entry(key, digest, waiting=len(cut)), total

    def _write(self, entries: Sequence[bytes]) -> None:
        try:
            self._client.query(_WRITE, (b"[%s]" % b",".join(entries)).decode())
        except ServiceError as error:
            if error.status not in _TOO_MUCH or len(entries) == 1:
                raise
            half = len(entries) // 2
            self._write(entries[:half])
            self._write(entries[half:])


def _entry(
    key: Key, digest: str | None = None, cut: Sequence[bytes] = (), waiting: int = 0
) -> bytes:
    """Return a row of `publish_units`, as JSON. With no digest, it deletes the unit."""
    return msgspec.json.encode([*key, digest, waiting, [msgspec.Raw(piece) for piece in cut]])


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
