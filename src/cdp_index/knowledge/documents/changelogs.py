"""The releases of a changelog: which headings are one, and which lines are such a heading."""

import re
from collections.abc import Sequence

from cdp_index.knowledge.documents.passages import Heading

_VERSION = r"v?\d+\.\d+|\d{4}-\d\d-\d\d"
# `1.2.0 (2024-05-01)`, `**Version 1.2**`, `Changes in 1.2:`, `tool (1.2-1) stable` or a date.
_RELEASE = re.compile(
    rf"(?:\*\*|\* (?=Note|Version|Release|Changes)|=+ )?"
    rf"(?:[A-Za-z][\w-]* ){{0,4}}[\[(]?(?:{_VERSION})"
)
_PENDING = re.compile(
    r"(?i)\bunreleased\b|^\W*(?:tb[ad]|upcoming|next|pending|head|main|master|in development)\b"
    r"(?![.-]\w)"
)
_WHOLE_LOG = re.compile(r"(?i)change|history|news|releases|notes|\bnew\b")
_MAX_RELEASE_CHARS = 100


def names_release(heading: str) -> bool:
    """Say whether a heading has a version or a date."""
    return bool(re.search(_VERSION, heading[:_MAX_RELEASE_CHARS]))


def is_release(title: str, headings: Sequence[Heading]) -> bool:
    """Say whether what looks like a changelog's title only heads its newest release."""
    if names_release(title) or _PENDING.search(title):
        return True
    level = next((each.level for each in headings if each.text == title), None)
    has_peers = any(each.level == level and names_release(each.text) for each in headings)
    return has_peers and not _WHOLE_LOG.search(title)


def with_releases(headings: Sequence[Heading], body: str, first_line: int) -> list[Heading]:
    """Return the headings that cut a changelog. No release stands under "Unreleased"."""
    found = _with_unmarked(headings, body, first_line)
    if found and _PENDING.search(found[0].text):
        for at, heading in enumerate(found[1:], 1):
            if heading.level <= found[0].level:
                break
            if _RELEASE.match(heading.text):
                return [*found[:at], Heading(found[0].level, "", heading.line), *found[at:]]
    return found


def _with_unmarked(headings: Sequence[Heading], body: str, first_line: int) -> list[Heading]:
    """Return `headings`, with the lines that open a release unless some already do."""
    if sum(names_release(heading.text) for heading in headings) > 1:
        return list(headings)
    by_line = {heading.line: heading for heading in headings}
    above = ""
    for number, line in enumerate(body.split("\n"), first_line):
        is_apart = not above[:1].isalnum() or (above[:1].isdigit() and line[:1].isdigit())
        is_short = len(line) <= _MAX_RELEASE_CHARS and not line.rstrip().endswith((".", ","))
        if is_apart and is_short and _RELEASE.match(line):
            text = " ".join(re.sub(r"<[^<>]*>|\S+@\S+", "", line).strip("*=: ").split())
            by_line[number] = Heading(2, text, number)
        above = line
    return [by_line[number] for number in sorted(by_line)]
