"""A search from start to end: gather candidates, rank them, and read the best as hits."""

from typing import TYPE_CHECKING, get_args
from weakref import WeakKeyDictionary, ref

import apsw

from cdp_index.answers.search.places import Place, places
from cdp_index.answers.search.query import Query, parse_query
from cdp_index.answers.search.results import MODEL_FAILED, NO_MODEL, Filters, Mode, SearchResult
from cdp_index.answers.search.searcher import Searcher
from cdp_index.answers.search.spelling import respelled
from cdp_index.errors import ModelError, UsageError, require_within
from cdp_index.store.index.view import View

if TYPE_CHECKING:
    from cdp_index.store.vectors.facade import Vectors

MAX_LIMIT = 1000
# How many items each method offers at first. A larger limit adds others after these.
POOL = 30
# How many hits are settled together, whatever the limit. Later ones never displace them.
PAGE = 10
# How many hits decide whether a result is confident.
JUDGED = 3
_NO_FILTERS = Filters()

_counted: "WeakKeyDictionary[apsw.Connection, tuple[object, int]]" = WeakKeyDictionary()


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
    parsed, notices = parse_query(query), []
    if mode != "semantic":
        parsed, spelling = respelled(view, parsed)
        notices.append(spelling)
    searcher = Searcher(view, parsed, filters)
    if mode != "lexical":
        try:
            usable = _usable(vectors)
            # Loading the model is most of a search's time, and is no use without vectors.
            if mode == "semantic" or usable.has_any(view.db):
                searcher.use_vectors(usable, alone=mode == "semantic")
            else:
                mode = "lexical"
        except ModelError as error:
            if mode == "semantic":
                raise
            mode = "lexical"
            notices.append(_why_lexical(vectors, error))
    found = _fill(view, searcher, parsed, max(limit, PAGE), filters.as_of)
    if not found and parsed.required and parsed.has_loose_words:
        notices.insert(0, "Nothing holds the quoted words in a row.")
        searcher.drop_quotes()
        found = _fill(view, searcher, parsed, max(limit, PAGE), filters.as_of)
    best = [each.candidate for each in found[:JUDGED] if each.candidate]
    # Atoms go first, so that the first real match also says whether any atom is one.
    judged = sorted(best, key=lambda each: not each.kind.is_statement)
    match = next(filter(searcher.really_matches, judged), None)
    # The first fact of a long chain holds little of the question, so leading is enough.
    if any(each and each.kind.is_statement for each in (*best[:1], match)):
        from cdp_index.answers.search.chains import with_chains

        chained = with_chains(view, parsed, filters, found[:JUDGED], found[JUDGED:PAGE])
        found = _continued(chained, found[PAGE:])
    return SearchResult(
        hits=searcher.hits(found[:limit], explain=explain),
        mode=mode,
        pending=_pending(view.db, vectors) if vectors else 0,
        confident=match is not None,
        stale=view.stale,
        notice=" ".join(filter(None, notices)) or None,
    )


def _fill(
    view: View, searcher: Searcher, query: Query, limit: int, as_of: str | None
) -> list[Place]:
    """Rank ever larger pools, each below the last, so that `limit` never changes the order."""
    ranking, pool = searcher.rank(POOL), POOL
    while True:
        found = places(view, query, ranking, limit, as_of)
        # A dispute takes many candidates for one place.
        if len(found) >= limit or not searcher.has_more or pool > MAX_LIMIT:
            return found
        pool *= 4
        seen, floor = {each.num for each, _ in ranking}, ranking[-1][1] if ranking else 1.0
        ranking += (
            (each, min(score, floor)) for each, score in searcher.rank(pool) if each.num not in seen
        )


def _continued(chained: list[Place], later: list[Place]) -> list[Place]:
    """Keep the first page, and merge what chains pushed off it with the `later` places."""
    page = chained[:PAGE]
    shown = {each.leader or each.id for each in page}
    steps = {each.leader or each.id: each for each in chained[PAGE:]}
    rest = []
    for place in later:
        step = steps.get(key := place.leader or place.id)
        if key in shown or (step and step.score >= place.score):
            continue
        if step:
            place.via = steps.pop(key).via
        rest.append(place)
    return page + sorted([*steps.values(), *rest], key=lambda each: -each.score)


def _pending(db: apsw.Connection, vectors: "Vectors") -> int:
    """Count what is not embedded. That may visit every item, so it is kept until a write."""
    if db.txn_state() == apsw.SQLITE_TXN_WRITE:
        return vectors.pending(db)
    state = ref(vectors), db.execute("PRAGMA data_version").get, db.total_changes()
    if db not in _counted or _counted[db][0] != state:
        _counted[db] = state, vectors.pending(db)
    return _counted[db][1]


def _why_lexical(vectors: "Vectors | None", error: ModelError) -> str:
    failed = vectors and not vectors.unavailable()
    return f"{MODEL_FAILED if failed else NO_MODEL} {error}"


def _usable(vectors: "Vectors | None") -> "Vectors":
    if vectors is None:
        raise ModelError("No embedding model is set up, so only words can be searched.")
    if reason := vectors.unavailable():
        raise ModelError(reason)
    return vectors
