"""A search from start to end: gather candidates, rank them, and read the best as hits."""

from typing import TYPE_CHECKING, get_args

import msgspec

from cdp_index.errors import ModelError, UsageError, require_within
from cdp_index.index.items import as_json
from cdp_index.index.view import View
from cdp_index.search.fusion import Candidate, fuse, is_confident, rank
from cdp_index.search.hits import passage_with, read_hit
from cdp_index.search.lexical import WordMatch, coverage, match_literal, match_words
from cdp_index.search.places import Place, places
from cdp_index.search.query import Query, parse_query
from cdp_index.search.results import MODEL_FAILED, Filters, Hit, Mode, SearchResult
from cdp_index.search.scope import Scope, scope_of

if TYPE_CHECKING:
    from cdp_index.vectors.service import Vectors

MAX_LIMIT = 1000
# Each method offers at least this many items, so that a small limit does not change the order.
POOL = 30
# How many hits decide whether a result is confident.
JUDGED = 3
_NO_FILTERS = Filters()

_Ranking = list[tuple[Candidate, float]]


def search(
    view: View,
    vectors: "Vectors | None",
    query: str,
    *,
    limit: int = 10,
    mode: Mode = "auto",
    filters: Filters = _NO_FILTERS,
    explain: bool = False,
) -> SearchResult:
    """Return the items that best fit `query`, one hit for each."""
    if mode not in get_args(Mode):
        raise UsageError(f"There is no search mode {mode!r}.", "Use auto, lexical or semantic.")
    require_within("limit", limit, 1, MAX_LIMIT)
    parsed = parse_query(query)
    scope = scope_of(view, filters, parsed)
    similarities = notice = None
    if mode != "lexical":
        try:
            usable = _usable(vectors)
            # Loading the model is most of a search's time, and is no use without vectors.
            if mode == "semantic" or usable.has_any(view.db):
                similarities = _Similarities(usable, parsed, view)
            else:
                mode = "lexical"
        except ModelError as error:
            if mode == "semantic":
                raise
            mode, notice = "lexical", _why_lexical(vectors, error)

    def fill(scope: Scope) -> list[Place]:
        pool = max(limit, POOL)
        while True:
            ranking = _rank(scope, parsed, similarities, mode, pool)
            found = places(view, ranking, max(limit, JUDGED), filters.as_of)
            # A dispute takes many candidates for one place.
            if len(found) >= limit or len(ranking) < pool or pool > MAX_LIMIT:
                return found
            pool *= 4

    found = fill(scope)
    if not found and parsed.required and parsed.has_loose_words:
        notice = " ".join(filter(None, ["Nothing holds the quoted words in a row.", notice]))
        scope = scope_of(view, filters, msgspec.structs.replace(parsed, required=()))
        found = fill(scope)
    best = [each.candidate for each in found[:JUDGED] if each.candidate]
    # Atoms go first, so that the first real match also says whether any atom is one.
    judged = sorted(best, key=lambda each: each.kind != "memory")
    match = next((each for each in judged if _really_matches(scope, parsed, each)), None)
    # The first fact of a long chain holds little of the question, so leading is enough.
    if any(each and each.kind == "memory" for each in (*best[:1], match)):
        from cdp_index.search.chains import with_chains

        found = with_chains(view, parsed, filters, found[:JUDGED], found[JUDGED:])
    return SearchResult(
        hits=[_hit(view, scope, parsed, place, explain) for place in found[:limit]],
        mode=mode,
        pending=vectors.pending(view.db) if vectors else 0,
        confident=match is not None,
        stale=view.stale,
        notice=notice,
    )


def _why_lexical(vectors: "Vectors | None", error: ModelError) -> str:
    failed = vectors and not vectors.unavailable()
    return f"{MODEL_FAILED} {error}" if failed else str(error)


def _usable(vectors: "Vectors | None") -> "Vectors":
    if vectors is None:
        raise ModelError("No embedding model is set up, so only words can be searched.")
    if reason := vectors.unavailable():
        raise ModelError(reason)
    return vectors


class _Similarities:
    """A query's vector, and the items' distances from it."""

    def __init__(self, vectors: "Vectors", query: Query, view: View) -> None:
        self._vectors, self._vector = vectors, vectors.embed_query(query.text, view.db)

    def nearest(self, scope: Scope, count: int) -> set[int]:
        found = self._vectors.nearest(
            scope.db, self._vector, k=count, where=scope.where, params=scope.params
        )
        return {neighbour.item_num for neighbour in found}

    def of_passages(self, scope: Scope, nums: set[int]) -> dict[int, dict[int, float]]:
        cosines: dict[int, dict[int, float]] = {}
        for each in self._vectors.similarities(scope.db, self._vector, sorted(nums)):
            cosines.setdefault(each.item_num, {})[each.ordinal] = each.score
        return cosines


def _rank(
    scope: Scope, query: Query, similarities: _Similarities | None, mode: Mode, pool: int
) -> _Ranking:
    if not query.terms:
        return []
    nums = similarities.nearest(scope, pool) if similarities else set()
    verbatim: dict[int, float] = {}
    words: dict[int, WordMatch] = {}
    if mode != "semantic":
        verbatim = _verbatim(scope, query, pool)
        words = match_words(scope, query, count=pool, also=nums | verbatim.keys())
    nums |= words.keys()
    cosines = similarities.of_passages(scope, nums) if similarities else {}
    candidates = _candidates(scope, nums, words, cosines, verbatim)
    if mode == "semantic":
        base = {each.num: max(each.similarity, 0.0) for each in candidates}
    elif mode == "lexical" or not cosines:
        base = {each.num: each.lexical for each in candidates}
    else:
        best = min(candidates, key=lambda each: (-each.lexical, each.id))
        base = fuse(candidates, coverage(scope, query, best.num, None) ** 0.5)
    return rank(candidates, base, is_literal=query.is_literal)


def _verbatim(scope: Scope, query: Query, count: int) -> dict[int, float]:
    """Say how much of the query's literal text each item holds, from 0 to 1."""
    literals = query.literals[:1] if query.is_literal else query.literals
    if not query.is_literal:
        # Words lead for documents, so they tell identifiers apart without help.
        scope = msgspec.structs.replace(scope, where=f"{scope.where} AND item.kind != 'document'")
    shares: dict[int, float] = {}
    for literal in literals:
        for num, is_alone in match_literal(scope, literal, count=count).items():
            shares[num] = shares.get(num, 0) + (1.0 if is_alone else 0.5) / len(literals)
    return shares


def _candidates(
    scope: Scope,
    nums: set[int],
    words: dict[int, WordMatch],
    cosines: dict[int, dict[int, float]],
    verbatim: dict[int, float],
) -> list[Candidate]:
    rows = scope.db.execute(
        """
        SELECT item.num, item.id, item.kind, item.status,
            EXISTS (SELECT 1 FROM passages WHERE item_num = item.num),
            EXISTS (SELECT 1 FROM vector_outbox WHERE item_num = item.num),
            (SELECT min(next.num) FROM documents
             JOIN knowledge_items AS next ON next.path = documents.superseded_by
             WHERE documents.item_id = item.id AND next.kind = 'document'
                AND next.num IN (SELECT value FROM json_each(:nums)))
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
            kind=kind,
            status=status,
            has_passages=bool(has_passages),
            is_pending=bool(is_pending) or num not in cosines,
            successor=successor,
            words=words.get(num),
            similarities=cosines.get(num, {}),
            verbatim=verbatim.get(num, 0.0),
        )
        for num, id_, kind, status, has_passages, is_pending, successor in rows
    ]


def _really_matches(scope: Scope, query: Query, candidate: Candidate) -> bool:
    covered = coverage(scope, query, candidate.num, candidate.best_passage())
    is_short = not candidate.has_passages
    if candidate.is_pending and is_confident(covered, None, is_short=is_short):
        return True
    return bool(candidate.similarities) and is_confident(
        covered, candidate.similarity, is_short=is_short
    )


def _hit(view: View, scope: Scope, query: Query, place: Place, explain: bool) -> Hit:
    candidate = place.candidate
    if candidate is None:
        return read_hit(view, place, None, {} if explain else None)
    ordinal = candidate.best_passage()
    if ordinal is not None and candidate.verbatim and query.is_literal:
        ordinal = passage_with(scope.db, candidate.num, ordinal, query.literals[0])
    explanation = None
    if explain:
        parts = {
            "lexical": candidate.lexical,
            "coverage": coverage(scope, query, candidate.num, ordinal),
            "verbatim": candidate.verbatim,
        }
        if candidate.similarities:
            parts["similarity"] = candidate.similarity
        explanation = {name: round(value, 4) for name, value in parts.items()}
    return read_hit(view, place, ordinal, explanation)
