"""One score for each item, from its words, its vectors and its status."""

from collections.abc import Mapping, Sequence

import msgspec

from cdp_index.answers.search.lexical import WordMatch
from cdp_index.store.index.kinds import Kind

RETIRED = frozenset({"superseded", "deprecated", "rejected"})
RETIRED_FACTOR = 0.7
JUST_BELOW = 0.99
# Retired items held under one rival would tie. This much of their own score keeps their order,
# and is too little, at half the gap that `JUST_BELOW` leaves, to lift one past that rival.
_OWN_ORDER_SHARE = 0.005
# The vectors' share of the score. A short record is often asked for in other words; a document
# is long enough to hold the very words.
_DOCUMENT_VECTORS = 0.4
_RECORD_VECTORS = 0.7
# Similarities are read against the best one, but a best one under this is no match at all.
_FAIR_SIMILARITY = 0.4
# An item that shares no word with the query is noise below this.
_LEAST_DOCUMENT_SIMILARITY = 0.2
_LEAST_RECORD_SIMILARITY = 0.1
# For a record that holds the identifiers in a longer question, which a model cannot tell apart.
LITERAL_BONUS = 0.15
# When the query is one literal, each step of `verbatim` outweighs any base score.
_ONLY_LITERAL_BONUS = 2.0
# The places below which the three best records by words do not fall.
_LOWEST_PLACES = (4, 7, 10)
# What is embedded already keeps this much of its say, however much is still waiting.
_LEAST_READY = 0.25
# The share of a query that a hit must hold, where no vector vouches for it.
CONFIDENT_RECORD = 0.18
CONFIDENT_DOCUMENT = 0.33
# Among thousands of passages and commits, some hold a few of any question's words.
_CONFIDENT_AMONG_MANY = 0.72
_CONFIDENT_SIMILARITY = 0.55
# With vectors, a hit needs nearly all the words, or enough of its cosine and half its share.
_NEARLY_ALL_WORDS = 0.9
_CONFIDENT_RECORD_BLEND = 0.3
_CONFIDENT_DOCUMENT_BLEND = 0.37
# How fast the share that is asked for falls as a question grows longer.
_LENGTH_EXPONENT = 0.3


class Candidate(msgspec.Struct, frozen=True, kw_only=True):
    """What is known of an item that might be a hit."""

    num: int
    id: str
    kind: Kind
    type: str | None
    path: str | None
    status: str
    has_passages: bool
    is_pending: bool
    # The num of the item that replaces it.
    successor: int | None
    words: WordMatch | None
    # The cosine of each embedded passage, by ordinal.
    similarities: Mapping[int, float]
    # From 0, for none of the query's literals, to 1.
    verbatim: float

    @property
    def is_retired(self) -> bool:
        # An atom that has ended is a candidate only for those who asked for such atoms.
        return self.status in RETIRED and not self.kind.is_statement

    @property
    def lexical(self) -> float:
        return self.words.score if self.words else 0.0

    @property
    def similarity(self) -> float:
        return max(self.similarities.values(), default=0.0)

    def passage_scores(self) -> dict[int, float]:
        """Score the passages that match at all, by ordinal."""
        if not (self.words and self.words.passages):
            return dict(self.similarities)
        top = max(self.words.passages.values())
        return {
            ordinal: score / top + (0 if self.is_pending else self.similarities.get(ordinal, 0))
            for ordinal, score in self.words.passages.items()
        }

    def best_passage(self) -> int | None:
        """Return the ordinal of the passage that matches best, or None for an item without any."""
        if not self.has_passages:
            return None
        scores = self.passage_scores()
        return min(scores, key=lambda ordinal: (-scores[ordinal], ordinal), default=0)


def fuse(candidates: Sequence[Candidate], strength: float) -> dict[int, float]:
    """Blend words and vectors. `strength`, up to 1, is how good the best word match is."""
    top = max([_FAIR_SIMILARITY, *(each.similarity for each in candidates)])
    # Vectors get their say only as far as the documents in the running are embedded.
    matched = [each for each in candidates if each.has_passages and each.words]
    waiting = sum(each.lexical for each in matched if each.is_pending)
    ready = 1 - waiting / (sum(each.lexical for each in matched) or 1)
    scores = {}
    for each in candidates:
        least = _LEAST_DOCUMENT_SIMILARITY if each.has_passages else _LEAST_RECORD_SIMILARITY
        if not each.words and each.similarity < least:
            continue
        lexical, semantic = each.lexical * strength, max(each.similarity, 0) / top
        if each.is_pending:
            # Its best passage may be one that is not embedded yet.
            semantic = max(semantic, lexical)
        elif not each.has_passages:
            # In a few words, a chance match of one of them says even less.
            lexical *= strength
        share = (
            _DOCUMENT_VECTORS * max(ready, _LEAST_READY) if each.has_passages else _RECORD_VECTORS
        )
        scores[each.num] = share * semantic + (1 - share) * lexical
    _keep_in_sight(candidates, scores)
    return scores


def _keep_in_sight(candidates: Sequence[Candidate], scores: dict[int, float]) -> None:
    """Lift the records that words rank first, if vectors have buried them.

    Where the model knows none of a question's terms, dozens of faint cosines each outweigh a match
    of one word.
    """
    by_words = sorted((each for each in candidates if each.words), key=lambda each: -each.lexical)
    for each, place in zip(by_words, _LOWEST_PLACES, strict=False):
        order = sorted(scores.values(), reverse=True)
        if not each.has_passages and order[place:] and scores[each.num] < order[place - 1]:
            scores[each.num] = (order[place - 2] + order[place - 1]) / 2


def rank(
    candidates: Sequence[Candidate], base: Mapping[int, float], *, is_literal: bool
) -> list[tuple[Candidate, float]]:
    """Order the candidates that have a `base` score: verbatim ones up, retired ones down."""
    kept = sorted((each for each in candidates if each.num in base), key=lambda each: each.id)
    bonus = _ONLY_LITERAL_BONUS if is_literal else LITERAL_BONUS
    bonus *= any(each.verbatim for each in kept)
    scores = {each.num: (base[each.num] + bonus * each.verbatim) / (1 + bonus) for each in kept}
    retired = [each for each in kept if each.is_retired]
    current = [each for each in kept if not each.is_retired and each.words]
    for each in retired:
        # Few records name their successor, so none may lead a current item that matches too.
        rivals = [scores[rival.num] for rival in current if rival.verbatim >= each.verbatim]
        lowered = scores[each.num] - (1 - RETIRED_FACTOR) * base[each.num] / (1 + bonus)
        ceiling = max(rivals, default=1.0) * (JUST_BELOW + lowered * _OWN_ORDER_SHARE)
        scores[each.num] = min(lowered, ceiling)
    successors = {each.num: each.successor for each in retired if each.successor in scores}
    for first in successors:
        num, seen = first, {first}
        while (successor := successors.get(num)) is not None and successor not in seen:
            scores[successor] = max(scores[successor], scores[num])
            scores[num] = min(scores[num], scores[successor] * JUST_BELOW)
            seen.add(num := successor)
    return sorted(((each, scores[each.num]) for each in kept), key=lambda pair: -pair[1])


def is_confident(covered: float, similarity: float | None, *, is_short: bool = False) -> bool:
    """Say if a hit really matches, from its share of the query's words and its cosine, if any.

    A short record has few words to match by chance, so less is asked of it.
    """
    if similarity is None:
        return covered >= (CONFIDENT_RECORD if is_short else CONFIDENT_DOCUMENT)
    least = _CONFIDENT_RECORD_BLEND if is_short else _CONFIDENT_DOCUMENT_BLEND
    return covered >= _NEARLY_ALL_WORDS or similarity + covered / 2 >= least


def answers(covered: float, known: float, words: int, similarity: float | None) -> bool:
    """Say if a hit in a whole repository really matches. Any item holds `known` of the query.

    The more words a question has, the smaller the share of them that its answer repeats.
    """
    if known and similarity is not None and similarity >= _CONFIDENT_SIMILARITY:
        return True
    return bool(covered * known * words**_LENGTH_EXPONENT >= _CONFIDENT_AMONG_MANY)
