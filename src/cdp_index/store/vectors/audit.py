"""Finding what is out of step between the items, the outbox, the cache and the Faiss file."""

from pathlib import Path

import apsw

from cdp_index.store.vectors import faiss_file, outbox
from cdp_index.store.vectors.cache import Cache
from cdp_index.store.vectors.embedder import is_sound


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
