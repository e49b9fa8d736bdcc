"""The titles, described objects, tables and fields of reStructuredText, in one pass."""

import re
from collections.abc import Iterator
from itertools import pairwise

from cdp_index.knowledge.documents.passages import (
    STUB_BYTES,
    TRAIL_PART_CHARS,
    Heading,
    Structure,
    Table,
)

_ADORNMENT = re.compile(r"([!-/:-@\[-`{-~])\1++")
_LABEL = re.compile(r"\.\. _.*:$")
_ROLE = re.compile(r"(?::[\w.+-]+)+:(?=`)|\s<[^<>]*>(?=`)|(?<=`)__?(?!\w)|(?<=`)[~!]|\\(?=.)")
_MARKS = re.compile(r"`+|(?<![\w*`])\*{1,2}(?=\w)([^*]+)\*{1,2}")
_DIRECTIVE = re.compile(r"\s*+\.\. +([\w:-]+?)::(?: +(.*))?$")
# Sphinx's reference entries, which are sections in all but name.
_OBJECT = re.compile(
    r"\w+:[\w:]+|(?:auto)?(?:class|function|(?:class|static)?method|attribute|property|data"
    r"|exception|decorator)|confval|option|cmdoption|envvar|describe|object|event|setting"
    r"|fixture|hook|globalvar"
)
_LITERAL = frozenset({"code", "code-block", "sourcecode", "parsed-literal", "raw"})
# Objects nest by their indent, below any title.
_OBJECT_LEVEL = 100
_MAX_OBJECT_INDENT = 16
_GRID_RULE = re.compile(r"\+[-=][-=+]*\+")
_SIMPLE_RULE = re.compile(r"=++(?: ++=++)+")
_FIELD = re.compile(r":([A-Za-z][\w -]{0,40}):(?: +(.*))?$")
_MAIL_FIELD = re.compile(r"([A-Z][\w-]{0,40}):(?: +(.*))?$")
_MAX_TOP_LINES = 80


def read(body: str, first_line: int) -> Structure:
    """Return the structure of `body`, which starts at line `first_line` of its file."""
    lines = [line.rstrip() for line in body.split("\n")]
    titles, tables = list(underlined(lines, first_line)), list(_drawn_tables(lines, first_line))
    objects = []
    for kind, argument, start, end in _directives(lines):
        indent = _indent(lines[start])
        if kind in ("list-table", "csv-table"):
            columns = _listed_columns(kind, lines[start + 1 : min(end, start + _MAX_TOP_LINES)])
            tables.append(Table(first_line + start, first_line + end - 1, columns))
        elif argument and _OBJECT.fullmatch(kind) and sum(map(len, lines[start:end])) > STUB_BYTES:
            name = argument.partition("(")[0].strip()
            level = _OBJECT_LEVEL + indent
            objects.append(Heading(level, name, first_line + _with_labels(lines, start)))
            if end < len(lines):
                objects.append(Heading(level, "", first_line + end))
    return Structure(
        sorted(titles + objects, key=lambda heading: (heading.line, bool(heading.text))),
        sorted(tables, key=lambda table: table.line),
        titles[0].text if titles else None,
        _fields(lines[:_MAX_TOP_LINES]),
    )


def underlined(lines: list[str], first_line: int) -> Iterator[Heading]:
    """Yield the titles. Their levels follow the order in which their styles first appear."""
    levels: dict[tuple[str, bool], int] = {}
    taken = -1
    for number, (text, rule) in enumerate(pairwise(lines)):
        if not (text and rule) or rule[0] != rule[-1] or not _ADORNMENT.fullmatch(rule):
            continue
        above = lines[number - 1] if number - 1 > taken else ""
        has_overline = above[:2] == rule[:2] and bool(_ADORNMENT.fullmatch(above))
        is_apart = not above or above.startswith(("..", " ", "\t"))
        if not (has_overline or (is_apart and not text[0].isspace())):
            continue
        if len(rule) < min(len(text.strip()), 4) or number <= taken or _ADORNMENT.fullmatch(text):
            continue
        level = levels.setdefault((rule[0], has_overline), len(levels) + 1)
        taken = number + 1
        yield Heading(level, _plain(text), first_line + _with_labels(lines, number - has_overline))


def _plain(text: str) -> str:
    return _MARKS.sub(r"\1", _ROLE.sub("", text.strip()[: 2 * TRAIL_PART_CHARS]))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _with_labels(lines: list[str], start: int) -> int:
    """Return where the labels above line `start` begin: they name what follows them."""
    for number in range(start - 1, -1, -1):
        if _LABEL.match(lines[number].lstrip()):
            start = number
        elif lines[number]:
            break
    return start


def _directives(lines: list[str]) -> Iterator[tuple[str, str, int, int]]:
    """Yield the name, argument, start and end of each directive outside examples and comments."""
    opened: list[tuple[int, str, str, int]] = []
    literal_indent, last = None, 0
    for number, line in enumerate([*lines, "."]):
        if not line:
            continue
        indent = _indent(line)
        while opened and opened[-1][0] >= indent:
            _, kind, argument, start = opened.pop()
            yield kind, argument, start, last + 1
        last = number
        if literal_indent is not None and indent > literal_indent:
            continue
        is_explicit = line.startswith("..", indent)
        found = _DIRECTIVE.match(line) if is_explicit else None
        if found and indent <= _MAX_OBJECT_INDENT:
            opened.append((indent, found[1], found[2] or "", number))
        is_literal = found[1] in _LITERAL if found else is_explicit or line.endswith("::")
        literal_indent = indent if is_literal else None


def _listed_columns(kind: str, lines: list[str]) -> list[str]:
    """Return the header of a list table or a CSV table, if it declares one."""
    text = "\n".join(line.strip()[:TRAIL_PART_CHARS] for line in lines)
    if kind == "csv-table":
        found = re.search(r"(?m)^:header: (.*)", text)
        return [cell.strip(' "') for cell in found[1].split(",")] if found else []
    rows = re.split(r"(?m)^\*\s+(?=-)", text)
    if len(rows) < 2 or not re.search(r":header-rows: +[1-9]", rows[0]):
        return []
    return [_plain(" ".join(cell.split())) for cell in re.split(r"(?m)^-(?!\S)", rows[1])[1:]]


def _drawn_tables(lines: list[str], first_line: int) -> Iterator[Table]:
    """Yield the grid tables and simple tables that have a header."""
    start, rules = None, 0
    for number, (line, below) in enumerate(pairwise([*lines, ""])):
        if start is None and not line.endswith(("+", "=")):
            continue
        text = line.lstrip()
        if start is None:
            if below and (_GRID_RULE.fullmatch(text) or _SIMPLE_RULE.fullmatch(text)):
                start, rules = number, 0
            continue
        is_grid = lines[start].endswith("+")
        rules += text.startswith("+=") if is_grid else line == lines[start]
        if not below and (is_grid or line == lines[start]):
            if rules > (not is_grid):
                columns = _drawn_columns(lines[start], lines[start + 1])
                yield Table(first_line + start, first_line + number, columns)
            start = None


def _drawn_columns(rule: str, header: str) -> list[str]:
    if rule.endswith("+"):
        return [_plain(cell) for cell in header.strip(" |").split("|")]
    edges = [found.start() for found in re.finditer("=+", rule)]
    return [_plain(header[left:right]) for left, right in pairwise([*edges, len(header)])]


def _fields(lines: list[str]) -> dict[str, str]:
    """Return the fields above the first paragraph: a field list, `meta`, or a PEP's header."""
    is_mail = all(map(_MAIL_FIELD.match, lines[:2])) and any(
        line.startswith("Title: ") for line in lines[:5]
    )
    fields, in_meta = {}, False
    for line, below in pairwise([*lines, ""]):
        is_mail = is_mail and bool(line)
        if line[:1].strip():
            in_meta = line == ".. meta::"
        if found := (_MAIL_FIELD if is_mail else _FIELD).match(line.lstrip() if in_meta else line):
            fields[found[1]] = found[2] or ""
        elif re.match(r"(?!\.\.)\S", line) and not any(map(_ADORNMENT.fullmatch, (line, below))):
            break
    return fields
