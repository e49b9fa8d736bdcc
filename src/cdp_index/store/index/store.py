"""The index file: where it lives, its connections, and starting it afresh."""

import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

import apsw

from cdp_index.errors import RefusedError
from cdp_index.store.index.database import (
    MIGRATIONS,
    Connection,
    connect,
    migrate,
    reset,
    transaction,
    translating_errors,
)
from cdp_index.store.index.home import settle
from cdp_index.store.index.lock import FileLock, Identity, file_lock, look
from cdp_index.store.index.meta import get_meta, set_meta
from cdp_index.store.index.timings import LOCK_WAIT, Stopwatch, recent_seconds
from cdp_index.store.repo.git import tracks_index_folder
from cdp_index.store.repo.root import (
    INDEX_FOLDER,
    INDEX_NAME,
    Repository,
    moved_away,
    private_folder,
)

_IDLE_CONNECTIONS = 4
_PAGE_BYTES = 4096
# The holder only makes an empty file, so a longer wait means that it is stuck.
_CREATE_WAIT_SECONDS = 30


class Store:
    """Hands out connections to `knowledge.sqlite`, and notices when the file is replaced."""

    def __init__(self, repo: Repository, folder: Path | None = None) -> None:
        self._repo, self._given_folder = repo, folder
        self._idle: list[Connection] = []
        self._guard = threading.Lock()
        self._identity: Identity = None
        self._size = 0
        self._lock = FileLock()
        # An export is a file, and a peer's private data is never read.
        self._is_own = folder is None and repo.root.is_dir()
        if self._is_own:
            self._inode = repo.root.stat().st_ino
            with translating_errors(repo.root):
                settle(repo)

    def require_present(self) -> None:
        """Refuse to go on if the checkout is no longer where it was opened."""
        if not self._is_own:
            return
        self._repo.require_present()
        # Another plain folder at this path has other private data.
        if not self._repo.git_dir and self._repo.root.stat().st_ino != self._inode:
            raise moved_away(self._repo.root)

    @cached_property
    def folder(self) -> Path:
        """The index folder: in the checkout, or in the user's cache if that is read-only."""
        if self._given_folder:
            return self._given_folder
        self.require_present()
        folder = self._repo.root / INDEX_FOLDER
        if folder.is_symlink() or folder.is_file() or tracks_index_folder(self._repo):
            raise RefusedError(
                f"{folder} is tracked by git or is not a real folder, so it cannot be trusted.",
                f"Remove it (`git rm -r {INDEX_FOLDER}` if it is tracked). Nothing is lost.",
            )
        if os.access(folder if folder.exists() else self._repo.root, os.W_OK):
            return folder
        return self._repo.fallback_dir

    @cached_property
    def path(self) -> Path:
        """The index file."""
        return self.folder / INDEX_NAME

    @property
    def cache_folder(self) -> Path:
        """Where caches that outlive the index go: the local folder, if it can be written."""
        self.require_present()
        local = self._repo.local_dir
        if self._repo.common_dir and not os.access(
            local if local.exists() else local.parent, os.W_OK
        ):
            local = self._repo.fallback_dir
        return private_folder(local)

    def lock(self, seconds: float) -> AbstractContextManager[None]:
        """Hold the catch-up lock, waiting at most `seconds` for it."""
        self.make_folder()
        return self._timed_lock(seconds)

    def recent_seconds(self, name: str) -> list[float]:
        """Return the newest timings called `name`, from every process that used this index."""
        return recent_seconds(self.folder, name)

    @contextmanager
    def connection(self) -> Iterator[apsw.Connection]:
        """Lend a connection to this thread, creating and migrating the index if need be."""
        with self._guard:
            db = self._take()
            identity = self._identity
        watch = db.stopwatch = db.stopwatch or Stopwatch()
        try:
            yield db
        finally:
            watch.save(self.folder)
            with self._guard:
                if identity == self._identity and len(self._idle) < _IDLE_CONNECTIONS:
                    self._idle.append(db)
                else:
                    db.close()

    def first_time(self, key: str) -> bool:
        """Say whether `key` is new to this index folder. It takes no lock on the index."""
        marker = self.folder / f"seen-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
        try:
            marker.touch(exist_ok=False)
        except OSError:
            return not marker.exists()
        return True

    def reset(self) -> None:
        """Empty the index. The caller holds the catch-up lock."""
        self.close()
        reset(self.path)

    def discard(self) -> None:
        """Delete an index that was cut short. The caller holds the catch-up lock.

        It cannot be emptied in place, since others keep a map of the pages that are gone.
        """
        # Another process may have done this already.
        if look(self.path)[0] == self._identity:
            self.path.unlink(missing_ok=True)
        self.close()

    def close(self) -> None:
        """Close the idle connections. Those in use close when they come back."""
        self._lock.close()
        with self._guard:
            self._close_idle()
            self._identity = None

    @contextmanager
    def _timed_lock(self, seconds: float) -> Iterator[None]:
        watch = Stopwatch()
        with ExitStack() as held:
            held.callback(watch.save, self.folder)
            with watch.timing(LOCK_WAIT):
                held.enter_context(self._lock.held(f"{self.folder}/catch-up.lock", seconds))
            yield

    def _take(self) -> Connection:
        """Return a connection to the file that is now at `path`."""
        while True:
            identity, size = look(self.path)
            has_shrunk = identity == self._identity and size < self._size
            if identity != self._identity or has_shrunk:
                self._close_idle()
            self._identity, self._size = identity, size
            # SQLite would silently take the rest of a page for zeros. An emptied file it would
            # take for a new one, and wait in vain for its other users to leave.
            if size % _PAGE_BYTES or (identity and not size and self._was_emptied()):
                raise apsw.exception_for(apsw.SQLITE_IOERR_SHORT_READ)
            if self._idle:
                return self._idle.pop()
            if identity is None:
                self._create()
                continue
            db = self._open(verify=has_shrunk)
            # A file that was replaced meanwhile may have been paired with its successor's WAL.
            if look(self.path)[0] == identity:
                return db
            db.close()

    def _was_emptied(self) -> bool:
        # In this order, since a new file gets its first page before it gets a WAL.
        return os.path.exists(f"{self.path}-wal") and not self.path.stat().st_size

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def make_folder(self) -> None:
        """Create the index folder, if the checkout is still there."""
        self.require_present()
        ignore = f"{self.folder}/.gitignore"
        if os.path.islink(self.folder) or not look(ignore)[1]:
            private_folder(self.folder)
            Path(ignore).write_bytes(b"*\n")
            if self._is_own and not self._repo.git_dir:
                # There is now a place for the folder's token.
                settle(self._repo)

    def _create(self) -> None:
        self.make_folder()
        with file_lock(self.folder / "create.lock", _CREATE_WAIT_SECONDS):
            if not self.path.exists():
                # Left by a deleted index, and perhaps still mapped by a running server.
                for suffix in ("-wal", "-shm"):
                    Path(f"{self.path}{suffix}").unlink(missing_ok=True)
                self.path.touch(mode=0o600)

    def _open(self, *, verify: bool) -> Connection:
        self.make_folder()
        db = connect(self.path)
        try:
            # A VACUUM makes the file smaller too, so that alone proves nothing.
            if verify and db.execute("PRAGMA quick_check(1)").get != "ok":
                raise apsw.exception_for(apsw.SQLITE_IOERR_SHORT_READ)
            if migrate(db, MIGRATIONS) or get_meta(db, "generation") is None:
                with transaction(db):
                    # Every file is loaded again, since a new table starts empty.
                    db.execute("UPDATE files SET digest = NULL")
                    set_meta(db, "basis", "")
                    if get_meta(db, "generation") is None:
                        set_meta(db, "generation")
            # `git init` moves the private records and brings ignore rules, and no stamp shows it.
            home = "" if self._repo.git_dir else "plain"
            if self._is_own and (get_meta(db, "home") or "") != home:
                with transaction(db):
                    set_meta(db, "home", home)
                    set_meta(db, "basis", "")
        except BaseException:
            db.close()
            raise
        return db
