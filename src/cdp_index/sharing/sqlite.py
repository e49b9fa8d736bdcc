"""A SQLite file as a hosted copy, changed in place so that Litestream can replicate it."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import groupby
from pathlib import Path

import apsw
import msgspec

from cdp_index.errors import BusyError, RefusedError, StorageError, UsageError
from cdp_index.knowledge.documents.formats import MARKDOWN_SUFFIXES
from cdp_index.sharing.database import merge_words, put_units
from cdp_index.sharing.export import outward
from cdp_index.sharing.output import require_safe_place
from cdp_index.sharing.projection import BATCH, Unit
from cdp_index.sharing.publish import Key, Published, is_time_due, publish
from cdp_index.sharing.tables import ITEMS, TABLES
from cdp_index.store.index.access import Access
from cdp_index.store.index.database import (
    BUSY_MS,
    DAMAGE,
    MIGRATIONS,
    connect,
    migrate,
    missing_migrations,
    transaction,
    translating_errors,
)
from cdp_index.store.index.exported import (
    APPLICATION_ID,
    AUDIENCE_KEY,
    PUBLISHED_KEY,
    REVISION_KEY,
)
from cdp_index.store.index.items import as_json, drop_items
from cdp_index.store.index.lock import file_lock
from cdp_index.store.index.meta import get_meta, set_meta
from cdp_index.store.records.batching import batched
from cdp_index.store.records.times import timestamp
from cdp_index.store.repo.git import is_ignored
from cdp_index.store.repo.root import find_repository

SUFFIXES = (".sqlite", ".sqlite3", ".db")
# How long one publisher waits for another.
WAIT_SECONDS = 60.0
# How long Litestream, or a reader, is given to let go of the write-ahead log.
LOG_SECONDS = 10.0
# The copy, and what SQLite, we and Litestream keep beside it.
_COMPANY = ("{}", "{}-wal", "{}-shm", "{}-lock", "{}-replica/ltx", ".{}-litestream/ltx")
# The last migration when the units were written. An export lacks it.
_SCHEMA_KEY = "published_schema"
# Set while the bytes of deleted items may remain, so that a killed run is finished by the next.
_SCRUB_KEY = "scrub_due"


def publish_file(access: Access, file: Path, audience: str, *, dry_run: bool) -> Published:
    """Bring `file` up to date in one transaction, after any other publisher has finished."""
    require_destination(access, file)
    if dry_run:
        with _explained(file), ExitStack() as held:
            return publish(access, _File(file, held), audience, dry_run=True)
    with _explained(file), ExitStack() as turn:
        # Nothing is created beside a file that will be refused.
        with _reading(file, outward(access, audience).audience):
            file.parent.mkdir(parents=True, exist_ok=True)
        try:
            # Before the index is read, so that an older state never overwrites a newer one.
            turn.enter_context(file_lock(Path(f"{file}-lock"), WAIT_SECONDS))
        except BusyError:
            raise BusyError(
                f"Another process is publishing to {file}.", "Try again when it is done."
            ) from None
        with ExitStack() as held:
            target = _File(file, held)
            done = publish(access, target, audience)
            target.note_time(done)
        return msgspec.structs.replace(done, warnings=_scrub(file))


def require_destination(access: Access, file: Path) -> None:
    """Refuse a place where the copy would be indexed or committed."""
    if file.suffix.lower() not in SUFFIXES:
        raise UsageError(f"{file.name} is no name for a database.", "End it with .sqlite.")
    require_safe_place(access, file)
    repo = find_repository(next(folder for folder in file.parents if folder.is_dir()))
    names = (repo.key_of(file.parent / each.format(file.name)) for each in _COMPANY)
    if repo.git_dir and not all(is_ignored(repo, name) for name in names):
        raise RefusedError(
            f"git would track {file} or the files beside it, and keep what is later forgotten.",
            "Publish outside the repository, or into a folder that .gitignore names.",
        )


class _File:
    """The target. `prepare` begins a transaction, which commits when `held` closes."""

    def __init__(self, file: Path, held: ExitStack) -> None:
        self._file, self._held = file, held

    @property
    def name(self) -> str:
        return str(self._file)

    def digests(self, audience: str) -> dict[Key, str]:
        with _explained(self._file), _reading(self._file, audience) as db:
            if db is None:
                return {}
            # After a migration every unit is written again, as the index loads every file again.
            same = get_meta(db, _SCHEMA_KEY) == _schema()
            rows = db.execute("SELECT table_name, id, digest FROM published_units")
            return {Key(table, id): digest if same else "" for table, id, digest in rows}

    def prepare(self, audience: str) -> None:
        with _explained(self._file):
            db = self._db = self._held.enter_context(closing(connect(self._file, durable=True)))
            db.pragma("secure_delete", True)
            if db.pragma("application_id") != APPLICATION_ID:
                db.pragma("application_id", APPLICATION_ID)
            migrate(db, MIGRATIONS)
            self._held.enter_context(transaction(db))
            if get_meta(db, _SCHEMA_KEY) != _schema():
                set_meta(db, AUDIENCE_KEY, audience)
                set_meta(db, _SCHEMA_KEY, _schema())

    def put(self, units: Iterable[Unit]) -> None:
        for batch in batched(units, BATCH):
            with _explained(self._file):
                put_units(self._db, batch)
                self._db.executemany(
                    "INSERT OR REPLACE INTO published_units VALUES (?, ?, ?)",
                    ((unit.table, unit.id, unit.digest()) for unit in batch),
                )
                self._db.execute("DELETE FROM dropped_items")
                set_meta(self._db, REVISION_KEY)

    def remove(self, keys: Sequence[Key]) -> None:
        for table, group in groupby(keys, lambda key: key.table):
            ids = [key.id for key in group]
            with _explained(self._file):
                if self._needs_scrub(ids):
                    set_meta(self._db, _SCRUB_KEY)
                if table == ITEMS.name:
                    drop_items(self._db, ids)
                self._db.execute(
                    f"""
                    DELETE FROM {TABLES[table].name}
                    WHERE id IN (SELECT value FROM json_each(:ids));
                    DELETE FROM published_units
                    WHERE table_name = :table AND id IN (SELECT value FROM json_each(:ids));
                    DELETE FROM dropped_items;
                    """,
                    {"table": table, "ids": as_json(ids)},
                )
                set_meta(self._db, REVISION_KEY)

    def note_time(self, done: Published) -> None:
        if is_time_due(done, get_meta(self._db, PUBLISHED_KEY)):
            set_meta(self._db, PUBLISHED_KEY, timestamp())

    def _needs_scrub(self, ids: Sequence[str]) -> bool:
        """A scrub rewrites the file. An internal copy skips it for Markdown, which git keeps.

        Any other file may be going because `share` no longer names it.
        """
        rows = self._db.execute(
            "SELECT coalesce(lower(path), '') FROM knowledge_items"
            " WHERE id IN (SELECT value FROM json_each(:ids))",
            {"ids": as_json(ids)},
        ).fetchall()
        is_public = get_meta(self._db, AUDIENCE_KEY) == "public"
        return is_public or not all(str(path).endswith(MARKDOWN_SUFFIXES) for (path,) in rows)


@contextmanager
def _reading(file: Path, audience: str) -> Iterator[apsw.Connection | None]:
    """Lend the copy, or None if nothing is published there yet. Refuse any other file."""
    if not file.exists() or not file.stat().st_size:
        yield None
        return
    with closing(apsw.Connection(str(file), flags=apsw.SQLITE_OPEN_READWRITE)) as db:
        db.set_busy_timeout(BUSY_MS)
        db.config(apsw.SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0)
        with transaction(db, write=False):
            tables = {name for (name,) in db.execute("SELECT name FROM sqlite_schema")}
            if tables and db.pragma("application_id") != APPLICATION_ID:
                raise _not_ours(file)
            missing_migrations(db, MIGRATIONS)
            held = get_meta(db, AUDIENCE_KEY) if tables else None
            if held and not get_meta(db, _SCHEMA_KEY):
                raise RefusedError(
                    f"{file} is an export, which `publish` cannot update.", "Name another file."
                )
            if held not in (None, audience):
                raise RefusedError(
                    f"{file} is published for the {held} audience, not the {audience}.",
                    "Give each audience a file of its own.",
                )
            yield db if held else None


def _scrub(file: Path) -> list[str]:
    """Clear deleted text from the full-text index, free space and the log. Say what is left."""
    with closing(connect(file, durable=True)) as db:
        if get_meta(db, _SCRUB_KEY) is None:
            return []
        db.execute("PRAGMA secure_delete = ON; PRAGMA temp_store = FILE").fetchall()
        # FTS5 records a deletion by listing the deleted words again.
        merge_words(db)
        db.execute("VACUUM")
        if not _empty_log(db, Path(f"{file}-wal")):
            return [
                f"Removed text may remain in {file} and its log, which another program is reading."
                " Publish again when it is done, or give Litestream `truncate-page-n: 2`."
            ]
        db.execute("DELETE FROM meta WHERE key = :key", {"key": _SCRUB_KEY})
    return []


def _empty_log(db: apsw.Connection, log: Path) -> bool:
    """Empty the log, or see Litestream do it: its read lock keeps anyone else from that."""
    # Waiting inside the checkpoint would hold the write lock, which Litestream needs for its own.
    db.set_busy_timeout(0)
    full, deadline = log.stat().st_size, time.monotonic() + LOG_SECONDS
    while db.execute("PRAGMA wal_checkpoint(TRUNCATE)").get[0] and log.stat().st_size >= full:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    db.set_busy_timeout(BUSY_MS)
    return True


def _schema() -> str:
    return max(name for name in os.listdir(MIGRATIONS) if name.endswith(".sql"))


def _not_ours(file: Path) -> RefusedError:
    return RefusedError(f"{file} exists, and cdp-index did not publish it.", "Name another file.")


@contextmanager
def _explained(file: Path) -> Iterator[None]:
    """Name the copy in its own failures. Unexplained, its damage would pass for the index's."""
    with translating_errors(file):
        try:
            yield
        except apsw.NotADBError:
            raise _not_ours(file) from None
        except DAMAGE:
            raise StorageError(f"{file} is damaged.", "Delete it and publish again.") from None
