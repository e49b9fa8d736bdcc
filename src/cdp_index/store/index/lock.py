"""The lock that lets one process at a time change the index from the files."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import apsw

from cdp_index.errors import BusyError


@contextmanager
def file_lock(path: Path, seconds: float) -> Iterator[None]:
    """Hold the lock at `path`, or raise BusyError after `seconds`.

    It is an empty SQLite database, whose locking is portable, holds between threads, and ends
    with its process however that ends.
    """
    deadline = time.monotonic() + seconds

    def wait(_tries: int) -> bool:
        # Short, even naps: with a growing back-off, the newest waiter would always win.
        time.sleep(0.002)
        return time.monotonic() < deadline

    db = apsw.Connection(str(path))
    try:
        db.set_busy_handler(wait)
        try:
            db.execute("PRAGMA journal_mode = OFF; BEGIN IMMEDIATE").fetchall()
        except apsw.BusyError:
            raise BusyError(
                "Another cdp-index process is updating the index.", "Try again when it is done."
            ) from None
        yield
    finally:
        db.close()
