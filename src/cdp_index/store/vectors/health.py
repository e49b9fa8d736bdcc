"""How the vectors are doing: the outbox's figures for `status`, and `doctor`'s checks."""

from pathlib import Path

import apsw
import msgspec

from cdp_index.store.repo.sections import Visibility
from cdp_index.store.vectors import faiss_file, outbox
from cdp_index.store.vectors.cache import Cache
from cdp_index.store.vectors.embedder import Embedder, Usage, is_sound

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
    # Of a local model that can be used. "built-in" is an export that pools for itself.
    pooling: str | None = None
    # "settings", "model", or "assumed" when neither says.
    pooling_source: str | None = None
    query_prefix: str = ""
    passage_prefix: str = ""
    # What would make search by meaning quicker here.
    advice: str | None = None


def health(
    db: apsw.Connection, embedder: Embedder, usage: Usage, *, shown: Visibility
) -> VectorHealth:
    """Describe the model, and the items within `shown`."""
    sent, pooled = outbox.sendable(usage), usage.pooled()
    query_prefix, passage_prefix = usage.prefixes()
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
        pooling=pooled.mode if pooled else None,
        pooling_source=pooled.source if pooled else None,
        query_prefix=query_prefix,
        passage_prefix=passage_prefix,
        advice=None if shown == "public" else faiss_file.advice(db),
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


def damaged_nums(db: apsw.Connection) -> list[int]:
    """Return the vectors that are of another size than most, or hold impossible numbers."""
    usual = db.execute(
        "SELECT length(vector) FROM item_vectors GROUP BY 1 ORDER BY count(*) DESC, 1 DESC LIMIT 1"
    ).get
    return [
        num
        for page in outbox.stored_after(db, 0)
        for num, _, vector in page
        if len(vector) != usual or not is_sound(vector)
    ]


def outbox_findings(db: apsw.Connection) -> list[str]:
    """Compare the items with their vectors and the outbox."""
    lost, finished = db.execute(
        f"""
        SELECT count(*) FILTER (WHERE NOT complete AND NOT queued),
               count(*) FILTER (WHERE complete AND queued)
        FROM (
            SELECT {outbox.COMPLETE} AS complete,
                   num IN (SELECT item_num FROM vector_outbox) AS queued
            FROM knowledge_items AS item WHERE {outbox.EMBEDDED}
        )
        """
    ).get
    damaged = len(damaged_nums(db))
    dead, error = db.execute(
        "SELECT count(*), min(error) FROM sync_failures"
        " WHERE operation = 'embed' AND state = 'dead'"
    ).get
    findings = [
        (lost, f"Items neither embedded nor queued: {lost}."),
        (finished, f"Items embedded but still queued: {finished}."),
        (damaged, f"Vectors that are damaged or of the wrong size: {damaged}."),
        (dead, f"Passages that kept failing to embed (dead letters): {dead}. {error}"),
    ]
    return [text for count, text in findings if count]


def cache_findings(db: apsw.Connection, cache: Cache, model: str) -> list[str]:
    """Compare the index's vectors with the cache's."""
    lost = 0
    for page in outbox.stored_after(db, 0):
        held = cache.get(model, {key for _, key, _ in page})
        lost += sum(key not in held for _, key, _ in page)
    return [f"Vectors missing from the cache: {lost}."] if lost else []


def file_findings(db: apsw.Connection, folder: Path) -> list[str]:
    """Check the Faiss file. Being behind is no fault, as newer vectors are scanned beside it."""
    manifest = faiss_file.manifest(db)
    if manifest is None or faiss_file.intact(folder, manifest):
        return []
    return [f"The Faiss file {manifest.name} is missing or damaged."]
