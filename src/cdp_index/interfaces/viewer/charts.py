"""What a chart draws: a metric's values by day, week or month, and its decisions."""

from collections.abc import Sequence
from datetime import date, timedelta
from itertools import groupby, pairwise
from math import fsum
from statistics import median_low
from typing import NamedTuple

from cdp_index.answers.browse.listing import Listed
from cdp_index.interfaces.viewer.filters import exact
from cdp_index.knowledge.analytics.trends import Point

STEPS = ("day", "week", "month")
# More days than these are too close to read, and are rolled up.
_MOST_DAYS, _MOST_DAYS_BY_WEEK = 120, 1100


class Dot(NamedTuple):
    """A value over the days from `start` and before `end`. None breaks the line."""

    start: date
    end: date
    value: float | None
    # For a week or month that lacks some, such as "3 of 7 days".
    coverage: str = ""


def step_for(points: Sequence[Point]) -> str:
    """Return the step at which this many days are easy to read."""
    return STEPS[(len(points) > _MOST_DAYS) + (len(points) > _MOST_DAYS_BY_WEEK)]


def dots(points: Sequence[Point], step: str, *, additive: bool) -> list[Dot]:
    """Return a line through `points`. Days roll up into sums if they are additive, else means."""
    found = [
        Dot(date.fromisoformat(each.period_start), date.fromisoformat(each.period_end), each.value)
        for each in points
        if each.value is not None
    ]
    if step != "day":
        periods = groupby(found, key=lambda dot: _period(dot.start, step))
        found = [_rolled_up(list(days), *period, additive) for period, days in periods]
    return _with_gaps(found)


def _period(day: date, step: str) -> tuple[date, date]:
    if step == "week":
        monday = day - timedelta(day.weekday())
        return monday, monday + timedelta(7)
    first = day.replace(day=1)
    return first, (first + timedelta(31)).replace(day=1)


def _rolled_up(days: list[Dot], start: date, end: date, additive: bool) -> Dot:
    total, length = fsum(day.value or 0 for day in days), (end - start).days
    value = total if additive else total / len(days)
    coverage = f"{len(days)} of {length} days" if len(days) < length else ""
    return Dot(days[0].start, days[-1].end, float(f"{value:.{15 if additive else 7}g}"), coverage)


def _with_gaps(found: list[Dot]) -> list[Dot]:
    """Break the line where readings are missing, so that it shows none that nobody made."""
    if len(found) < 2:
        return found
    usual = median_low(after.start - before.start for before, after in pairwise(found))
    line = found[:1]
    for before, after in pairwise(found):
        if before.end < after.start and after.start - before.start > usual * 1.5:
            line.append(Dot(before.end, after.start, None))
        line.append(after)
    return line


def drawing(
    line: Sequence[Dot], decisions: dict[str, list[Listed]], unit: str, *, additive: bool
) -> dict[str, object]:
    """Return what `charts.js` draws. `decisions` are by their day."""
    return {
        # Amounts are judged against zero. A level, such as 99.9% uptime, would be a flat line.
        "fromZero": additive,
        "suffix": "%" if unit == "%" else "",
        "values": [
            {
                "x": str(dot.start),
                "y": dot.value,
                "when": _when(dot),
                "lines": [f"{exact(dot.value)}{'' if unit == '%' else ' '}{unit}".strip()],
                "isPartial": bool(dot.coverage),
            }
            for dot in line
        ],
        "decisions": [
            {"x": day, "y": 1, "when": day, "lines": [each.title[:60] for each in made]}
            for day, made in decisions.items()
        ],
    }


def _when(dot: Dot) -> str:
    last = dot.end - timedelta(1)
    days = f"{dot.start} to {last}" if last > dot.start else str(dot.start)
    return f"{days} ({dot.coverage})" if dot.coverage else days
