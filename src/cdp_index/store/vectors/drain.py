"""Working through the outbox: from the cache where possible, else from the model."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager

import apsw
import msgspec

from cdp_index.errors import ModelError, ModelOutageError
from cdp_index.store.index.database import transaction
from cdp_index.store.vectors import outbox
from cdp_index.store.vectors.cache import Cache
from cdp_index.store.vectors.embedder import STORED, Embedder, Usage, embed_checked, resized
from cdp_index.store.vectors.outbox import Job

# Enough to keep every core busy, and little to lose to Ctrl-C.
BATCH = min(256, max(32, 8 * (os.cpu_count() or 1)))
LINK_BATCH = 500


class Drained(msgspec.Struct, frozen=True):
    """How many passages went through the model, came from the cache, or failed."""

    embedded: int
    reused: int
    failed: int


class EpochEndedError(Exception):
    """The index was reset or given another model, so the nums in hand mean nothing."""


class Drain:
    """One run over the outbox. It holds the write lock only to store finished work."""

    def __init__(self, db: apsw.Connection, embedder: Embedder, cache: Cache, usage: Usage) -> None:
        self._usage = usage
        self._db, self._embedder, self._cache = db, embedder, cache
        self.embedded = self.reused = self.failed = self._size = 0
        epoch = outbox.current_epoch(db)
        if epoch is None or epoch.model != embedder.name:
            with transaction(db):
                epoch = outbox.adopt(db, embedder.name)
        self.epoch = epoch

    def link_cached(self, mark: int, *, older_than: int) -> bool:
        """Link one batch of items last looked up before `older_than`; say if there were any."""
        with transaction(self._db, write=False):
            nums = outbox.unchecked(self._db, older_than, limit=LINK_BATCH)
            jobs = outbox.jobs_of(self._db, nums) if nums else []
        if nums:
            found = self._cached({job.text_hash for job in jobs})
            with self._writing():
                self.reused += outbox.link(self._db, jobs, found)
                outbox.set_checked(self._db, nums, mark)
        return bool(nums)

    def batches(self, stages: Sequence[str]) -> Iterator[list[Job]]:
        """Yield jobs from the first stage that has any, so a new record overtakes a backlog."""
        starts = dict.fromkeys(stages, 0)
        while True:
            with transaction(self._db, write=False):
                for stage in stages:
                    start = starts[stage]
                    if jobs := outbox.due(self._db, stage, self._usage, start=start, limit=BATCH):
                        starts[stage] = jobs[-1].item_num
                        break
                    starts[stage] = outbox.last_num(self._db, "knowledge_items") + 1
                else:
                    return
            yield jobs

    def embed(self, jobs: Sequence[Job]) -> None:
        """Give `jobs` their vectors. Raises `ModelError` if the model fails on any text at all."""
        texts = {job.text_hash: job.text for job in jobs}
        found = self._cached(texts)
        try:
            made, errors = self._run_model({k: text for k, text in texts.items() if k not in found})
        except ModelError as error:
            with self._writing():
                outbox.fail(self._db, dict.fromkeys(jobs, error.message), outage=True)
            raise
        failures = {job: errors[job.text_hash] for job in jobs if job.text_hash in errors}
        try:
            if made:
                self._cache.put(self.epoch.model, self.epoch.id, made)
        finally:
            with self._writing():
                linked = outbox.link(self._db, jobs, found | made)
                outbox.fail(self._db, failures, outage=False)
        self.embedded += len(made)
        self.reused += linked - len(made)
        self.failed += len(failures)

    def refill_cache(self, stop: Callable[[], bool], *, everything: bool = False) -> None:
        """Copy to the cache what only the index holds, as after the cache was deleted."""
        model, epoch = self.epoch.model, self.epoch.id
        start = 0 if everything else self._cache.saved_through(epoch)
        for page in outbox.stored_after(self._db, start):
            if stop() or outbox.current_epoch(self._db) != self.epoch:
                return
            held = self._cache.get(model, {key for _, key, _ in page})
            lost = {key: vector for _, key, vector in page if key not in held}
            self._cache.put(model, epoch, lost, saved_through=page[-1][0])

    def _run_model(self, texts: dict[bytes, str]) -> tuple[dict[bytes, bytes], dict[bytes, str]]:
        try:
            return self._vectors(texts), {}
        except ModelError as error:
            self._blame_text(error)
        made, errors = {}, {}
        for key, text in texts.items():
            try:
                made.update(self._vectors({key: text}))
            except ModelError as error:
                self._blame_text(error)
                errors[key] = error.message
        return made, errors

    def _blame_text(self, error: ModelError) -> None:
        """Raise if the model itself is at fault, which it is if a harmless text fails too."""
        if isinstance(error, ModelOutageError):
            raise error
        self._vectors({b"": "test"})

    def _cached(self, hashes: Collection[bytes]) -> dict[bytes, bytes]:
        # On another branch, a server may have given another width under the same name.
        found = self._cache.get(self.epoch.model, hashes)
        return {key: vector for key, vector in found.items() if self._fits(len(vector))}

    def _fits(self, size: int) -> bool:
        self._size = self._size or outbox.stored_size(self._db) or size
        return size == self._size

    def _vectors(self, texts: dict[bytes, str]) -> dict[bytes, bytes]:
        if not texts:
            return {}
        rows = embed_checked(self._embedder, list(texts.values())).astype(STORED)
        if not self._fits(rows[0].nbytes) and outbox.current_epoch(self._db) == self.epoch:
            raise resized(self.epoch.model)
        return {key: row.tobytes() for key, row in zip(texts, rows, strict=True)}

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with transaction(self._db):
            if outbox.current_epoch(self._db) != self.epoch:
                raise EpochEndedError
            yield
