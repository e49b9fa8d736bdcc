"""Vectors by model and text hash, in a file that outlives the index and is shared by worktrees."""

import threading
import time
import zlib
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import apsw

from cdp_index.store.index.database import DAMAGE, connect, migrate, reset, transaction
from cdp_index.store.vectors.embedder import is_sound

T = TypeVar("T")
_MIGRATIONS = Path(__file__).parent / "migrations"


class Cache:
    """A connection to the cache. A file that is deleted or damaged starts again, empty."""

    def __init__(self, path: Path, *, busy_ms: int) -> None:
        self.path = path
        self._busy_ms = busy_ms
        self._lock = threading.RLock()
        self._db: apsw.Connection | None = None
        self._inode: int | None = None

    def close(self) -> None:
        with self._lock:
            if self._db is not None:
                self._db.close()
                self._db = None

    def get(self, model: str, hashes: Collection[bytes]) -> dict[bytes, bytes]:
        """Return the intact vectors among `hashes`."""
        rows = self._run(
            lambda db: db.executemany(
                "SELECT text_hash, checksum, vector FROM vectors WHERE text_hash = ? AND model = ?",
                [(text_hash, model) for text_hash in hashes],
            ).fetchall()
        )
        return {
            text_hash: vector
            for text_hash, checksum, vector in rows
            if isinstance(text_hash, bytes)
            and isinstance(vector, bytes)
            and zlib.crc32(vector) == checksum
            and is_sound(vector)
        }

    def put(
        self, model: str, epoch: str, vectors: Mapping[bytes, bytes], *, saved_through: int = 0
    ) -> None:
        """Keep `vectors`, which come from the index that `epoch` names."""

        def write(db: apsw.Connection) -> None:
            with transaction(db):
                db.executemany(
                    "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)",
                    [(key, model, zlib.crc32(vector), vector) for key, vector in vectors.items()],
                )
                db.execute(
                    """
                    INSERT INTO writers VALUES (:epoch, :model, :now, :through)
                    ON CONFLICT DO UPDATE SET
                        wrote_ns = max(wrote_ns, :now), saved_through = max(saved_through, :through)
                    """,
                    {
                        "epoch": epoch,
                        "model": model,
                        "now": time.time_ns() if vectors else 0,
                        "through": saved_through,
                    },
                )

        self._run(write)

    def mark(self, model: str, epoch: str) -> int | None:
        """Return a number that rises when another index adds vectors, or None if there are none."""
        if not self.path.exists():
            return None
        mark: int | None = self._run(
            lambda db: (
                db.execute(
                    "SELECT max(wrote_ns * (epoch != :epoch)) FROM writers WHERE model = :model",
                    {"model": model, "epoch": epoch},
                ).get
            )
        )
        return mark

    def saved_through(self, epoch: str) -> int:
        """Return the num up to which this index's vectors have all been kept."""
        sql = "SELECT saved_through FROM writers WHERE epoch = :epoch"
        return self._run(lambda db: db.execute(sql, {"epoch": epoch}).get) or 0

    def damaged(self) -> bool:
        """Check the whole file, without repairing it."""
        if not self.path.exists():
            return False
        with self._lock:
            self.close()
            try:
                return bool(self._connection().execute("PRAGMA integrity_check(1)").get != "ok")
            except (*DAMAGE, apsw.SQLError):
                return True

    def erase(self, hashes: Collection[bytes], *, invert: bool = False) -> bool:
        """Destroy every model's vectors of `hashes`, or with `invert` of all other texts.

        Say whether the WAL was emptied too, which a reader can prevent.
        """

        def work(db: apsw.Connection) -> bool:
            with transaction(db):
                held = {key for (key,) in db.execute("SELECT text_hash FROM vectors")}
                doomed = held.difference(hashes) if invert else held.intersection(hashes)
                db.executemany("DELETE FROM vectors WHERE text_hash = ?", [(k,) for k in doomed])
            db.execute("VACUUM")
            return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").get[0]

        return not self.path.exists() or self._run(work)

    def clear(self) -> None:
        """Empty the file."""
        with self._lock:
            self.close()
            reset(self.path)

    def _run(self, work: Callable[[apsw.Connection], T]) -> T:
        with self._lock:
            with suppress(*DAMAGE, apsw.SQLError):
                return work(self._connection())
            self.clear()
            return work(self._connection())

    def _connection(self) -> apsw.Connection:
        if self._db is not None and self._inode == self._current_inode():
            return self._db
        self.close()
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        db = connect(self.path)
        try:
            db.set_busy_timeout(self._busy_ms)
            # A vector gives away its text, so a deleted one must not linger in a free page.
            db.pragma("secure_delete", True)
            migrate(db, _MIGRATIONS)
        except BaseException:
            db.close()
            raise
        self._db, self._inode = db, self._current_inode()
        return db

    def _current_inode(self) -> int | None:
        try:
            return self.path.stat().st_ino
        except FileNotFoundError:
            return None
