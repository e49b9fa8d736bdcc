"""Reading observations from a CSV or XLSX file."""

import re
import unicodedata
from datetime import date, timedelta
from pathlib import Path

import msgspec

from cdp_index.errors import InputError
from cdp_index.knowledge.analytics import layouts
from cdp_index.knowledge.analytics.intake import Intake, Reading, names_a_person
from cdp_index.knowledge.analytics.observations import MAX_VALUE, canonical
from cdp_index.store.index.access import Access
from cdp_index.store.index.runs import Synced, recorded
from cdp_index.store.records.sheets import Row, Sheet, read_sheet
from cdp_index.store.repo.projects import Project

_SPELLINGS = {
    "metric": ("metric", "metric_name"),
    "start": ("date", "day", "period_start"),
    "end": ("period_end",),
    "value": ("value", "numeric_value"),
    "text": ("text", "text_value"),
    "unit": ("unit",),
    "dimensions": ("dimensions", "dimensions_json"),
    "additive": ("additive",),
    "time_zone": ("time_zone", "timezone"),
    # An export's own columns, which are derived again.
    "": ("id", "project", "project_id", "source_id", "query_hash", "observed_at", "visibility"),
}
_ROLES = {name: role for role, names in _SPELLINGS.items() for name in names}
_ANSWERS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_PERIODS = ("week", "month")
_COUNTS = ("count", "views", "pageviews", "events", "clicks")
_ZONE = re.compile(r"(?<=:\d\d)(\.\d+)? ?[+-]\d\d:?\d\d$")
_DAY = timedelta(days=1)


def ingest_sheet(access: Access, project: Project, path: Path, *, dry_run: bool) -> Synced:
    """Store all of a file's observations, or none."""
    synced = Synced(
        provider="file", source="file", project=project.slug, mode="file", dry_run=dry_run
    )

    def sync() -> None:
        intake = Intake(access, project, project.settings.sources.posthog.visibility, synced)
        for metric, readings in _read(path, synced.warnings).items():
            intake.add(metric, readings)
        intake.commit()

    return recorded(access, synced, sync)


def _read(path: Path, warnings: list[str]) -> dict[str, list[Reading]]:
    """Return the file's readings by metric. A column with no known name is a dimension."""
    expected = "the columns metric, date and value, or a date and a column for each metric"
    sheet = _by_metric_and_day(read_sheet(path, _is_header, expected), warnings)
    columns, extras = _columns(sheet)
    if extras:
        warnings.append(f"These columns were read as dimensions: {', '.join(extras)[:300]}.")
    starts = _days(sheet, columns["start"])
    blank = [None] * len(sheet.rows)
    ends = _days(sheet, columns["end"]) if "end" in columns else blank
    values = sheet.numbers(columns["value"]) if "value" in columns else blank
    found: dict[str, dict[tuple[date, date, str], tuple[int, Reading]]] = {}
    for row, start, end, value in zip(sheet.rows, starts, ends, values, strict=True):
        cells = {role: row.cells[column] for role, column in columns.items()}
        metric = " ".join(unicodedata.normalize("NFKC", cells["metric"]).lower().split())
        if not (0 < len(metric) <= 100 and metric.isprintable()):
            hint = "Name the metric in every row, in at most 100 printable characters."
            raise sheet.error(row, columns["metric"], "is not a metric's name", hint)
        if start is None:
            raise sheet.error(row, columns["start"], "is not a date", "Give every row a date.")
        if end and end < start:
            raise sheet.error(row, columns["end"], "is before the start", "Correct the period.")
        if value and abs(value) > MAX_VALUE:
            raise sheet.error(row, columns["value"], "is too large", "Use a larger unit.")
        if value is None and not cells.get("text"):
            continue
        reading = Reading(
            period_start=start,
            period_end=max(end or start, start + _DAY),
            value=value,
            text=cells.get("text") or None,
            unit=cells.get("unit") or None,
            dimensions=_dimensions(sheet, row, columns.get("dimensions"), extras),
            additive=_additive(sheet, row, columns),
            time_zone=cells.get("time_zone") or "UTC",
        )
        key = start, reading.period_end, canonical(reading.dimensions)
        line, first = found.setdefault(metric, {}).setdefault(key, (row.line, reading))
        if first != reading:
            raise InputError(
                f"{sheet.name}, line {row.line}: line {line} has this metric, period and "
                "dimensions with another value.",
                "Keep one of them, or add the column that tells them apart.",
            )
    return {metric: [each for _, each in rows.values()] for metric, rows in found.items()}


def _spelled(name: str) -> str:
    return "_".join(name.lower().replace("-", " ").split())


def _is_header(cells: list[str]) -> bool:
    names = [_spelled(cell) for cell in cells if cell]
    roles = {_ROLES.get(name) for name in names}
    is_dated = "start" in roles or any(name in _PERIODS for name in names)
    if {"value", "text"} & roles and "metric" in roles:
        return is_dated
    if not (is_dated or "metric" in roles):
        return False
    # "Date, 2026-03-01" above a table is its title.
    has_days = any(map(layouts.is_day, cells))
    if "metric" in roles:
        return has_days and not is_dated
    return len(names) > 1 and not has_days and "value" not in roles


def _by_metric_and_day(sheet: Sheet, warnings: list[str]) -> Sheet:
    """Return a sheet of any layout with the columns metric, date and value."""
    columns, extras = _columns(sheet)
    length = next((name for name in _PERIODS if name in extras and "start" not in columns), None)
    dated = extras.pop(length) if length else columns.get("start")
    if dated is None:
        return layouts.from_day_columns(sheet)
    sheet = layouts.without_totals(sheet, dated, warnings)
    if length:
        sheet = layouts.with_periods(sheet, dated, length)
    if "metric" in columns:
        return sheet
    return layouts.from_metric_columns(sheet, list(extras.values()), warnings)


def _columns(sheet: Sheet) -> tuple[dict[str, int], dict[str, int]]:
    """Return the positions of the known columns by role, and of the dimensions by name."""
    columns: dict[str, int] = {}
    extras: dict[str, int] = {}
    for column, name in enumerate(map(_spelled, sheet.header)):
        role = _ROLES.get(name)
        if role == "" or not (name or any(row.cells[column] for row in sheet.rows)):
            continue
        group = columns if role else extras
        if not name or group.setdefault(role or name, column) != column:
            problem = f"repeats {role or name!r}" if name else "has values and no name"
            raise InputError(f"{sheet.name}: column {column + 1} {problem}.", "Name or remove it.")
    return columns, extras


def _days(sheet: Sheet, column: int) -> list[date | None]:
    """Read a column of days as written, whatever zone is beside them."""
    rows = [Row(row.line, [_ZONE.sub("", row.cells[column])]) for row in sheet.rows]
    moments = Sheet(sheet.name, [sheet.header[column]], rows, sheet.separator).dates(0)
    days: list[date | None] = []
    for row, moment in zip(sheet.rows, moments, strict=True):
        if moment and not ("1970" <= moment < "2999" and moment[11:19] in ("00:00:00", "23:59:59")):
            hint = "Give a day since 1970, such as 2026-03-01, with no time of day."
            raise sheet.error(row, column, "is not a whole day", hint)
        day = date.fromisoformat(moment[:10]) if moment else None
        is_end = moment and moment[11] == "2" and _spelled(sheet.header[column]) == "period_end"
        days.append(day + _DAY if day and is_end else day)
    return days


def _dimensions(
    sheet: Sheet, row: Row, column: int | None, extras: dict[str, int]
) -> dict[str, str]:
    found = {name: row.cells[at] for name, at in extras.items() if row.cells[at]}
    if column is not None and row.cells[column]:
        try:
            given = msgspec.json.decode(row.cells[column], type=dict[str, str | int | float])
        except (ValueError, RecursionError):
            hint = 'Write it as {"path": "/pricing"}, or give each dimension a column.'
            raise sheet.error(row, column, "is not a flat JSON object", hint) from None
        found |= {name: str(label) for name, label in given.items()}
    if name := next(filter(names_a_person, found), None):
        raise InputError(
            f"{sheet.name}, line {row.line}: {name[:60]!r} tells people or events apart.",
            "Only aggregates are stored. Total the rows, and remove that column.",
        )
    return found


def _additive(sheet: Sheet, row: Row, columns: dict[str, int]) -> bool:
    said = row.cells[columns["additive"]].lower() if "additive" in columns else ""
    if not said:
        return "unit" in columns and row.cells[columns["unit"]].lower() in _COUNTS
    if said not in _ANSWERS:
        raise sheet.error(row, columns["additive"], "is not yes or no", "Write yes or no.")
    return _ANSWERS[said]
