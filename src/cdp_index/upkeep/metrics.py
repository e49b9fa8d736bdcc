"""The figures that a monitor polls."""

import math

import msgspec

from cdp_index.store.index.access import Access
from cdp_index.store.index.exported import ExportedIndex
from cdp_index.store.index.store import Store
from cdp_index.store.index.timings import LOCK_WAIT, TRANSACTION
from cdp_index.store.index.view import View
from cdp_index.store.vectors.facade import VectorHealth, Vectors


class Timing(msgspec.Struct, frozen=True):
    """Seconds, over the newest `count` samples from any process: at most 1,000."""

    count: int
    median: float
    p95: float
    max: float


class Metrics(msgspec.Struct, frozen=True, kw_only=True):
    """`items` counts, by kind, what the audience may read in every project."""

    items: dict[str, int]
    embedding: VectorHealth
    transactions: Timing | None
    lock_waits: Timing | None
    stale: bool
    # When a hosted copy or an export was last up to date. None for a repository.
    published_at: str | None = None


def metrics(access: Access, vectors: Vectors) -> Metrics:
    """Catch up, and measure the knowledge base as `access` sees it."""

    def measure(view: View) -> tuple[dict[str, int], VectorHealth, bool, str | None]:
        items = view.db.execute(
            f"""
            SELECT kind, count(*) FROM knowledge_items AS item
            WHERE {view.visible("item")} GROUP BY kind ORDER BY kind
            """
        )
        index = access.index
        published_at = index.published_at(view.db) if isinstance(index, ExportedIndex) else None
        return dict(items), vectors.health(view.db, view.audience), view.stale, published_at

    items, embedding, stale, published_at = access.read(measure)
    transactions, lock_waits = timings(access.index.store)
    return Metrics(
        items=items,
        embedding=embedding,
        transactions=transactions,
        lock_waits=lock_waits,
        stale=stale,
        published_at=published_at,
    )


def timings(store: Store) -> tuple[Timing | None, Timing | None]:
    """Summarise the recent write transactions, and the waits for a lock."""
    return _summary(store.recent_seconds(TRANSACTION)), _summary(store.recent_seconds(LOCK_WAIT))


def _summary(seconds: list[float]) -> Timing | None:
    if not seconds:
        return None
    ordered = sorted(seconds)
    shares = (ordered[math.ceil(share * len(ordered)) - 1] for share in (0.5, 0.95, 1))
    return Timing(len(ordered), *shares)
