"""The Faiss file: a cache of the index's older vectors, which the `meta` table vouches for."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import apsw
import msgspec

from cdp_index.store.index.database import transaction
from cdp_index.store.index.items import as_json
from cdp_index.store.index.meta import drop_meta, get_meta, set_meta
from cdp_index.store.repo.models import HnswSettings
from cdp_index.store.vectors import outbox
from cdp_index.store.vectors.embedder import unpack

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    # Nums of `item_vectors`, and their approximate scores.
    Shortlist = tuple[NDArray[np.int64], NDArray[np.float32]]

# Below this many vectors, reading them from SQLite is quicker than importing Faiss.
FILE_FROM = 10_000
# The share of new or deleted vectors at which the file is built again.
DRIFT = 0.1


class Manifest(msgspec.Struct, frozen=True):
    """A file of `count` vectors: all that the index held up to the num `through`."""

    name: str
    checksum: int
    count: int
    through: int
    # How far a score from the file may be from the true one.
    margin: float
    # The `m` and `ef_construction` of its graph, if it is one.
    graph: tuple[int, int] | None = None


class FaissFile:
    """An open file. Raises RuntimeError if Faiss cannot read it."""

    def __init__(self, path: Path, margin: float, ef_search: int) -> None:
        import faiss

        # The outer index owns the memory of the inner ones.
        outer: Any = faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC)
        self._outer = outer
        self._nums = faiss.vector_to_array(outer.id_map)
        inner: Any = faiss.downcast_index(outer.index)
        self._graph = inner if isinstance(inner, faiss.IndexHNSW) else None
        self._flat = inner if self._graph is None else faiss.downcast_index(inner.storage)
        self.count, self.margin = len(self._nums), margin
        self._ef_search = ef_search

    def best(
        self, query: NDArray[np.float32], count: int, among: NDArray[np.int64] | None
    ) -> Shortlist:
        """Return the `count` nearest vectors. With `among` it scans, as a graph loses recall."""
        import faiss
        import numpy as np

        index, params = self._flat, faiss.SearchParameters()
        if among is not None:
            bits = np.packbits(np.isin(self._nums, among), bitorder="little")
            selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
            params.sel = selector
        elif self._graph is not None:
            index, params = self._graph, faiss.SearchParametersHNSW()
            params.efSearch = max(self._ef_search, 2 * count)
        # Waking more threads costs a single query more than they save.
        threads = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(1)
        try:
            scores, rows = index.search(query[None], min(count, self.count), params=params)
        finally:
            faiss.omp_set_num_threads(threads)
        found = rows[0] >= 0
        return self._nums[rows[0][found]], scores[0][found]


def installed() -> bool:
    """Say whether the `faiss` extra is there, without importing it."""
    return find_spec("faiss") is not None


def advice(db: apsw.Connection) -> str | None:
    """Suggest the extra if this index is large enough to gain from it."""
    if installed() or outbox.before_newest(db, FILE_FROM - 1) == 0:
        return None
    return "At this size, search by meaning is quicker after `pip install 'cdp-index[faiss]'`."


def manifest(db: apsw.Connection) -> Manifest | None:
    """Return the description of this index's file, if it should have one."""
    value = get_meta(db, "vector_file")
    try:
        return None if value is None else msgspec.json.decode(value, type=Manifest)
    except msgspec.DecodeError:
        return None  # The file is only a cache, and the next drain builds it again.


def intact(folder: Path, expected: Manifest) -> bool:
    """Check the file's bytes: Faiss trusts them, and would crash on a damaged graph."""
    checksum = 0
    try:
        with (folder / expected.name).open("rb") as file:
            while block := file.read(1 << 18):
                checksum = zlib.crc32(block, checksum)
    except OSError:
        return False
    return checksum == expected.checksum


def refresh(
    db: apsw.Connection, folder: Path, stop: Callable[[], bool], hnsw: HnswSettings
) -> None:
    """Build the file if it is missing, damaged or out of date; remove it if it is not needed.

    Without Faiss, a good file stays for the installs that can read it, and any other is removed.
    """
    with transaction(db, write=False):
        epoch, current = outbox.current_epoch(db), manifest(db)
        count = db.execute("SELECT count(*) FROM item_vectors").get
        graph = (hnsw.m, hnsw.ef_construction) if count > hnsw.above else None
        if count >= FILE_FROM and current is not None and current.graph == graph:
            newer = outbox.count_after(db, current.through)
            deleted = current.count - (count - newer)
            if newer + deleted <= DRIFT * current.count and intact(folder, current):
                return
        wanted = count >= FILE_FROM and installed() and not stop()
        built = _build(db, count, graph, stop) if wanted else None
    if stop() or not (built or current or any(folder.glob("vectors-*.faiss"))):
        return
    # Files come and go under the write lock, so builders never remove each other's work.
    with transaction(db):
        if outbox.current_epoch(db) != epoch:
            return
        discard(db, folder)
        if built:
            described, content = built
            (folder / described.name).write_bytes(content.data)
            set_meta(db, "vector_file", as_json(described))


def discard(db: apsw.Connection, folder: Path) -> list[Path]:
    """Delete the file and its description, under the write lock. Return what had to stay."""
    drop_meta(db, "vector_file")
    held = []
    for path in folder.glob("vectors-*.faiss"):
        try:
            path.unlink()
        except OSError:  # Windows keeps a file that a reader has mapped.
            held.append(path)
    return held


def _build(
    db: apsw.Connection, count: int, graph: tuple[int, int] | None, stop: Callable[[], bool]
) -> tuple[Manifest, NDArray[np.uint8]] | None:
    import faiss
    import numpy as np

    dimensions = db.execute("SELECT length(vector) / 2 FROM item_vectors LIMIT 1").get
    layout = f"HNSW{graph[0]},SQ8" if graph else "SQ8"
    index: Any = faiss.index_factory(dimensions, f"IDMap,{layout}", faiss.METRIC_INNER_PRODUCT)
    if graph:
        inner: Any = faiss.downcast_index(index.index)
        inner.hnsw.efConstruction = graph[1]
    # Training on every dimension's true extremes means that no value is clipped.
    extremes = np.concatenate(
        [[rows.min(axis=0), rows.max(axis=0)] for _, rows in _pages(db, dimensions)]
    )
    index.train(extremes)
    # Ten times the standard deviation of the error from rounding to 8 bits.
    margin = 3 * float(np.ptp(extremes, axis=0).max()) / 255
    for nums, rows in _pages(db, dimensions):
        if stop():
            return None
        index.add_with_ids(rows, nums)
    content = faiss.serialize_index(index)
    name = f"vectors-{os.urandom(8).hex()}.faiss"
    through = outbox.last_num(db, "item_vectors")
    return Manifest(name, zlib.crc32(content.data), count, through, margin, graph), content


def _pages(
    db: apsw.Connection, dimensions: int
) -> Iterator[tuple[NDArray[np.int64], NDArray[np.float32]]]:
    import numpy as np

    for page in outbox.stored_after(db, 0):
        nums, _, blobs = zip(*page, strict=True)
        yield np.array(nums, np.int64), unpack(blobs, dimensions).astype(np.float32)
