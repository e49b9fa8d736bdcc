"""Which items a search may return, as a SQL condition that applies before any ranking."""

from typing import Any

import apsw
import msgspec

from cdp_index.answers.search.query import Query
from cdp_index.answers.search.results import Filters
from cdp_index.knowledge.documents.stored import all_fields
from cdp_index.knowledge.memory.lookups import held_after
from cdp_index.store.index.items import as_json
from cdp_index.store.index.kinds import KINDS, NOTE_WORDS, WordIndex
from cdp_index.store.index.view import View

# When `item` was written. A file that does not say is as old as its last commit.
ITEM_DATE = "coalesce(item.occurred_at, (SELECT at FROM path_dates WHERE path = item.path))"
_MATCHING = f"SELECT rowid FROM {NOTE_WORDS.items} WHERE {NOTE_WORDS.items} MATCH"
CONDITIONS = {
    "kinds": "item.kind IN (SELECT value FROM json_each(:kinds))",
    "ids": "item.id IN (SELECT value FROM json_each(:ids))",
    "without": "item.id != :without",
    "types": "lower(item.type) IN (SELECT lower(value) FROM json_each(:types))",
    "statuses": "item.status IN (SELECT value FROM json_each(:statuses))",
    "tags": """item.num IN (
        SELECT item_num FROM item_tags WHERE tag IN (SELECT value FROM json_each(:tags))
        GROUP BY item_num HAVING count(*) = json_array_length(:tags)
    )""",
    "fitting": "item.id IN (SELECT value FROM json_each(:fitting))",
    "path": "substr(item.path, 1, length(:path)) = :path",
    "folder": "substr(item.path || '/', 1, length(:folder)) = :folder",
    "as_of": f"(coalesce(item.occurred_at, '') <= :as_of AND {held_after('item', ':as_of')})",
    "since": f"{ITEM_DATE} >= :since",
    "until": f"{ITEM_DATE} <= :until",
    "required": f"item.num IN ({_MATCHING} :required)",
    "excluded": f"item.num NOT IN ({_MATCHING} :excluded)",
}


class Scope(msgspec.Struct, frozen=True):
    """A condition on the alias `item` of `knowledge_items`, with its parameters."""

    db: apsw.Connection
    where: str
    params: dict[str, Any]
    # The full-text tables to search.
    words: WordIndex = NOTE_WORDS

    def among(self, words: WordIndex) -> "Scope":
        """Return the same limits, on the items of other full-text tables."""
        return Scope(self.db, self.where.replace(self.words.items, words.items), self.params, words)


def scope_of(view: View, filters: Filters, query: Query | None = None) -> Scope:
    """Combine the reader's audience and projects, the filters, and the query's own demands."""
    lists = {
        "kinds": {kind.lower() for kind in filters.kinds},
        "types": set(filters.types),
        "statuses": {status.lower() for status in filters.statuses},
        "tags": {tag.lower().removeprefix("#") for tag in filters.tags},
    }
    texts = {
        **_place(view, filters.path or ""),
        "as_of": filters.as_of,
        "since": filters.since,
        "until": filters.until,
        "without": filters.without,
        "ids": None if filters.ids is None else as_json(filters.ids),
        "fitting": as_json(_fitting(view, filters.fields)) if filters.fields else None,
        "required": " AND ".join(query.required) if query else None,
        "excluded": " OR ".join(query.excluded) if query else None,
    }
    params = {name: as_json(sorted(values)) for name, values in lists.items() if values}
    params |= {name: text for name, text in texts.items() if text}
    # The unary plus keeps SQLite from running a full-text query once for each listed item.
    conditions = [view.in_scope("item"), *(f"+{CONDITIONS[name]}" for name in params)]
    for kind in KINDS.values():
        # `as_of` has its own rule for atoms that have ended.
        if kind.hides_ended and not filters.statuses and not (filters.as_of and kind.is_statement):
            conditions.append(f"(item.status = 'active' OR item.kind != '{kind.name}')")
        if not kind.is_searched and not filters.kinds:
            conditions.append(f"item.kind != '{kind.name}'")
    return Scope(view.db, " AND ".join(conditions), params)


def _place(view: View, typed: str) -> dict[str, str]:
    """Read a path as a whole folder or file if the reader has one, and else as a prefix."""
    path = typed.replace("\\", "/").removeprefix("./")
    if path in ("", "."):
        return {}
    # '0' follows '/'.
    is_whole = view.db.execute(
        f"""
        SELECT 1 FROM knowledge_items AS item
        WHERE path >= :path AND path < :path || '0' AND (path = :path OR path >= :path || '/')
          AND {view.in_scope("item")} LIMIT 1
        """,
        {"path": path},
    ).get
    return {"folder": f"{path}/"} if is_whole else {"path": path}


def _fitting(view: View, filters: tuple[str, ...]) -> list[str]:
    """Return the ids of the documents whose frontmatter and sidecar fields pass every filter."""
    from cdp_index.knowledge.collections.filters import parse_filters

    holds = parse_filters(filters)
    return [item_id for item_id, fields in all_fields(view.db) if holds(fields)]
