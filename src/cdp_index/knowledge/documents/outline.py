"""The headings, passages and links of a Markdown body."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import msgspec
import pyromark

from cdp_index.knowledge.documents.changelogs import with_releases
from cdp_index.knowledge.documents.passages import (
    TRAIL_PART_CHARS,
    Heading,
    Table,
    cut,
    line_starts,
)
from cdp_index.store.index.items import Passage

# The line below a table's header, and the rows below that.
_TABLE_ROWS = re.compile(r"\n[ \t>]*+(?=[^\n|]*+\|)[|:-][ \t|:-]*+(?=\n)(?:\n[^\n|]*+\|.*+)++")
_LABELLED = frozenset({"Heading", "Link", "Image"})
_HTML_LINK = re.compile(
    rb"""(?is)<!--.*?(?:-->|\Z)|<(?:a|(img))\s(?:[^<>]{0,999}?\s)?(?:href|src)=["']([^"'<>]*)["']"""
)
_PARSER = pyromark.Markdown(
    options=pyromark.Options.ENABLE_WIKILINKS
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_TASKLISTS
)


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


def outline(
    body: str, first_line: int, title: str | None, *, is_changelog: bool = False
) -> Outline:
    """Return the structure of `body`, which starts at line `first_line` of its file.

    `title` is the frontmatter's, never the file's name, so a rename changes no passage.
    """
    body = body.replace("\r\n", "\n")
    source = body.encode()
    starts = line_starts(source)
    headings, links = _parse(body, starts, first_line)
    sections = with_releases(headings, body, first_line) if is_changelog else headings
    passages = cut(source, starts, first_line, title, sections, pipe_tables(body, first_line))
    return Outline(headings, passages, links)


def pipe_tables(body: str, first_line: int) -> list[Table]:
    """Return the tables that are written with `|` between their cells."""
    tables = []
    line, counted = first_line, 0
    for rows in _TABLE_ROWS.finditer(body) if "|" in body else ():
        line, counted = line + body.count("\n", counted, rows.start()), rows.start()
        header = body[body.rfind("\n", 0, counted) + 1 : counted]
        if "|" in header and "-" in rows[0].split("\n", 2)[1]:
            cells = re.split(r"(?<!\\)\|", header.strip(" \t>|"))
            columns = [cell.strip(" \t*`").replace("\\", "") for cell in cells]
            tables.append(Table(line, line + rows[0].count("\n"), columns))
    return tables


def headings_and_links(body: str, first_line: int) -> tuple[list[Heading], list[Link]]:
    """Return an outline's headings and links alone. `body` has LF line ends."""
    return _parse(body, line_starts(body.encode()), first_line)


def html_links(body: str, first_line: int) -> Iterator[Link]:
    """Yield what the `a` and `img` tags refer to, outside code and comments."""
    from html import unescape

    source = body.encode()
    if not any(found[2] for found in _HTML_LINK.finditer(source)):
        return
    starts = line_starts(source)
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
    starts = line_starts(body.encode())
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


def _parse(body: str, starts: list[int], first_line: int) -> tuple[list[Heading], list[Link]]:
    headings: list[Heading] = []
    links: list[Link] = []
    # Each unclosed heading, link and image, with its line and the pieces of its text so far.
    opened: list[tuple[Any, int, list[str]]] = []
    # Which pieces of the outermost of those are, or hold, an image.
    pictured: set[int] = set()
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
                words = _without(parts, pictured) if pictured else None
                headings.append(Heading(int(tag["Heading"]["level"][1]), label, line, words))
            else:
                links.append(_link(tag, label, line, span))
            if not opened:
                pictured.clear()
                continue
            if "Image" in tag:
                pictured.add(len(opened[0][2]))
            opened[-1][2].append(label[:TRAIL_PART_CHARS])
    return headings, links


def _without(parts: list[str], left_out: set[int]) -> str:
    return " ".join("".join(part for at, part in enumerate(parts) if at not in left_out).split())


def _link(tag: dict[str, Any], label: str, line: int, span: dict[str, int]) -> Link:
    link = tag.get("Link") or tag["Image"]
    place = line, span["start"], span["end"]
    if "WikiLink" in link["link_type"]:
        return Link("wikilink", link["dest_url"], label, *place)
    scheme = "mailto:" if link["link_type"] == "Email" else ""
    return Link("link" if "Link" in tag else "image", scheme + link["dest_url"], label, *place)
