"""A page of responses, with the counts that lead to other pages."""

from collections.abc import Sequence

import msgspec

from cdp_index.knowledge.feedback import reading
from cdp_index.knowledge.feedback.spread import Spread, scoring, spreads
from cdp_index.store.index.view import View


class Filters(msgspec.Struct, frozen=True, kw_only=True):
    """`score` is a point of a scale and the scale's ends. `members` are a theme's."""

    since: str | None = None
    area: str | None = None
    rating: int | None = None
    score: tuple[int, int, int] | None = None
    members: Sequence[str] | None = None


class Responses(msgspec.Struct, frozen=True):
    """`spreads` ignore the chosen rating and `areas` the chosen area, so each offers the others."""

    found: reading.FeedbackList
    spreads: list[Spread]
    areas: list[reading.AreaCount]


def responses(view: View, filters: Filters, limit: int, offset: int) -> Responses:
    """Return `limit` responses, after the newest `offset`."""
    any_rating = msgspec.structs.replace(filters, rating=None, score=None)
    any_area = msgspec.structs.replace(filters, area=None)
    return Responses(
        reading.list_responses(view, _selection(view, filters), limit, offset),
        spreads(view, _selection(view, any_rating)),
        reading.count_areas(view, _selection(view, any_area)),
    )


def _selection(view: View, filters: Filters) -> reading.Selection:
    selection = reading.select(filters.since, rating=filters.rating, area=filters.area)
    if filters.members is not None:
        selection = selection.among(filters.members)
    return scoring(view, selection, *filters.score) if filters.score else selection
