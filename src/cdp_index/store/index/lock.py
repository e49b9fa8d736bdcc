"""The lock that lets one process at a time change the index from the files."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw

from cdp_index.errors import BusyError

Identity = tuple[int, int] | None


class FileLock:
    """A lock that is taken often, so its file stays open between turns.

    It is an empty SQLite database, whose locking is portable, holds between threads, and ends
    with its process however that ends.
    """

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._idle: tuple[apsw.Connection, Identity] | None = None

    @contextmanager
    def held(self, path: str | Path, seconds: float) -> Iterator[None]:
        """Hold the lock at `path`, or raise BusyError after `seconds`."""
        deadline = time.monotonic() + seconds

        def wait(_tries: int) -> bool:
            # Short, even naps: with a growing back-off, the newest waiter would always win.
            time.sleep(0.002)
            return time.monotonic() < deadline

        identity, _ = look(path)
        kept = self._swap(None)
        # To lock a file that was deleted or replaced would keep nobody out.
        if kept and (identity is None or kept[1] != identity):
            kept[0].close()
            kept = None
        db = kept[0] if kept else apsw.Connection(str(path))
        try:
            db.set_busy_handler(wait)
            try:
                if not kept:
                    db.execute("PRAGMA journal_mode = MEMORY").fetchall()
                db.execute("BEGIN IMMEDIATE")
            except apsw.BusyError:
                raise BusyError(
                    "Another cdp-index process is updating the index.", "Try again when it is done."
                ) from None
            yield
            db.execute("ROLLBACK")
        except BaseException:
            db.close()
            raise
        if other := self._swap((db, identity)):
            other[0].close()

    def close(self) -> None:
        """Close the file, unless the lock is held."""
        if kept := self._swap(None):
            kept[0].close()

    def _swap(
        self, idle: tuple[apsw.Connection, Identity] | None
    ) -> tuple[apsw.Connection, Identity] | None:
        with self._guard:
            before, self._idle = self._idle, idle
        return before


@contextmanager
def file_lock(path: Path, seconds: float) -> Iterator[None]:
    """Hold the lock at `path` once, or raise BusyError after `seconds`."""
    with closing(FileLock()) as lock, lock.held(path, seconds):
        yield


def look(path: str | Path) -> tuple[Identity, int]:
    """Return which file is at `path`, if any, and its size."""
    try:
        stat = os.stat(path)
    except FileNotFoundError:
        return None, 0
    return (stat.st_dev, stat.st_ino), stat.st_size
