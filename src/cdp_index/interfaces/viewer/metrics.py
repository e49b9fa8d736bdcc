"""The metrics page: a tile for each metric, and one's chart with decisions on its time axis."""

from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import Response

from cdp_index.answers.browse.listing import Listed
from cdp_index.api import KnowledgeBase
from cdp_index.errors import UsageError
from cdp_index.interfaces.viewer.charts import STEPS, dots, drawing, step_for
from cdp_index.interfaces.viewer.site import Site, text
from cdp_index.knowledge.analytics.trends import Slice, Trend

ALL_TIME = "1970-01-01"
SPANS = {"30d": "30 days", "90d": "90 days", "365d": "Year", ALL_TIME: "All time"}


class Tile(NamedTuple):
    """A metric as it is shown. For a funnel, `line` is its conversion and `steps` are in order."""

    trend: Trend
    line: Trend
    steps: list[Slice]

    def step(self, wanted: str | None = None) -> str:
        """Return the step to draw by. Only days can be rolled up."""
        return (wanted or step_for(self.line.points)) if self.line.interval == "day" else "day"

    def outline(self) -> list[float | None]:
        """Return a sparkline's values: means, so that a week just begun is no fall."""
        return [dot.value for dot in dots(self.line.points, self.step(), additive=False)]


def page(site: Site, request: Request) -> Response:
    """Show every metric's value, and the chosen one's chart."""
    kb, since, by = site.kb, text(request, "since") or "90d", text(request, "by")
    if by and by not in STEPS:
        raise UsageError(f"by cannot be {by[:40]!r}.", "Give day, week or month.")
    trends = kb.analytics.list(since, detailed=True)
    if trends and not text(request, "since") and all(t.period_start is None for t in trends):
        since = ALL_TIME
        trends = kb.analytics.list(since, detailed=True)
    tiles = [_tile(kb, trend, since) for trend in trends]
    name = text(request, "metric")
    current = [trend for trend in trends if trend.period_start]
    first = kb.analytics.show(name, since) if name else current or trends
    named = [tile for tile in tiles if tile.trend.metric == first[0].metric]
    chosen = [tile for tile in named if tile.trend.project == text(request, "project")] or named
    decisions = _decisions(kb, since, chosen)
    return site.render(
        request,
        "metrics",
        tiles=tiles,
        chosen=chosen,
        drawings=[_drawing(tile, tile.step(by), decisions) for tile in chosen],
        decisions=decisions,
        has_projects=len({trend.project for trend in trends}) > 1,
        since=since,
        spans=SPANS,
        by=by,
        steps=STEPS,
    )


def _tile(kb: KnowledgeBase, trend: Trend, since: str) -> Tile:
    if not trend.slices or trend.slices[0].conversion is None:
        return Tile(trend, trend, [])
    # Shorter numbers first, so that step 10 follows step 9.
    steps = sorted(trend.slices, key=lambda each: (_step(each).find("."), _step(each)))
    entered, finished = (_only(kb, trend, since, step) for step in (steps[0], steps[-1]))
    reached = {point.period_start: point.value for point in finished.points}
    value = _percent(finished.value, entered.value)
    previous = _percent(finished.previous, entered.previous)
    line = replace(
        trend,
        unit="%",
        aggregation="mean",
        value=value,
        change=value / previous - 1 if previous and value is not None else None,
        points=[
            replace(point, value=_percent(reached.get(point.period_start), point.value))
            for point in entered.points
        ],
    )
    return Tile(trend, line, steps)


def _step(each: Slice) -> str:
    return each.dimensions.get("step", "")


def _only(kb: KnowledgeBase, trend: Trend, since: str, step: Slice) -> Trend:
    found = kb.analytics.show(trend.metric, since, where=step.dimensions)
    series = trend.project, trend.unit, trend.interval
    return next(each for each in found if (each.project, each.unit, each.interval) == series)


def _percent(part: float | None, whole: float | None) -> float | None:
    return round(100 * part / whole, 2) if whole and part is not None else None


def _decisions(kb: KnowledgeBase, since: str, tiles: list[Tile]) -> dict[str, list[Listed]]:
    """Return the period's decisions by day. It lasts through today, wherever the data ends."""
    # Two days, since it is already tomorrow in some time zones.
    soon = str(datetime.now(UTC).date() + timedelta(2))
    until = max([soon, *(tile.trend.period_end or "" for tile in tiles)])
    found = kb.unstable.browse.decisions(since, until)
    days = groupby(found, key=lambda each: (each.occurred_at or each.updated_at)[:10])
    return {day: list(made) for day, made in days}


def _drawing(tile: Tile, step: str, decisions: dict[str, list[Listed]]) -> dict[str, object]:
    additive = tile.line.aggregation == "sum"
    line = dots(tile.line.points, step, additive=additive)
    return drawing(line, decisions, tile.line.unit or "", additive=additive)
