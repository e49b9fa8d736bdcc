"""Running a user's own SQL, which may only read, within limits of time and size."""

import math
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import apsw
import msgspec

from cdp_index.errors import CdpIndexError, LimitError, RefusedError, UsageError
from cdp_index.store.index.database import BUSY_MS

MAX_ROWS = 100_000
MAX_COLUMNS = 100
MAX_VALUE_BYTES = 10_000_000
MAX_RESULT_BYTES = 100_000_000

Cell = str | int | float | None
Params = Sequence[Any] | Mapping[str, Any]

_READS = {apsw.SQLITE_SELECT, apsw.SQLITE_READ, apsw.SQLITE_FUNCTION, apsw.SQLITE_RECURSIVE}
# These take an argument that only says what to describe.
_DESCRIBING_PRAGMAS = {
    "foreign_key_check", "foreign_key_list", "index_info", "index_list", "index_xinfo",
    "integrity_check", "quick_check", "table_info", "table_list", "table_xinfo",
}  # fmt: skip
# These only report when they are given no argument.
_REPORTING_PRAGMAS = {
    "application_id", "collation_list", "compile_options", "data_version", "database_list",
    "encoding", "foreign_keys", "freelist_count", "function_list", "journal_mode", "module_list",
    "page_count", "page_size", "pragma_list", "schema_version", "user_version",
}  # fmt: skip


class Table(msgspec.Struct, frozen=True):
    """A query's result. Blobs are spelled in hexadecimal."""

    columns: list[str]
    rows: list[list[Cell]]


def run_sql(path: Path, statement: str, params: Params = (), *, timeout: float = 10) -> Table:
    """Run one reading statement on the database at `path`, for at most `timeout` seconds."""
    if not timeout > 0:
        raise UsageError(f"The timeout is {timeout}.", "Give a number of seconds above 0.")
    with closing(apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READONLY)) as db:
        _confine(db, timeout)
        try:
            return _table(db, statement, params)
        except (apsw.AuthError, apsw.ReadOnlyError):
            raise _refusal() from None
        except (apsw.TooBigError, MemoryError):
            raise LimitError(
                f"A value is larger than {MAX_VALUE_BYTES // 10**6} MB.", "Select less of it."
            ) from None
        except apsw.SQLError as error:
            raise _explain(db, str(error)) from None
        except KeyError as error:
            raise UsageError(f"The parameter {error} has no value.", "Give it one.") from None
        except (
            apsw.BindingsError,
            apsw.MismatchError,
            TypeError,
            ValueError,
            OverflowError,
        ) as error:
            raise UsageError(
                f"The statement or its parameters cannot be used: {error}.",
                "Give one text, number or null for each placeholder.",
            ) from None


def _confine(db: apsw.Connection, timeout: float) -> None:
    deadline, memory = time.monotonic() + timeout, apsw.memory_used()

    def check() -> bool:
        if time.monotonic() > deadline:
            raise LimitError(
                f"The statement ran for more than {timeout:g} seconds.",
                "Narrow it with WHERE or LIMIT, or allow it more time.",
            )
        if apsw.memory_used() - memory > 2 * MAX_RESULT_BYTES:
            raise LimitError("The statement needs too much memory.", "Select less.")
        return False

    db.set_busy_timeout(BUSY_MS)
    db.config(apsw.SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0)
    db.limit(apsw.SQLITE_LIMIT_ATTACHED, 0)
    db.limit(apsw.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
    db.limit(apsw.SQLITE_LIMIT_COLUMN, MAX_COLUMNS)
    db.limit(apsw.SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 1000)
    db.authorizer = _authorize
    db.set_progress_handler(check, 200)


def _authorize(action: int, name: str | None, argument: str | None, *_: str | None) -> int:
    if action == apsw.SQLITE_PRAGMA:
        pragma = (name or "").lower()
        allowed = pragma in _DESCRIBING_PRAGMAS or (
            pragma in _REPORTING_PRAGMAS and argument is None
        )
    else:
        allowed = action in _READS
    return apsw.SQLITE_OK if allowed else apsw.SQLITE_DENY


def _table(db: apsw.Connection, statement: str, params: Params) -> Table:
    columns: list[str] = []

    # Called before each statement runs, which also names the columns of an empty result.
    def note_columns(cursor: apsw.Cursor, *_: object) -> bool:
        if cursor.has_vdbe:
            if columns:
                raise UsageError("There is more than one statement.", "Run them one at a time.")
            columns.extend(name for name, _ in cursor.get_description())
            if not columns and not cursor.is_readonly:
                raise _refusal()
        return True

    cursor = db.cursor()
    cursor.exec_trace = note_columns
    rows: list[list[Cell]] = []
    size = 0
    for row in cursor.execute(statement, params):
        rows.append([_cell(value) for value in row])
        size += sum(len(cell) + 50 if isinstance(cell, str) else 32 for cell in rows[-1])
        if len(rows) > MAX_ROWS or size > MAX_RESULT_BYTES:
            raise LimitError(
                f"The result has more than {MAX_ROWS:,} rows or {MAX_RESULT_BYTES // 10**6} MB.",
                "Select fewer columns, or page through it with LIMIT and OFFSET.",
            )
    if not columns and not statement.lstrip().lower().startswith("pragma"):
        raise UsageError("There is no statement.", "Try: SELECT path, title FROM knowledge_items")
    return Table(columns, rows)


def _cell(value: Any) -> Cell:
    if isinstance(value, bytes):
        return value.hex()
    # JSON has no infinity, and would turn it into null.
    return str(value) if isinstance(value, float) and math.isinf(value) else value


def _refusal() -> RefusedError:
    return RefusedError(
        "Only statements that read are allowed.",
        "The index is derived from your files, so change those instead.",
    )


def _explain(db: apsw.Connection, cause: str) -> CdpIndexError:
    if "not authorized" in cause or "may not be modified" in cause:
        return _refusal()
    hint = "Check it against SQLite's syntax."
    if "no such table" in cause:
        tables = db.execute(
            """
            SELECT name FROM pragma_table_list
            WHERE type != 'shadow' AND name NOT LIKE 'sqlite%' ORDER BY name
            """
        )
        hint = f"The tables are: {', '.join(name for (name,) in tables)}."
    elif "no such column" in cause:
        hint = "Put text in single quotes. PRAGMA table_info(TABLE) lists a table's columns."
    return UsageError(f"The statement failed: {cause[:300]}.", hint)
