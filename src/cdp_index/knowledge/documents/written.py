"""The links that a dialect reads in a body, where they differ from CommonMark's."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyromark
from msgspec.structs import replace

from cdp_index.knowledge.documents.dialects import Dialect
from cdp_index.knowledge.documents.outline import Link, headings_and_links
from cdp_index.knowledge.documents.passages import line_starts
from cdp_index.knowledge.documents.targets import REF

_ADMONITION = re.compile(r" *(?:!!!|\?\?\?\+?|===[!+]*) +\S")
_TAG_LINE = re.compile(r"</?[A-Za-z][^<>]*>\s*")
_REF = re.compile(REF.pattern.encode())
_COMMENTS = {"comments": rb"(?s)%%.*?%%", "components": rb"(?s)\{/\*.*?(?:\*/\}|\Z)"}
# After a word or a bracket, a pair of brackets is an index such as a[i][j].
_REFERENCE = re.compile(
    rb"(?<![\w\]\\)])\[([^\[\]^][^\[\]]{0,300})(?<!\\)\]\[([^\[\]^\n]{0,200})\](?![(\[])"
)
_DEFINITION = re.compile(rb"(?m)^ {0,3}\[([^\[\]\n]+)\]:")
_PARSER = pyromark.Markdown(
    options=pyromark.Options.ENABLE_MATH | pyromark.Options.ENABLE_FOOTNOTES
)
_FORMULAS = frozenset({"InlineMath", "DisplayMath"})
_NOT_PROSE = _FORMULAS | {"Code", "CodeBlock", "Html", "InlineHtml", "Link", "Image"}


def may_add_links(body: str, dialect: Dialect) -> bool:
    """Say cheaply whether the dialect can find a link that CommonMark does not."""
    if "shortcodes" in dialect.syntax:
        return REF.search(body) is not None
    return "]" in body and unnested(body, dialect) != body


def links_in(body: str, first_line: int, dialect: Dialect) -> list[Link]:
    """Return the Markdown links of `body` as the dialect reads them, in order."""
    flat = unnested(body, dialect)
    links = headings_and_links(flat, first_line)[1]
    if links:
        is_hidden = _inside(flat, dialect, _FORMULAS)
        links = [link for link in links if not is_hidden(link.start, link.end)]
    if "shortcodes" in dialect.syntax:
        links = [link for link in links if not REF.search(link.target)]
        # Hugo expands a shortcode before it reads Markdown, so one in a code block counts too.
        links += _found(_REF.finditer(body.encode()), body, first_line, lambda found: found[0])
    return sorted(_moved_back(links, flat, body), key=lambda link: link.start)


def undefined_references(body: str, first_line: int, dialect: Dialect) -> list[Link]:
    """Return each `[text][label]` whose label has no definition, with the label as its target."""
    if "][" not in body:
        return []
    flat = unnested(body, dialect)
    if not (found := list(_REFERENCE.finditer(flat.encode()))):
        return []
    is_hidden = _inside(flat, dialect, _NOT_PROSE)
    # A template's placeholder in one definition makes text of them all, until the site is built.
    defined = {label.lower() for label in _DEFINITION.findall(flat.encode())}
    found = [m for m in found if (m[2] or m[1]).lower() not in defined]
    # Two numbers are citations.
    loose = (m for m in found if not is_hidden(m.end(1), m.end(1) + 1) and not m[1].isdigit())
    return _moved_back(_found(loose, flat, first_line, lambda m: m[2] or m[1]), flat, body)


def unnested(body: str, dialect: Dialect) -> str:
    """Return `body` with what admonitions and components hold brought to the margin.

    Each line keeps its length in bytes, since its indent moves to its end.
    """
    if "components" in dialect.syntax:
        lines = (_shifted(line, len(line)) for line in body.split("\n"))
        return "\n".join(_blank(line) if _TAG_LINE.fullmatch(line) else line for line in lines)
    if "admonitions" in dialect.syntax:
        return "\n".join(_out_of_admonitions(body.split("\n")))
    return body


def _out_of_admonitions(lines: list[str]) -> Iterator[str]:
    margins = [0]
    for line in lines:
        while line.strip() and _indent(line) < margins[-1]:
            margins.pop()
        if _ADMONITION.match(line):
            margins.append(_indent(line) + 4)
            yield _shifted(line, len(line)) if "](" in line else _blank(line)
        else:
            yield _shifted(line, margins[-1])


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip(" \t"))].expandtabs(4))


def _shifted(line: str, columns: int) -> str:
    if not columns:
        return line
    cut = len(line) - len(line.lstrip(" \t"))
    cut = min(cut, columns // 4 if line.startswith("\t") and columns < len(line) else columns)
    return line[cut:] + " " * cut


def _blank(line: str) -> str:
    return " " * len(line.encode())


def _moved_back(links: list[Link], flat: str, body: str) -> list[Link]:
    """Give links that were found in the `unnested` text their places in `body`."""
    if flat == body or not links:
        return links
    starts = line_starts(body.encode())
    shifts = [
        len(new.lstrip(" \t")) - len(old.lstrip(" \t"))
        for old, new in zip(body.split("\n"), flat.split("\n"), strict=True)
    ]

    def place(offset: int) -> int:
        return offset + shifts[bisect_right(starts, offset) - 1]

    return [replace(link, start=place(link.start), end=place(link.end - 1) + 1) for link in links]


def _found(
    matches: Iterable[re.Match[bytes]],
    body: str,
    first_line: int,
    target: Callable[[re.Match[bytes]], bytes],
) -> list[Link]:
    starts = line_starts(body.encode())
    return [
        Link(
            "link",
            target(m).decode(),
            "",
            first_line + bisect_right(starts, m.start()) - 1,
            *m.span(),
        )
        for m in matches
    ]


def _inside(body: str, dialect: Dialect, kinds: frozenset[str]) -> Callable[[int, int], bool]:
    """Return a test of whether a span lies in a comment, or in an element of one of `kinds`."""
    source = body.encode()
    hidden = bytearray(len(source))
    spans = []
    if "$" in body or kinds != _FORMULAS:
        events: Iterable[tuple[Any, Any]] = _PARSER.events_with_range(body)
        for event, span in events:
            if type(event) is dict and not kinds.isdisjoint(event.get("Start", event)):
                spans.append((span["start"], span["end"]))
    for syntax, pattern in _COMMENTS.items():
        if syntax in dialect.syntax:
            spans += (found.span() for found in re.finditer(pattern, source))
    for start, end in spans:
        hidden[start:end] = b"\1" * (end - start)
    return lambda start, end: bool(hidden[start] and hidden[end - 1])
