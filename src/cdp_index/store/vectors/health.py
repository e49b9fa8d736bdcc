"""The outbox's depth, age and failures, counted over what one audience may read."""

import apsw
import msgspec

from cdp_index.store.repo.sections import Visibility
from cdp_index.store.vectors import outbox
from cdp_index.store.vectors.embedder import Embedder

LISTED = 10


class DeadLetter(msgspec.Struct, frozen=True):
    """An item with a passage that failed too often to be tried again unasked."""

    id: str
    path: str | None
    error: str
    failed_at: str


class VectorHealth(msgspec.Struct, frozen=True, kw_only=True):
    """The state of embedding, in items. `dead` are those of `pending` with a dead letter."""

    model: str
    unavailable: str | None
    embedded: int
    pending: int
    # Held back, or above the audience that the model may be sent, so found by words alone.
    withheld: int
    dead: int
    oldest_pending_at: str | None
    # The newest failure that will be tried again.
    last_error: str | None
    # The newest ten.
    dead_letters: list[DeadLetter]


def health(
    db: apsw.Connection, embedder: Embedder, *, sent: str, shown: Visibility
) -> VectorHealth:
    """Describe the items within `shown`. The model is given those that pass the SQL `sent`."""
    epoch = outbox.current_epoch(db)
    params = {"ours": epoch is not None and epoch.model == embedder.name, "limit": LISTED}
    embedded, pending, withheld, dead, oldest = _counts(db, sent, shown, ours=bool(params["ours"]))
    failures = f"""
        SELECT item.id, item.path, failure.error, max(failure.failed_at)
        FROM sync_failures AS failure
        CROSS JOIN knowledge_items AS item ON item.num = failure.item_num
        WHERE :ours AND failure.operation = 'embed' AND failure.state = :state
          AND {sent} AND {outbox.within(shown)}
        GROUP BY item.num ORDER BY 4 DESC, item.id LIMIT :limit
    """
    passing = db.execute(failures, params | {"state": "pending"}).fetchall()
    return VectorHealth(
        model=embedder.name,
        unavailable=embedder.unavailable(),
        embedded=embedded,
        pending=pending,
        withheld=withheld,
        dead=dead,
        oldest_pending_at=oldest,
        last_error=str(passing[0][2]) if passing else None,
        dead_letters=[DeadLetter(*row) for row in db.execute(failures, params | {"state": "dead"})],
    )


def _counts(
    db: apsw.Connection, sent: str, shown: Visibility, *, ours: bool
) -> tuple[int, int, int, int, str | None]:
    """Return how many items are embedded, pending, withheld and dead, and the oldest wait.

    Only the backlog's rows are read. The others are counted in an index.
    """
    is_shown = f"{outbox.within(shown)} AND {outbox.EMBEDDED}"
    total, sendable = db.execute(
        f"SELECT count(*), count(*) FILTER (WHERE {sent})"
        f" FROM knowledge_items AS item WHERE {is_shown}"
    ).get
    if not ours:
        # Everything waits, and nums rise as items arrive.
        oldest = db.execute(
            "SELECT coalesce(outbox.created_at, item.ingested_at) FROM knowledge_items AS item"
            " LEFT JOIN vector_outbox AS outbox ON outbox.item_num = item.num"
            f" WHERE {sent} AND {is_shown} ORDER BY item.num LIMIT 1"
        ).get
        return 0, sendable, total - sendable, 0, oldest
    waiting, pending, dead, oldest = db.execute(
        f"""
        SELECT count(*), count(*) FILTER (WHERE {sent}),
               count(*) FILTER (WHERE {sent} AND outbox.state = 'dead'),
               min(outbox.created_at) FILTER (WHERE {sent})
        FROM vector_outbox AS outbox CROSS JOIN knowledge_items AS item ON item.num = item_num
        WHERE {is_shown}
        """
    ).get
    return total - waiting, pending, waiting - pending, dead, oldest
