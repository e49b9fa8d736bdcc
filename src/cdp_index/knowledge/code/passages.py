"""Cutting code into passages: a definition each, with small ones joined and long ones cut."""

from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from cdp_index.knowledge.code.outline import marks_of
from cdp_index.store.index.items import Passage

# In characters.
_AIM = 1000
_LONG = 1500
_TINY = 250
# Only one line of data can be longer. The item's body keeps all of it.
_MOST = 4000


class _Part(NamedTuple):
    """Lines from `start` up to `end`, counted from 0."""

    start: int
    end: int
    heading: str


def passages_of(path: str, text: str) -> list[Passage]:
    """Return passages that hold, in order, every line of `text` that is not blank."""
    lines = text.split("\n")
    offsets = [0, *accumulate(len(line) + 1 for line in lines)]
    marks = {0: ""} | marks_of(path, text, lines)
    starts = sorted(start for start in marks if start < len(lines))
    parts = [
        piece
        for start, end in pairwise([*starts, len(lines)])
        for piece in _cut(_Part(start, end, marks[start]), lines, offsets)
    ]
    trimmed = (each for part in parts if (each := _trimmed(part, lines)))
    return [
        Passage(start + 1, end, heading, text[offsets[start] : offsets[end] - 1][:_MOST])
        for start, end, heading in _joined(trimmed, offsets)
    ]


def _trimmed(part: _Part, lines: list[str]) -> _Part | None:
    start, end, heading = part
    while start < end and not lines[start].strip():
        start += 1
    while start < end and not lines[end - 1].strip():
        end -= 1
    return _Part(start, end, heading) if start < end else None


def _cut(part: _Part, lines: list[str], offsets: list[int]) -> Iterator[_Part]:
    start, end, heading = part
    while offsets[end] - offsets[start] > _LONG and end - start > 1:
        aim = offsets[start] + _AIM
        stop = bisect(offsets, offsets[start] + _LONG - _TINY, start + 2, end)
        first = min(bisect(offsets, aim - _AIM // 2, start + 1, end), stop - 1)
        _, best = min(
            (_break_cost(lines[at - 1], lines[at]) + abs(offsets[at] - aim) / 100, at)
            for at in range(first, stop)
        )
        yield _Part(start, best, heading)
        start = best
    yield _Part(start, end, heading)


def _break_cost(above: str, below: str) -> float:
    """Prefer a break after a blank line, far to the left, and never between a comment and code."""
    above, text = above.lstrip(), below.lstrip()
    if not text:
        return 100
    cost = len(below) - len(text) + (10 if above else 0)
    return cost + 20 * (above.startswith(("#", "//", "/*", "*")) or text[0] in ")]}")


def _joined(parts: Iterator[_Part], offsets: list[int]) -> list[_Part]:
    """Join tiny parts to their neighbours, under the heading of the largest one that has any."""
    joined: list[_Part] = []
    largest = 0
    for part in parts:
        size = offsets[part.end] - offsets[part.start]
        weight = size if part.heading else 0
        if joined and _fits(joined[-1], part, offsets):
            start, _, heading = joined[-1]
            joined[-1] = _Part(start, part.end, part.heading if weight > largest else heading)
            largest = max(largest, weight)
        else:
            joined.append(part)
            largest = weight
    return joined


def _fits(above: _Part, below: _Part, offsets: list[int]) -> bool:
    first, second = (offsets[part.end] - offsets[part.start] for part in (above, below))
    both = offsets[below.end] - offsets[above.start]
    # A lone closing bracket or `end` says nothing by itself.
    return (second < 40 and both <= _LONG) or (min(first, second) < _TINY and both <= _AIM)
