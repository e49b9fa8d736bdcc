import sys
from datetime import datetime

import pytest
import xlsxwriter

from cdp_index.errors import InputError, LimitError, UsageError
from cdp_index.store.records.sheets import MAX_BYTES, read_sheet


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "sheet.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_sheet(path, lambda cells: cells[0].lower() == "id")

    return read


@pytest.fixture
def workbook(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "An export")
        sheet = book.add_worksheet("Data")
        sheet.write_row(2, 0, ["id", "at", "value"])
        sheet.write_row(3, 0, [7, None, 1.234])
        moment = book.add_format({"num_format": "dd/mm/yyyy hh:mm"})
        sheet.write_datetime(3, 1, datetime(2026, 2, 3, 8, 15), moment)
    return path.read_bytes()


@pytest.mark.parametrize(
    "content",
    [
        'id,x,x\n1,"a,\nb",c\n2\n',
        '\ufeffid;x;x\r\n1;"a,\r\nb";c\r\n2;;',
        'id\tx\tx\r1\t"a,\rb"\tc\r2\t\t\t\r',
        'sep=;\nid;x;x\n1;"a,\nb";c\n2;;\n',
        'Export, 2026\n\n id , x,x\n1, "a,\nb", c\n,,\n\n\ufeffID,x,x\n2,,\n',
        '"Our" export\nid,x,x\n1,"a,\nb",c\n2\n',
    ],
)
def test_saved_forms_read_alike(read, content):
    sheet = read(content)

    assert sheet.header == ["id", "x", "x"]
    assert [row.cells for row in sheet.rows] == [["1", "a,\nb", "c"], ["2", "", ""]]


def test_workbook_keeps_types_and_line_numbers(read, workbook):
    sheet = read(workbook)

    assert (sheet.rows[0].line, sheet.rows[0].cells[0]) == (4, "7")
    assert (sheet.dates(1), sheet.numbers(2)) == (["2026-02-03T08:15:00.000000Z"], [1.234])


def test_missing_extra_gives_the_command(read, workbook, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(UsageError, match=r"cdp-index\[xlsx\]"):
        read(workbook)


@pytest.mark.parametrize(
    "cells",
    [
        ["03/02/2026 08:15", "13/02/2026"],
        ["2/3/2026 8:15 AM", "2/13/2026"],
        ["3 Feb 2026 09:15 +01:00", "February 13th, 2026"],
        ["46056.34375", "46066"],
    ],
)
def test_column_settles_its_dates(read, cells):
    dates = read("id;at\n" + "".join(f"1;{cell}\n" for cell in [*cells, ""])).dates(1)

    assert dates == ["2026-02-03T08:15:00.000000Z", "2026-02-13T00:00:00.000000Z", None]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1.234", "1.234,5", "1 234,5", "−2", ""], [1234, 1234.5, 1234.5, -2, None]),
    ],
)
def test_column_settles_its_numbers(read, cells, expected):
    assert read("id;n\n" + "".join(f"1;{cell}\n" for cell in cells)).numbers(1) == expected


@pytest.mark.parametrize(
    ("cell", "method", "problem"),
    [
        ("03/02/2026", "dates", "is ambiguous"),
        ("soon", "dates", "is not a date"),
        ("1.234", "numbers", "is ambiguous"),
        ("nan", "numbers", "is not a number"),
    ],
)
def test_doubtful_cell_is_named(read, cell, method, problem):
    with pytest.raises(InputError, match=f"line 4: '{cell}' in 'x' {problem}"):
        getattr(read(f'id;x\n"a\nb";\n2;{cell}\n'), method)(1)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "no header"),
        ('id,x\n1,"open\n2,b\n', "line 2: a quoted cell"),
        ("id,x\n1,a,b\n", "line 2: the row has 3 cells"),
        (b"id,x\n1,caf\xe9\n", "line 2: the text is not UTF-8"),
        (b"PK\x03\x04cut", "not a readable workbook"),
    ],
)
def test_bad_file_is_explained(read, content, problem):
    with pytest.raises(InputError, match=problem):
        read(content)


def test_huge_file_is_refused(tmp_path):
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(LimitError):
        read_sheet(path, bool)
