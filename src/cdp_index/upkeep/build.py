"""Bringing the index and its vectors fully up to date, in the foreground or the background."""

import threading
from collections.abc import Callable
from functools import partial

import apsw
import msgspec

from cdp_index.errors import BusyError, CdpIndexError, ModelError
from cdp_index.index.catch_up import Progress
from cdp_index.index.fresh import Index
from cdp_index.index.loader import Problem
from cdp_index.upkeep.status import stored_problems
from cdp_index.vectors.service import Vectors

_BUILD_WAIT_SECONDS = 600
_REST_SECONDS = 2.0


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
    index: Index, vectors: Vectors, *, full: bool, embed: bool, progress: Progress | None
) -> BuildReport:
    """Catch up, from nothing if `full`, and then embed whatever is waiting."""

    def work(db: apsw.Connection) -> BuildReport:
        outcome = index.update(db, _BUILD_WAIT_SECONDS, progress)
        notice = fetch_model(vectors) if embed else None
        counts = {}
        if embed and notice is None:
            drained = vectors.drain(db, progress=progress and partial(progress, "embedding"))
            counts = {
                "embedded": drained.embedded,
                "reused": drained.reused,
                "failed": drained.failed,
            }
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
    """Index, fetch the model and embed until `stop` is set.

    After the first round, reads do the catching up, and this finishes what they had no time for.
    """
    fetched: Vectors | None = None
    index.behind = True
    last_failure = ""

    def round_(db: apsw.Connection) -> None:
        nonlocal fetched
        if index.behind:
            index.behind = not index.update(db, _REST_SECONDS, stop=stop.is_set).finished
        current = vectors()
        if current is not fetched and current.pending(db):
            fetched = current
            fetch_model(current)
        if current.pending(db) and not current.unavailable():
            current.drain(db, stop=lambda: stop.is_set() or index.behind)

    while not stop.is_set():
        try:
            index.use(round_)
        except BusyError:
            pass
        except CdpIndexError as error:
            if report and str(error) != last_failure:
                report(error)
            last_failure = str(error)
        stop.wait(_REST_SECONDS)
