"""The releases of a changelog that does not mark them as headings."""

import re
from collections.abc import Sequence

from cdp_index.documents.passages import Heading

_VERSION = r"v?\d+\.\d+|\d{4}-\d\d-\d\d"
# `1.2.0 (2024-05-01)`, `**Version 1.2**`, `Changes in 1.2:`, `tool (1.2-1) stable` or a date.
_RELEASE = re.compile(
    rf"(?:\*\*|\* (?=Note|Version|Release|Changes)|=+ )?"
    rf"(?:[A-Za-z][\w-]* ){{0,4}}[\[(]?(?:{_VERSION})"
)
_MAX_RELEASE_CHARS = 100


def names_release(heading: str) -> bool:
    """Say whether a heading has a version or a date."""
    return bool(re.search(_VERSION, heading[:_MAX_RELEASE_CHARS]))


def with_releases(headings: Sequence[Heading], body: str, first_line: int) -> list[Heading]:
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
