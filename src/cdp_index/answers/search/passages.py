"""Choosing the passage that a hit shows: the one that answers, not just the one that matches."""

import re
from collections.abc import Sequence
from typing import Any

import apsw

from cdp_index.answers.search.fusion import Candidate
from cdp_index.answers.search.lexical import literal_pattern
from cdp_index.answers.search.query import Query
from cdp_index.store.index.items import Passage, as_json

# How many passages are compared, and how many of a decision record's are looked through.
COMPARED = 4
DECISION_PASSAGES = 40
# A passage with fewer characters of its own than this counts for less, down to the least.
FULL_CHARS = 100
LEAST_SUBSTANCE = 0.3
# The heading over what was decided, in Nygard's template, MADR and their like.
OUTCOME = r"(?:^| > )[\d. ]*(?:the |proposed )?(?:decisions?(?: outcome)?|outcome|resolution):?$"
OUTCOME_WEIGHT = 2
# Text that names or points rather than says: headings, `Date:` lines and lines that are one link.
SIGNPOST = (
    r"^[#=]{1,6} .*|^.*\n[=~^-]{3,}$|^[-*+ ]*[*_]*(?:date|status|deciders?)[*_]*:.*"
    r"|^[-*+\d. ]*\[[^\n]*\]\([^()\n]*\)[^\w\n]*$|\]\([^()\n]*\)"
)


def shown_passages(
    db: apsw.Connection, query: Query, candidates: Sequence[Candidate]
) -> dict[int, int | None]:
    """Return the ordinal of the passage to show, or None for an item without any, by item num."""
    long = _with_several(db, [each.num for each in candidates if each.kind.is_prose])
    matched = [each.num for each in candidates if each.words and each.num in long]
    by_title = set(matched) - _beyond_title(db, query, matched)
    shown = {}
    for each in candidates:
        best = each.best_passage()
        if best is not None and each.verbatim and query.is_literal:
            best = _passage_with(db, each.num, best, query.literals[0])
        elif best is not None and each.num in long:
            best = _most_telling(db, each, best, matches_title_alone=each.num in by_title)
        shown[each.num] = best
    return shown


def _most_telling(
    db: apsw.Connection, candidate: Candidate, best: int, *, matches_title_alone: bool
) -> int:
    scores = candidate.passage_scores()
    if matches_title_alone:
        # The words cannot tell one part from another, so the earliest with substance is shown.
        scores = dict.fromkeys(range(COMPARED), 1.0)
    outcome = _outcome(db, candidate.num) if candidate.type == "decision" else None
    if outcome is not None:
        # Asked for by its subject, a record matches best in its lead, which is only a label.
        scores[outcome] = max(scores.get(outcome, 0), scores.get(0, 0)) * OUTCOME_WEIGHT
    leaders = sorted(scores, key=lambda ordinal: (-scores[ordinal], ordinal))[:COMPARED]
    rows: Any = db.execute(
        """
        SELECT ordinal, text FROM json_each(:ordinals)
        CROSS JOIN passages ON item_num = :num AND ordinal = value ORDER BY key
        """,
        {"num": candidate.num, "ordinals": as_json(leaders)},
    ).fetchall()
    top, shown = 0.0, best
    for ordinal, text in rows:
        # Substance only lowers a score, so most passages need not be read.
        if scores[ordinal] <= top:
            break
        # What was decided may well be one short sentence.
        score = scores[ordinal] * (1 if ordinal == outcome else _substance(text))
        if score > top:
            top, shown = score, ordinal
    return shown


def with_its_section(db: apsw.Connection, num: int, ordinal: int, longest: int) -> Passage | None:
    """Return a passage joined to its neighbours under the same heading, if any of them fit."""
    rows: Any = db.execute(
        """
        SELECT ordinal, line, end_line, heading, text FROM passages
        WHERE item_num = :num AND ordinal BETWEEN :ordinal - 1 AND :ordinal + 1
        """,
        {"num": num, "ordinal": ordinal},
    )
    near = {at: Passage(*row) for at, *row in rows}
    whole = near[ordinal]
    for at in (ordinal + 1, ordinal - 1):
        if at in near and near[at].heading == whole.heading:
            first, last = (whole, near[at]) if at > ordinal else (near[at], whole)
            text = first.text + ("\n" * (last.line - first.end_line) or " ") + last.text
            if len(text) <= longest:
                whole = Passage(first.line, last.end_line, whole.heading, text)
    return None if whole is near[ordinal] else whole


def _with_several(db: apsw.Connection, nums: list[int]) -> set[int]:
    rows = db.execute(
        """
        SELECT value FROM json_each(:nums)
        WHERE EXISTS (SELECT 1 FROM passages WHERE item_num = value AND ordinal > 0)
        """,
        {"nums": as_json(nums)},
    )
    return {num for (num,) in rows}


def _beyond_title(db: apsw.Connection, query: Query, nums: list[int]) -> set[int]:
    """Return the items that hold a word of the query which their title lacks."""
    if not nums:
        return set()
    rows = db.execute(
        """
        SELECT rowid FROM knowledge_items_fts WHERE knowledge_items_fts MATCH :others
          AND +rowid IN (SELECT value FROM json_each(:nums))
        """,
        {
            "others": " OR ".join(f"({term} NOT title: {term})" for term in query.terms),
            "nums": as_json(nums),
        },
    )
    return {num for (num,) in rows}


def _substance(text: str) -> float:
    own = len(re.sub(SIGNPOST, "", text, flags=re.I | re.M).strip())
    return LEAST_SUBSTANCE + (1 - LEAST_SUBSTANCE) * min(1, own / FULL_CHARS)


def _outcome(db: apsw.Connection, num: int) -> int | None:
    """Return the first passage under a heading such as Decision."""
    rows: Any = db.execute(
        "SELECT ordinal, heading FROM passages WHERE item_num = :num ORDER BY ordinal LIMIT :most",
        {"num": num, "most": DECISION_PASSAGES},
    ).fetchall()
    return next((ordinal for ordinal, heading in rows if re.search(OUTCOME, heading, re.I)), None)


def _passage_with(db: apsw.Connection, num: int, best: int, literal: str) -> int:
    """Return a passage that holds `literal`: the one that defines it, or else `best` if it can."""
    rows: list[Any] = db.execute(
        """
        SELECT ordinal, text FROM passages
        WHERE item_num = :num AND instr(lower(text), lower(:literal))
        ORDER BY substr('.' || heading, -length(:literal) - 1) != '.' || :literal,
            ordinal != :best, ordinal
        """,
        {"num": num, "best": best, "literal": literal},
    ).fetchall()
    pattern = literal_pattern(literal)
    return next((ordinal for ordinal, text in rows if pattern.search(text)), best)
