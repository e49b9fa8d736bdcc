"""Checks on the structure and wording of a Markdown body."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Any

from cdp_index.knowledge.collections.catalog import Declared
from cdp_index.knowledge.collections.checks.kinds.base import MAX_FINDINGS, Check, Text, shown
from cdp_index.knowledge.collections.checks.kinds.fields import FieldCheck, as_text
from cdp_index.knowledge.collections.items import Diagnostic, Item

if TYPE_CHECKING:
    from cdp_index.knowledge.documents.passages import Heading

_TELLS = (
    r"(?i)(?P<dash>—)|(?P<emoji>[\U0001F300-\U0001FAFF\u2600-\u27BF\u2B50]+)|\b(?:"
    r"delv(?:e|es|ed|ing)|tapestry|testament to|seamless(?:ly)?|leverag(?:e|es|ing)|game[- ]changer"
    r"|cutting[- ]edge|ever[- ]evolving|in the realm of|it(?:['’]s| is) (?:worth noting|important"
    r" to note)|in today['’]s (?:fast-paced|digital)|let['’]s dive|in conclusion|as an AI)\b"
)


# An item's checks run one after another, so they share one parse.
@lru_cache(maxsize=1)
def _parse_headings(body: str, first_line: int) -> "list[Heading]":
    # Most writes of an item have no check that needs the Markdown parser.
    from cdp_index.knowledge.documents.outline import headings_and_links

    return headings_and_links(body, first_line)[0]


def _headings(item: Item, level: int | None = None) -> "list[Heading]":
    found = _parse_headings(item.body, item.body_line)
    return [heading for heading in found if level in (None, heading.level)]


def _events(item: Item) -> Iterator[tuple[Any, int]]:
    """Yield the openings of code blocks, and the text outside them, each with its line."""
    import pyromark

    source, offset, line, in_code = item.body.encode(), 0, item.body_line, False
    event: Any
    for event, span in pyromark.events_with_range(item.body):
        if not isinstance(event, dict):
            continue
        if event.get("End") == "CodeBlock":
            in_code = False
        elif not in_code:
            in_code = isinstance(event.get("Start"), dict) and "CodeBlock" in event["Start"]
            if in_code or "Text" in event:
                line += source.count(b"\n", offset, span["start"])
                offset = span["start"]
                yield event.get("Start", event), line


class RequiresH1(Check, frozen=True, tag="markdown_requires_h1"):
    """The body has a level 1 heading."""

    def check_item(self, item: Item, declared: Declared) -> Iterator[Diagnostic]:
        if not _headings(item, 1):
            yield item.finding(self.kind, "The body has no level 1 heading.", line=item.body_line)


class SingleH1(Check, frozen=True, tag="markdown_single_h1"):
    """The body has at most one level 1 heading."""

    def check_item(self, item: Item, declared: Declared) -> Iterator[Diagnostic]:
        found = _headings(item, 1)
        for heading in found[1 : MAX_FINDINGS + 1]:
            message = f"There is already a level 1 heading, on line {found[0].line}."
            yield item.finding(self.kind, message, line=heading.line)


class TitleMatchesH1(FieldCheck, frozen=True, tag="markdown_title_matches_h1"):
    """The item has `field`, and the first level 1 heading says the same, markup aside."""

    field: Text = "title"

    def fault(self, value: Any, item: Item) -> str:
        if not (found := _headings(item, 1)):
            return "has no level 1 heading to match"
        title = as_text(value).strip()
        if found[0].text == title or found[0].text == _parse_title(title):
            return ""
        return f"is {shown(value)}, but line {found[0].line} has {shown(found[0].text)}"


def _parse_title(title: str) -> str:
    return _parse_headings(f"# {title}", 1)[0].text


class NoLevelJumps(Check, frozen=True, tag="markdown_no_heading_level_jumps"):
    """No heading is more than one level below the one before it."""

    def check_item(self, item: Item, declared: Declared) -> Iterator[Diagnostic]:
        jumps = (pair for pair in pairwise(_headings(item)) if pair[1].level > pair[0].level + 1)
        for before, heading in islice(jumps, MAX_FINDINGS):
            message = f"The heading jumps from level {before.level} to level {heading.level}."
            yield item.finding(self.kind, message, line=heading.line)


class RequiredSection(Check, frozen=True, tag="markdown_required_section"):
    """The body has a heading, of any level, whose text is `heading`."""

    heading: Text

    def check_item(self, item: Item, declared: Declared) -> Iterator[Diagnostic]:
        if self.heading.strip() not in (heading.text for heading in _headings(item)):
            message = f"The section {shown(self.heading)} is missing."
            yield item.finding(self.kind, message, line=item.body_line)


class FenceLanguage(Check, frozen=True, tag="markdown_code_fence_language_required"):
    """Every fenced code block names its language."""

    def check_item(self, item: Item, declared: Declared) -> Iterator[Diagnostic]:
        bare = (line for event, line in _events(item) if event.get("CodeBlock") == {"Fenced": ""})
        for line in islice(bare, MAX_FINDINGS):
            yield item.finding(
                self.kind, "The code fence names no language.", line=line,
                hint="Write `text` after it if there is none.",
            )  # fmt: skip


class WritingTells(Check, frozen=True, tag="markdown_writing_tells"):
    """Warns of em dashes, emoji and the stock wording of language models, outside code."""

    def check_item(self, item: Item, declared: Declared) -> Iterator[Diagnostic]:
        tells = (
            (found, line)
            for event, line in _events(item)
            for found in re.finditer(_TELLS, event.get("Text", ""))
        )
        for found, line in islice(tells, MAX_FINDINGS):
            what = "an em dash" if found["dash"] else "emoji" if found["emoji"] else "stock wording"
            message = f"The text has {what}: {shown(found[0])}."
            yield item.finding(self.kind, message, line=line, severity="warning")


KINDS = (
    RequiresH1, SingleH1, TitleMatchesH1, NoLevelJumps, RequiredSection, FenceLanguage,
    WritingTells,
)  # fmt: skip
