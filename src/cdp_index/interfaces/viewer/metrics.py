"""The metrics page: one metric's chart, with decisions on its time axis."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple
from xml.etree import ElementTree

import leather
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import Response

from cdp_index.answers.browse.listing import Listed
from cdp_index.interfaces.viewer.filters import figure
from cdp_index.interfaces.viewer.site import Site, text
from cdp_index.knowledge.analytics.trends import Trend

SPANS = {"30d": "30 days", "90d": "90 days", "365d": "Year", "1970-01-01": "All time"}
# The page has a chart of each size, and the style sheet shows the one that fits.
SIZES = {"wide": (1120, 380, 6), "narrow": (360, 260, 3)}
# Decisions nearer than this share of the axis share a marker.
_NEAREST = 0.045
_MOST_DOTS = 60


class Marker(NamedTuple):
    """Decisions of about one day, which is a date's ordinal."""

    day: int
    decisions: list[Listed]


def page(site: Site, request: Request) -> Response:
    """Show every metric's value, and the chosen one's chart."""
    kb, since = site.kb, text(request, "since") or "90d"
    trends = kb.analytics.list(since)
    if trends and not text(request, "since") and all(t.period_start is None for t in trends):
        since = "1970-01-01"
        trends = kb.analytics.list(since)
    name = text(request, "metric") or next((trend.metric for trend in trends), None)
    charts = []
    for trend in kb.analytics.show(name, since) if name else []:
        points = [point for point in trend.points if point.value is not None]
        markers, drawings = [], {}
        if points:
            first, last = _day(points[0].period_start), _day(points[-1].period_end)
            decisions = kb.unstable.browse.decisions(points[0].period_start, points[-1].period_end)
            markers = _markers(decisions, (last - first) * _NEAREST)
            drawings = {key: _draw(trend, markers, first, last, *s) for key, s in SIZES.items()}
        charts.append((trend, drawings, markers))
    return site.render(
        request,
        "metrics",
        trends=trends,
        charts=charts,
        name=name,
        since=since,
        spans=SPANS,
        sizes=SIZES,
    )


def _day(moment: str) -> int:
    return date.fromisoformat(moment[:10]).toordinal()


def _markers(decisions: Sequence[Listed], gap: float) -> list[Marker]:
    markers: list[Marker] = []
    for decision in decisions:
        day = _day(decision.occurred_at or decision.updated_at)
        if not markers or day - markers[-1].day > gap:
            markers.append(Marker(day, []))
        markers[-1].decisions.append(decision)
    return markers


def _draw(
    trend: Trend,
    markers: list[Marker],
    first: int,
    last: int,
    width: int,
    height: int,
    ticks: int,
) -> Markup:
    """Return the inside of an SVG element. The style sheet colours it."""
    line: list[tuple[int, float | None]] = []
    for before, point in zip([None, *trend.points], trend.points, strict=False):
        if before and before.period_end < point.period_start:
            # A line across missing periods would show values that nobody measured.
            line.append((_day(before.period_end), None))
        line.append((_day(point.period_start), point.value))
    known = [(day, value) for day, value in line if value is not None]
    levels = _levels([value for _, value in known])

    chart = leather.Chart()
    chart.set_x_scale(_Days(first, last))
    chart.add_y_scale(levels[0], levels[-1])
    days = sorted({first + (last - first) * n // (ticks - 1) for n in range(ticks)})
    pattern = "%b %Y" if last - first > 400 else "%d %b %Y"
    chart.add_x_axis(days, lambda day, *_: date.fromordinal(day).strftime(pattern).lstrip("0"))
    chart.add_y_axis(levels, lambda value, *_: figure(value))
    chart.add_series(leather.Series(line), _Line(markers, with_dots=len(known) <= _MOST_DOTS))
    return Markup(ElementTree.tostring(chart.to_svg_group(width, height), encoding="unicode"))


def _levels(values: list[float]) -> list[float]:
    """Return round values for the axis, which cover these and zero."""
    low, high = Decimal(str(min(0, *values))), Decimal(str(max(0, *values) if any(values) else 1))
    # The library's ticks fall short of very small values, so it is given three digits.
    unit = Decimal(10) ** ((high - low).adjusted() - 2)
    return [float(tick * unit) for tick in leather.ticks.ScoreTicker(low / unit, high / unit).ticks]


class _Days(leather.Linear):  # type: ignore[misc]
    """A scale that ends where the data does. The library's own goes on to a round number."""

    def __init__(self, first: int, last: int) -> None:
        super().__init__(first, last)
        self._first, self._span = first, last - first

    def project(self, value: int, range_min: float, range_max: float) -> float:
        return range_min + (range_max - range_min) * (value - self._first) / self._span


class _Line(leather.Line):  # type: ignore[misc]
    """A line, over a numbered rule for each marker."""

    def __init__(self, markers: list[Marker], *, with_dots: bool) -> None:
        super().__init__()
        self._markers, self._with_dots = markers, with_dots

    def to_svg(
        self, width: float, height: float, x_scale: Any, y_scale: Any, series: Any, palette: Any
    ) -> ElementTree.Element:
        add = ElementTree.SubElement
        group = ElementTree.Element("g")
        for number, marker in enumerate(self._markers, 1):
            x = f"{x_scale.project(marker.day, 0, width):.1f}"
            rule = add(group, "g", {"class": "marker", "transform": f"translate({x} 0)"})
            add(rule, "title").text = "\n".join(each.title for each in marker.decisions[:10])
            add(rule, "line", y2=str(height))
            add(rule, "circle", r="9", cy="-6")
            add(rule, "text", y="-2").text = str(number)
        group.append(super().to_svg(width, height, x_scale, y_scale, series, palette))
        points = series.data() if self._with_dots else ()
        for point in (point for point in points if point.y is not None):
            x = f"{x_scale.project(point.x, 0, width):.1f}"
            y = f"{y_scale.project(point.y, height, 0):.1f}"
            dot = add(group, "circle", {"class": "dot"}, cx=x, cy=y, r="3")
            add(dot, "title").text = f"{date.fromordinal(point.x)}: {figure(point.y)}"
        return group
