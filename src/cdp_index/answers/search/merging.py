"""One scale for documents and records, code and commits, which BM25 scores apart."""

import re
from collections.abc import Mapping, Sequence

from cdp_index.answers.search.coverage import Coverage
from cdp_index.answers.search.fusion import Candidate
from cdp_index.knowledge.code.names import type_of
from cdp_index.knowledge.documents.formats import is_changelog
from cdp_index.store.index.kinds import NOTE_WORDS, WordIndex

# The first few of each table set its level.
_LEADERS = 3
# Each of a table's first hits makes the next count for less: they tend to say the same.
_REPEAT = 0.8
_NOTES_REPEAT = 0.95
_IN_TESTS = 0.7
_ASKED_FOR = 1.4
# A cosine, on the scale of fits. It speaks for a record that is asked for in other words.
_SIMILARITY_AS_FIT = 0.75
_ASKS_WHY = re.compile(r"\b(?:why|reasons?|when (?:did|was|were))\b", re.I)
_ASKS_WHEN = re.compile(r"^(?:since )?when\b|\b(?:which|what) (?:version|release)\b", re.I)


def on_one_scale(
    coverage: Coverage,
    question: str,
    words: WordIndex,
    candidates: Sequence[Candidate],
    base: Mapping[int, float],
) -> dict[int, float]:
    """Turn scores that are relative to the best of one table into ones that compare with any."""
    kept = [each for each in candidates if each.num in base]
    if words == NOTE_WORDS:
        fits, repeat = _keeping_order(coverage, kept, base), _NOTES_REPEAT
    else:
        fits = coverage.fits(words, {each.num: each.best_passage() for each in kept})
        repeat = _REPEAT
    scores = {each.num: fits[each.num] * _prior(each, question) for each in kept}
    order = sorted(kept, key=lambda each: (-scores[each.num], each.id))
    return {
        each.num: min(scores[each.num] * repeat ** min(place, _LEADERS), 1.0)
        for place, each in enumerate(order)
    }


def _keeping_order(
    coverage: Coverage, notes: Sequence[Candidate], base: Mapping[int, float]
) -> dict[int, float]:
    """Scale documents and records together, to the level of the best, since meaning ranks them."""
    leaders = sorted(notes, key=lambda each: -each.lexical)[:_LEADERS]
    fits = coverage.fits(NOTE_WORDS, {each.num: each.best_passage() for each in leaders})
    levels = [each.lexical * fits[each.num] * each.kind.precedence for each in leaders]
    levels += (each.similarity * _SIMILARITY_AS_FIT for each in notes if not each.has_passages)
    scale = max(levels) / (max(base.values()) or 1)
    return {num: score * scale for num, score in base.items()}


def _prior(candidate: Candidate, question: str) -> float:
    """Say how likely an item of this sort is to answer a question of this sort."""
    kind, path = candidate.kind, candidate.path or ""
    prior = kind.weight * kind.type_weights.get(candidate.type or "", 1.0)
    if (kind.gives_reasons or candidate.type == "decision") and _ASKS_WHY.search(question):
        prior *= _ASKED_FOR
    if kind.is_file and type_of(path) == "test":
        prior *= _IN_TESTS
    if kind.is_file and _ASKS_WHEN.search(question) and is_changelog(path):
        prior *= _ASKED_FOR
    return prior
