"""BM25 over whole items and their passages, and matches character by character."""

import math
import re
from collections.abc import Collection
from typing import Any

import msgspec

from cdp_index.index.items import as_json
from cdp_index.search.query import Query, phrase
from cdp_index.search.scope import Scope

# How much of a document's score comes from its best passage, not from the whole.
PASSAGE_SHARE = 0.5
# What two words side by side earn, against a word as rare as the pair.
ITEM_PAIR_WEIGHT = 0.3
PASSAGE_PAIR_WEIGHT = 0.5
# Column weights. Helper terms count for less, as they mostly repeat a word that matched already.
ITEM_BM25 = "-bm25(knowledge_items_fts, 5.0, 1.0, 2.0, 0.3)"
PASSAGE_BM25 = "-bm25(passages_fts, 2.0, 1.0, 0.3)"


class WordMatch(msgspec.Struct, frozen=True):
    """How well an item's words fit: 1.0 for the best, with each passage's BM25 by ordinal."""

    score: float
    passages: dict[int, float]


def match_words(
    scope: Scope, query: Query, *, count: int, also: Collection[int] = ()
) -> dict[int, WordMatch]:
    """Score the `count` best items, and those of `also` that match at all, by item num."""
    if not query.terms:
        return {}
    match = " OR ".join(query.terms)
    rows = scope.db.execute(
        f"""
        SELECT item.num, {ITEM_BM25} AS score
        FROM knowledge_items_fts
        CROSS JOIN knowledge_items AS item ON item.num = knowledge_items_fts.rowid
        WHERE knowledge_items_fts MATCH :match AND {scope.where}
        ORDER BY item.num IN (SELECT value FROM json_each(:also)) DESC, score DESC, item.id
        LIMIT :count
        """,
        {**scope.params, "match": match, "also": as_json(list(also)), "count": count + len(also)},
    )
    whole: dict[int, float] = dict(rows)
    if not whole:
        return {}
    passages = _score_passages(scope, match, whole)
    if pairs := " OR ".join(query.pairs):
        for num, bonus in _score_items(scope, pairs, whole).items():
            whole[num] += ITEM_PAIR_WEIGHT * bonus
        for num, bonuses in _score_passages(scope, pairs, passages).items():
            for ordinal, bonus in bonuses.items():
                passages[num][ordinal] = passages[num].get(ordinal, 0) + PASSAGE_PAIR_WEIGHT * bonus
    # A short record has no passages. Tying the two scales together keeps it comparable.
    top_document = max((whole[num] for num in passages), default=0.0)
    top_passage = max((max(scores.values()) for scores in passages.values()), default=0.0)
    scores = dict(whole)
    for num, own in passages.items():
        best = max(own.values()) / top_passage * top_document
        scores[num] += PASSAGE_SHARE * (best - whole[num])
    top = max(scores.values())
    return {num: WordMatch(score / top, passages.get(num, {})) for num, score in scores.items()}


def _score_items(scope: Scope, match: str, nums: Collection[int]) -> dict[int, float]:
    rows = scope.db.execute(
        f"""
        SELECT rowid, {ITEM_BM25} FROM knowledge_items_fts
        WHERE knowledge_items_fts MATCH :match AND +rowid IN (SELECT value FROM json_each(:nums))
        """,
        {"match": match, "nums": as_json(list(nums))},
    )
    return dict(rows)


def _score_passages(scope: Scope, match: str, nums: Collection[int]) -> dict[int, dict[int, float]]:
    # Without the unary plus, FTS5 would start afresh for each listed passage.
    rows = scope.db.execute(
        f"""
        SELECT passages.item_num, passages.ordinal, {PASSAGE_BM25}
        FROM passages_fts CROSS JOIN passages ON passages.num = passages_fts.rowid
        WHERE passages_fts MATCH :match AND +passages_fts.rowid IN (
            SELECT num FROM passages WHERE item_num IN (SELECT value FROM json_each(:nums))
        )
        """,
        {"match": match, "nums": as_json(list(nums))},
    )
    scores: dict[int, dict[int, float]] = {}
    for num, ordinal, score in rows:
        scores.setdefault(num, {})[ordinal] = score
    return scores


def literal_pattern(literal: str) -> re.Pattern[str]:
    """Match `literal` in any letter case, but not as part of a longer name or number."""
    before = r"(?<![A-Za-z0-9_])" if literal[0].isascii() and literal[0].isalnum() else ""
    after = r"(?![A-Za-z0-9_]|[.-]\d)" if literal[-1].isascii() and literal[-1].isalnum() else ""
    return re.compile(before + re.escape(literal) + after, re.IGNORECASE)


def match_literal(scope: Scope, literal: str, *, count: int) -> dict[int, bool]:
    """Find up to `count` items that hold `literal`, and say of each if it stands alone there.

    `--cfg` and `job-7` stand alone in "pass --cfg to job-7", but not in `--cfg-file job-7-b`.
    """
    ranked: list[Any] = scope.db.execute(
        f"""
        SELECT item.num FROM knowledge_items_fts
        CROSS JOIN knowledge_items AS item ON item.num = knowledge_items_fts.rowid
        WHERE knowledge_items_fts MATCH :match AND {scope.where}
        ORDER BY {ITEM_BM25} DESC, item.id
        """,
        {**scope.params, "match": phrase(literal)},
    ).fetchall()
    pattern, lower = literal_pattern(literal), literal.lower()
    alone = re.compile(rf"(?<!\w-){pattern.pattern}(?!-\w)", re.IGNORECASE)
    found: dict[int, bool] = {}
    for (num,) in ranked:
        text = scope.db.execute(
            "SELECT concat_ws(char(10), title, keywords, body) FROM knowledge_items WHERE num = :n",
            {"n": num},
        ).get
        # The plain test is many times faster than the patterns, and finds where they can start.
        if (start := text.lower().find(lower)) >= 0:
            start = start if text.isascii() else 0
            if pattern.search(text, start):
                found[num] = bool(alone.search(text, start))
        if len(found) == count:
            break
    return found


def coverage(scope: Scope, query: Query, num: int, ordinal: int | None) -> float:
    """Return the share of the query that an item holds, with rare words counting for more.

    A word that the item has only outside passage `ordinal` counts for half.
    """
    rows = scope.db.execute(
        """
        SELECT
            (SELECT count(*) FROM knowledge_items),
            (SELECT count(*) FROM knowledge_items_fts WHERE knowledge_items_fts MATCH value),
            EXISTS (SELECT 1 FROM knowledge_items_fts
                    WHERE knowledge_items_fts MATCH value AND rowid = :num),
            :ordinal IS NULL OR EXISTS (
                SELECT 1 FROM passages_fts WHERE passages_fts MATCH value
                AND rowid = (SELECT num FROM passages WHERE item_num = :num AND ordinal = :ordinal)
            )
        FROM json_each(:terms)
        """,
        {"terms": as_json(query.terms), "num": num, "ordinal": ordinal},
    )
    held = total = 0.0
    for items, holders, in_item, in_passage in rows:
        weight = math.log(1 + (items + 1) / (holders + 1))
        held += weight * in_item * (1 + in_passage) / 2
        total += weight
    return held / total if total else 0.0
