"""The feedback page: ratings, areas, themes and responses."""

import math
import re
from collections.abc import Callable

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from cdp_index.answers.browse.responses import Filters
from cdp_index.errors import UsageError
from cdp_index.interfaces.viewer.filters import address
from cdp_index.interfaces.viewer.site import Site, number, text
from cdp_index.knowledge.feedback.reading import areas_of
from cdp_index.knowledge.feedback.themes import Theme, Themes
from cdp_index.sharing.dates import Dates

RESPONSES = 25
ALL_THEMES = 1_000_000
_DIRECTIONS = ("rising", "steady", "falling")
_ORDERS: dict[str, Callable[[Theme], tuple[float, ...]]] = {
    "size": lambda theme: (-theme.count,),
    "trend": lambda theme: (
        _DIRECTIONS.index(theme.trend),
        (theme.earlier_share or 0) - (theme.later_share or 0),
    ),
    "rating": lambda theme: (theme.mean_rating or math.inf,),
}


def page(site: Site, request: Request) -> Response:
    """Show the responses that pass the filters, or those of one theme."""
    kb, page, order = site.kb, number(request, "page") or 1, text(request, "sort") or "size"
    if order not in _ORDERS:
        raise UsageError(
            f"Themes cannot be sorted by {order[:40]!r}.", "Use size, trend or rating."
        )
    theme = kb.feedback.theme(theme_id) if (theme_id := text(request, "theme")) else None
    filters = Filters(
        since=text(request, "since"),
        area=text(request, "area"),
        rating=number(request, "rating", 0),
        score=_score(request),
        members=theme.members if theme else None,
    )
    listed = kb.unstable.browse.responses(filters, RESPONSES, (page - 1) * RESPONSES)
    pages = math.ceil(listed.found.total / RESPONSES)
    if page > pages > 0:
        return RedirectResponse(
            address(request.url.path, **{**request.query_params, "page": pages})
        )
    themes = None
    if page == 1 and pages and not theme and not filters.score:
        themes = kb.feedback.themes(
            ALL_THEMES, since=filters.since, area=filters.area, rating=filters.rating
        )
    return site.render(
        request,
        "feedback",
        listed=listed,
        filters=filters,
        theme=theme,
        themes=themes,
        ranked=_ranked(themes, order) if themes else [],
        order=order,
        first=(page - 1) * RESPONSES + 1,
        areas_of=areas_of,
        dates=Dates,
        page=page,
        pages=pages,
    )


def _score(request: Request) -> tuple[int, int, int] | None:
    if (given := text(request, "score")) is None:
        return None
    if not (found := re.fullmatch(",".join(["(-?[0-9]{1,9})"] * 3), given)):
        raise UsageError(
            f"score cannot be {given[:40]!r}.", "Give a point and its scale's ends, as in 7,0,10."
        )
    return int(found[1]), int(found[2]), int(found[3])


def _ranked(themes: Themes, order: str) -> list[tuple[Theme, list[float | None]]]:
    """Pair each theme with its share at each step, since counts would only follow the volume."""
    return [
        (theme, [n / of if of else None for n, of in zip(theme.series, themes.series, strict=True)])
        for theme in sorted(themes.themes, key=_ORDERS[order])
    ]
