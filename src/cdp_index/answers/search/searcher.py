"""What one search needs, and the signals that it ranks by. A new signal is added here."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from cdp_index.answers.search.coverage import Coverage
from cdp_index.answers.search.fusion import Candidate, answers, fuse, is_confident, rank
from cdp_index.answers.search.hits import MAX_HIT_CHARS, read_hit
from cdp_index.answers.search.lexical import WordMatch, match_literal, match_words
from cdp_index.answers.search.passages import shown_passages, with_its_section
from cdp_index.answers.search.places import Place
from cdp_index.answers.search.query import Query
from cdp_index.answers.search.results import Filters, Hit
from cdp_index.answers.search.scope import Scope, scope_of
from cdp_index.knowledge.code.names import type_of
from cdp_index.knowledge.documents.formats import is_changelog
from cdp_index.knowledge.documents.stored import successor_of
from cdp_index.store.index.items import as_json
from cdp_index.store.index.kinds import KINDS, NOTE_WORDS, WordIndex, kind_of
from cdp_index.store.index.view import View
from cdp_index.store.vectors.outbox import WAITING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from cdp_index.store.vectors.facade import Vectors

_Cosines = dict[int, dict[int, float]]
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


class Searcher:
    """One query, against what one reader may see."""

    def __init__(self, view: View, query: Query, filters: Filters) -> None:
        self._view, self._query, self._filters = view, query, filters
        self._scope = scope_of(view, filters, query)
        self._indexes = _indexes_to_search(view, filters)
        self._coverage = Coverage(view.db, query, self._indexes)
        self._meaning: tuple[Vectors, NDArray[np.float32]] | None = None
        self._uses_words = True
        # Whether the last ranking left out items that a larger pool would offer.
        self.has_more = False

    def use_vectors(self, vectors: "Vectors", *, alone: bool) -> None:
        """Embed the query, and rank by meaning too, or by meaning `alone`."""
        self._meaning = vectors, vectors.embed_query(self._query.text, self._view.db)
        self._uses_words = not alone

    def drop_quotes(self) -> None:
        """Stop demanding the quoted words in a row."""
        loose = replace(self._query, required=())
        self._scope = scope_of(self._view, self._filters, loose)

    def rank(self, pool: int) -> list[tuple[Candidate, float]]:
        """Order the `pool` best items of each method and each full-text table."""
        self.has_more = False
        scored = {words: self._score(self._scope.among(words), pool) for words in self._indexes}
        is_mixed = any(base for words, (_, base) in scored.items() if words != NOTE_WORDS)
        everyone: list[Candidate] = []
        scores: dict[int, float] = {}
        for words, (candidates, base) in scored.items():
            everyone += candidates
            if is_mixed and base:
                base = on_one_scale(self._coverage, self._query.text, words, candidates, base)
            scores |= base
        return rank(everyone, scores, is_literal=self._query.is_literal)

    def really_matches(self, candidate: Candidate) -> bool:
        """Say whether an item is more than the least bad one."""
        covered = self._share(candidate, candidate.best_passage())
        similarity = candidate.similarity if candidate.similarities else None
        is_record = candidate.kind.words == NOTE_WORDS and not candidate.has_passages
        if not is_record and self._coverage.is_broad:
            known = self._coverage.known_share()
            return answers(covered, known, len(self._query.terms), similarity)
        if candidate.is_pending and is_confident(covered, None, is_short=is_record):
            return True
        return similarity is not None and is_confident(covered, similarity, is_short=is_record)

    def hits(self, found: Sequence[Place], *, explain: bool) -> list[Hit]:
        """Read places as hits. The first, which is read most, has its passage's surroundings."""
        candidates = [each.candidate for each in found if each.candidate]
        shown = shown_passages(self._view.db, self._query, candidates)
        return [
            self._hit(each, shown, explain=explain, is_first=each is found[0]) for each in found
        ]

    def _hit(
        self, place: Place, shown: Mapping[int, int | None], *, explain: bool, is_first: bool
    ) -> Hit:
        candidate, as_of = place.candidate, self._filters.as_of
        if candidate is None:
            return read_hit(self._view, place, None, {} if explain else None, as_of=as_of)
        ordinal = shown[candidate.num]
        explanation = None
        if explain:
            parts = {
                "lexical": candidate.lexical,
                "coverage": self._share(candidate, ordinal),
                "verbatim": candidate.verbatim,
            }
            if candidate.similarities:
                parts["similarity"] = candidate.similarity
            explanation = {name: round(value, 4) for name, value in parts.items()}
        hit = read_hit(self._view, place, ordinal, explanation, as_of=as_of)
        is_literal = self._query.is_literal and candidate.verbatim
        if not is_first or ordinal is None or is_literal or not candidate.kind.is_prose:
            return hit
        if whole := with_its_section(self._view.db, candidate.num, ordinal, MAX_HIT_CHARS):
            hit = replace(hit, line=whole.line, end_line=whole.end_line, text=whole.text)
        return hit

    def _share(self, candidate: Candidate, ordinal: int | None) -> float:
        return self._coverage.share(candidate.kind.words, candidate.num, ordinal)

    def _score(self, scope: Scope, pool: int) -> tuple[list[Candidate], dict[int, float]]:
        """Return one table's candidates, and their scores against its best."""
        if not self._query.terms:
            return [], {}
        nums = self._nearest(scope, pool)
        verbatim: dict[int, float] = {}
        words: dict[int, WordMatch] = {}
        if self._uses_words:
            verbatim = self._verbatim(scope, pool)
            holders = self._coverage.holders(scope.words.items)
            also = nums | verbatim.keys()
            words = match_words(scope, self._query, count=pool, also=also, holders=holders)
        nums |= words.keys()
        self.has_more |= len(nums) >= pool
        cosines = self._cosines(scope, nums)
        candidates = _candidates(scope, nums, words, cosines, verbatim)
        if not self._uses_words:
            return candidates, {each.num: max(each.similarity, 0.0) for each in candidates}
        if not cosines:
            return candidates, {each.num: each.lexical for each in candidates}
        best = min(candidates, key=lambda each: (-each.lexical, each.id))
        return candidates, fuse(candidates, self._share(best, None) ** 0.5)

    def _nearest(self, scope: Scope, count: int) -> set[int]:
        if not self._meaning or scope.words != NOTE_WORDS:
            return set()
        vectors, vector = self._meaning
        found = vectors.nearest(scope.db, vector, k=count, where=scope.where, params=scope.params)
        return {neighbour.item_num for neighbour in found}

    def _cosines(self, scope: Scope, nums: set[int]) -> _Cosines:
        cosines: _Cosines = {}
        if self._meaning and scope.words == NOTE_WORDS:
            vectors, vector = self._meaning
            for each in vectors.similarities(scope.db, vector, sorted(nums)):
                cosines.setdefault(each.item_num, {})[each.ordinal] = each.score
        return cosines

    def _verbatim(self, scope: Scope, count: int) -> dict[int, float]:
        """Say how much of the query's literal text each item holds, from 0 to 1."""
        literals = self._query.literals[:1] if self._query.is_literal else self._query.literals
        if not self._query.is_literal:
            # Only records need help: meaning leads for them, and cannot tell identifiers apart.
            if scope.words != NOTE_WORDS:
                return {}
            files = ", ".join(f"'{kind.name}'" for kind in KINDS.values() if kind.is_file)
            where = f"{scope.where} AND item.kind NOT IN ({files})"
            scope = replace(scope, where=where)
        shares: dict[int, float] = {}
        for literal in literals:
            for num, is_alone in match_literal(scope, literal, count=count).items():
                shares[num] = shares.get(num, 0) + (1.0 if is_alone else 0.5) / len(literals)
        return shares


def _indexes_to_search(view: View, filters: Filters) -> list[WordIndex]:
    """Return the full-text tables that hold any item of the wanted kinds for this reader."""
    wanted = [kind for kind in KINDS.values() if not filters.kinds or kind.name in filters.kinds]
    found = [
        kind.words
        for kind in wanted
        if kind.words == NOTE_WORDS
        or view.db.execute(
            f"""
            SELECT 1 FROM projects CROSS JOIN knowledge_items AS item ON project_id = projects.id
            WHERE kind = :kind AND {view.in_scope("item")} LIMIT 1
            """,
            {"kind": kind.name},
        ).get
    ]
    return list(dict.fromkeys(found))


def _candidates(
    scope: Scope,
    nums: set[int],
    words: dict[int, WordMatch],
    cosines: _Cosines,
    verbatim: dict[int, float],
) -> list[Candidate]:
    rows = scope.db.execute(
        f"""
        SELECT item.num, item.id, item.kind, item.type, item.path, item.status,
            EXISTS (SELECT 1 FROM passages WHERE item_num = item.num),
            {WAITING},
            -- Without the test, SQLite walks the whole pool for each candidate.
            CASE WHEN {successor_of("item")} IS NOT NULL THEN (
                SELECT min(next.num) FROM knowledge_items AS next
                WHERE next.path = {successor_of("item")} AND next.kind = item.kind
                    AND next.num IN (SELECT value FROM json_each(:nums))
            ) END
        FROM knowledge_items AS item
        WHERE item.num IN (SELECT value FROM json_each(:nums))
        ORDER BY item.id
        """,
        {"nums": as_json(list(nums))},
    )
    return [
        Candidate(
            num=num,
            id=id_,
            kind=kind_of(kind),
            type=type_,
            path=path,
            status=status,
            has_passages=bool(has_passages),
            is_pending=bool(is_pending) or num not in cosines,
            successor=successor,
            words=words.get(num),
            similarities=cosines.get(num, {}),
            verbatim=verbatim.get(num, 0.0),
        )
        for num, id_, kind, type_, path, status, has_passages, is_pending, successor in rows
    ]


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
