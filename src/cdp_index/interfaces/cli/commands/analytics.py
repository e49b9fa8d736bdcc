"""`analytics list` and `analytics show`."""

import sys
from collections.abc import Sequence
from datetime import date, timedelta
from typing import TYPE_CHECKING

import click

from cdp_index.errors import UsageError
from cdp_index.interfaces.cli.frame import Invocation, group
from cdp_index.interfaces.cli.terminal import Part, note, say, say_table, styled

if TYPE_CHECKING:
    from cdp_index import Trend

_SINCE = "A date, or how long ago: 7d, 6w, 3mo."
HEIGHT = 8
WIDTH = 64


@group()
def analytics() -> None:
    """Read the metrics that were ingested."""


@analytics.command("list", reads=True)
@click.option("--since", default="7d", show_default=True, metavar="WHEN", help=_SINCE)
def list_metrics(run: Invocation, since: str) -> None:
    """List each metric's value, and its change from the period before."""
    found = run.open().analytics.list(since)
    run.emit({"metrics": found}, lambda _: _render_list(found))


@analytics.command(reads=True)
@click.argument("metric")
@click.option("--since", default="30d", show_default=True, metavar="WHEN", help=_SINCE)
@click.option("--where", multiple=True, metavar="NAME=VALUE", help="Only this dimension's value.")
@click.option(
    "--limit", type=click.IntRange(min=1), default=20, show_default=True, help="Slices to list."
)
def show(run: Invocation, metric: str, since: str, where: tuple[str, ...], limit: int) -> None:
    """Chart METRIC, with its largest slices and the change from the period before."""
    if not all("=" in pair for pair in where):
        raise UsageError("--where takes NAME=VALUE.", "For example: --where path=/pricing.")
    wanted = dict(pair.split("=", 1) for pair in where)
    found = run.open().analytics.show(metric, since, where=wanted, limit=limit)
    run.emit({"metrics": found}, lambda _: _render_each(found))


def _render_list(found: "list[Trend]") -> None:
    if not found:
        note("There are no metrics here. `cdp-index ingest posthog` brings them in.")
        return
    rows: list[list[Part]] = [
        [styled(name, "strong") for name in ("Project", "Metric", "Value", "Change", "Latest", "")]
    ]
    for trend in found:
        by = f"by {', '.join(trend.dimensions)}" if trend.dimensions else ""
        cells = trend.project, trend.metric, _value(trend), _change(trend.change), trend.latest
        rows.append([*cells, styled(by, "faint")])
    is_one_project = len({trend.project for trend in found}) == 1
    say_table(row[is_one_project:] for row in rows)


def _render_each(found: "list[Trend]") -> None:
    for trend in found:
        _render(trend)


def _render(trend: "Trend") -> None:
    say(styled(trend.metric, "strong"), styled(f"  {trend.project}, {trend.time_zone}", "faint"))
    if trend.period_start is None:
        say(f"Nothing in this period. The latest observation is from {trend.latest}.")
    if trend.value is not None:
        before = f"{_change(trend.change)} from {figure(trend.previous)} in the period before"
        alone = "no whole period before it is stored"
        say(f"{_value(trend)}; {alone if trend.previous is None else before.removeprefix('- ')}")
        say()
        for line in chart(_spread(trend), trend.points[0].period_start, trend.latest):
            say(line)
    elif trend.period_start:
        say(f"{trend.period_start} to {trend.latest}")
    say_table([point.period_start, point.text] for point in trend.points if point.text)
    if trend.slices:
        say()
        how = "total" if trend.aggregation == "sum" else f"mean per {trend.interval}"
        reached = "" if trend.slices[0].conversion is None else "conversion"
        header = [styled(name, "strong") for name in (*trend.dimensions, how, "change", reached)]
        rows = (
            [
                *(each.dimensions.get(name, "") for name in trend.dimensions),
                figure(each.value),
                _change(each.change),
                "" if each.conversion is None else f"{each.conversion:.1%}",
            ]
            for each in trend.slices
        )
        say_table([header, *rows])
    say()


def _spread(trend: "Trend") -> list[float | None]:
    """Return the values with None for each missing day, so that time runs evenly."""
    values = {point.period_start: point.value for point in trend.points}
    if trend.interval != "day":
        return list(values.values())
    first, last = date.fromisoformat(min(values)), date.fromisoformat(trend.latest)
    return [values.get(str(first + timedelta(n))) for n in range((last - first).days + 1)]


def _value(trend: "Trend") -> str:
    if trend.value is None:
        return "-"
    how = "in total" if trend.aggregation == "sum" else f"(mean per {trend.interval})"
    return " ".join(filter(None, (figure(trend.value), trend.unit, how)))


def _change(change: float | None) -> str:
    return "-" if change is None else f"{change:+.1%}"


def figure(value: float | None) -> str:
    """Spell a value with no more digits than a reader needs."""
    if value is None:
        return "-"
    return f"{value:,.2f}".rstrip("0").rstrip(".") if abs(value) >= 1 else f"{value:.3g}"


def chart(values: Sequence[float | None], first: str, last: str) -> list[str]:
    """Draw `values` from zero, between two labels. A gap in the axis marks a missing value."""
    is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    blocks, side, floor = (" ▁▂▃▄▅▆▇█", "│", "─") if is_unicode else (" ___####", "|", "-")
    each = -(-len(values) // WIDTH)
    groups = [
        [value for value in values[at : at + each] if value is not None]
        for at in range(0, len(values), each)
    ]
    columns = [sum(group) / len(group) if group else None for group in groups]
    known = [0.0, *(value for value in columns if value is not None)]
    low, high, steps = min(known), max(known), len(blocks) - 1
    tops = [
        0 if value == low else max(1, round((value - low) / (high - low) * HEIGHT * steps))
        for value in (low if column is None else column for column in columns)
    ]
    wide = min(WIDTH // len(columns), 4)
    labels = {HEIGHT - 1: figure(high), 0: figure(low)}
    margin = max(map(len, labels.values()))
    lines = []
    for row in reversed(range(HEIGHT)):
        bars = (blocks[min(max(top - row * steps, 0), steps)] * max(wide - 1, 1) for top in tops)
        drawn = "".join(bar.ljust(wide) for bar in bars)
        lines.append(f"{labels.get(row, ''):>{margin}} {side}{drawn}".rstrip())
    indent = " " * (margin + 2)
    lines.append(indent + "".join((" " if value is None else floor) * wide for value in columns))
    ends = first if first == last else f"{first} {last:>{max(wide * len(tops) - 11, 0)}}"
    lines.append(indent + ends + (f"  (each column is the mean of {each})" if each > 1 else ""))
    return lines
