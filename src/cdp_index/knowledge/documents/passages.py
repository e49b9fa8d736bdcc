"""Cutting a document of any format into passages, by its headings, entries and rows."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

import msgspec

from cdp_index.store.index.items import Passage

# About 256 tokens. Bytes track tokens better than characters do outside Latin scripts.
PASSAGE_BYTES = 1000
# A section this short says little alone, so it is joined to its first subsection.
STUB_BYTES = 120
# Every passage repeats its trail, which must leave the model room for the text.
TRAIL_PART_CHARS = 200
_ENTRY = rb"(?:[-*+]|\d{1,4}[.)]|\#?\.) "
# Where to cut, best first, each with the shortest piece that it may leave.
_BREAKS = tuple(
    (re.compile(rb"(?s:.*)" + mark), PASSAGE_BYTES // share)
    for mark, share in (
        # Between paragraphs that are not inside an entry.
        (rb"\n\n(?![ \t])", 2),
        # Between the rows of an AsciiDoc table.
        (rb"\n\n(?=\|)", 8),
        # Between entries, and between the rows of a list table or a grid.
        (rb"\n(?=" + _ENTRY + rb"|[ \t]{1,12}\* -\s)", 8),
        (rb"[-=]\+\n(?=[ \t]{0,12}\|)", 8),
        (rb"\n\n", 2),
        (rb"\n(?=[ \t]{1,12}" + _ENTRY + rb")", 8),
        (rb"\n", 8),
        (rb"\. ", 2),
        ("。".encode(), 2),
        (rb" ", 2),
    )
)


class Heading(msgspec.Struct, frozen=True):
    """A heading, without its markup. One with no text only ends those of its level."""

    level: int
    text: str
    line: int
    # The text less that of its images, such as a README's badges, where the two differ.
    words: str | None = None


class Table(msgspec.Struct, frozen=True):
    """A table's lines, and the names of its columns."""

    line: int
    end_line: int
    columns: Sequence[str]


def line_starts(source: bytes) -> list[int]:
    """Return each line's offset, then one past the end."""
    return [0, *accumulate([len(line) + 1 for line in source.split(b"\n")])]


def cut(
    source: bytes,
    starts: list[int],
    first_line: int,
    title: str | None,
    headings: Sequence[Heading],
    tables: Sequence[Table] = (),
) -> list[Passage]:
    """Return the passages of `source`, whose lines are at `starts` and count from `first_line`."""
    passages = []
    for start, end, trail in _sections(headings, starts, first_line, title):
        for left, right in _pieces(source, start, min(end, len(source))):
            piece = source[left:right].decode().rstrip()
            if text := piece.lstrip("\n"):
                line = first_line + bisect_right(starts, left) - 1 + len(piece) - len(text)
                end_line = line + text.count("\n")
                heading = _with_columns(trail, tables, line, end_line) if tables else trail
                passages.append(Passage(line, end_line, heading, text))
    return passages


def _with_columns(trail: str, tables: Sequence[Table], line: int, end_line: int) -> str:
    """End the trail with the header of a table that these lines hold only a part of."""
    for edge in (line, end_line):
        if above := bisect_right(tables, edge, key=lambda table: table.line):
            table = tables[above - 1]
            is_part = table.line < line <= table.end_line or end_line < table.end_line
            if is_part and any(table.columns):
                header = " | ".join(table.columns)[:TRAIL_PART_CHARS]
                return f"{trail} > {header}" if trail else header
    return trail


def _sections(
    headings: Sequence[Heading], starts: list[int], first_line: int, title: str | None
) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and trail of headings of each section."""
    above = [(0, title[:TRAIL_PART_CHARS])] if title else []
    start, trail = 0, above[0][1] if above else ""
    for heading in headings:
        offset = starts[heading.line - first_line]
        is_deeper = not above or heading.level > above[-1][0]
        if offset - start > STUB_BYTES or not is_deeper:
            yield start, offset, trail
            start = offset
        above = [part for part in above if part[0] < heading.level]
        above.append((heading.level, heading.text[:TRAIL_PART_CHARS]))
        trail = " > ".join(dict.fromkeys(text for _, text in above if text))
    yield start, starts[-1], trail


def _pieces(source: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Cut a section at its strongest breaks, into pieces that leave no scrap at the end."""
    while end - start > PASSAGE_BYTES:
        limit = stop = min(start + PASSAGE_BYTES, end - PASSAGE_BYTES // 4)
        for mark, shortest in _BREAKS:
            found = mark.match(source, start + shortest, limit)
            # At the limit, the pattern cannot see what follows it.
            if found and found.end() == limit:
                found = mark.match(source, start + shortest, limit - 1)
            if found:
                stop = found.end()
                break
        while source[stop] & 0xC0 == 0x80:  # The middle of a UTF-8 character.
            stop -= 1
        yield start, stop
        start = stop
    yield start, end


class Structure(msgspec.Struct, frozen=True):
    """Headings and tables in the order of their lines, and the fields stated at the top."""

    headings: list[Heading]
    tables: list[Table] = []
    title: str | None = None
    fields: dict[str, str] = {}
