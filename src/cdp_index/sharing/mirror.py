"""The public projection, kept in step with an index, for readers who are not on the team."""

import hashlib
import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

import apsw

from cdp_index.errors import BusyError, CdpIndexError, StorageError
from cdp_index.sharing.database import projected
from cdp_index.sharing.projection import project
from cdp_index.store.index.access import Access
from cdp_index.store.index.database import BUSY_MS, translating_errors
from cdp_index.store.index.exported import REVISION_KEY, ExportedIndex
from cdp_index.store.index.meta import get_meta
from cdp_index.store.index.view import View

T = TypeVar("T")


class PublicMirror(ExportedIndex):
    """What a public export would hold now, in a temporary database that has no name on disk.

    Filtering the index's rows would not do: hidden rows shift BM25 scores, and a public row has
    fields that are for the team alone.
    """

    def __init__(self, source: Access) -> None:
        # Nothing is below this root, so no read can reach the working tree.
        super().__init__(Path(os.devnull))
        self._source = source.narrowed("public")
        self._commits = _Commits()
        self._held = ExitStack()
        self._db: apsw.Connection | None = None
        self._version: object = None
        self._digest = b""

    def use(self, work: Callable[[apsw.Connection], T]) -> T:
        """Catch up, then run `work`. Readers take turns on the one connection."""
        with self._turn:
            # An older copy is never served: it may hold what has since been hidden. The causes
            # stay out of these messages, since they name files and quote settings.
            try:
                db = self._current()
            except BusyError:
                raise BusyError("The index is still being updated.", "Try again shortly.") from None
            except CdpIndexError as error:
                raise StorageError(
                    "The public records cannot be read now.",
                    "Whoever runs the server can see why, with a search of their own.",
                ) from error
            with translating_errors(Path("the public records")):
                return work(db)

    def published_at(self, db: apsw.Connection) -> str | None:
        """Return the source's time, if that is itself a copy."""
        source = self._source.index
        return source.use(source.published_at) if isinstance(source, ExportedIndex) else None

    def close(self) -> None:
        """Drop the copy. The source stays open."""
        with self._turn:
            self._drop()
            self._commits.close()

    def _current(self) -> apsw.Connection:
        if self._db and self._db.in_transaction:
            # A read within a read keeps to the outer one's snapshot.
            return self._db
        version: object = None

        def note_version(db: apsw.Connection) -> None:
            # Before the snapshot, so that a commit between the two is seen next time.
            nonlocal version
            index = self._source.index
            if isinstance(index, ExportedIndex):
                # A connection left open on a replica would lock Litestream out of it.
                version = get_meta(db, REVISION_KEY) or _stamp(index.store.path)
            else:
                version = self._commits.version(index.store.path)

        return self._source.read(lambda view: self._follow(view, version), prepare=note_version)

    def _follow(self, view: View, version: object) -> apsw.Connection:
        if self._db and version == self._version and not view.stale:
            return self._db
        projects = self._source.index.projects(view.db)
        # Most commits, such as embeddings, change nothing public. Comparing is the cheaper step.
        digest = hashlib.sha256()
        for unit in project(view, projects):
            digest.update(unit.digest().encode())
        if self._db is None or digest.digest() != self._digest:
            self._drop()
            self._db = self._held.enter_context(projected("public", project(view, projects)))
        self._version, self._digest = version, digest.digest()
        return self._db

    def _drop(self) -> None:
        self._db = None
        self._held.close()


def _stamp(path: Path) -> object:
    stat = path.stat()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


class _Commits:
    """Notices every change to a database, through a connection that makes none itself."""

    def __init__(self) -> None:
        self._open: tuple[object, apsw.Connection] | None = None

    def version(self, path: Path) -> object:
        stamp = _stamp(path)
        if self._open is None or self._open[0] != stamp:
            self.close()
            db = apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READONLY)
            db.set_busy_timeout(BUSY_MS)
            self._open = stamp, db
        # The pragma's values can be compared only within one connection.
        return self._open, self._open[1].pragma("data_version")

    def close(self) -> None:
        if self._open:
            self._open[1].close()
        self._open = None
