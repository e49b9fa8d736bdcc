"""Opening SQLite files, migrating them, and explaining their failures."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path

import apsw

from cdp_index.errors import ACCESS_HINT, SPACE_HINT, BusyError, StorageError, TooNewError, os_hint
from cdp_index.store.index.timings import LOCK_WAIT, TRANSACTION, Stopwatch
from cdp_index.store.records.times import timestamp

MIGRATIONS = Path(__file__).parent / "migrations"
BUSY_MS = 5000
_BULK_PAGES = 16_000
_CACHE_KB, _MOST_CACHE_KB = 32_000, 96_000
DAMAGE = (apsw.CorruptError, apsw.NotADBError)
_DISK_FAULTS = (apsw.FullError, apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError)


class Connection(apsw.Connection):
    """A connection whose write transactions are timed, if it is given a stopwatch."""

    stopwatch: Stopwatch | None = None


def connect(path: Path, *, durable: bool = False) -> Connection:
    """Open or create a database in WAL mode. `durable` syncs each commit to the disk."""
    flags = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE
    db = Connection(str(path), flags=flags)
    db.set_busy_timeout(BUSY_MS)
    db.config(apsw.SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0)
    # Or SQLite plans a statement again for each new value that it might plan by. FTS5 has such
    # a statement, and runs it for every word of a match. A partial index so needs a literal.
    db.config(apsw.SQLITE_DBCONFIG_ENABLE_QPSG, 1)
    try:
        _use_wal(db)
        db.execute(
            f"""
            PRAGMA foreign_keys = ON;
            PRAGMA synchronous = {"FULL" if durable else "NORMAL"};
            PRAGMA cache_size = -{_CACHE_KB};
            PRAGMA temp_store = MEMORY;
            """
        )
    except apsw.Error:
        db.close()
        raise
    return db


@contextmanager
def transaction(db: apsw.Connection, *, write: bool = True) -> Iterator[apsw.Connection]:
    """Run a block in one transaction. A writer takes the lock at once, so it cannot deadlock."""
    watch = db.stopwatch if write and isinstance(db, Connection) else None
    with watch.timing(LOCK_WAIT) if watch else nullcontext():
        db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
    try:
        with watch.timing(TRANSACTION) if watch else nullcontext():
            yield db
            db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


@contextmanager
def in_bulk(db: apsw.Connection, items: int) -> Iterator[None]:
    """Checkpoint seldom during a large job, since each one waits for the disk twice.

    The page cache grows with the `items`, to hold the indexes that they are filed in at random.
    """
    usual = db.pragma("wal_autocheckpoint")
    db.pragma("cache_size", -min(max(_CACHE_KB, items // 2), _MOST_CACHE_KB))
    db.pragma("wal_autocheckpoint", _BULK_PAGES)
    # A server should not keep the long WAL afterwards.
    db.pragma("journal_size_limit", usual * db.pragma("page_size"))
    try:
        yield
    finally:
        db.wal_autocheckpoint(usual)
        db.pragma("cache_size", -_CACHE_KB)


def migrate(db: apsw.Connection, folder: Path) -> bool:
    """Apply the numbered `.sql` files of `folder` that `db` lacks, and say if there were any."""
    if not missing_migrations(db, folder):
        return False
    with transaction(db):
        db.execute(
            "CREATE TABLE IF NOT EXISTS migrations"
            " (version INTEGER PRIMARY KEY, name TEXT NOT NULL, applied_at TEXT NOT NULL) STRICT"
        )
        missing = missing_migrations(db, folder)
        for name in missing:
            db.execute((folder / name).read_text("utf-8")).fetchall()
            db.execute(
                "INSERT INTO migrations VALUES (:version, :name, :now)",
                {"version": int(name[:4]), "name": name, "now": timestamp()},
            )
    return bool(missing)


def reset(path: Path) -> None:
    """Empty a database in place, even a damaged one, under SQLite's own locks.

    Replacing the file instead would pair it with a WAL that other processes still use.
    """
    db = apsw.Connection(str(path))
    try:
        db.set_busy_timeout(BUSY_MS)
        # Reading first is what keeps the file in WAL mode through the reset.
        with suppress(*DAMAGE, apsw.SQLError):
            db.execute("SELECT count(*) FROM sqlite_schema").fetchall()
        db.config(apsw.SQLITE_DBCONFIG_RESET_DATABASE, 1)
        db.execute("VACUUM")
    finally:
        db.close()


def is_cut_short(error: BaseException) -> bool:
    """Say whether a database or its WAL turned out to have lost its end."""
    return getattr(error, "extendedresult", None) == apsw.SQLITE_IOERR_SHORT_READ


def is_damage(error: BaseException) -> bool:
    """Say whether a rebuild would mend `error`."""
    if isinstance(error, apsw.SQLError):
        _, said, name = str(error).partition("no such table: ")
        return bool(said) and name.removeprefix("main.") in _index_tables()
    return isinstance(error, DAMAGE) or is_cut_short(error)


@cache
def _index_tables() -> frozenset[str]:
    with closing(apsw.Connection(":memory:")) as db:
        migrate(db, MIGRATIONS)
        return frozenset(name for (name,) in db.execute("SELECT name FROM sqlite_schema"))


@contextmanager
def translating_errors(path: Path) -> Iterator[None]:
    """Turn the failures of the disk and of other processes into errors with a remedy."""
    try:
        yield
    except (apsw.BusyError, apsw.LockedError):
        raise BusyError(
            f"Another process is holding {path}.", "Try again when it is done."
        ) from None
    except apsw.Error as error:
        if is_damage(error):
            raise StorageError(f"{path} is damaged.", "Run `cdp-index doctor --fix`.") from None
        if isinstance(error, _DISK_FAULTS):
            may_be_full = isinstance(error, (apsw.FullError, apsw.IOError))
            hint = SPACE_HINT if may_be_full else ACCESS_HINT
            raise StorageError(f"Cannot use {path}: {error}.", hint) from None
        raise
    except OSError as error:
        raise StorageError(
            f"Cannot use {error.filename or path}: {error.strerror}.", os_hint(error)
        ) from None


def _use_wal(db: apsw.Connection) -> None:
    # Two processes that both turn WAL on can collide without the busy handler being asked.
    deadline = time.monotonic() + BUSY_MS / 1000
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL").fetchall()
            return
        except apsw.BusyError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.005)


def missing_migrations(db: apsw.Connection, folder: Path) -> list[str]:
    """Return the steps that `db` lacks. Another program's or a newer database is refused."""
    steps = sorted(name for name in os.listdir(folder) if name.endswith(".sql"))
    tables = {name for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")}
    if "migrations" not in tables:
        if tables:
            raise StorageError(f"{db.filename} is not a cdp-index database.", "Move it away.")
        return steps
    applied = {version for (version,) in db.execute("SELECT version FROM migrations")}
    if applied - {int(name[:4]) for name in steps}:
        raise TooNewError(
            f"{db.filename} was written by a newer release of cdp-index.",
            "Upgrade cdp-index; the file was not changed.",
        )
    return [name for name in steps if int(name[:4]) not in applied]
