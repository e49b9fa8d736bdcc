"""The items with the best BM25, found without scoring those that cannot be among them.

This is MaxScore. The holders of the rarest words set a floor, and an item that holds only words
which together cannot reach it is passed over. The result is that of scoring every item.
"""

import math
from collections.abc import Collection, Sequence
from contextlib import closing
from itertools import accumulate

import apsw

from cdp_index.answers.search.scope import Scope
from cdp_index.store.index.items import as_json

# The number of rows in a full-text table, and how many hold each term.
Holders = tuple[int, list[int]]

# With fewer holders than this for each item wanted, scoring them all is quicker.
WORTH_BOUNDING = 25
# The floor is set first by words with this share of the holders, in case it must be done again.
_FIRST_SHARE = 0.25
# FTS5's k1 + 1: no number of mentions earns more than this many times a word's rarity.
_MOST_EARNED = 2.2
# Above FTS5's least rarity, and any error of rounding.
_MARGIN = 1e-5


def best_items(
    scope: Scope,
    terms: Sequence[str],
    score: str,
    count: int,
    also: Collection[int],
    holders: Holders,
) -> dict[int, float]:
    """Return the items of `also` that match, then the best by `score`, a call of `bm25`."""
    limit = count + len(also)
    size, counts = holders
    held = dict(zip(terms, counts, strict=True))
    by_rarity = sorted(terms, key=held.__getitem__)
    totals = list(accumulate(sorted(counts)))
    rare = 1 + sum(total < 2 * limit for total in totals[:-1])
    if totals[-1] < WORTH_BOUNDING * limit or totals[rare - 1] > _FIRST_SHARE * totals[-1]:
        return _best_among(scope, terms, terms, score, limit, also)
    best = _best_among(scope, terms, by_rarity[:rare], score, limit, also)
    floor = list(best.values())[-1] if len(best) == limit else 0.0
    reaches = accumulate(_ceiling(term, size, held[term]) for term in reversed(by_rarity))
    needed = sum(reach >= floor for reach in reaches)
    if needed <= rare:
        return best
    return _best_among(scope, terms, by_rarity[:needed], score, limit, also)


def count_holders(db: apsw.Connection, table: str, terms: Sequence[str]) -> Holders:
    """Count the rows of a full-text table, and those that hold each term."""
    rows = db.execute(
        f"""
        SELECT (SELECT count(*) FROM {table} WHERE {table} MATCH value)
        FROM json_each(:terms) ORDER BY key
        """,
        {"terms": as_json(terms)},
    )
    holders = [count for (count,) in rows]
    return db.execute(f"SELECT count(*) FROM {table}_docsize").get, holders


def _best_among(
    scope: Scope,
    terms: Sequence[str],
    among: Sequence[str],
    score: str,
    limit: int,
    also: Collection[int],
) -> dict[int, float]:
    """Score by all `terms`, but only the items of `also` and those that hold one of `among`."""
    table = scope.words.items
    is_also = "+rowid IN (SELECT value FROM json_each(:also))" if also else "FALSE"
    holds = f"+rowid IN (SELECT rowid FROM {table} WHERE {table} MATCH :among)"
    # The LIMIT makes SQLite sort before it joins, so that only the leaders' items are read.
    rows = scope.db.execute(
        f"""
        SELECT is_other, cost, item.id, item.num FROM (
            SELECT rowid AS scored, NOT {is_also} AS is_other, -({score}) AS cost FROM {table}
            WHERE {table} MATCH :match AND ({holds if among != terms else "TRUE"} OR {is_also})
            ORDER BY is_other, cost LIMIT -1
        ) CROSS JOIN knowledge_items AS item ON item.num = scored
        WHERE {scope.where} ORDER BY is_other, cost
        """,
        {
            **scope.params,
            "match": " OR ".join(terms),
            "among": " OR ".join(among),
            "also": as_json(list(also)),
        },
    )
    kept: list[tuple[int, float, str, int]] = []
    with closing(rows):
        for row in rows:
            # All that tie for the last place are read, since their ids decide.
            if len(kept) >= limit and row[:2] != kept[-1][:2]:
                break
            kept.append(row)
    return {num: -cost for _, cost, _, num in sorted(kept)[:limit]}


def _ceiling(term: str, size: int, holders: int) -> float:
    """Return more than any item can earn for `term`."""
    # Each phrase of a term has its own rarity, which the term's holders do not tell.
    if term.count('"') > 2:
        return math.inf
    return _MOST_EARNED * max(math.log((size - holders + 0.5) / (holders + 0.5)), 0) + _MARGIN
