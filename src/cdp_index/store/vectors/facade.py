"""Everything that the rest of the product does with vectors."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import apsw
from msgspec.structs import replace

from cdp_index.errors import ModelError, StorageError
from cdp_index.store.index.database import BUSY_MS, transaction
from cdp_index.store.index.kinds import all_of
from cdp_index.store.repo.sections import Visibility
from cdp_index.store.vectors import faiss_file, outbox
from cdp_index.store.vectors.cache import Cache
from cdp_index.store.vectors.drain import Drain, Drained, EpochEndedError
from cdp_index.store.vectors.embedder import STORED, Embedder, Usage, embed_checked, resized, unpack
from cdp_index.store.vectors.health import (
    VectorHealth,
    cache_findings,
    damaged_nums,
    file_findings,
    health,
    outbox_findings,
)
from cdp_index.store.vectors.nearest import Neighbour, PoolKeeper, nearest, similarities

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

__all__ = ["Drained", "Neighbour", "VectorHealth", "Vectors"]

# How many short records a search embeds before it answers.
TOP_UP = 16
# A search goes on without new vectors when it meets one of these.
_OBSTACLES = (
    apsw.BusyError, apsw.LockedError, apsw.ReadOnlyError, apsw.CantOpenError, apsw.FullError,
    apsw.IOError, OSError, StorageError, ModelError, EpochEndedError,
)  # fmt: skip


class Vectors:
    """One model's vectors for one index. Threads may share it, each with its own connection.

    `nearest` and `similarities` take a connection inside a read transaction; `drain`, `top_up`
    and `reconcile` take one outside any.
    """

    def __init__(
        self, embedder: Embedder, cache_path: Path, index_dir: Path, usage: Usage | None = None
    ) -> None:
        self.embedder, self.usage = embedder, usage or Usage()
        self._index_dir = index_dir
        self._cache = Cache(cache_path, busy_ms=BUSY_MS)
        # Searches have their own connection, so as never to queue behind a waiting drain.
        self._search_cache = Cache(cache_path, busy_ms=0)
        self._topping_up = threading.Lock()
        self._pools = PoolKeeper(index_dir, self.usage.settings.hnsw.ef_search)

    def close(self) -> None:
        """Let go of the cache and the Faiss file."""
        self._cache.close()
        self._search_cache.close()
        self._pools.close()

    def unavailable(self) -> str | None:
        """Say why nothing can be embedded now, or return None."""
        return self.embedder.unavailable()

    def caveat(self) -> str | None:
        """Say what had to be guessed about the model, or return None."""
        pooled = self.usage.pooled()
        if pooled is None or pooled.source != "assumed":
            return None
        return (
            f"The model {self.embedder.name} does not say how it pools, so the mean is used."
            " Set `embedding.pooling` to what its model card says, such as mean or cls."
        )

    @property
    def is_loaded(self) -> bool:
        """Whether the model is already in this process's memory. A server's never is."""
        return getattr(self.embedder, "is_loaded", False)

    def pending(self, db: apsw.Connection) -> int:
        """Count the items that this model may be given and has not fully embedded."""
        sent = outbox.sendable(self.usage)
        if not self._ours(db):
            embedded = all_of("item", lambda kind: kind.is_embedded)
            rows = f"knowledge_items AS item WHERE {embedded} AND {sent}"
        elif not self.usage.is_remote and self.usage.audience == "restricted":
            rows = "vector_outbox"
        else:
            rows = f"""vector_outbox CROSS JOIN knowledge_items AS item ON item.num = item_num
                WHERE {sent}"""
        return int(db.execute(f"SELECT count(*) FROM {rows}").get)

    def has_any(self, db: apsw.Connection) -> bool:
        """Say whether this model has embedded anything in this index."""
        return self._ours(db) and bool(db.execute("SELECT 1 FROM item_vectors LIMIT 1").get)

    def embed(self, texts: Sequence[str], *, query: bool = False) -> NDArray[np.float32]:
        """Return a vector for each text, storing nothing, or raise `ModelError`."""
        return embed_checked((query and self.usage.for_queries) or self.embedder, texts)

    def embed_query(self, text: str, db: apsw.Connection | None = None) -> NDArray[np.float32]:
        """Return the vector of a query, or raise `ModelError`, as when it does not fit `db`'s."""
        vector: NDArray[np.float32] = self.embed([text], query=True)[0]
        size = outbox.stored_size(db) if db and self._ours(db) else None
        if size not in (None, vector.astype(STORED).nbytes):
            raise resized(self.embedder.name)
        return vector

    def nearest(
        self,
        db: apsw.Connection,
        query_vector: NDArray[np.float32],
        *,
        k: int,
        where: str,
        params: Mapping[str, Any],
    ) -> list[Neighbour]:
        """Return the best passage of each of the `k` best items, with ties in order of item id.

        `where` is a SQL condition on `item`, a row of `knowledge_items`.
        """
        if k < 1 or not self._ours(db):
            return []
        pool = self._pools.current(db, len(query_vector))
        return nearest(db, pool, query_vector, k=k, where=where, params=params)

    def nearest_to_item(
        self, db: apsw.Connection, num: int, *, k: int, where: str, params: Mapping[str, Any]
    ) -> list[Neighbour]:
        """Return what `nearest` does for an item's stored vector, or nothing if it has none."""
        stored = outbox.first_vectors(db, [num])
        if not stored:
            return []
        vector = unpack(stored, len(stored[0]) // 2)[0].astype("float32")
        return self.nearest(db, vector, k=k, where=where, params=params)

    def similarities(
        self, db: apsw.Connection, query_vector: NDArray[np.float32], item_nums: Iterable[int]
    ) -> list[Neighbour]:
        """Score every embedded passage of these items."""
        return similarities(db, query_vector, list(item_nums)) if self._ours(db) else []

    def drain(
        self,
        db: apsw.Connection,
        *,
        progress: Callable[[int, int], None] | None = None,
        stop: Callable[[], bool] | None = None,
        leads_only: bool = False,
    ) -> Drained:
        """Embed what waits: short records, then each document's lead, then the rest.

        `progress` is told the passages done and their total. With the model unavailable, only
        the cache is used. A model that fails on every text raises `ModelError`.
        """
        stop = stop or (lambda: False)
        stages = [outbox.SHORT, outbox.LEADS] + ([] if leads_only else [outbox.EVERYTHING])
        run = Drain(db, self.embedder, self._cache, self.usage)
        with suppress(EpochEndedError):
            mark = self._cache.mark(run.epoch.model, run.epoch.id)
            while mark is not None and not stop() and run.link_cached(mark, older_than=mark):
                pass
            if self.unavailable() is None:
                done, total = 0, outbox.count_due(db, stages, self.usage)
                if progress and total:
                    progress(done, total)
                for jobs in run.batches(stages):
                    if stop():
                        break
                    run.embed(jobs)
                    done += len(jobs)
                    if progress:
                        progress(done, max(done, total))
            run.refill_cache(stop)
            faiss_file.refresh(db, self._index_dir, stop, self.usage.settings.hnsw)
        return Drained(run.embedded, run.reused, run.failed)

    def embed_records(self, db: apsw.Connection) -> None:
        """Embed every waiting short record, for a caller that compares them all."""
        if self.unavailable() is None:
            with suppress(EpochEndedError):
                run = self._read_drain(db, self._cache)
                for jobs in run.batches([outbox.SHORT]):
                    run.embed(jobs)

    def top_up(self, db: apsw.Connection) -> None:
        """Link what the cache holds and embed a few short records, unless that means waiting."""
        if not self.pending(db) or not self._topping_up.acquire(blocking=False):
            return
        patience = db.pragma("busy_timeout")
        try:
            db.set_busy_timeout(0)
            with suppress(*_OBSTACLES):
                self._top_up(db)
        finally:
            self._topping_up.release()
            db.set_busy_timeout(patience)

    def health(self, db: apsw.Connection, audience: Visibility = "restricted") -> VectorHealth:
        """Summarise the backlog of what `audience` may read."""
        return health(db, self.embedder, self.usage, shown=audience)

    def reconcile(self, db: apsw.Connection, *, fix: bool) -> list[str]:
        """Say what is out of step. `fix` also repairs it, leaving any embedding to `drain`."""
        damaged = self._cache.damaged()
        findings = [f"The vector cache {self._cache.path} is damaged."] if damaged else []
        with transaction(db, write=False):
            findings += outbox_findings(db) + file_findings(db, self._index_dir)
            epoch = outbox.current_epoch(db)
            if epoch is not None and epoch.model != self.embedder.name:
                findings.append(f"The vectors are from {epoch.model}, not {self.embedder.name}.")
            elif not damaged:
                findings += cache_findings(db, self._cache, self.embedder.name)
        if fix:
            self.retry(db)
            self._repair(db, lambda: False)
        return findings

    def retry(self, db: apsw.Connection) -> None:
        """Make every failed passage due now, dead letters too."""
        with transaction(db):
            outbox.revive(db)

    def tend(self, db: apsw.Connection, stop: Callable[[], bool]) -> None:
        """Repair what is out of step, as a server does from time to time. Dead letters rest."""
        if self.reconcile(db, fix=False):
            self._repair(db, stop)
        else:
            faiss_file.refresh(db, self._index_dir, stop, self.usage.settings.hnsw)

    def erase(self, db: apsw.Connection, texts: Iterable[tuple[str, str]] | None) -> list[str]:
        """Destroy the vectors of records that left the index, given their titles and texts.

        If those are no longer known, the cache keeps only what this index uses. The next drain
        builds the Faiss file again. Return the files that another program kept from this.
        """
        if texts is None:
            waiting = [num for (num,) in db.execute("SELECT item_num FROM vector_outbox")]
            hashes = {job.text_hash for job in outbox.jobs_of(db, waiting)}
            hashes.update(key for (key,) in db.execute("SELECT text_hash FROM item_vectors"))
        else:
            hashes = {outbox.text_hash(outbox.titled(title, text)) for title, text in texts}
        held = [] if self._cache.erase(hashes, invert=texts is None) else [self._cache.path]
        self._pools.close()
        with transaction(db):
            held += faiss_file.discard(db, self._index_dir)
        return [str(path) for path in held]

    def _repair(self, db: apsw.Connection, stop: Callable[[], bool]) -> None:
        if self._cache.damaged():
            self._cache.clear()
        run = Drain(db, self.embedder, self._cache, self.usage)
        with transaction(db):
            nums = [(num,) for num in damaged_nums(db)]
            db.executemany("DELETE FROM item_vectors WHERE num = ?", nums)
            outbox.requeue(db)
        run.refill_cache(stop, everything=True)
        faiss_file.refresh(db, self._index_dir, stop, self.usage.settings.hnsw)

    def _read_drain(self, db: apsw.Connection, cache: Cache) -> Drain:
        return Drain(db, self.usage.for_reads or self.embedder, cache, self.usage)

    def _top_up(self, db: apsw.Connection) -> None:
        epoch = outbox.current_epoch(db)
        mark = self._search_cache.mark(self.embedder.name, epoch.id if epoch else "")
        if epoch is None and mark is None and not self._short_records(db):
            return
        run = self._read_drain(db, self._search_cache)
        if run.epoch != epoch:
            mark = self._search_cache.mark(run.epoch.model, run.epoch.id)
        if mark is not None:
            # Another worktree's drain moves the mark all the time, so second looks are rationed.
            run.link_cached(mark, older_than=mark)
            while run.link_cached(mark, older_than=0):
                pass
        if jobs := self._short_records(db):
            run.embed(jobs)

    def _short_records(self, db: apsw.Connection) -> list[outbox.Job]:
        jobs = outbox.due(db, outbox.SHORT, self.usage, limit=TOP_UP)
        return jobs if jobs and self.unavailable() is None else []

    def _ours(self, db: apsw.Connection) -> bool:
        epoch = outbox.current_epoch(db)
        return epoch is not None and epoch.model == self.embedder.name


class AbsentVectors(Vectors):
    """For a database that has no vectors and cannot be written. `embedder` says why."""

    def __init__(self, embedder: Embedder, database: Path) -> None:
        # No file can be made below a file.
        super().__init__(embedder, database / "vectors.sqlite", database)

    def pending(self, db: apsw.Connection) -> int:
        """Return 0, so that no read opens a cache."""
        return 0

    def health(self, db: apsw.Connection, audience: Visibility = "restricted") -> VectorHealth:
        """Describe an empty outbox."""
        return replace(super().health(db, audience), pending=0, oldest_pending_at=None)
