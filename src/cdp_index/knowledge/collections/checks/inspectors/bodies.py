"""`markdown_body`: the shapes of headings, and the sections that recur."""

from collections.abc import Sequence
from itertools import pairwise

import msgspec

from cdp_index.knowledge.collections.checks.inspectors.counts import tally
from cdp_index.knowledge.documents.passages import Heading


class BodyProfile(msgspec.Struct, frozen=True):
    """Each number is a count of items."""

    # The heading levels that a body uses, such as `H1 H2`.
    shapes: dict[str, int]
    no_h1: int
    one_h1: int
    several_h1: int
    level_jumps: int
    # Headings that two or more items share, with their marks: `## Usage`.
    sections: dict[str, int]


def markdown_body(bodies: Sequence[Sequence[Heading]]) -> BodyProfile:
    """Profile the headings of each body."""
    levels = [[heading.level for heading in headings] for headings in bodies]
    sections = tally(
        section
        for headings in bodies
        for section in {f"{'#' * each.level} {each.text}" for each in headings if each.text}
    )
    return BodyProfile(
        shapes=tally(
            " ".join(f"H{level}" for level in sorted(set(used))) or "none" for used in levels
        ),
        no_h1=sum(1 not in used for used in levels),
        one_h1=sum(used.count(1) == 1 for used in levels),
        several_h1=sum(used.count(1) > 1 for used in levels),
        level_jumps=sum(any(b > a + 1 for a, b in pairwise(used)) for used in levels),
        sections={section: count for section, count in sections.items() if count > 1},
    )
