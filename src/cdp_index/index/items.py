"""The one writer of searchable items, their full-text rows and their outbox rows."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence

import apsw
import msgspec

from cdp_index.index.terms import helper_terms
from cdp_index.records.times import timestamp
from cdp_index.repo.sections import Visibility


class Passage(msgspec.Struct, frozen=True):
    """A run of whole lines under one trail of headings. Lines count from the file's top."""

    line: int
    end_line: int
    heading: str
    text: str


class Item(msgspec.Struct, frozen=True, kw_only=True):
    """Anything searchable, as its feature hands it to the index."""

    id: str
    project: str
    kind: str
    title: str | None
    body: str
    visibility: Visibility
    updated_at: str
    type: str | None = None
    status: str = "active"
    path: str | None = None
    line: int | None = None
    occurred_at: str | None = None
    source_id: str | None = None
    external_id: str | None = None
    redaction_state: str = "unreviewed"
    payload: Mapping[str, object] = {}
    tags: Sequence[str] = ()
    # Other words that should find the item, such as aliases and a description.
    keywords: str = ""
    passages: Sequence[Passage] = ()


def stable_id(*parts: str) -> str:
    """Return an id that is the same in every clone."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def as_json(value: object) -> str:
    """Return `value` as JSON text, to store or to bind for `json_each`."""
    return msgspec.json.encode(value).decode()


def put_items(db: apsw.Connection, items: Sequence[Item]) -> list[int]:
    """Add `items`, replacing any with the same ids, and return their nums.

    Replacing cascades to extension tables, so write those afterwards.
    """
    drop_items(db, (item.id for item in items))
    first, first_passage = _next_num(db, "knowledge_items"), _next_num(db, "passages")
    numbered = list(enumerate(items, first))
    passages: list[tuple[int, int, int, int, str, str, str]] = []
    rows = []
    now = timestamp()
    for num, item in numbered:
        split = [helper_terms(passage.text) for passage in item.passages]
        passages += (
            (num, ordinal, passage.line, passage.end_line, passage.heading, passage.text, terms)
            for ordinal, (passage, terms) in enumerate(zip(item.passages, split, strict=True))
        )
        about = helper_terms(f"{item.title or ''}\n{item.keywords}")
        terms = "\n".join(filter(None, [about, *(split or [helper_terms(item.body)])]))
        rows.append(_row(num, item, terms, now))
    db.executemany(
        """
        INSERT INTO knowledge_items (
            num, id, project_id, source_id, kind, type, external_id, status, visibility,
            redaction_state, path, line, occurred_at, content_hash, ingested_at, updated_at,
            title, keywords, payload_json, body, terms
        ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
        """,
        rows,
    )
    db.executemany(
        "INSERT INTO passages (item_num, ordinal, line, end_line, heading, text, terms)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)",
        passages,
    )
    db.executemany(
        "INSERT OR IGNORE INTO item_tags (item_num, tag) VALUES (?, ?)",
        ((num, tag) for num, item in numbered for tag in item.tags),
    )
    db.execute(
        """
        INSERT INTO vector_outbox (item_num, subject, priority, created_at)
        SELECT num, id, kind = 'document', :now FROM knowledge_items WHERE num >= :first;
        INSERT INTO knowledge_items_fts (rowid, title, body, keywords, terms)
        SELECT num, title, body, keywords, terms FROM knowledge_items WHERE num >= :first;
        INSERT INTO passages_fts (rowid, heading, text, terms)
        SELECT num, heading, text, terms FROM passages WHERE num >= :first_passage;
        """,
        {"first": first, "first_passage": first_passage, "now": now},
    )
    return [num for num, _ in numbered]


def drop_items(db: apsw.Connection, ids: Iterable[str], kind: str | None = None) -> None:
    """Remove the items with these ids, if of this `kind`, and everything that hangs from them."""
    found = db.execute(
        "SELECT num FROM knowledge_items WHERE id IN (SELECT value FROM json_each(:ids))"
        " AND kind = coalesce(:kind, kind)",
        {"ids": as_json(list(ids)), "kind": kind},
    )
    if nums := [num for (num,) in found]:
        db.execute(
            """
            INSERT INTO passages_fts (passages_fts, rowid, heading, text, terms)
            SELECT 'delete', num, heading, text, terms FROM passages
            WHERE item_num IN (SELECT value FROM json_each(:nums));
            INSERT INTO knowledge_items_fts
                (knowledge_items_fts, rowid, title, body, keywords, terms)
            SELECT 'delete', num, title, body, keywords, terms FROM knowledge_items
            WHERE num IN (SELECT value FROM json_each(:nums));
            INSERT OR IGNORE INTO dropped_items
            SELECT id FROM knowledge_items WHERE num IN (SELECT value FROM json_each(:nums));
            DELETE FROM knowledge_items WHERE num IN (SELECT value FROM json_each(:nums));
            """,
            {"nums": as_json(nums)},
        )


def _next_num(db: apsw.Connection, table: str) -> int:
    last = db.execute("SELECT seq FROM sqlite_sequence WHERE name = :table", {"table": table}).get
    return int(last or 0) + 1


def _row(num: int, item: Item, terms: str, now: str) -> "tuple[apsw.SQLiteValue, ...]":
    content_hash = hashlib.sha256(f"{item.title}\0{item.body}".encode()).hexdigest()
    return (
        num, item.id, item.project, item.source_id, item.kind, item.type, item.external_id,
        item.status, item.visibility, item.redaction_state, item.path, item.line,
        item.occurred_at, content_hash, now, item.updated_at, item.title, item.keywords,
        as_json(item.payload), item.body, terms,
    )  # fmt: skip
