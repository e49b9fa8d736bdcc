"""The index's record of what is embedded, what waits, and what failed."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta

import apsw
import msgspec

from cdp_index.store.index.items import Item, as_json
from cdp_index.store.index.kinds import KINDS, kind_of, kinds_sql
from cdp_index.store.index.meta import drop_meta, get_meta, set_meta
from cdp_index.store.index.view import may_leave
from cdp_index.store.records.audiences import readable_by
from cdp_index.store.records.times import timestamp
from cdp_index.store.repo.sections import Visibility
from cdp_index.store.vectors.embedder import Usage

# The wait after each failure. One more failure makes a dead letter.
BACKOFF_SECONDS = (5, 60, 600, 3600)

# Every passage of a waiting item that has no vector. An item with no passages counts as one.
_MISSING = """
    FROM vector_outbox AS outbox
    CROSS JOIN knowledge_items AS item ON item.num = outbox.item_num
    LEFT JOIN passages AS passage ON passage.item_num = outbox.item_num
    WHERE NOT EXISTS (
        SELECT 1 FROM item_vectors
        WHERE item_num = outbox.item_num AND ordinal = coalesce(passage.ordinal, 0)
    )
"""
_DUE = """
    NOT EXISTS (
        SELECT 1 FROM sync_failures
        WHERE item_num = outbox.item_num AND ordinal = coalesce(passage.ordinal, 0)
          AND (retry_at IS NULL OR retry_at > :now)
    )
"""
_JOB = """
    outbox.item_num, coalesce(passage.ordinal, 0),
    coalesce(passage.heading, item.title, ''), coalesce(passage.text, item.body, '')
"""
# True when every passage of `item` has a vector.
COMPLETE = """
    (SELECT count(*) FROM item_vectors WHERE item_num = item.num)
    >= max(1, (SELECT count(*) FROM passages WHERE item_num = item.num))
"""

# True when `item` is of a kind that gets vectors.
EMBEDDED = "item.kind NOT IN ({})".format(
    ", ".join(f"'{kind.name}'" for kind in KINDS.values() if not kind.is_embedded)
)

# True when `item` still waits for a vector.
WAITING = "EXISTS (SELECT 1 FROM vector_outbox WHERE item_num = item.num)"
# Adds `embedded.vector` to `item`, a row for each passage, and leaves out items with none.
JOIN_VECTORS = "CROSS JOIN item_vectors AS embedded ON embedded.item_num = item.num"

# The stages of a drain, as SQL conditions.
SHORT = "outbox.priority = 0"
LEADS = "coalesce(passage.ordinal, 0) = 0"
EVERYTHING = "TRUE"


class Epoch(msgspec.Struct, frozen=True):
    """The model behind an index's vectors. A reset or a change of model gives a new `id`."""

    model: str
    id: str


class Job(msgspec.Struct, frozen=True):
    """One passage that needs a vector."""

    item_num: int
    ordinal: int
    text: str
    text_hash: bytes


def within(audience: Visibility) -> str:
    """Return a SQL condition: `item` is at or below `audience`."""
    return f"item.visibility IN ({', '.join(map(apsw.format_sql_value, readable_by(audience)))})"


def sendable(usage: Usage) -> str:
    """Return a SQL condition: the model may be given `item`."""
    level = within(usage.audience)
    return f"{level} AND {may_leave('item')}" if usage.is_remote else level


def titled(heading: str, text: str) -> str:
    """Return what the model is given for a passage or a short record."""
    return f"{heading}\n{text}".strip()


def text_hash(text: str) -> bytes:
    """Return the key under which the vector of `text` is kept."""
    return hashlib.sha256(text.encode()).digest()


def current_epoch(db: apsw.Connection) -> Epoch | None:
    """Return the index's epoch, or None if no model has been used on it."""
    value = get_meta(db, "vector_epoch")
    return None if value is None else msgspec.json.decode(value, type=Epoch)


def adopt(db: apsw.Connection, model: str) -> Epoch:
    """Make `model` the index's model, dropping any other's vectors."""
    epoch = current_epoch(db)
    if epoch is not None and epoch.model == model:
        return epoch
    epoch = Epoch(model, os.urandom(8).hex())
    db.execute("DELETE FROM item_vectors")
    drop_meta(db, "vector_file")
    set_meta(db, "vector_epoch", as_json(epoch))
    revive(db)
    requeue(db)
    return epoch


def revive(db: apsw.Connection) -> None:
    """Give every waiting item a clean record, so that dead letters are tried again."""
    db.execute(
        """
        DELETE FROM sync_failures WHERE operation = 'embed';
        UPDATE vector_outbox SET state = 'pending', checked = -1
        WHERE state != 'pending' OR checked != -1;
        """
    )


def enqueue(db: apsw.Connection, items: Sequence[tuple[int, Item]]) -> None:
    """Queue new items, given with their nums. Short records are embedded before files."""
    now = timestamp()
    db.executemany(
        "INSERT INTO vector_outbox (item_num, subject, priority, created_at) VALUES (?, ?, ?, ?)",
        [
            (num, item.id, kind.is_file, now)
            for num, item in items
            if (kind := kind_of(item.kind)).is_embedded
        ],
    )


def requeue(db: apsw.Connection) -> None:
    """Make the outbox hold just the unfinished items."""
    files = kinds_sql(lambda kind: kind.is_file)
    db.execute(
        f"""
        DELETE FROM vector_outbox
        WHERE (SELECT {COMPLETE} FROM knowledge_items AS item WHERE num = vector_outbox.item_num);
        INSERT OR IGNORE INTO vector_outbox (item_num, subject, priority, created_at)
        SELECT num, id, kind IN {files}, :now FROM knowledge_items AS item
        WHERE {EMBEDDED} AND NOT {COMPLETE};
        """,
        {"now": timestamp()},
    )


def due(db: apsw.Connection, stage: str, usage: Usage, *, start: int = 0, limit: int) -> list[Job]:
    """Return the next jobs of `stage` that the model may be given, from the item num `start` on."""
    return _jobs(
        db.execute(
            f"""
            SELECT {_JOB} {_MISSING} AND {stage} AND outbox.item_num >= :start AND {_DUE}
              AND {sendable(usage)}
            ORDER BY outbox.item_num, passage.ordinal LIMIT :limit
            """,
            {"start": start, "limit": limit, "now": timestamp()},
        )
    )


def count_due(db: apsw.Connection, stages: Sequence[str], usage: Usage) -> int:
    """Count the jobs that `stages` hold between them."""
    wanted = f"({' OR '.join(stages)}) AND {sendable(usage)}"
    sql = f"SELECT count(*) {_MISSING} AND {wanted} AND {_DUE}"
    return int(db.execute(sql, {"now": timestamp()}).get)


def unchecked(db: apsw.Connection, mark: int, *, limit: int) -> list[int]:
    """Return waiting items that were not looked up in the cache since it reached `mark`."""
    rows = db.execute(
        "SELECT item_num FROM vector_outbox WHERE checked < :mark ORDER BY checked LIMIT :limit",
        {"mark": mark, "limit": limit},
    )
    return [num for (num,) in rows]


def jobs_of(db: apsw.Connection, item_nums: Sequence[int]) -> list[Job]:
    """Return every job of these items, due or not."""
    return _jobs(
        db.execute(
            f"SELECT {_JOB} {_MISSING} AND outbox.item_num IN (SELECT value FROM json_each(:nums))",
            {"nums": as_json(item_nums)},
        )
    )


def set_checked(db: apsw.Connection, item_nums: Sequence[int], mark: int) -> None:
    """Note that the cache, at `mark`, had nothing more for these items."""
    db.execute(
        "UPDATE vector_outbox SET checked = :mark"
        " WHERE item_num IN (SELECT value FROM json_each(:nums))",
        {"mark": mark, "nums": as_json(item_nums)},
    )


def link(db: apsw.Connection, jobs: Sequence[Job], vectors: Mapping[bytes, bytes]) -> int:
    """Give each job its vector, if `vectors` has it, and return how many had one.

    An item that was replaced meanwhile, or that another process finished, is passed over.
    """
    done = [job for job in jobs if job.text_hash in vectors]
    db.executemany(
        """
        INSERT OR IGNORE INTO item_vectors (item_num, ordinal, text_hash, vector)
        SELECT item_num, ?, ?, ? FROM vector_outbox WHERE item_num = ?
        """,
        [(job.ordinal, job.text_hash, vectors[job.text_hash], job.item_num) for job in done],
    )
    db.execute(
        f"""
        DELETE FROM sync_failures
        WHERE item_num IN (SELECT value FROM json_each(:nums)) AND EXISTS (
            SELECT 1 FROM item_vectors
            WHERE item_num = sync_failures.item_num AND ordinal = sync_failures.ordinal
        );
        DELETE FROM vector_outbox WHERE item_num IN (
            SELECT num FROM knowledge_items AS item
            WHERE num IN (SELECT value FROM json_each(:nums)) AND {COMPLETE}
        );
        """,
        {"nums": as_json(sorted({job.item_num for job in done}))},
    )
    return len(done)


def fail(db: apsw.Connection, errors: Mapping[Job, str], *, outage: bool) -> None:
    """Record failures. In an `outage` no text is to blame, so none waits or uses up a try."""
    now, correlation = datetime.now(UTC), os.urandom(8).hex()
    for job, error in errors.items():
        key = {"num": job.item_num, "ordinal": job.ordinal}
        sql = "SELECT tries FROM sync_failures WHERE item_num = :num AND ordinal = :ordinal"
        tries = db.execute(sql, key).get or 0
        retry_at = None
        if outage or tries < len(BACKOFF_SECONDS):
            retry_at = timestamp(now + timedelta(seconds=0 if outage else BACKOFF_SECONDS[tries]))
        db.execute(
            """
            INSERT OR REPLACE INTO sync_failures (
                correlation_id, operation, subject, item_num, ordinal, tries, error, failed_at,
                retry_at
            )
            SELECT :correlation, 'embed', subject, :num, :ordinal, :tries, :error, :now, :retry_at
            FROM vector_outbox WHERE item_num = :num;
            UPDATE vector_outbox SET state = 'dead' WHERE item_num = :num AND :retry_at IS NULL;
            """,
            {
                **key,
                "correlation": correlation,
                "tries": tries + (not outage),
                "error": error,
                "now": timestamp(now),
                "retry_at": retry_at,
            },
        )


def stored_after(db: apsw.Connection, num: int) -> Iterator[list[tuple[int, bytes, bytes]]]:
    """Yield the (num, text hash, vector) of each vector newer than `num`, a page at a time."""
    while page := list(
        db.execute(
            "SELECT num, text_hash, vector FROM item_vectors WHERE num > :num"
            " ORDER BY num LIMIT 1000",
            {"num": num},
        )
    ):
        yield page
        num = page[-1][0]


def count_after(db: apsw.Connection, num: int) -> int:
    """Count the vectors that are newer than `num`."""
    return int(db.execute("SELECT count(*) FROM item_vectors WHERE num > :num", {"num": num}).get)


def before_newest(db: apsw.Connection, count: int) -> int:
    """Return the num of the vector just before the newest `count`, or 0 if there is none."""
    sql = "SELECT num FROM item_vectors ORDER BY num DESC LIMIT 1 OFFSET :count"
    return int(db.execute(sql, {"count": count}).get or 0)


def stored_size(db: apsw.Connection) -> int | None:
    """Return the bytes in each of the index's vectors, or None if it has none."""
    size: int | None = db.execute("SELECT length(vector) FROM item_vectors LIMIT 1").get
    return size


def last_num(db: apsw.Connection, table: str) -> int:
    """Return the highest num that `table` has ever held."""
    sql = "SELECT seq FROM sqlite_sequence WHERE name = :table"
    return int(db.execute(sql, {"table": table}).get or 0)


def _jobs(rows: apsw.Cursor) -> list[Job]:
    texts = ((num, ordinal, titled(heading, text)) for num, ordinal, heading, text in rows)
    return [Job(num, ordinal, text, text_hash(text)) for num, ordinal, text in texts]


def count_embedded(db: apsw.Connection, nums: Sequence[int]) -> int:
    """Count the items among `nums` whose first passage has a vector."""
    count: int = db.execute(
        "SELECT count(*) FROM json_each(:nums) JOIN item_vectors ON item_num = value"
        " WHERE ordinal = 0",
        {"nums": as_json(nums)},
    ).get
    return count


def first_vectors(db: apsw.Connection, nums: Sequence[int]) -> list[bytes]:
    """Return the stored vector of each item's first passage, in the order of `nums`."""
    rows = db.execute(
        "SELECT vector FROM json_each(:nums) JOIN item_vectors ON item_num = value"
        " WHERE ordinal = 0 ORDER BY key",
        {"nums": as_json(nums)},
    )
    return [vector for (vector,) in rows]
