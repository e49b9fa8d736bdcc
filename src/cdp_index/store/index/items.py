"""The one writer of searchable items and their full-text rows."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence

import apsw
import msgspec

from cdp_index.store.index.kinds import WORD_INDEXES, WordIndex, kind_of
from cdp_index.store.index.terms import helper_terms
from cdp_index.store.records.times import timestamp
from cdp_index.store.repo.sections import Visibility

# Made-up words among a statement's terms, by which a match can skip every other item unread.
ACTIVE_TERM, ENDED_TERM = "0qactiveq", "0qendedq"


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
    # True keeps it out of exports, hosted copies, `serve --http` and remote models.
    is_held_back: bool = False
    # Set by `with_terms`, or else worked out when the item is stored.
    terms: str | None = None


# Features that keep a queue of items to work on. `wiring` lists them, and each is called in the
# writer's transaction: with the new items by num, or with the ids of those removed or replaced.
AFTER_PUT: list[Callable[[apsw.Connection, Sequence[tuple[int, Item]]], None]] = []
AFTER_DROP: list[Callable[[apsw.Connection, Sequence[str]], None]] = []


def stable_id(*parts: str) -> str:
    """Return an id that is the same in every clone."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def as_json(value: object) -> str:
    """Return `value` as JSON text, to store or to bind for `json_each`."""
    return msgspec.json.encode(value).decode()


def with_terms(item: Item) -> Item:
    """Do ahead of time, for an item without passages, the costly part of storing it."""
    return msgspec.structs.replace(item, terms=_terms(item, []))


def put_items(db: apsw.Connection, items: Sequence[Item]) -> list[int]:
    """Add `items`, replacing any with the same ids, and return their nums.

    Replacing cascades to extension tables, so write those afterwards.
    """
    drop_items(db, (item.id for item in items))
    numbered = list(enumerate(items, _next_num(db)))
    passages: list[tuple[int, int, int, int, str, str, str]] = []
    rows = []
    now = timestamp()
    for num, item in numbered:
        split = []
        for ordinal, each in enumerate(item.passages):
            split.append(terms := helper_terms(each.text))
            passages.append(
                (num, ordinal, each.line, each.end_line, each.heading, each.text, terms)
            )
        terms = _terms(item, split) if item.terms is None else item.terms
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
    db.executemany(
        "INSERT INTO held_back_items VALUES (?)",
        [(num,) for num, item in numbered if item.is_held_back],
    )
    for follow in AFTER_PUT:
        follow(db, numbered)
    _write_words(db, [(num, item.kind) for num, item in numbered])
    return [num for num, _ in numbered]


def drop_items(db: apsw.Connection, ids: Iterable[str], kind: str | None = None) -> None:
    """Remove the items with these ids, if of this `kind`, and everything that hangs from them."""
    if not (wanted := list(ids)):
        return
    rows = db.execute(
        "SELECT num, kind, id FROM knowledge_items WHERE id IN (SELECT value FROM json_each(:ids))"
        " AND kind = coalesce(:kind, kind)",
        {"ids": as_json(wanted), "kind": kind},
    )
    if found := list(rows):
        _write_words(db, [(num, its_kind) for num, its_kind, _ in found], command="delete")
        db.execute(
            "DELETE FROM knowledge_items WHERE num IN (SELECT value FROM json_each(:nums))",
            {"nums": as_json([num for num, _, _ in found])},
        )
        for follow in AFTER_DROP:
            follow(db, [item_id for _, _, item_id in found])


def amend_item(db: apsw.Connection, id: str, status: str, fields: Mapping[str, object]) -> None:
    """Set an item's status and some fields of its payload. None removes a field."""
    db.execute(
        "UPDATE knowledge_items SET status = :status,"
        " payload_json = json_patch(json_patch(payload_json, :cleared), :fields) WHERE id = :id",
        # Cleared first, so that the fields' order does not depend on earlier changes.
        {
            "id": id,
            "status": status,
            "cleared": as_json(dict.fromkeys(fields)),
            "fields": as_json(fields),
        },
    )


def rebuild_words(db: apsw.Connection, indexes: Sequence[WordIndex] = WORD_INDEXES) -> None:
    """Write the full-text tables afresh. FTS5's own `rebuild` would put every kind in each."""
    for table in _tables(indexes):
        db.execute(f"INSERT INTO {table} ({table}) VALUES ('delete-all')")
    rows = db.execute("SELECT num, kind FROM knowledge_items")
    _write_words(db, [(num, kind) for num, kind in rows if kind_of(kind).words in indexes])


def check_words(db: apsw.Connection) -> str | None:
    """Say what is wrong with the full-text tables, if anything. Damage within one raises."""
    for table in _tables(WORD_INDEXES):
        db.execute(f"INSERT INTO {table} ({table}) VALUES ('integrity-check')")
    for content, tables in (
        ("knowledge_items", [each.items for each in WORD_INDEXES]),
        ("passages", [each.passages for each in WORD_INDEXES if each.passages]),
    ):
        indexed = " UNION ALL ".join(f"SELECT id FROM {table}_docsize" for table in tables)
        sums = f"SELECT count(*), total(id) FROM ({indexed}) UNION SELECT count(*), total(num)"
        if len(db.execute(f"{sums} FROM {content}").fetchall()) > 1:
            return f"the words of {content} are out of step with its rows"
    return None


def _tables(indexes: Sequence[WordIndex]) -> list[str]:
    return [table for each in indexes for table in (each.items, each.passages) if table]


def _write_words(
    db: apsw.Connection, items: Sequence[tuple[int, str]], command: str | None = None
) -> None:
    """Add items, given by num and kind, to their full-text tables, or else `delete` them."""
    nums: dict[WordIndex, list[int]] = {}
    for num, kind in items:
        nums.setdefault(kind_of(kind).words, []).append(num)
    for words, own in nums.items():
        params = {"command": command, "nums": as_json(own)}
        db.execute(
            f"""
            INSERT INTO {words.items} ({words.items}, rowid, title, body, keywords, terms)
            SELECT :command, num, title, body, keywords, terms FROM knowledge_items
            WHERE num IN (SELECT value FROM json_each(:nums))
            """,
            params,
        )
        if words.passages:
            db.execute(
                f"""
                INSERT INTO {words.passages} ({words.passages}, rowid, heading, text, terms)
                SELECT :command, num, heading, text, terms FROM passages
                WHERE item_num IN (SELECT value FROM json_each(:nums))
                """,
                params,
            )


def _terms(item: Item, of_passages: list[str]) -> str:
    has_more = item.title or item.keywords
    about = helper_terms(f"{item.title or ''}\n{item.keywords}") if has_more else ""
    terms = [about, *(of_passages or [helper_terms(item.body)])]
    if kind_of(item.kind).is_statement:
        terms.append(ACTIVE_TERM if item.status == "active" else ENDED_TERM)
    return "\n".join(filter(None, terms))


def _next_num(db: apsw.Connection) -> int:
    last = db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'knowledge_items'").get
    return int(last or 0) + 1


def _row(num: int, item: Item, terms: str, now: str) -> "tuple[apsw.SQLiteValue, ...]":
    content_hash = hashlib.sha256(f"{item.title}\0{item.body}".encode()).hexdigest()
    return (
        num, item.id, item.project, item.source_id, item.kind, item.type, item.external_id,
        item.status, item.visibility, item.redaction_state, item.path, item.line,
        item.occurred_at, content_hash, now, item.updated_at, item.title, item.keywords,
        as_json(item.payload), item.body, terms,
    )  # fmt: skip
