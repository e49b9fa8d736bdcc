"""Reading an exported database in place of a repository's index. The file is never written."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import apsw

from cdp_index.errors import CdpIndexError, InputError, NotFoundError, RefusedError
from cdp_index.store.index.database import (
    BUSY_MS,
    DAMAGE,
    MIGRATIONS,
    missing_migrations,
    translating_errors,
)
from cdp_index.store.index.fresh import Index
from cdp_index.store.index.meta import get_meta
from cdp_index.store.index.store import Store
from cdp_index.store.records.times import timestamp
from cdp_index.store.repo.projects import Project, Projects
from cdp_index.store.repo.root import Repository

T = TypeVar("T")

# "cdpx", in the file's header. A repository's own index holds private rows, and lacks it.
APPLICATION_ID = 0x63647078
AUDIENCE_KEY = "audience"
# Changes with every publish that changes a row.
REVISION_KEY = "revision"
# When a publish last found the copy to be up to date, or made it so.
PUBLISHED_KEY = "published_at"
_HINT = "Make one with `cdp-index publish sqlite FILE`. A replica appears once it is restored."


def read_only(path: Path) -> CdpIndexError:
    """Return the error for anything that would need a repository."""
    return RefusedError(
        f"{path} is an export, which can only be read.", "Do this in the repository itself."
    )


class ExportedIndex(Index):
    """An index with no files behind it: always fresh, and closed to writers."""

    def __init__(self, path: Path) -> None:
        # With the file as the root, no settings are found and nothing can be written below it.
        super().__init__(Repository(path), ())
        self.store = _ExportedStore(self.repo)

    def use(self, work: Callable[[apsw.Connection], T]) -> T:
        """Run `work` on whatever file is at the path now. Damage is reported, not repaired."""
        path = self.store.path
        # Threads share their process's read lock. If their reads kept overlapping, it would never
        # be released, and Litestream could not update a replica.
        with self._turn, translating_errors(path):
            try:
                with self.store.connection() as db:
                    return work(db)
            except DAMAGE:
                raise InputError(f"{path} is damaged, or is not an export.", _HINT) from None
            except apsw.SQLError as error:
                if not str(error).startswith(("no such", "SQLError: no such")):
                    raise
                raise InputError(
                    f"{path} was altered, or written by an older release: {error}.", _HINT
                ) from None

    def refresh(self, db: apsw.Connection, patience: float | None = None) -> bool:
        """There is nothing to catch up with."""
        return True

    def projects(self, db: apsw.Connection) -> Projects:
        """Return the projects that the export names."""
        return _ExportedProjects(self.repo, db)

    def published_at(self, db: apsw.Connection) -> str | None:
        """Return when the copy was last up to date. For an export, that is the file's time."""
        written = datetime.fromtimestamp(self.store.path.stat().st_mtime, UTC)
        return get_meta(db, PUBLISHED_KEY) or timestamp(written)


def _stand_in(db: apsw.Connection) -> None:
    """Give an earlier release's export, for one connection, the tables that every read names."""
    for table, columns in (
        ("held_back_items", "item_num"),
        ("path_dates", "path, at"),
        ("atom_names", "item_id, ordinal, name, named_json, is_due, path, reason"),
    ):
        if not db.table_exists("main", table):
            db.execute(f"CREATE TEMP TABLE {table} ({columns})")
    if "score" not in [row[1] for row in db.execute("PRAGMA main.table_info(feedback_items)")]:
        db.execute(
            "CREATE TEMP VIEW feedback_items AS"
            " SELECT *, NULL AS score, NULL AS scale_low, NULL AS scale_high"
            " FROM main.feedback_items"
        )


class _ExportedProjects(Projects):
    def __init__(self, repo: Repository, db: apsw.Connection) -> None:
        super().__init__(repo, ())
        for slug, path, title in db.execute(
            "SELECT slug, path, title FROM projects WHERE path != '' ORDER BY slug"
        ):
            self._slugs[path] = slug
            self._by_path[path] = Project(slug, path, title, path, self.root.settings)
        self.all = list(self._by_path.values())


class _ExportedStore(Store):
    def __init__(self, repo: Repository) -> None:
        super().__init__(repo)
        self.path = repo.root

    @property
    def folder(self) -> Path:
        raise read_only(self.path)

    @property
    def cache_folder(self) -> Path:
        raise read_only(self.path)

    def lock(self, seconds: float) -> AbstractContextManager[None]:
        raise read_only(self.path)

    def recent_seconds(self, name: str) -> list[float]:
        return []

    def first_time(self, key: str) -> bool:
        return False

    @contextmanager
    def connection(self) -> Iterator[apsw.Connection]:
        # One for each read, since the file may be replaced or overwritten between two.
        if not self.path.is_file():
            raise NotFoundError(f"There is no file {self.path}.", _HINT)
        with closing(apsw.Connection(str(self.path), flags=apsw.SQLITE_OPEN_READONLY)) as db:
            db.set_busy_timeout(BUSY_MS)
            db.config(apsw.SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0)
            db.execute("PRAGMA temp_store = MEMORY")
            if db.pragma("application_id") != APPLICATION_ID or not get_meta(db, AUDIENCE_KEY):
                raise InputError(f"{self.path} is not a cdp-index export.", _HINT)
            # Refuses a newer release's file.
            if missing_migrations(db, MIGRATIONS):
                _stand_in(db)
            yield db
