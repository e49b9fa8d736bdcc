"""One scale for documents and records, code and commits, which BM25 scores apart."""

import re
from collections.abc import Mapping, Sequence

from cdp_index.code.names import type_of
from cdp_index.documents.formats import is_changelog
from cdp_index.index.kinds import NOTE_WORDS, WordIndex
from cdp_index.search.coverage import Coverage
from cdp_index.search.fusion import Candidate

# The first few of each table set its level.
_LEADERS = 3
# How far an item's own fit, and not its BM25 against its table's best, places code or a commit.
# Documents and records keep their order.
_OWN_FIT = 0.6
# Each of a table's first hits makes the next count for less: they tend to say the same.
_REPEAT = 0.9
_IN_TESTS = 0.7
_ASKED_FOR = 1.3
# A cosine, on the scale of fits. It speaks for a record that is asked for in other words.
_SIMILARITY_AS_FIT = 0.75
_ASKS_WHEN = re.compile(r"^(?:since )?when\b|\b(?:which|what) (?:version|release)\b", re.I)


def on_one_scale(
    coverage: Coverage,
    question: str,
    words: WordIndex,
    candidates: Sequence[Candidate],
    base: Mapping[int, float],
) -> dict[int, float]:
    """Turn scores that are relative to the best of one table into ones that compare with any."""
    kept = sorted((each for each in candidates if each.num in base), key=lambda c: -c.lexical)
    keeps_order = words == NOTE_WORDS
    leaders = kept[:_LEADERS]
    fits = coverage.fits(
        words, {each.num: each.best_passage() for each in (leaders if keeps_order else kept)}
    )
    levels = [each.lexical * fits[each.num] * each.kind.precedence for each in leaders]
    levels += (each.similarity * _SIMILARITY_AS_FIT for each in kept if not each.has_passages)
    level = max(levels, default=0.0) / (max(base.values(), default=0.0) or 1)
    scores = {}
    for each in kept:
        score = base[each.num] * level
        if not keeps_order:
            score = score ** (1 - _OWN_FIT) * fits[each.num] ** _OWN_FIT
        scores[each.num] = score * _prior(each, question)
    order = sorted(kept, key=lambda each: (-scores[each.num], each.id))
    return {
        each.num: min(scores[each.num] * _REPEAT ** min(place, _LEADERS), 1.0)
        for place, each in enumerate(order)
    }


def _prior(candidate: Candidate, question: str) -> float:
    """Say how likely an item of this sort is to answer a question of this sort."""
    kind, path = candidate.kind, candidate.path or ""
    prior = kind.weight * kind.type_weights.get(candidate.type or "", 1.0)
    if kind.answers and re.search(kind.answers, question, re.I):
        prior *= _ASKED_FOR
    if kind.is_file and type_of(path) == "test":
        prior *= _IN_TESTS
    if kind.is_file and _ASKS_WHEN.search(question) and is_changelog(path):
        prior *= _ASKED_FOR
    return prior
