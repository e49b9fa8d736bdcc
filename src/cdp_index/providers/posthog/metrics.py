"""The HogQL of each metric. A query returns `day`, `value`, and a column for each dimension."""

import re

import msgspec

from cdp_index.errors import SettingsError
from cdp_index.knowledge.analytics.intake import names_a_person
from cdp_index.store.index.items import as_json, stable_id
from cdp_index.store.repo.sources import CustomMetric, PosthogSettings

_DAY = "toDate(timestamp) AS day"
_WINDOW = "timestamp >= toDateTime({start}) AND timestamp < toDateTime({end})"
_VIEWS = f"FROM events WHERE event = '$pageview' AND {_WINDOW}"
_STRINGS_AND_COMMENTS = re.compile(r"'(?:[^'\\]|\\.)*'|--[^\n]*|/\*.*?\*/", re.S)


class Metric(msgspec.Struct, frozen=True):
    """One query, and what its values mean."""

    name: str
    query: str
    unit: str | None
    additive: bool = False
    # Whether a day with no row counts as zero. It does for a count, and not for a percentile.
    fill_zeros: bool = True
    values: tuple[tuple[str, str], ...] = ()
    # A funnel has a column for each of these steps, in place of `value`.
    steps: tuple[str, ...] = ()
    is_custom: bool = False

    @property
    def hash(self) -> str:
        """Changes when the stored days would no longer mean the same."""
        meaning = self.values, self.unit, self.additive, self.fill_zeros
        return stable_id(" ".join(self.query.split()), as_json(meaning))


def metrics_of(settings: PosthogSettings) -> list[Metric]:
    """Return the metrics to sync. A custom one replaces a built-in one of its name."""
    built_in = _built_in(settings.top)
    found = [metric for name in settings.metrics for metric in built_in[name]]
    found += [_funnel(name, steps) for name, steps in settings.funnels.items()]
    found += [_custom(name, metric) for name, metric in settings.custom.items()]
    return list({metric.name: metric for metric in found}.values())


def check_query(query: str) -> None:
    """Raise unless a project's own query is a bounded aggregate that drops no rows."""
    code = _STRINGS_AND_COMMENTS.sub(" ", query)
    if not ("{start}" in code and "{end}" in code):
        raise SettingsError("The query does not use {start} and {end}.", f"Add: {_WINDOW}")
    if not re.search(r"\bGROUP\s+BY\b", code, re.I):
        raise SettingsError("The query has no GROUP BY.", "Only daily aggregates are stored.")
    if re.search(r"\bOFFSET\s+\d|\bLIMIT\s+\d+\b(?!\s+BY\b)", code, re.I):
        raise SettingsError(
            "The query has a LIMIT or OFFSET, which would drop days unseen.",
            "Remove it, or keep each day's largest with LIMIT 20 BY day.",
        )


def identifying_column(query: str, dimensions: list[str]) -> str | None:
    """Return the dimension, if any, that is a person's or an event's id, by name or by alias."""
    for name in dimensions:
        aliased = re.findall(rf"([\w$.]+)\)*\s+AS\s+{re.escape(name)}\b", query, re.I)
        # A day's hour is derived from the timestamp, and identifies nobody.
        if names_a_person(name) or any(names_a_person(a) for a in aliased if a != "timestamp"):
            return name
    return None


def _built_in(top: int) -> dict[str, list[Metric]]:
    def daily(value: str) -> str:
        return f"SELECT {_DAY}, {value} AS value {_VIEWS} GROUP BY day"

    def largest(name: str, expression: str, rows: str) -> str:
        return (
            f"SELECT day, {name}, value FROM ("
            f"SELECT day, {name}, value,"
            f" row_number() OVER (PARTITION BY day ORDER BY value DESC, {name}) AS place FROM ("
            f"SELECT {_DAY}, {expression}, count() AS value {rows} GROUP BY day, {name}"
            f")) WHERE place <= {top}"
        )

    paths = largest("path", "properties.$pathname AS path", _VIEWS)
    events = largest("event", "event", f"FROM events WHERE event NOT LIKE '$%' AND {_WINDOW}")
    return {
        "visitors": [Metric("visitors", daily("count(DISTINCT person_id)"), "people")],
        "pageviews": [Metric("pageviews", daily("count()"), "views", additive=True)],
        "top_paths": [Metric("top_paths", paths, "views", additive=True, fill_zeros=False)],
        "events": [Metric("events", events, "events", additive=True, fill_zeros=False)],
        "web_vitals": [_vital(name) for name in ("LCP", "FCP", "INP", "CLS")],
    }


def _vital(name: str) -> Metric:
    field = f"properties.$web_vitals_{name}_value"
    query = (
        f"SELECT {_DAY}, quantile(0.75)(toFloat({field})) AS value FROM events"
        f" WHERE event = '$web_vitals' AND {field} IS NOT NULL AND {_WINDOW} GROUP BY day"
    )
    unit = "score" if name == "CLS" else "ms"
    return Metric(f"{name.lower()}_p75", query, unit, fill_zeros=False)


def _funnel(name: str, steps: tuple[str, ...]) -> Metric:
    """Count the people who reach each step, in order, within one day."""
    numbered = list(enumerate(steps, 1))
    reached = [
        f"(event = '$pageview' AND ifNull(properties.$pathname, '') = {{step{number}}})"
        if step.startswith("/")
        else f"(event = {{step{number}}})"
        for number, step in numbered
    ]
    counts = ", ".join(f"countIf(depth >= {number}) AS step{number}" for number, _ in numbered)
    query = (
        f"SELECT day, {counts} FROM (SELECT {_DAY}, person_id,"
        f" windowFunnel(90000)(toUnixTimestamp(timestamp), {', '.join(reached)}) AS depth"
        f" FROM events WHERE ({' OR '.join(reached)}) AND {_WINDOW} GROUP BY day, person_id"
        ") GROUP BY day"
    )
    return Metric(
        f"funnel_{name}",
        query,
        "people",
        values=tuple((f"step{number}", step) for number, step in numbered),
        steps=tuple(f"{number}. {step}" for number, step in numbered),
    )


def _custom(name: str, given: CustomMetric) -> Metric:
    query = given.query.strip().rstrip(";")
    fill_zeros = given.additive if given.fill_zeros is None else given.fill_zeros
    return Metric(name, query, given.unit, given.additive, fill_zeros, is_custom=True)
