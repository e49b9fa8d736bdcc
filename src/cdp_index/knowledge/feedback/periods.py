"""The two equal periods that a trend compares, and whether a share moved between them."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Literal

import msgspec

from cdp_index.store.records.times import timestamp

STEPS = 12
_TICK = timedelta(microseconds=1)
_DAY = timedelta(days=1)
# How often chance alone may give any of the themes a trend.
_CHANCE = 0.05
# Among very many responses, even a change that nobody would act on is beyond chance.
_LEAST_RATIO = 1.2


class Period(msgspec.Struct, frozen=True):
    """A stretch of time, both ends included, and its `total` of written responses."""

    start: str
    end: str
    total: int


class Periods(msgspec.Struct, frozen=True):
    """Two periods of one length, and the `edges` of equal steps through both."""

    earlier: Period
    later: Period
    edges: list[str]

    def series(self, times: Sequence[str]) -> list[int]:
        """Count the sorted `times` in each step."""
        return _counts(times, self.edges)


def compared(times: Sequence[str], since: str | None, until: str | None) -> Periods | None:
    """Halve the time from `since` to `until`, or else the time that the sorted `times` cover."""
    if not times:
        return None
    try:
        start, stop = _span(times, since, until)
    except OverflowError:
        # The period would pass the year 9999.
        return None
    if stop - start < STEPS * _TICK:
        return None
    moments = [start + (stop - start) * (step / STEPS) for step in range(STEPS + 1)]
    edges, half = [timestamp(each) for each in moments], STEPS // 2
    counts = _counts(times, edges)
    return Periods(
        Period(edges[0], timestamp(moments[half] - _TICK), sum(counts[:half])),
        Period(edges[half], timestamp(stop - _TICK), sum(counts[half:])),
        edges,
    )


def trend(
    earlier: int, before: int, later: int, after: int, rivals: int
) -> Literal["rising", "falling", "steady"]:
    """Compare `earlier` of `before` with `later` of `after`, for one of `rivals` themes."""
    low, high = sorted((earlier * after, later * before))
    if not high or high < low * _LEAST_RATIO:
        return "steady"
    is_up = later * before > earlier * after
    tail = _tail(later, after, earlier, before) if is_up else _tail(earlier, before, later, after)
    if 2 * tail * rivals > _CHANCE:
        return "steady"
    return "rising" if is_up else "falling"


def _span(times: Sequence[str], since: str | None, until: str | None) -> tuple[datetime, datetime]:
    read = datetime.fromisoformat
    if since and until:
        return read(since), read(until) + _TICK
    start, stop = _without_strays(times), read(times[-1]) + _TICK
    if stop - start < 4 * _DAY:
        return start, stop
    # Whole days are easier to state.
    stop = read(times[-1]).replace(hour=0, minute=0, second=0, microsecond=0) + _DAY
    start = stop - 2 * _DAY * math.ceil((stop - start) / (2 * _DAY))
    return start + 2 * _DAY if since and start < read(since) else start, stop


def _without_strays(times: Sequence[str]) -> datetime:
    """Return the first time, but for a few that are far older than the rest."""
    read, few = datetime.fromisoformat, min(1 + len(times) // 20, len(times) - 1)
    bulk = read(times[few])
    return next(at for at in map(read, times) if bulk - at <= (read(times[-1]) - bulk) / 2)


def _counts(times: Sequence[str], edges: Sequence[str]) -> list[int]:
    return [stop - start for start, stop in pairwise(bisect_left(times, at) for at in edges)]


def _tail(many: int, among: int, few: int, others: int) -> float:
    """Return the chance that `many` or more fall `among` these: Fisher's exact test."""
    drawn = many + few
    every = _log_ways(among + others, drawn)
    return sum(
        math.exp(_log_ways(among, here) + _log_ways(others, drawn - here) - every)
        for here in range(many, min(among, drawn) + 1)
    )


def _log_ways(count: int, chosen: int) -> float:
    return math.lgamma(count + 1) - math.lgamma(chosen + 1) - math.lgamma(count - chosen + 1)
