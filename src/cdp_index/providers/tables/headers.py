"""Finding a table's header, which may stand under a title or take two or three rows."""

import re
from collections.abc import Callable
from pathlib import Path
from statistics import median_high

from msgspec.structs import replace

from cdp_index.errors import InputError
from cdp_index.providers.tables.documents import json_sheet
from cdp_index.providers.tables.names import is_known, is_question, plain
from cdp_index.store.records.json_values import is_json
from cdp_index.store.records.sheets import Row, Sheet, read_likeliest

# What SurveyMonkey's second row says of a question that has no parts.
_WHOLE_QUESTION = ("response", "open-ended response")


def read_table(path: Path, warn: Callable[[str], None]) -> tuple[Sheet, list[str]]:
    """Return the table, and a second name for each column, such as Qualtrics' `Q3`."""
    if path.suffix.lower() in (".json", ".ndjson", ".jsonl") or is_json(path):
        sheet = json_sheet(path, warn)
        return sheet, sheet.header
    sheet = read_likeliest(path, _header)
    if sheet.rows and _is_total(sheet.rows[-1].cells):
        warn(f"The total at line {sheet.rows[-1].line} was skipped.")
        sheet = replace(sheet, rows=sheet.rows[:-1])
    codes, rows = sheet.header, sheet.rows
    if not any(is_known(each) or "?" in each for each in codes) and any(map(_is_figure, codes)):
        raise InputError(f"{sheet.name} has no header.", "Add a first row that names the columns.")
    first = rows[0].cells if rows else []
    ids = next((at for at, row in enumerate(rows[:2]) if '{"ImportId"' in row.cells[0]), None)
    if ids == 1 or _repeats_names(codes, first):
        titles = [title or code for code, title in zip(codes, first, strict=True)]
        sheet = replace(sheet, header=titles, rows=rows[2 if ids == 1 else 1 :])
    elif ids == 0:
        sheet = replace(sheet, rows=rows[1:])
    elif _names_parts(codes, first):
        sheet = replace(sheet, header=_joined(codes, first), rows=rows[1:])
    return replace(sheet, header=[" ".join(each.split()) for each in sheet.header]), codes


def _header(rows: list[Row]) -> tuple[tuple[int, ...], int]:
    """Return how much these first rows look like a table of feedback, and which is its header."""
    widths = [max(at for at, cell in enumerate(row.cells, 1) if cell) for row in rows]
    known = [sum(map(is_known, row.cells)) for row in rows]
    wide = min(3, median_high(widths))
    at = next(at for at, width in enumerate(widths) if width >= wide or known[at] > 1)
    if known[at] < 2 <= sum(known[at + 1 : at + 2]) and not all(rows[at].cells):
        # That row only groups the columns.
        at += 1
    if not known[at] and widths[0] == 1 and (known[0] or rows[0].cells[0].endswith("?")):
        # One column, whose answers hold the separator.
        at = at if any(each.endswith("?") for each in rows[at].cells) else 0
    questions = sum(map(is_question, rows[at].cells)) if widths[at] > 1 else 0
    fitting = sum(len(row.cells) == len(rows[at].cells) for row in rows[at:])
    return (known[at], widths[at] > 1, fitting, questions, widths[at]), at


def _is_total(cells: list[str]) -> bool:
    label, *rest = filter(None, cells)
    is_labelled = re.fullmatch(r"(grand )?totals?|sum", plain(label))
    return bool(is_labelled and rest) and all(map(_is_figure, rest))


def _is_figure(cell: str) -> bool:
    return bool(re.fullmatch(r"\d[-\d.,:/ TZ]*", cell))


def _repeats_names(header: list[str], row: list[str]) -> bool:
    pairs = zip(header, row, strict=False)
    return sum(is_known(cell) and plain(cell) == plain(name) for name, cell in pairs) > 1


def _names_parts(header: list[str], row: list[str]) -> bool:
    if not row or row[0]:
        return False
    is_marked = any(cell.lower() in _WHOLE_QUESTION for cell in row)
    return is_marked or bool(re.fullmatch(r"respondent ?id", plain(header[0])))


def _joined(header: list[str], parts: list[str]) -> list[str]:
    titles, question = [], ""
    for title, part in zip(header, parts, strict=True):
        question = title or question
        is_whole = not part or part.lower() in _WHOLE_QUESTION
        titles.append(question if is_whole else f"{question} - {part}")
    return titles
