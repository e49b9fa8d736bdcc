"""The search page: one ranking in pages, or without a query, what passes the filters."""

import re
from typing import cast, get_args

from starlette.requests import Request
from starlette.responses import Response

from cdp_index.answers.browse.choices import Choices
from cdp_index.answers.search.results import Filters, Mode
from cdp_index.api import KnowledgeBase
from cdp_index.errors import CdpIndexError, UsageError
from cdp_index.interfaces.viewer.site import Site, number, text
from cdp_index.store.index.kinds import KINDS
from cdp_index.store.records.moments import read_moment

HITS, ROWS = 10, 50
# Search has no offset, so each page is cut from a ranking of this many.
MOST_HITS = 200


def page(site: Site, request: Request) -> Response:
    """Show the form, and under it the results or why there can be none."""
    choices = site.kb.unstable.browse.choices()
    query, tags = text(request, "q"), _tags(request, choices)
    failure, results = None, {}
    try:
        kb, filters = _scoped(site, request, choices), _filters(request, tags)
        if query:
            results = _ranked(kb, request, query, filters)
        elif filters != Filters() or text(request, "project"):
            results = _listed(kb, request, filters)
    except CdpIndexError as error:
        failure = site.failure(error)
    response = site.render(
        request,
        "search",
        query=query,
        tags=tags,
        choices=choices,
        options={
            "kind": {kind.name: kind.label for kind in KINDS.values() if kind.is_searched},
            "type": {name: name for name in choices.types},
            "project": {slug: slug for slug in choices.projects},
        },
        failure=failure,
        **results,
    )
    response.status_code = failure.status if failure else 200
    return response


def _ranked(kb: KnowledgeBase, request: Request, query: str, filters: Filters) -> dict[str, object]:
    mode = text(request, "mode") or "auto"
    if mode not in get_args(Mode):
        raise UsageError(f"There is no mode {mode[:40]!r}.", "Use auto, lexical or semantic.")
    found = kb.search(
        query,
        MOST_HITS + 1,
        cast("Mode", mode),
        kind=filters.kinds,
        type=filters.types,
        tag=filters.tags,
        path=filters.path,
        since=filters.since,
        until=filters.until,
    )
    total = min(len(found.hits), MOST_HITS)
    pages = max(-(-total // HITS), 1)
    current = min(number(request, "page") or 1, pages)
    start = (current - 1) * HITS
    hits = found.hits[start : start + HITS]
    is_cut = len(found.hits) > total
    return {"found": found, "hits": hits, "is_cut": is_cut} | _paging(current, HITS, total)


def _listed(kb: KnowledgeBase, request: Request, filters: Filters) -> dict[str, object]:
    current = number(request, "page") or 1
    rows, total = kb.unstable.browse.matching(filters, ROWS, (current - 1) * ROWS)
    return {"rows": rows, "is_cut": False} | _paging(current, ROWS, total)


def _paging(current: int, size: int, total: int) -> dict[str, object]:
    first, last = (current - 1) * size + 1, min(current * size, total)
    pages = -(-total // size)
    return {"page": current, "pages": pages, "first": first, "last": last, "total": total}


def _filters(request: Request, tags: list[str]) -> Filters:
    kind, type_, since, until = (text(request, name) for name in ("kind", "type", "since", "until"))
    return Filters(
        kinds=(kind,) if kind else (),
        types=(type_,) if type_ else (),
        tags=tuple(tags),
        path=text(request, "path"),
        since=since and read_moment(since),
        until=until and read_moment(until, end_of_day=True),
    )


def _tags(request: Request, choices: Choices) -> list[str]:
    """Read every `tag`. One that no item has may be several, with commas or spaces between."""
    tags: list[str] = []
    for given in request.query_params.getlist("tag"):
        for part in [given] if given.lower() in choices.tags else given.split(","):
            name = part.strip().lower().removeprefix("#")
            tags += [name] if name in choices.tags else re.findall(r"[^\s#]\S*", name)
    return list(dict.fromkeys(tags))


def _scoped(site: Site, request: Request, choices: Choices) -> KnowledgeBase:
    """A project that has nothing for this audience is refused just as an unknown one is."""
    if (given := text(request, "project")) is None:
        return site.kb
    for slug, folder in choices.projects.items():
        if given.lower() == slug or given.strip("/") == folder:
            return site.kb.scoped(slug)
    raise UsageError(f"There is no project {given[:40]!r} to search.", "Choose one from the list.")
