"""Opening a user's SQLite database, and reading its rows as fields."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import apsw

from cdp_index.knowledge.collections.items import Diagnostic, DiagnosticError
from cdp_index.knowledge.documents.codecs import json_values
from cdp_index.store.records.text import double_quoted
from cdp_index.store.repo.root import Repository

MAX_ROWS = 500_000
MAX_SECONDS = 3
MAX_ROW_BYTES = 16_000_000
LOCKED_RULE = "database-locked"
_LOCK_WAIT_MS = 1000


def id_of(value: object) -> str | None:
    """Spell a key as an item's id. A spreadsheet's export stores 7 as 7.0."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if isinstance(value, str | int | float) and value != "" else None


class Table:
    """A table or view of a database in the repository. Faults are raised under `rule`."""

    def __init__(self, repo: Repository, path: str, name: str, rule: str) -> None:
        self._repo, self.path, self.name, self._rule = repo, path, name, rule
        # Each column's declared type, once the table has been opened.
        self.types: dict[str, str] = {}

    def fault(self, message: str, hint: str, item: str = "") -> DiagnosticError:
        """Return an error about this database."""
        return DiagnosticError(
            Diagnostic(path=self.path, message=message, rule=self._rule, hint=hint, item=item)
        )

    @contextmanager
    def open(self, *, write: bool = False) -> Iterator[apsw.Connection]:
        """Connect for a limited time. A write is one transaction."""
        place = Path(os.path.realpath(self._repo.root / self.path))
        if not os.path.isfile(place):
            raise self.fault("The database does not exist.", "Create it, or correct `path`.")
        try:
            with closing(_connect(place, write=write)) as db:
                deadline = time.monotonic() + MAX_SECONDS
                db.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
                # Closing the connection rolls back whatever was not committed.
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                self._describe(db)
                yield db
                db.execute("COMMIT")
        except (apsw.Error, OSError, UnicodeError) as error:
            raise self._translated(error) from None

    def column(self, name: str) -> str:
        """Return a column's own spelling. SQLite would read an unknown quoted name as text."""
        for known in self.types:
            if known.encode().lower() == name.encode().lower():
                return known
        raise self.fault(
            f"Table {self.name[:80]!r} has no column {name[:80]!r}.",
            f"Its columns are: {', '.join(self.types)[:300]}.",
        )

    def rows(self, db: apsw.Connection, columns: list[str]) -> list[tuple[Any, ...]]:
        """Return `columns` of every row, with one query. Callers group and sort them by id."""
        names = ", ".join(map(double_quoted, columns))
        rows = db.execute(
            f"SELECT {names} FROM {double_quoted(self.name)} LIMIT :limit", {"limit": MAX_ROWS + 1}
        ).fetchall()
        if len(rows) > MAX_ROWS:
            raise self.fault(
                f"Table {self.name[:80]!r} has over {MAX_ROWS:,} rows.", "Name a smaller view."
            )
        return rows

    def decode(self, column: str, value: object, item: str) -> Any:
        """Return a cell as a JSON-safe value. None, for a NULL or a blob, is an absent field."""
        if isinstance(value, str):
            if self.types[column] != "JSON":
                return value
            try:
                return json_values.decode(value)
            except json_values.JsonError as error:
                message = f"Column {column!r} of {item} {error.message}."
                raise self.fault(message, error.hint, item) from None
        if isinstance(value, int) and value in (0, 1) and self.types[column].startswith("BOOL"):
            return bool(value)
        if isinstance(value, float) and not math.isfinite(value):
            return str(value)
        return None if isinstance(value, bytes) else value

    def _describe(self, db: apsw.Connection) -> None:
        columns = db.execute(
            "SELECT name, upper(type) FROM pragma_table_xinfo(:table)"
            " WHERE hidden != 1 ORDER BY cid",
            {"table": self.name},
        )
        self.types = dict(columns)
        if not self.types or "\0" in self.name:
            tables = db.execute(
                "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') ORDER BY name"
            )
            raise self.fault(
                f"The database has no table {self.name[:80]!r}.",
                f"Its tables are: {', '.join(name for (name,) in tables)[:300] or 'none'}.",
            )

    def _translated(self, error: Exception) -> DiagnosticError:
        name = repr(self.name[:80])
        if isinstance(error, apsw.BusyError | apsw.LockedError):
            locked = Diagnostic(
                path=self.path, message="The database is locked.", rule=LOCKED_RULE,
                hint="Try again when its writer is done.",
            )  # fmt: skip
            return DiagnosticError(locked)
        if isinstance(error, apsw.NotADBError | apsw.CorruptError):
            return self.fault("The file is corrupt, or not a SQLite database.", "Restore it.")
        if isinstance(error, apsw.InterruptError):
            return self.fault(f"Table {name} took over {MAX_SECONDS} seconds.", "Simplify it.")
        if isinstance(error, apsw.ConstraintError | apsw.MismatchError):
            return self.fault(f"Table {name} refused the change: {error}.", "Nothing was changed.")
        if isinstance(error, UnicodeError):
            return self.fault(f"Table {name} has text that is not UTF-8.", "Store it as UTF-8.")
        return self.fault(
            f"Table {name} cannot be used: {str(error)[:200]}.",
            "Check the database and its permissions.",
        )


def _connect(place: Path, *, write: bool) -> apsw.Connection:
    options = "mode=rw" if write else "mode=ro"
    # Closing a plain file would drop the locks of this process's other connections to it.
    file = apsw.VFSFile("", str(place), [apsw.SQLITE_OPEN_MAIN_DB | apsw.SQLITE_OPEN_READONLY, 0])
    try:
        in_wal_mode = file.xFileSize() > 18 and file.xRead(1, 18) == b"\x02"
    finally:
        file.xClose()
    # A reader of a WAL database that nobody has open would create -wal and -shm, and leave them.
    is_idle = not write and in_wal_mode and not os.path.exists(f"{place}-shm")
    if is_idle:
        unlocked = "&vfs=win32-none" if os.name == "nt" else "&vfs=unix-none"
        options += unlocked if os.path.exists(f"{place}-wal") else "&immutable=1"
    access = apsw.SQLITE_OPEN_READWRITE if write else apsw.SQLITE_OPEN_READONLY
    db = apsw.Connection(f"{place.as_uri()}?{options}", flags=access | apsw.SQLITE_OPEN_URI)
    db.set_busy_timeout(_LOCK_WAIT_MS)
    db.limit(apsw.SQLITE_LIMIT_LENGTH, MAX_ROW_BYTES)
    db.config(apsw.SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0)
    db.config(apsw.SQLITE_DBCONFIG_ENABLE_FKEY, 1)
    if is_idle:
        # The log's index is then kept in memory, and the log is left as it is.
        db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
        db.execute("PRAGMA locking_mode = EXCLUSIVE").fetchall()
    return db
