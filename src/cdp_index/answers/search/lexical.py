"""BM25 over whole items and their passages, and matches character by character."""

import re
from collections.abc import Collection
from typing import Any

import msgspec

from cdp_index.answers.search.bounds import Holders, best_items
from cdp_index.answers.search.query import Query, phrase
from cdp_index.answers.search.scope import Scope
from cdp_index.store.index.items import as_json
from cdp_index.store.index.kinds import NOTE_WORDS

# How much of a document's score comes from its best passage, not from the whole.
PASSAGE_SHARE = 0.5
# What two words side by side earn, against a word as rare as the pair.
ITEM_PAIR_WEIGHT = 0.3
PASSAGE_PAIR_WEIGHT = 0.5
# Column weights. Helper terms count for less, as they mostly repeat a word that matched already.
ITEM_COLUMNS = "5.0, 1.0, 2.0, 0.3"
PASSAGE_COLUMNS = "2.0, 1.0, 0.3"
ITEM_BM25 = f"-bm25({NOTE_WORDS.items}, {ITEM_COLUMNS})"
PASSAGE_BM25 = f"-bm25({NOTE_WORDS.passages}, {PASSAGE_COLUMNS})"


class WordMatch(msgspec.Struct, frozen=True):
    """How well an item's words fit: 1.0 for the best, with each passage's BM25 by ordinal."""

    score: float
    passages: dict[int, float]


def match_words(
    scope: Scope, query: Query, *, holders: Holders, count: int, also: Collection[int] = ()
) -> dict[int, WordMatch]:
    """Score the `count` best items, and those of `also` that match at all, by item num."""
    if not query.terms:
        return {}
    match, table = " OR ".join(query.terms), scope.words.items
    whole = best_items(scope, query.terms, f"-bm25({table}, {ITEM_COLUMNS})", count, also, holders)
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
    table = scope.words.items
    rows = scope.db.execute(
        f"""
        SELECT rowid, -bm25({table}, {ITEM_COLUMNS}) FROM {table}
        WHERE {table} MATCH :match AND +rowid IN (SELECT value FROM json_each(:nums))
        """,
        {"match": match, "nums": as_json(list(nums))},
    )
    return dict(rows)


def _score_passages(scope: Scope, match: str, nums: Collection[int]) -> dict[int, dict[int, float]]:
    if not (table := scope.words.passages):
        return {}
    # Without the unary plus, FTS5 would start afresh for each listed passage.
    rows = scope.db.execute(
        f"""
        SELECT passages.item_num, passages.ordinal, -bm25({table}, {PASSAGE_COLUMNS})
        FROM {table} CROSS JOIN passages ON passages.num = {table}.rowid
        WHERE {table} MATCH :match AND +{table}.rowid IN (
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
    is_version = re.match(r"\d+\.\d", literal)
    edge = r"(?:(?<![A-Za-z0-9_])|(?<=\bv))" if is_version else r"(?<![A-Za-z0-9_])"
    before = edge if literal[0].isascii() and literal[0].isalnum() else ""
    after = r"(?![A-Za-z0-9_]|[.-]\d)" if literal[-1].isascii() and literal[-1].isalnum() else ""
    return re.compile(before + re.escape(literal) + after, re.IGNORECASE)


def match_literal(scope: Scope, literal: str, *, count: int) -> dict[int, bool]:
    """Find up to `count` items that hold `literal`, and say of each if it stands alone there.

    `--cfg` and `job-7` stand alone in "pass --cfg to job-7", but not in `--cfg-file job-7-b`.
    """
    table = scope.words.items
    ranked: list[Any] = scope.db.execute(
        f"""
        SELECT item.num FROM {table}
        CROSS JOIN knowledge_items AS item ON item.num = {table}.rowid
        WHERE {table} MATCH :match AND {scope.where}
        ORDER BY -bm25({table}, {ITEM_COLUMNS}) DESC, item.id
        """,
        {**scope.params, "match": phrase(literal)},
    ).fetchall()
    if not ranked:
        return {}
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
