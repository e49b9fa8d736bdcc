"""Reading a rating that is written as a number, as stars or in words."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from cdp_index.errors import UsageError
from cdp_index.providers import guesses

Scale = tuple[int, int]
_MOST = r"(?:very|extremely|strongly|highly|completely)"
_SOME = r"(?:(?:somewhat|slightly|fairly|moderately) )?"
_BAD = r"(?:dissatisfied|unsatisfied|unhappy|disagree|unlikely|difficult|bad|poor|negative)"
_GOOD = r"(?:satisfied|happy|agree|likely|easy|good|positive)"
_WORDS = (
    rf"one( star)?|{_MOST} {_BAD}|terrible|awful|not at all \w+|thumbs down|👎",
    rf"two( stars)?|{_SOME}{_BAD}|not (so |very )?{_GOOD}",
    r"three( stars)?|neutral|neither .+ nor .+|ok|okay|average|fair",
    rf"four( stars)?|{_SOME}{_GOOD}",
    rf"five( stars)?|{_MOST} {_GOOD}|excellent|great|amazing|thumbs up|👍",
)
# A support desk's two answers are the ends of its scale.
_TWO_WAY = {"bad": 1.0, "good": 5.0}
_NO_ANSWER = re.compile(r"(un|not )?offered|n/?a|none|null|nan|unrated|not rated|-+|")
_NUMBER = re.compile(
    r"(?:rated )?(\d{1,3}(?:[.,]\d{1,6})?(?:e\+0[012])?)"
    r"(?: ?(?:/|out of|of) ?(\d{1,3})(?: stars?)?| ?(?:stars?|[★⭐])| ?[-–=:(] ?[^\W\d].*)?"
)


class Scores(NamedTuple):
    """A column's ratings, with None for a cell that holds none."""

    values: list[float | None]
    scale: Scale
    # The positions of cells that hold something else, or a number off the scale.
    unread: list[int]


def read_scale(text: str) -> Scale:
    """Read a scale such as `0-10`."""
    match = re.fullmatch(r"(\d{1,3}) ?(?:-|–|to|\.\.) ?(\d{1,3})", text.strip())
    if not match or int(match[1]) >= int(match[2]):
        raise UsageError(f"{text[:40]!r} is not a scale.", "Give its ends, such as 0-10 or 1-7.")
    return int(match[1]), int(match[2])


def read_scores(title: str, cells: Sequence[str], scale: Scale | None) -> Scores | None:
    """Return a column's ratings, or None if most of its answers are something else."""
    texts = {cell: " ".join(cell[:80].lower().replace("\ufe0f", "").split()) for cell in set(cells)}
    given = {cell: text for cell, text in texts.items() if not _NO_ANSWER.fullmatch(text)}
    is_two_way = set(given.values()) <= set(_TWO_WAY)
    read = {c: (_TWO_WAY[text], 5) if is_two_way else _score(text) for c, text in given.items()}
    found = [each for cell in cells if (each := read.get(cell))]
    if not found or not (scale := scale or _scale(title, found)):
        return None
    fitting = {c: each[0] for c, each in read.items() if each and scale[0] <= each[0] <= scale[1]}
    values = [fitting.get(cell) for cell in cells]
    unread = [at for at, cell in enumerate(cells) if cell in given and cell not in fitting]
    is_mostly_read = len(unread) <= len(values) - values.count(None)
    return Scores(values, scale, unread) if is_mostly_read else None


def _score(text: str) -> tuple[float, int | None] | None:
    """Return a rating, and the top of its scale if the cell shows that."""
    if number := _NUMBER.fullmatch(text):
        return float(number[1].replace(",", ".")), int(number[2]) if number[2] else None
    if stars := re.fullmatch(r"([★⭐*]+)(½?)(☆*)", text.replace(" ", "")):
        return len(stars[1]) + len(stars[2]) / 2, len(stars[0]) if stars[3] else None
    return next(((at, 5) for at, form in enumerate(_WORDS, 1) if re.fullmatch(form, text)), None)


def _scale(title: str, found: list[tuple[float, int | None]]) -> Scale | None:
    values, tops = [value for value, _ in found], {top for _, top in found if top}
    if len(tops) == 1 and (top := tops.pop()) > 1:
        return (0 if top > 7 or 0 in values else 1), top
    small = [each for each in values if each <= 10]
    # Mostly larger numbers are counts or points, and a few are slips.
    if tops or len(small) < 0.8 * len(values) or guesses.is_yes_no(title, small):
        return None
    return guesses.scale(title, None, small)
