"""The headings, passages and links of a Markdown body."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any, Literal

import msgspec
import pyromark

from cdp_index.index.items import Passage

# About 256 tokens. Bytes track tokens better than characters do outside Latin scripts.
PASSAGE_BYTES = 1000
# A section this short says little alone, so it is joined to its first subsection.
_STUB_BYTES = 120
# Every passage repeats its trail, which must leave the model room for the text.
_TRAIL_PART_CHARS = 200
_BREAKS = (b"\n\n", b"\n", b". ", "。".encode(), b" ")
_LABELLED = frozenset({"Heading", "Link", "Image"})
_HTML_LINK = re.compile(
    rb"""(?is)<!--.*?(?:-->|\Z)|<(?:a|(img))\s(?:[^<>]{0,999}?\s)?(?:href|src)=["']([^"'<>]*)["']"""
)
_PARSER = pyromark.Markdown(
    options=pyromark.Options.ENABLE_WIKILINKS
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_TASKLISTS
)


class Heading(msgspec.Struct, frozen=True):
    """A heading, without its markup."""

    level: int
    text: str
    line: int


class Link(msgspec.Struct, frozen=True):
    """A reference to something else, with its target as written."""

    kind: Literal["link", "image", "wikilink"]
    target: str
    label: str
    line: int
    # Where it starts and ends in the body's UTF-8.
    start: int = 0
    end: int = 0


class Outline(msgspec.Struct, frozen=True):
    """The structure of one document."""

    headings: list[Heading]
    passages: list[Passage]
    links: list[Link]


def outline(body: str, first_line: int, title: str | None) -> Outline:
    """Return the structure of `body`, which starts at line `first_line` of its file.

    `title` is the frontmatter's, never the file's name, so a rename changes no passage.
    """
    body = body.replace("\r\n", "\n")
    source = body.encode()
    starts = _line_starts(source)
    headings, links = _parse(body, starts, first_line)
    passages = []
    for start, end, trail in _sections(headings, starts, first_line, title):
        for left, right in _pieces(source, start, min(end, len(source))):
            piece = source[left:right].decode().rstrip()
            if text := piece.lstrip("\n"):
                line = first_line + bisect_right(starts, left) - 1 + len(piece) - len(text)
                passages.append(Passage(line, line + text.count("\n"), trail, text))
    return Outline(headings, passages, links)


def headings_and_links(body: str, first_line: int) -> tuple[list[Heading], list[Link]]:
    """Return an outline's headings and links alone. `body` has LF line ends."""
    return _parse(body, _line_starts(body.encode()), first_line)


def html_links(body: str, first_line: int) -> Iterator[Link]:
    """Yield what the `a` and `img` tags refer to, outside code and comments."""
    from html import unescape

    source = body.encode()
    if not any(found[2] for found in _HTML_LINK.finditer(source)):
        return
    starts = _line_starts(source)
    events: Iterable[tuple[Any, Any]] = _PARSER.events_with_range(body)
    for event, span in events:
        if "InlineHtml" in event or event == {"Start": "HtmlBlock"}:
            for found in _HTML_LINK.finditer(source, span["start"], span["end"]):
                if found[2]:
                    line = first_line + bisect_right(starts, found.start()) - 1
                    target = unescape(found[2].decode())
                    yield Link("image" if found[1] else "link", target, "", line, *found.span())


def code_lines(body: str, first_line: int) -> set[int]:
    """Return the numbers of the lines in code blocks and HTML blocks."""
    starts = _line_starts(body.encode())
    events: Iterable[tuple[Any, Any]] = _PARSER.events_with_range(body)
    return {
        first_line + line - 1
        for event, span in events
        if "Start" in event and ("CodeBlock" in event["Start"] or event["Start"] == "HtmlBlock")
        for line in range(
            bisect_right(starts, span["start"]), bisect_right(starts, span["end"] - 1) + 1
        )
    }


def as_html(body: str) -> str:
    """Return `body` as unsanitized HTML, to be searched. It is many times quicker than events."""
    return _PARSER.html(body)


def _line_starts(source: bytes) -> list[int]:
    """Return each line's offset, then one past the end. The parser counts in bytes too."""
    return [0, *accumulate([len(line) + 1 for line in source.split(b"\n")])]


def _parse(body: str, starts: list[int], first_line: int) -> tuple[list[Heading], list[Link]]:
    headings: list[Heading] = []
    links: list[Link] = []
    # Each unclosed heading, link and image, with its line and the pieces of its text so far.
    opened: list[tuple[Any, int, list[str]]] = []
    events: Iterable[tuple[Any, Any]] = _PARSER.events_with_range(body)
    for event, span in events:
        if "Start" in event:
            tag = event["Start"]
            if type(tag) is dict and not _LABELLED.isdisjoint(tag):
                opened.append((tag, first_line + bisect_right(starts, span["start"]) - 1, []))
        elif not opened:
            continue
        elif "End" not in event:
            text = " " if isinstance(event, str) else event.get("Text") or event.get("Code") or ""
            opened[-1][2].append(text)
        elif event["End"] in ("Link", "Image") or "Heading" in event["End"]:
            tag, line, parts = opened.pop()
            label = "".join(parts).strip()
            if "Heading" in tag:
                headings.append(Heading(int(tag["Heading"]["level"][1]), label, line))
            else:
                links.append(_link(tag, label, line, span))
            if opened:
                opened[-1][2].append(label[:_TRAIL_PART_CHARS])
    return headings, links


def _link(tag: dict[str, Any], label: str, line: int, span: dict[str, int]) -> Link:
    link = tag.get("Link") or tag["Image"]
    place = line, span["start"], span["end"]
    if "WikiLink" in link["link_type"]:
        return Link("wikilink", link["dest_url"], label, *place)
    scheme = "mailto:" if link["link_type"] == "Email" else ""
    return Link("link" if "Link" in tag else "image", scheme + link["dest_url"], label, *place)


def _sections(
    headings: list[Heading], starts: list[int], first_line: int, title: str | None
) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and trail of headings of each section."""
    above = [(0, title[:_TRAIL_PART_CHARS])] if title else []
    start, trail = 0, above[0][1] if above else ""
    for heading in headings:
        offset = starts[heading.line - first_line]
        is_deeper = not above or heading.level > above[-1][0]
        if offset - start > _STUB_BYTES or not is_deeper:
            yield start, offset, trail
            start = offset
        above = [part for part in above if part[0] < heading.level]
        above.append((heading.level, heading.text[:_TRAIL_PART_CHARS]))
        trail = " > ".join(dict.fromkeys(text for _, text in above if text))
    yield start, starts[-1], trail


def _pieces(source: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Cut a section at its strongest breaks, into pieces that leave no scrap at the end."""
    while end - start > PASSAGE_BYTES:
        cut = min(start + PASSAGE_BYTES, end - PASSAGE_BYTES // 4)
        for mark in _BREAKS:
            shortest = PASSAGE_BYTES // (8 if mark == b"\n" else 2)
            if (found := source.rfind(mark, start + shortest, cut)) >= 0:
                cut = found + len(mark)
                break
        while source[cut] & 0xC0 == 0x80:  # The middle of a UTF-8 character.
            cut -= 1
        yield start, cut
        start = cut
    yield start, end
