"""The titles, tables and header attributes of AsciiDoc, in one pass."""

import re
from collections.abc import Iterator

from cdp_index.knowledge.documents.passages import TRAIL_PART_CHARS, Heading, Structure, Table

_TITLE = re.compile(r"(={1,6}|#{1,6})[ \t]+(\S.*)")
# The older style of title, by the character that underlines it.
_UNDERLINES = "=-~^+"
# Blocks whose lines are not markup of this document.
_DELIMITER = re.compile(r"(-{4,}|\.{4,}|/{4,}|\+{4,}|[|,:!]={3,})$|(```)[^`]*$")
_ATTRIBUTE = re.compile(r":(\w[\w-]*):(?:[ \t]+(.*))?$")
_ANCHOR = re.compile(r"\[.*\]$")
_MACRO = re.compile(r"\[\[[^\[\]]*\]\]|\b(?:xref|link|image|pass|https?):[^\s\[]*\[([^\[\]]*)\]")
_MARKS = re.compile(r"`\+?|\+?`|\s[=#]+$|(?<!\w)([*_])(\S(?:[^*_]*\S)?)\1(?!\w)")
# Where a cell starts, with its span, alignment and style.
_CELL = re.compile(r"(?:(?<!\S)[\d.+*<>^]{0,9}[adehlms]?)?(?<!\\)\|")
_MAX_HEADER_LINES = 20


def read(body: str, first_line: int) -> Structure:
    """Return the structure of `body`, which starts at line `first_line` of its file."""
    lines = [line.rstrip() for line in body.split("\n")]
    headings: list[Heading] = []
    tables = []
    attributes: dict[str, str] = {}
    fields: dict[str, str] = {}
    for start, end in _blocks(lines):
        line = lines[start]
        if found := _ATTRIBUTE.match(line):
            attributes[found[1]] = (found[2] or "")[:TRAIL_PART_CHARS]
            if not headings or (len(headings) == 1 and headings[0].level == 1):
                fields[found[1].removeprefix("page-")] = found[2] or ""
        elif line.startswith("|==="):
            columns = [_plain(cell, attributes) for cell in _columns(lines, start, end)]
            tables.append(Table(first_line + start, first_line + end, columns))
        elif title := _title(lines, start):
            while start and _ANCHOR.match(lines[start - 1]):
                start -= 1
            headings.append(Heading(*title, first_line + start))
    # A title may use an attribute that is set below it.
    headings = [Heading(each.level, _plain(each.text, attributes), each.line) for each in headings]
    if "revdate" in fields:
        fields.setdefault("date", fields["revdate"])
    name = headings[0].text if headings and headings[0].level == 1 else None
    return Structure(headings, tables, name, fields)


def _blocks(lines: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the first and last line of each delimited block, underlined title and other line."""
    last_at = {line: number for number, line in enumerate(lines)}
    number = 0
    while number < len(lines):
        end = number
        if lines[number]:
            found = _DELIMITER.match(lines[number])
            # A block that is never closed would hide every title below it.
            if found and last_at.get(closing := found[1] or found[2], 0) > number:
                end = lines.index(closing, number + 1)
            elif _is_underlined(lines, number):
                end = number + 1
            yield number, end
        number = end + 1


def _is_underlined(lines: list[str], number: int) -> bool:
    text, rule = lines[number], "".join(lines[number + 1 : number + 2])
    return (
        len(rule) > 1
        and rule[0] in _UNDERLINES
        and abs(len(rule) - len(text)) < 2
        and not rule.strip(rule[0])
        and (text[0].isalnum() or text[0] in "`'\"")
        and not text.endswith(":")
    )


def _title(lines: list[str], number: int) -> tuple[int, str] | None:
    if found := _TITLE.match(lines[number]):
        return len(found[1]), found[2]
    if _is_underlined(lines, number):
        return _UNDERLINES.index(lines[number + 1][0]) + 1, lines[number]
    return None


def _plain(text: str, attributes: dict[str, str]) -> str:
    text = re.sub(r"\{([\w-]+)\}", lambda m: attributes.get(m[1], m[0]), text[:TRAIL_PART_CHARS])
    return _MARKS.sub(r"\2", _MACRO.sub(r"\1", text[: 2 * TRAIL_PART_CHARS])).strip()


def _columns(lines: list[str], start: int, end: int) -> list[str]:
    """Return a table's header: a first line that stands alone, or one that is declared."""
    options = "".join(line for line in lines[max(start - 2, 0) : start] if line.startswith("["))
    top = lines[start + 1 : min(end, start + _MAX_HEADER_LINES)]
    row = "\n".join(top).split("\n\n")[0].split("\n")
    if "noheader" in options or not ("header" in options or len(row) == 1):
        return []
    cells = _CELL.split(row[0])[1:]
    return cells if len(cells) > 1 else _CELL.split(" ".join(row))[1:]
