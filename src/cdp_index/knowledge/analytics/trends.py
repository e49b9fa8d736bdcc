"""Reading metrics: each one's value since a date, and its change from the period before."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from itertools import groupby
from math import fsum
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from cdp_index.store.index.items import as_json
from cdp_index.store.index.view import View

SERIES_SQL = """
    SELECT metric_name, project_id, unit, CASE
            WHEN days = 1 THEN 'day' WHEN days = 7 THEN 'week'
            WHEN days BETWEEN 28 AND 31 THEN 'month' WHEN days BETWEEN 90 AND 92 THEN 'quarter'
            WHEN days IN (365, 366) THEN 'year' ELSE days || ' days'
        END AS interval,
        period_start, period_end, dimensions_json, numeric_value, text_value, additive,
        time_zone
    FROM (
        SELECT *, CAST(julianday(period_end) - julianday(period_start) AS INTEGER) AS days,
            -- Where a file and a sync both cover a period, the sync's account stands.
            rank() OVER (
                PARTITION BY metric_name, project_id, period_start, period_end
                ORDER BY query_hash IS NULL, source_id
            ) AS standing
        FROM metric_observations AS seen
        WHERE {in_scope} AND (:metric IS NULL OR metric_name = :metric)
    ) AS seen
    WHERE standing = 1 AND NOT EXISTS (
        SELECT key, value FROM json_each(:wanted)
        EXCEPT SELECT key, value FROM json_each(seen.dimensions_json)
    )
    ORDER BY metric_name, project_id, unit, interval, period_start, period_end, dimensions_json
"""
# A row with no dimensions is the whole, as is a sheet's "Total". The others are parts of it.
_WHOLE = re.compile(r'(?i)\{(?:"[^"]*": ?"(?:grand |sub)?total",? ?)*\}')


class Point(msgspec.Struct, frozen=True):
    """A metric's value in one period. `period_end` is the day after it."""

    period_start: str
    period_end: str
    value: float | None
    text: str | None = None


class Slice(msgspec.Struct, frozen=True):
    """A metric's value for one set of dimensions."""

    dimensions: dict[str, str]
    value: float | None
    previous: float | None
    change: float | None
    # For a funnel's step, the fraction of those at the first step who reached it.
    conversion: float | None = None


class Trend(msgspec.Struct, frozen=True, kw_only=True):
    """One metric of one project, from `period_start` up to the day before `period_end`."""

    metric: str
    project: str
    unit: str | None
    time_zone: str
    # The length of one point: day, week, month, or a number of days.
    interval: str
    # How points make up `value`. Unique people, rates and percentiles are never summed.
    aggregation: Literal["sum", "mean"]
    period_start: str | None
    period_end: str | None
    # The start of the newest period that is stored, which shows a sync that has stopped.
    latest: str
    # None where there is no data, or where the slices do not add up to a whole.
    value: float | None
    # None unless the stored data covers the whole period before.
    previous: float | None
    # As a fraction of `previous`.
    change: float | None
    dimensions: list[str]
    points: list[Point] = []
    slices: list[Slice] = []


class _Row(NamedTuple):
    metric: str
    project: str
    unit: str | None
    interval: str
    start: str
    end: str
    dimensions: str
    value: float | None
    text: str | None
    additive: bool
    time_zone: str


def metric_names(view: View) -> list[str]:
    """Return the name of every metric that this reader may see."""
    sql = f"""
        SELECT DISTINCT metric_name FROM metric_observations AS seen
        WHERE {view.row_in_scope("seen")} ORDER BY metric_name
    """
    return [name for (name,) in view.db.execute(sql)]


def trends(
    view: View,
    since: str,
    metric: str | None = None,
    where: Mapping[str, str] | None = None,
    until: str | None = None,
) -> list[Trend]:
    """Return the trend of each metric, or of one, over the periods that start from day `since`.

    `where` keeps only the observations that have these dimensions, and `until` those that start
    before that day.
    """
    rows = view.db.execute(
        SERIES_SQL.format(in_scope=view.row_in_scope("seen")),
        {"metric": metric, "wanted": as_json(dict(where or {}))},
    )
    kept = (row for row in map(_Row._make, rows) if until is None or row.start < until)
    series = groupby(kept, key=lambda row: row[:4])
    return [_trend(list(group), since) for _, group in series]


def _trend(rows: Sequence[_Row], since: str) -> Trend:
    last, additive = rows[-1], all(row.additive for row in rows)
    now = [row for row in rows if row.start >= since]
    before = _period_before(rows, now, since)
    is_single = len({row.dimensions for row in (*now, *before)}) == 1
    points = _points(now, additive or is_single)
    value = _combined(points, additive)
    previous = _combined(_points(before, additive or is_single), additive)
    slices = _slices(now, before, additive)
    if last.metric.startswith("funnel_"):
        slices = _converted(slices)
    return Trend(
        metric=last.metric,
        project=last.project,
        unit=last.unit,
        time_zone=last.time_zone,
        interval=last.interval,
        aggregation="sum" if additive else "mean",
        period_start=now[0].start if now else None,
        period_end=last.end if now else None,
        latest=last.start,
        value=value,
        previous=previous,
        change=_change(value, previous),
        dimensions=sorted({name for each in slices for name in each.dimensions}),
        points=points,
        slices=slices,
    )


def _period_before(rows: Sequence[_Row], now: Sequence[_Row], since: str) -> list[_Row]:
    """Return the rows of as long a stretch before `since`, or none if the data starts later."""
    if not now or rows[0].start >= since:
        return []
    if now[0].interval == "day":
        length = date.fromisoformat(now[-1].end) - date.fromisoformat(since)
        first = str(date.fromisoformat(since) - length)
    else:
        starts = sorted({row.start for row in rows if row.start < since})
        count = len({row.start for row in now})
        first = starts[-count] if len(starts) >= count else ""
    return [row for row in rows if first <= row.start < since] if rows[0].start <= first else []


def _points(rows: Iterable[_Row], slices_add_up: bool) -> list[Point]:
    points = []
    for period, group in groupby(rows, key=lambda row: (row.start, row.end)):
        parts = list(group)
        if whole := next((row for row in parts if _WHOLE.fullmatch(row.dimensions)), None):
            points.append(Point(*period, whole.value, whole.text))
        elif slices_add_up:
            # Totals by country and totals by browser each cover the same whole.
            names = list(msgspec.json.decode(parts[0].dimensions))
            alike = [row for row in parts if list(msgspec.json.decode(row.dimensions)) == names]
            points.append(Point(*period, _combined(alike, True), parts[0].text))
    return points


def _slices(now: Iterable[_Row], before: Iterable[_Row], additive: bool) -> list[Slice]:
    found: dict[str, tuple[list[_Row], list[_Row]]] = {}
    for side, rows in enumerate((now, before)):
        for row in rows:
            found.setdefault(row.dimensions, ([], []))[side].append(row)
    slices = []
    for dimensions, sides in sorted(found.items()):
        if dimensions != "{}" and sides[0]:
            value, previous = (_combined(side, additive) for side in sides)
            named = msgspec.json.decode(dimensions)
            slices.append(Slice(named, value, previous, _change(value, previous)))
    return sorted(slices, key=lambda each: -(each.value or 0))


def _converted(steps: list[Slice]) -> list[Slice]:
    firsts = [each.value for each in steps if each.dimensions.get("step", "").startswith("1. ")]
    if len(firsts) != 1 or not (entered := firsts[0]):
        return steps
    return [replace(each, conversion=round((each.value or 0) / entered, 4)) for each in steps]


def _combined(parts: Iterable[Point | _Row], additive: bool) -> float | None:
    values = [part.value for part in parts if part.value is not None]
    return round(fsum(values) / (1 if additive else len(values)), 9) if values else None


def _change(value: float | None, previous: float | None) -> float | None:
    return round((value - previous) / abs(previous), 4) if previous and value is not None else None
