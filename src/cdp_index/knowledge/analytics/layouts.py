"""Turning the sheets that people keep into one row for each metric and day."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta

from msgspec.structs import replace

from cdp_index.errors import InputError
from cdp_index.knowledge.analytics.intake import names_a_person
from cdp_index.store.records.dates import read_date
from cdp_index.store.records.sheets import Row, Sheet

_SUMMARY = re.compile(
    r"(?i)(?:(?:grand|sub)[- ]?)?(?:totals?|sum|average|avg|mean|summe|gesamt|totale|totaal)\b.*"
    r"|.* totals?:?"
)
_AMOUNT = re.compile(r"([-+]?)([$€£¥]?) ?([-+]?[.,]?\d[\d.,'’\s]*?(?:[eE][-+]?\d+)?)\s?([%$€£¥]?)")
_NO_VALUE = ("", "-", "–", "—", "n/a", "#n/a", "na", "null")
_NAME_AND_UNIT = re.compile(r"(.+) \(([^()]+)\)")
# Columns of things that happen, which add up. Visitors and users do not.
_ADDS_UP = re.compile(
    r"(?i)count|(?:page ?)?views|events|clicks|impressions|sessions|visits|sign[- ]?ups|orders"
    r"|purchases|downloads|installs|revenue|sales"
)


def is_day(cell: str) -> bool:
    """Say whether a cell is written as a date."""
    with suppress(ValueError):
        return not cell.isdigit() and bool(read_date(cell))
    return bool(re.fullmatch(r"\d\d?[-/.]\d\d?[-/.]\d{4}", cell))


def without_totals(sheet: Sheet, dated: int, warnings: list[str]) -> Sheet:
    """Leave out the rows that sum others up: they say so, and have no date in column `dated`."""

    def is_total(row: Row) -> bool:
        labels = [row.cells[dated]] if row.cells[dated] else row.cells
        return any(_SUMMARY.fullmatch(label[:100]) for label in labels)

    if lines := [str(row.line) for row in sheet.rows if is_total(row)]:
        warnings.append(f"Totals were left out, on these lines: {', '.join(lines)[:300]}.")
    return replace(sheet, rows=[row for row in sheet.rows if not is_total(row)])


def with_periods(sheet: Sheet, column: int, length: str) -> Sheet:
    """Turn a column of weeks or months into `date`, and add `period_end`."""
    rows = [Row(row.line, [_first_day(row.cells[column])]) for row in sheet.rows]
    starts = replace(sheet, header=[sheet.header[column]], rows=rows).dates(0)
    rows = []
    for row, moment in zip(sheet.rows, starts, strict=True):
        if not moment or not "1970" <= moment < "2999":
            raise sheet.error(row, column, "is not a date", f"Give the {length}'s first day.")
        start = date.fromisoformat(moment[:10])
        end = start + timedelta(7)
        if length == "month":
            start = start.replace(day=1)
            end = (start + timedelta(31)).replace(day=1)
        rows.append(Row(row.line, [*_put(row.cells, column, str(start)), str(end)]))
    return replace(sheet, header=[*_put(sheet.header, column, "date"), "period_end"], rows=rows)


def _first_day(cell: str) -> str:
    for pattern in ("%Y-%m", "%m/%Y", "%b %Y", "%B %Y"):
        with suppress(ValueError):
            return str(datetime.strptime(cell, pattern).date())
    with suppress(ValueError):
        return str(datetime.strptime(f"{cell} 1", "%G-W%V %u").date())
    return cell


def _put(cells: list[str], column: int, cell: str) -> list[str]:
    return [*cells[:column], cell, *cells[column + 1 :]]


def from_day_columns(sheet: Sheet) -> Sheet:
    """Read a sheet with a row for each metric and a column for each day."""
    days = [at for at, name in enumerate(sheet.header) if is_day(name)]
    kept = [
        at
        for at, name in enumerate(sheet.header)
        if at not in days and not _SUMMARY.fullmatch(name[:100])
    ]
    rows = [
        Row(row.line, [*(row.cells[at] for at in kept), sheet.header[day], value])
        for day in days
        for row, (value, _) in zip(sheet.rows, _amounts(sheet, day), strict=True)
    ]
    header = [*(sheet.header[at] for at in kept), "date", "value"]
    return replace(sheet, header=header, rows=rows, separator=",")


def from_metric_columns(sheet: Sheet, others: list[int], warnings: list[str]) -> Sheet:
    """Read those of the columns `others` that hold numbers as metrics, named by their headers."""
    metrics = [at for at in others if _holds_numbers(sheet, at)]
    if not metrics:
        raise InputError(
            f"{sheet.name} has no column of numbers.",
            "Give each metric a column, or use the columns metric, date and value.",
        )
    names = ", ".join(sheet.header[at] for at in metrics)
    warnings.append(f"These columns were read as metrics: {names[:300]}.")
    kept = [at for at in range(len(sheet.header)) if at not in metrics]
    header = [*(sheet.header[at] for at in kept), "metric", "value"]
    # What the sheet says of units and sums stands. Otherwise a column's header says it.
    said = {name.lower() for name in header}
    implied = [name for name in ("unit", "additive") if name not in said]
    rows = []
    for column in metrics:
        title = sheet.header[column]
        name, unit = found.groups() if (found := _NAME_AND_UNIT.fullmatch(title)) else (title, "")
        amounts = _amounts(sheet, column)
        unit = unit or next((sign for _, sign in amounts if sign), "")
        adds_up = unit != "%" and (_ADDS_UP.fullmatch(name) or _ADDS_UP.fullmatch(unit))
        traits = {"unit": unit, "additive": "yes" if adds_up else "no"}
        for row, (value, sign) in zip(sheet.rows, amounts, strict=True):
            if sign and not found and sign != unit:
                raise sheet.error(row, column, f"is not in {unit}", "Use one unit in a column.")
            cells = [*(row.cells[at] for at in kept), title, value]
            rows.append(Row(row.line, cells + [traits[each] for each in implied]))
    return replace(sheet, header=header + implied, rows=rows, separator=",")


def _holds_numbers(sheet: Sheet, column: int) -> bool:
    """Say whether half of a column is numbers, so that a slip in one cell is reported."""
    # An id stays a dimension, and is refused as one.
    if names_a_person("_".join(sheet.header[column].split())):
        return False
    cells = [row.cells[column] for row in sheet.rows if row.cells[column].lower() not in _NO_VALUE]
    return bool(cells) and 2 * sum(bool(_AMOUNT.fullmatch(c[:60])) for c in cells) >= len(cells)


def _amounts(sheet: Sheet, column: int) -> list[tuple[str, str]]:
    """Return a column's numbers in one spelling, each with its currency or percent sign."""
    rows, signs = [], []
    for row in sheet.rows:
        cell = "" if row.cells[column].lower() in _NO_VALUE else row.cells[column]
        found = _AMOUNT.fullmatch(cell) if len(cell) <= 60 else None
        rows.append(Row(row.line, [found[1] + found[3] if found else cell]))
        signs.append(found[2] or found[4] if found else "")
    numbers = replace(sheet, header=[sheet.header[column]], rows=rows).numbers(0)
    return list(zip(("" if n is None else repr(n) for n in numbers), signs, strict=True))
