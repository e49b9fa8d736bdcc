"""Reading a CSV or XLSX file as people save it, without guessing."""

import csv
import io
import math
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import reduce
from itertools import chain, islice
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from cdp_index.errors import InputError, LimitError, UsageError
from cdp_index.store.records.dates import read_date
from cdp_index.store.records.text import undecodable_line

MAX_BYTES = 200_000_000
MAX_LINES = 2_000_000
MAX_CELLS = 20_000_000
MAX_CELL_CHARACTERS = 10_000_000
MAX_COLUMNS = 2000
# How far down the header may be.
MAX_TITLE_ROWS = 50

# The column and row of a workbook's cell that is not empty.
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^<>]{0,200}+(?<!/)>')
_DAY_AND_MONTH = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4})(?!\d)(.*)", re.S)
# Spreadsheets count days from the end of 1899. This many had passed by 1970.
_SERIAL_1970 = 25569
_SPACED = re.compile(r"[-+]?\d{1,3}(?:[ \xa0\u202f\u2009'’]\d{3})+(?:[.,]\d+)?")
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}|\d+)(?:[{mark}]\d*)?"
        rf"|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
DateOrder = Literal["day-first", "month-first"]


class Row(NamedTuple):
    """Trimmed cells, as many as the header has, and the line of the file where they start."""

    line: int
    cells: list[str]


class Sheet(msgspec.Struct, frozen=True):
    """A table. Names can repeat, so columns go by position."""

    name: str
    header: list[str]
    rows: list[Row]
    # None for a workbook.
    separator: str | None
    # What a row's `line` counts.
    unit: str = "line"

    def dates(
        self, column: int, order: DateOrder | None = None, *, has_flag: bool = False
    ) -> list[str | None]:
        """Read a column as timestamps, with None for a blank cell. No zone means UTC.

        `has_flag` says that the command takes `--date-order`, which an error then suggests.
        """
        parts = [_DAY_AND_MONTH.fullmatch(row.cells[column]) for row in self.rows]
        day_first = any(part and 12 < int(part[1]) <= 31 for part in parts)
        month_first = any(part and 12 < int(part[2]) <= 31 for part in parts)
        if order:
            day_first, month_first = order == "day-first", order == "month-first"
        dates: list[str | None] = []
        for row, part in zip(self.rows, parts, strict=True):
            text = row.cells[column]
            if part and day_first != month_first:
                day, month = (part[1], part[2]) if day_first else (part[2], part[1])
                text = f"{part[3]}-{month:0>2}-{day:0>2}{part[4]}"
            elif re.fullmatch(r"[3-6]\d{4}(?:[.,]\d+)?", text):
                text = str(round((float(text.replace(",", ".")) - _SERIAL_1970) * 86400))
            try:
                dates.append(read_date(text) if text else None)
            except ValueError as error:
                hint = "Write dates as 2026-02-03 08:15:00."
                if has_flag and "come first" in str(error):
                    hint = "Give --date-order day-first or --date-order month-first."
                raise self.error(row, column, str(error), hint) from None
        return dates

    def numbers(self, column: int) -> list[float | None]:
        """Read a column as numbers, with None for a blank cell."""
        readings = [_readings(row.cells[column]) for row in self.rows]
        marks = {mark for each in readings if len(each) == 1 for mark in each}
        numbers: list[float | None] = []
        for row, each in zip(self.rows, readings, strict=True):
            values = set(each.values())
            if len(values) > 1 and len(marks) == 1:
                values = {each[mark] for mark in marks}
            elif len(values) > 1 and not marks and self.separator in (",", None):
                # Programs that separate with commas write a decimal point.
                values = {each["."]} if "." in row.cells[column] else values
            if len(values) != 1 and row.cells[column]:
                problem = "is ambiguous: its mark could be decimal or group thousands"
                hint = "Write numbers as 1234.5, with no unit and no thousands separator."
                raise self.error(row, column, problem if values else "is not a number", hint)
            numbers.append(values.pop() if values else None)
        return numbers

    def error(self, row: Row, column: int, problem: str, hint: str) -> InputError:
        """Describe a cell. `problem` is the rest of a sentence about it."""
        cell, name = row.cells[column][:60], self.header[column][:60]
        place = f"{self.name}, {self.unit} {row.line}"
        return InputError(f"{place}: {cell!r} in {name!r} {problem}.", hint)


def read_sheet(
    path: Path, is_header: Callable[[list[str]], bool], expected: str = "the expected columns"
) -> Sheet:
    """Read the table under the first row that `is_header` accepts, which `expected` describes."""
    found = []
    for name, separator, rows in _tables(path):
        # A wrong separator can make good quoting look bad.
        with suppress(InputError):
            header = next(
                (row for row in islice(rows, MAX_TITLE_ROWS) if is_header(row.cells)), None
            )
            if header:
                found.append((name, separator, header.cells, rows))
    if not found:
        raise InputError(
            f"{path} has no header with {expected} in its first {MAX_TITLE_ROWS} rows.",
            "Give a CSV or XLSX file that has its header row.",
        )
    if len(found) > 1 and found[0][1] is None:
        raise InputError(
            f"{path} has {len(found)} sheets with {expected}.", "Save each as a file of its own."
        )
    return _sheet(*max(found, key=lambda each: len(each[2])))


def read_likeliest(path: Path, judge: Callable[[list[Row]], tuple[tuple[int, ...], int]]) -> Sheet:
    """Read a table whose columns are not known beforehand.

    `judge` gets the first rows of each sheet, or under each separator. It returns a rank, whose
    first part alone must tell a workbook's sheets apart, and the header's position.
    """
    found = []
    for name, separator, rows in _tables(path):
        first: list[Row] = []
        fault = None
        try:
            for row in islice(rows, MAX_TITLE_ROWS):
                first.append(row)
        except InputError as error:
            # It counts only if this turns out to be the right separator.
            fault = error
        if first:
            rank, at = judge(first)
            found.append((rank, fault, name, separator, first[at], chain(first[at + 1 :], rows)))
    if not found:
        raise InputError(f"{path} holds no table.", "Give a file with a header row.")
    rank, fault, name, separator, header, rows = max(found, key=lambda each: each[0])
    if fault:
        raise fault
    if separator is None and (alike := sum(each[0][0] == rank[0] for each in found)) > 1:
        raise InputError(f"{path} has {alike} sheets alike.", "Save each as a file of its own.")
    return _sheet(name, separator, header.cells, rows)


def unguarded(cell: str) -> str:
    """Remove the apostrophe that keeps a spreadsheet from reading a cell as a formula."""
    return cell[1:] if cell.startswith(("'+", "'-", "'=", "'@")) else cell


def _tables(path: Path) -> Iterable[tuple[str, str | None, Iterator[Row]]]:
    content = read_bytes(path)
    is_workbook = content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))
    return _worksheets(path, content) if is_workbook else _separations(path, content)


def _sheet(name: str, separator: str | None, names: list[str], rows: Iterator[Row]) -> Sheet:
    if len(names) > MAX_COLUMNS:
        raise LimitError(f"{name} has over {MAX_COLUMNS:,} columns.", "Remove some.")
    return Sheet(name, names, list(_body(name, names, rows)), separator)


def read_bytes(path: Path) -> bytes:
    """Return the content of a file to import."""
    try:
        with path.open("rb") as file:
            content = b"" if (size := path.stat().st_size) > MAX_BYTES else file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.", "Check the path.") from None
    _check_size(path, max(size, len(content)))
    return content


def decoded(path: Path, content: bytes) -> str:
    """Return the text of a file to import."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = undecodable_line(error)
        raise InputError(
            f"{path}, line {line}: the text is not UTF-8.",
            'Save it as UTF-8; in a spreadsheet, choose "CSV UTF-8".',
        ) from None


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise LimitError(f"{path} holds over {MAX_BYTES // 10**6} MB.", "Split it up.")


def check_cells(name: str, cells: int) -> None:
    """Refuse a table that is too large to hold."""
    if cells > MAX_CELLS:
        raise LimitError(
            f"{name} has over {MAX_CELLS:,} cells, counting empty ones.",
            "Split it up, or delete what lies far outside the table.",
        )


def _separations(path: Path, content: bytes) -> Iterator[tuple[str, str | None, Iterator[Row]]]:
    if max(content.count(b"\n"), content.count(b"\r")) > MAX_LINES:
        raise LimitError(f"{path} has over {MAX_LINES:,} lines.", "Split it up.")
    declared = re.match(r'"?sep=([^\r\n"])', decoded(path, content)[:10], re.I)
    # The default is too low for a long answer, and the module has no setting per reader.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    for separator in declared[1] if declared else ",;\t|":
        check_cells(str(path), content.count(separator.encode()))
        yield str(path), separator, _csv_rows(path, content, separator)


def _csv_rows(path: Path, content: bytes, separator: str) -> Iterator[Row]:
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line, in_table = 1, False
    while True:
        try:
            # A BOM recurs where one file was appended to another.
            cells = [cell.strip().lstrip("\ufeff") for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            if "field limit" in str(error):
                raise InputError(
                    f"{path}, line {line}: a cell is over {MAX_CELL_CHARACTERS:,} characters.",
                    "Close its quotes, or shorten it.",
                ) from None
            # A title is not quoted as a cell is.
            if in_table or reader.line_num > min(line, MAX_TITLE_ROWS):
                raise InputError(
                    f"{path}, line {line}: a quoted cell is not closed where it should be.",
                    "Double each quote inside a cell, or download the file again.",
                ) from None
            cells = []
        if any(cells):
            in_table = in_table or len(cells) > 1
            yield Row(line, cells)
        line = reader.line_num + 1


def _worksheets(path: Path, content: bytes) -> list[tuple[str, str | None, Iterator[Row]]]:
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise UsageError(
            f"Reading {path} needs the `xlsx` extra.",
            "Run `pip install 'cdp-index[xlsx]'`, or save the sheet as CSV.",
        ) from None
    try:
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                _check_size(path, sum(each.file_size for each in archive.infolist()))
                check_cells(str(path), sum(_span(archive, each) for each in archive.namelist()))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        tables = [
            (name, book.get_sheet_by_name(name).to_python(skip_empty_area=False))
            for name in book.sheet_names
        ]
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"{path} is not a readable workbook: {error}.", "Download it again, or save it as CSV."
        ) from None
    return [(f"{path}, sheet {name!r}", None, _workbook_rows(table)) for name, table in tables]


def _span(archive: zipfile.ZipFile, name: str) -> int:
    """Count the cells from A1 to a sheet's last row and column. The reader allots them all."""
    width = height = 0
    with archive.open(name) as part:
        block = b""
        while more := part.read(1 << 20):
            # With the end of the last block, in case that cut a cell in two.
            block = block[-300:] + more
            if cells := _FILLED_CELL.findall(block):
                height = max(height, *(int(row) for row in {row for _, row in cells}))
                width = max(width, *map(_column_number, {column for column, _ in cells}))
    return width * height


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("@"), letters, 0)


def _workbook_rows(table: Iterable[Iterable[object]]) -> Iterator[Row]:
    for line, values in enumerate(table, 1):
        cells = [
            str(int(value))
            if isinstance(value, float) and value.is_integer()
            else str(value).strip()
            for value in values
        ]
        if any(cells):
            yield Row(line, cells)


def _body(name: str, header: list[str], rows: Iterator[Row]) -> Iterator[Row]:
    width, repeated = len(header), [cell.lower() for cell in header]
    for count, row in enumerate(rows, 1):
        check_cells(name, count * width)
        cells = row.cells
        if any(cells[width:]):
            raise InputError(
                f"{name}, line {row.line}: the row has {len(cells)} cells, and the header {width}.",
                "Put quotes round a cell that holds the separator.",
            )
        cells[width:] = []
        cells += [""] * (width - len(cells))
        if cells[0].lower() != repeated[0] or [cell.lower() for cell in cells] != repeated:
            yield row


def _readings(text: str) -> dict[str, float]:
    """Return what `text` means under each decimal mark that fits it."""
    text = text.replace("−", "-").removeprefix("'")
    if len(text) > 60:
        return {}
    if _SPACED.fullmatch(text):
        text = re.sub(r"[^-+\d.,]", "", text)
    values = {
        mark: float(text.replace(group, "").replace(mark, "."))
        for mark, group in (".,", ",.")
        if _NUMBER[mark].fullmatch(text)
    }
    return {mark: value for mark, value in values.items() if math.isfinite(value)}
