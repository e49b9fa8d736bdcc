"""Bringing the index and its vectors fully up to date, in the foreground or the background."""

import threading
import time
from collections.abc import Callable
from functools import partial

import apsw
import msgspec

from cdp_index.errors import BusyError, CdpIndexError, ModelError
from cdp_index.knowledge.graph.derived.freshness import refresh_graph
from cdp_index.knowledge.graph.derived.sites import follow_sites
from cdp_index.store.index.catch_up import Progress
from cdp_index.store.index.database import in_bulk
from cdp_index.store.index.fresh import Index
from cdp_index.store.index.loader import Problem
from cdp_index.store.vectors.facade import Vectors
from cdp_index.upkeep.status import stored_problems

_BUILD_WAIT_SECONDS = 600
_REST_SECONDS = 2.0
# Most servers end with their agent's session, so the first reconciliation comes early.
_FIRST_RECONCILE_SECONDS = 60


class BuildReport(msgspec.Struct, frozen=True, kw_only=True):
    """What a build did. `indexed` and `removed` count files; `pending` counts items."""

    indexed: int
    removed: int
    items: int
    embedded: int = 0
    reused: int = 0
    failed: int = 0
    pending: int
    problems: list[Problem]
    notice: str | None = None


def build(
    index: Index,
    vectors: Vectors,
    *,
    full: bool,
    embed: bool,
    retry: bool,
    progress: Progress | None,
) -> BuildReport:
    """Catch up, from nothing if `full`, and then embed whatever is waiting."""

    def work(db: apsw.Connection) -> BuildReport:
        outcome = index.update(db, _BUILD_WAIT_SECONDS, progress)
        if retry:
            vectors.retry(db)
        follow_sites(index.repo, db)
        with in_bulk(db, outcome.indexed):
            refresh_graph(db)
        notice = fetch_model(vectors) if embed else None
        counts = {}
        if embed and notice is None:
            drained = vectors.drain(db, progress=progress and partial(progress, "embedding"))
            counts = {
                "embedded": drained.embedded,
                "reused": drained.reused,
                "failed": drained.failed,
            }
            notice = vectors.caveat()
        # The report lists them all.
        index.new_problems()
        return BuildReport(
            indexed=outcome.indexed,
            removed=outcome.removed,
            items=db.execute("SELECT count(*) FROM knowledge_items").get,
            pending=vectors.pending(db),
            problems=stored_problems(db),
            notice=notice,
            **counts,
        )

    if full:
        # Opening first refuses a newer release's index before anything is emptied.
        index.use(lambda db: None)
        index.reset()
    return index.use(work)


def fetch_model(vectors: Vectors) -> str | None:
    """Get the model if it is missing. Return why there is none, or None if there is one."""
    if vectors.unavailable():
        try:
            vectors.embedder.fetch()
        except ModelError as error:
            return str(error)
    return vectors.unavailable()


def maintain(
    index: Index,
    vectors: Callable[[], Vectors],
    stop: threading.Event,
    report: Callable[[CdpIndexError], None] | None,
) -> None:
    """Index, fetch the model, embed and reconcile until `stop` is set.

    After the first round, reads do the catching up, and this finishes what they had no time for.
    """
    upkeep, last_failure = _Upkeep(index, vectors, stop), ""
    while not stop.is_set():
        try:
            index.use(upkeep.round)
        except BusyError:
            pass
        except CdpIndexError as error:
            if report and str(error) != last_failure:
                report(error)
            last_failure = str(error)
        stop.wait(_REST_SECONDS)


class _Upkeep:
    """What `maintain` does each time that it wakes."""

    def __init__(self, index: Index, vectors: Callable[[], Vectors], stop: threading.Event) -> None:
        self._index, self._vectors, self._stop = index, vectors, stop
        self._current: Vectors | None = None
        self._fetched = False
        self._reconcile_at = 0.0

    def round(self, db: apsw.Connection) -> None:
        index, vectors = self._index, self._vectors()
        period = vectors.usage.settings.reconcile_seconds
        if vectors is not self._current:
            self._current, self._fetched, index.behind = vectors, False, True
            self._reconcile_at = time.monotonic() + min(period, _FIRST_RECONCILE_SECONDS)
        if index.behind:
            index.behind = not index.update(db, _REST_SECONDS, stop=self._stop.is_set).finished
        if not self._fetched and vectors.pending(db):
            self._fetched = True
            fetch_model(vectors)
        if vectors.unavailable():
            return
        if time.monotonic() >= self._reconcile_at:
            self._reconcile_at = time.monotonic() + period
            vectors.tend(db, self._halted)
        if vectors.pending(db):
            vectors.drain(db, progress=lambda *_: self._before_batch(db), stop=self._halted)

    def _before_batch(self, db: apsw.Connection) -> None:
        # A waiting document may have been made private since the last read.
        if self._current and self._current.usage.audience != "restricted":
            self._index.refresh(db, _REST_SECONDS)

    def _halted(self) -> bool:
        # Other settings, or trust that was withdrawn, give other vectors.
        return self._stop.is_set() or self._index.behind or self._vectors() is not self._current
