"""All output. Text is neutralised here, so a file's control characters never reach a terminal."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TextIO

import click

from cdp_index.interfaces.encoding import to_json
from cdp_index.store.records.inert import clean as clean

Style = Literal["plain", "strong", "faint", "place", "match", "good", "warning", "bad"]

_SGR: dict[Style, str] = {
    "strong": "1",
    "faint": "2",
    "place": "36",
    "match": "1;33",
    "good": "32",
    "warning": "33",
    "bad": "31",
}
# What `clean` spells out, as UTF-8, less those that JSON escapes anyway.
_UNSAFE_JSON = rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]"


class Styled(NamedTuple):
    """Text and how it looks where there is colour."""

    text: str
    style: Style


Part = str | Styled


def styled(text: object, style: Style) -> Styled:
    """Mark `text` for `say` or `tell`."""
    return Styled(str(text), style)


def say(*parts: Part) -> None:
    """Print one line of the result."""
    _write(sys.stdout, parts)


def say_text(text: str) -> None:
    """Print text of several lines."""
    for line in text.removesuffix("\n").split("\n"):
        say(line)


def say_json(result: object) -> None:
    """Print `result` as one line of JSON, in UTF-8 whatever the locale."""
    data = re.sub(_UNSAFE_JSON, lambda found: b"\\u%04x" % ord(found[0].decode()), to_json(result))
    click.echo(data)


def say_table(rows: Iterable[Sequence[Part]], *, indent: str = "") -> None:
    """Print rows in aligned columns."""
    cells = [[_styled(cell) for cell in row] for row in rows]
    sizes = [[_width(clean(cell.text)) for cell in row] for row in cells]
    # One long cell should not push every other row's columns off the screen.
    widths = [min(max(column), 80) for column in zip(*sizes, strict=True)]
    for row, used in zip(cells, sizes, strict=True):
        parts: list[Part] = [indent]
        while len(row) > 1 and not row[-1].text:
            row.pop()
        for cell, size, width in zip(row, used, widths, strict=False):
            parts += [cell, " " * max(width - size, 0) + "  "]
        say(*parts[:-1])


def tell(*parts: Part) -> None:
    """Print one line that is about the result, on stderr."""
    sys.stdout.flush()
    _write(sys.stderr, parts)


def note(message: str) -> None:
    """Tell the user something that is no fault."""
    tell(styled("note: ", "faint"), message)


def warn(message: str) -> None:
    """Tell the user of a fault that did not stop the command."""
    tell(styled("warning: ", "warning"), message)


def one_line(text: str) -> str:
    """Return `text` with its line breaks and indents as single spaces."""
    return " ".join(text.split())


def count(number: int, noun: str, plural: str = "") -> str:
    """Return `1 file` or `1,200 files`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def is_terminal(stream: TextIO) -> bool:
    """Say whether `stream` is a screen that understands escape sequences."""
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def _write(stream: TextIO, parts: Iterable[Part]) -> None:
    pieces = [(clean(text), style) for text, style in map(_styled, parts)]
    if is_terminal(stream) and not os.environ.get("NO_COLOR"):
        line = "".join(
            f"\x1b[{_SGR[style]}m{text}\x1b[0m" if text and style in _SGR else text
            for text, style in pieces
        )
        click.echo(line, stream, color=True)
    else:
        stream.write("".join(text for text, _ in pieces) + "\n")


def _styled(part: Part) -> Styled:
    return Styled(part, "plain") if isinstance(part, str) else part


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
