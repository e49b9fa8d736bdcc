"""Turning a query's rows into readings of whole days."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from cdp_index.errors import RefusedError, ServiceError, SettingsError
from cdp_index.knowledge.analytics.intake import Reading
from cdp_index.knowledge.analytics.observations import MAX_VALUE, canonical
from cdp_index.knowledge.analytics.people import is_an_id
from cdp_index.providers.posthog.client import Answer
from cdp_index.providers.posthog.metrics import Metric, identifying_column

MAX_DIMENSIONS = 3
MAX_ROWS_A_DAY = 200
_DAY = timedelta(days=1)
_AGGREGATES = "Only aggregates are stored. Group by `day` and by a few broad properties."
_Cell = tuple[date, dict[str, str], float | None]


def time_zone(answers: Sequence[Answer]) -> ZoneInfo:
    """Return the zone in which PostHog counted its days."""
    names = {answer.timezone or "" for answer in answers}
    try:
        (name,) = names
        return ZoneInfo(name)
    except (ValueError, LookupError, OSError):
        raise ServiceError(
            f"PostHog named no single known time zone: {', '.join(sorted(names))[:100]!r}.",
            "Check the project's time zone in PostHog, and that this system has zone data.",
        ) from None


def readings(metric: Metric, answers: Sequence[Answer], start: date) -> list[Reading]:
    """Return the readings from `start` to yesterday. Today's totals are still growing."""
    zone = time_zone(answers)
    today = datetime.now(zone).date()
    cells = [cell for answer in answers for cell in _cells(metric, answer)]
    if len({(day, canonical(labels)) for day, labels, _ in cells}) < len(cells):
        raise RefusedError("The query gives a day and its dimensions twice.", _AGGREGATES)
    rows_a_day = Counter(day for day, _, _ in cells)
    if max(rows_a_day.values(), default=0) > MAX_ROWS_A_DAY:
        raise RefusedError(f"The query gives over {MAX_ROWS_A_DAY} rows for a day.", _AGGREGATES)
    if metric.fill_zeros and (metric.steps or len(answers[0].columns or ()) == 2):
        series = [{"step": step} for step in metric.steps] or [{}]
        days = (start + _DAY * number for number in range((today - start).days))
        cells += [(day, labels, 0.0) for day in days if day not in rows_a_day for labels in series]
    query_hash = metric.hash
    return [
        Reading(
            period_start=day,
            period_end=day + _DAY,
            value=value,
            unit=metric.unit,
            dimensions=labels,
            additive=metric.additive,
            time_zone=zone.key,
            query_hash=query_hash,
        )
        for day, labels, value in cells
        if start <= day < today and value is not None
    ]


def _cells(metric: Metric, answer: Answer) -> Iterator[_Cell]:
    columns = answer.columns or []
    steps = {f"step{number}": {"step": step} for number, step in enumerate(metric.steps, 1)}
    values = steps or {"value": {}}
    if not {"day", *values} <= set(columns):
        raise SettingsError("The query does not return `day` and `value`.", "Name them with AS.")
    dimensions = [name for name in columns if name != "day" and name not in values]
    if len(dimensions) > MAX_DIMENSIONS:
        raise RefusedError(f"The query has over {MAX_DIMENSIONS} dimensions.", _AGGREGATES)
    if name := identifying_column(metric.query, dimensions):
        raise RefusedError(f"`{name}` tells people or events apart.", _AGGREGATES)
    for row in answer.results or ():
        try:
            named = dict(zip(columns, row, strict=True))
            day = datetime.fromisoformat(named["day"]).date()
            numbers = [_number(named[column]) for column in values]
        except (ValueError, TypeError, OverflowError):
            raise ServiceError(
                "PostHog sent a row whose `day` is not a date or whose `value` is not a number.",
                "Select toDate(timestamp) AS day, and a number AS value.",
            ) from None
        labels = {name: _label(name, named[name], metric) for name in dimensions}
        for own, number in zip(values.values(), numbers, strict=True):
            yield day, labels | own, number


def _number(value: float | str | None) -> float | None:
    if value is None or math.isnan(number := float(value)) or abs(number) > MAX_VALUE:
        return None
    # The last digits of a mean or a percentile vary with the order of the server's threads.
    return number if number.is_integer() else float(f"{number:.10g}")


def _label(name: str, value: object, metric: Metric) -> str:
    if isinstance(value, list | dict) or (metric.is_custom and is_an_id(str(value))):
        raise RefusedError(f"`{name}` holds ids or lists.", _AGGREGATES)
    return "(none)" if value is None else str(value)
