"""Finding the nearest items.

The Faiss file, if there is one, and a scan of the newer vectors only draw up a shortlist. The index
then drops what is deleted or filtered out, and each score is computed afresh from the stored
vector, so an answer does not depend on where a vector happened to be.
"""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import apsw
import msgspec

from cdp_index.store.index.items import as_json
from cdp_index.store.index.meta import get_meta
from cdp_index.store.vectors import faiss_file, outbox
from cdp_index.store.vectors.embedder import unpack
from cdp_index.store.vectors.faiss_file import FaissFile

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from cdp_index.store.vectors.faiss_file import Shortlist

# More than a shortlist's 32-bit score can differ from the final one.
_ROUNDING = 1e-5
# If a filter passes less of a shortlist than this, ask the index for all that it allows.
_SELECTIVE = 0.05
# A pool starts with at most this much in memory. Each search reads the rest from the index.
HELD_BYTES = 128 << 20


class Neighbour(msgspec.Struct, frozen=True):
    """A passage, and its cosine with the query."""

    item_num: int
    ordinal: int
    score: float


class Pool(msgspec.Struct, frozen=True):
    """Every vector of the index at one moment, and perhaps some deleted ones."""

    file: FaissFile | None
    nums: NDArray[np.int64]
    matrix: NDArray[np.float32]
    # The nums that are in neither the file nor the matrix.
    unheld: range

    def scan(self, db: apsw.Connection, query: NDArray[np.float32]) -> Shortlist:
        """Score every vector that is not in the file."""
        import numpy as np

        # A matrix product would start BLAS threads, which stall on a busy machine.
        nums, scores = [self.nums], [np.vecdot(self.matrix, query)]
        rows = db.execute(
            "SELECT num, vector FROM item_vectors WHERE num >= :start AND num < :stop",
            {"start": self.unheld.start, "stop": self.unheld.stop},
        )
        while page := list(islice(rows, 1000)):
            page_nums, blobs = zip(*page, strict=True)
            nums.append(np.array(page_nums, np.int64))
            scores.append(np.vecdot(unpack(blobs, len(query)).astype(np.float32), query))
        return np.concatenate(nums), np.concatenate(scores)

    def shortlist(
        self,
        query: NDArray[np.float32],
        scanned: Shortlist,
        count: int,
        among: NDArray[np.int64] | None,
    ) -> Shortlist:
        """Return the `count` nearest of the file's vectors and the `scanned`, best first."""
        import numpy as np

        nums, scores = scanned
        if among is not None:
            allowed = np.isin(nums, among)
            nums, scores = nums[allowed], scores[allowed]
        if self.file is not None:
            older, older_scores = self.file.best(query, count, among)
            nums, scores = np.concatenate([older, nums]), np.concatenate([older_scores, scores])
        if len(nums) > count:
            best = np.argpartition(scores, -count)[-count:]
            nums, scores = nums[best], scores[best]
        order = np.argsort(-scores)
        return nums[order], scores[order]


class PoolKeeper:
    """Keeps a pool between searches, reading only the vectors that were added since."""

    def __init__(self, folder: Path, ef_search: int) -> None:
        self._folder, self._ef_search = folder, ef_search
        self._lock = threading.Lock()
        self._key: object = None
        self._room: Pool | None = None
        self._used = self._through = 0

    def close(self) -> None:
        with self._lock:
            self._room = None

    def current(self, db: apsw.Connection, dimensions: int) -> Pool:
        """Return the pool for the transaction that `db` is in."""
        manifest, stamp = faiss_file.manifest(db), None
        if manifest is not None:
            with suppress(OSError):
                stat = (self._folder / manifest.name).stat()
                stamp = stat.st_size, stat.st_mtime_ns
        key = get_meta(db, "generation"), outbox.current_epoch(db), manifest, stamp, dimensions
        last = outbox.last_num(db, "item_vectors")
        with self._lock:
            room, self._room = self._room, None
            # Starting again when the room runs out is also what sheds deleted vectors.
            if (
                room is None
                or key != self._key
                or not 0 <= last - self._through <= len(room.nums) - self._used
            ):
                room = self._start(db, manifest, dimensions)
            for page in outbox.stored_after(db, self._through):
                nums, _, blobs = zip(*page, strict=True)
                rows = slice(self._used, self._used + len(page))
                room.nums[rows], room.matrix[rows] = nums, unpack(blobs, dimensions)
                self._used = rows.stop
            self._room, self._key, self._through = room, key, last
            return Pool(room.file, room.nums[: self._used], room.matrix[: self._used], room.unheld)

    def _start(
        self, db: apsw.Connection, manifest: faiss_file.Manifest | None, dimensions: int
    ) -> Pool:
        import numpy as np

        file, self._used, self._through = None, 0, 0
        unpack([v for (v,) in db.execute("SELECT vector FROM item_vectors LIMIT 1")], dimensions)
        if manifest and faiss_file.installed() and faiss_file.intact(self._folder, manifest):
            with suppress(RuntimeError):
                file = FaissFile(self._folder / manifest.name, manifest.margin, self._ef_search)
                self._through = manifest.through
        filed, held = self._through, HELD_BYTES // (4 * dimensions)
        count = outbox.count_after(db, filed)
        if count > held:
            count, self._through = held, outbox.before_newest(db, held)
        size = count * 3 // 2 + 1024
        matrix = np.empty((size, dimensions), np.float32)
        return Pool(file, np.empty(size, np.int64), matrix, range(filed + 1, self._through + 1))


def nearest(
    db: apsw.Connection,
    pool: Pool,
    query: NDArray[np.float32],
    *,
    k: int,
    where: str,
    params: Mapping[str, Any],
) -> list[Neighbour]:
    """Return the best passage of each of the `k` best items that satisfy `where`."""
    best: dict[str, Neighbour] = {}
    seen: set[int] = set()
    count, passed, among = 2 * k + 16, 0, None
    scanned = pool.scan(db, query)
    size = len(scanned[0]) + (pool.file.count if pool.file else 0)
    margin = _ROUNDING + (pool.file.margin if pool.file else 0)
    while True:
        nums, scores = pool.shortlist(query, scanned, count, among)
        fresh = [num for num in nums.tolist() if num not in seen]
        seen.update(fresh)
        for item_id, found in _rescore(db, query, fresh, where, params):
            passed += 1
            held = best.setdefault(item_id, found)
            if (found.score, -found.ordinal) > (held.score, -held.ordinal):
                best[item_id] = found
        top = [best[id_] for id_ in sorted(best, key=lambda id_: (-best[id_].score, id_))[:k]]
        # Nothing outside the shortlist can beat or tie an item that is above its last score.
        if len(top) == k and len(nums) and top[-1].score > scores[-1] + margin:
            return top
        if len(nums) == size or (among is not None and len(nums) < count):
            return top
        selective = len(seen) > 200 and passed < _SELECTIVE * len(seen)
        if among is None and (selective or len(nums) < count):
            count, among = 2 * k + 16, _allowed(db, where, params)
        else:
            count *= 4


def similarities(
    db: apsw.Connection, query: NDArray[np.float32], item_nums: Sequence[int]
) -> list[Neighbour]:
    """Score every embedded passage of these items."""
    rows = db.execute(
        """
        SELECT item_num, ordinal, vector FROM item_vectors
        WHERE item_num IN (SELECT value FROM json_each(:nums)) ORDER BY item_num, ordinal
        """,
        {"nums": as_json(item_nums)},
    )
    return _score(query, list(rows))


def _rescore(
    db: apsw.Connection,
    query: NDArray[np.float32],
    nums: list[int],
    where: str,
    params: Mapping[str, Any],
) -> list[tuple[str, Neighbour]]:
    rows = list(
        db.execute(
            f"""
            SELECT stored.item_num, stored.ordinal, stored.vector, item.id
            FROM item_vectors AS stored
            CROSS JOIN knowledge_items AS item ON item.num = stored.item_num
            WHERE stored.num IN (SELECT value FROM json_each(:shortlist)) AND ({where})
            """,
            {**params, "shortlist": as_json(nums)},
        )
    )
    return [(row[3], found) for row, found in zip(rows, _score(query, rows), strict=True)]


def _allowed(db: apsw.Connection, where: str, params: Mapping[str, Any]) -> NDArray[np.int64]:
    import numpy as np

    rows = db.execute(
        f"""
        SELECT stored.num FROM knowledge_items AS item
        CROSS JOIN item_vectors AS stored ON stored.item_num = item.num
        WHERE ({where})
        """,
        dict(params),
    )
    return np.fromiter((num for (num,) in rows), np.int64)


def _score(query: NDArray[np.float32], rows: list[Any]) -> list[Neighbour]:
    import numpy as np

    matrix = unpack([row[2] for row in rows], len(query))
    # BLAS may round a row differently by its place in memory, which would split ties.
    scores = np.multiply(matrix, query, dtype=np.float64).sum(axis=1).tolist()
    return [Neighbour(row[0], row[1], score) for row, score in zip(rows, scores, strict=True)]
