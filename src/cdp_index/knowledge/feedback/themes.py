"""Themes: groups of responses that say much the same, with their size, rating and trend."""

from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal

import apsw
import msgspec

from cdp_index.errors import ModelError, NotFoundError
from cdp_index.knowledge.feedback.periods import Period, Periods, compared, trend
from cdp_index.knowledge.feedback.reading import RESPONSE_ROWS, Selection
from cdp_index.knowledge.feedback.theme_ids import filters_code, theme_id
from cdp_index.store.index.items import as_json
from cdp_index.store.index.view import View
from cdp_index.store.records.text import shortened
from cdp_index.store.vectors.outbox import count_embedded, first_vectors

if TYPE_CHECKING:
    from cdp_index.knowledge.feedback.clusters import Matrix
    from cdp_index.store.vectors.facade import Vectors

# With a backlog up to this, `themes` embeds it first.
EMBED_AT_MOST = 500
_READ_CHARACTERS = 500
_QUOTES = 3
# A theme's name and quotes come from this many of its members.
_READ_MEMBERS = 150
_BATCH = 1000


class Quote(msgspec.Struct, frozen=True):
    """The start of a response that is typical of its theme."""

    id: str
    text: str


class Theme(msgspec.Struct, frozen=True, kw_only=True):
    """Responses on one subject. `members` has their ids, the most typical first.

    `earlier` and `later` count them in the two periods, and `series` in equal steps of both.
    `mean_score` is their mean rating on the `scale` that they were asked on, if they share one.
    """

    label: str
    count: int
    mean_rating: float | None
    trend: Literal["rising", "falling", "steady"]
    earlier: int
    later: int
    quotes: list[Quote]
    id: str = ""
    earlier_share: float | None = None
    later_share: float | None = None
    series: list[int] = []
    mean_score: float | None = None
    scale: tuple[int, int] | None = None
    members: list[str] = []


class Themes(msgspec.Struct, frozen=True, kw_only=True):
    """The largest of the themes `found` among `total` written responses.

    Of the `ungrouped`, `set_aside` have no subject. Trends compare the periods `earlier` and
    `later`, which meet at `midpoint`. `series` counts written responses in equal steps of both.
    """

    themes: list[Theme]
    total: int
    ungrouped: int
    midpoint: str | None
    mode: Literal["semantic", "lexical"]
    stale: bool
    notice: str | None = None
    found: int = 0
    set_aside: int = 0
    earlier: Period | None = None
    later: Period | None = None
    series: list[int] = []


class _Written(msgspec.Struct, gc=False):
    num: int
    id: str
    at: str
    rating: int | None
    score: float | None
    low: int | None
    high: int | None


def embed_backlog(vectors: "Vectors", db: apsw.Connection) -> None:
    """Embed what has no vector yet, unless that would be a long wait."""
    vectors.top_up(db)
    if 0 < vectors.pending(db) <= EMBED_AT_MOST:
        with suppress(ModelError):
            vectors.embed_records(db)


def find_themes(
    view: View, vectors: "Vectors", selection: Selection, limit: int | None, common: Container[str]
) -> Themes:
    """Group the responses that hold written text. `common` words say nothing of a subject."""
    from cdp_index.knowledge.feedback.grouping import group
    from cdp_index.knowledge.feedback.phrases import name_themes
    from cdp_index.knowledge.feedback.subjects import Words

    db, written = view.db, _written(view, selection)
    words = Words(db, (text for _, text in _starts(db, written)), common)
    kept = [written[row] for row in words.rows]
    nums = [each.num for each in kept]
    by_model = vectors.has_any(db) and count_embedded(db, nums) == len(nums)
    groups = group(words, _stored_vectors(db, nums) if by_model else None)
    groups.sort(key=lambda rows: (-len(rows), min(rows)))
    left = set(range(len(kept))).difference(*groups)
    members = [[kept[row] for row in rows] for rows in groups]
    texts = [list(_starts(db, _spread(each))) for each in members[:limit]]
    labels = name_themes(words, groups, [[text for _, text in each] for each in texts])
    times = sorted(each.at for each in written)
    periods = compared(times, selection.params.get("since"), selection.params.get("until"))
    code = filters_code(selection, times)
    themes = [
        _theme(theirs, label, _quotes(starts, label), code, periods, len(groups))
        for theirs, label, starts in zip(members, labels, texts, strict=False)
    ]
    return Themes(
        themes=themes,
        total=len(written),
        ungrouped=len(written) - sum(map(len, groups)),
        midpoint=periods.later.start if periods else None,
        mode="semantic" if by_model else "lexical",
        stale=view.stale,
        notice=None
        if by_model or not written
        else "Grouped by shared words. After `cdp-index build`, themes go by meaning.",
        found=len(groups),
        set_aside=len(written) - len(kept) + sum(map(words.is_verdict, left)),
        earlier=periods.earlier if periods else None,
        later=periods.later if periods else None,
        series=periods.series(times) if periods else [],
    )


def only_theme(found: Themes, given: str) -> Theme:
    """Return the theme with this id."""
    for theme in found.themes:
        if theme.id == given.strip().lower():
            return theme
    raise NotFoundError(
        f"No theme has the id {given[:64]!r}.",
        "An id changes with its theme's members. Take one from `cdp-index feedback themes`.",
    )


def _written(view: View, selection: Selection) -> list[_Written]:
    # Ids are hashes, so their order is a fair shuffle that every clone agrees on.
    rows = view.db.execute(
        f"""
        SELECT item.num, item.id, submitted_at, rating, score, scale_low, scale_high
        FROM {RESPONSE_ROWS}
        WHERE {selection.where(view)} AND EXISTS (
            SELECT 1 FROM feedback_answers
            WHERE feedback_item_id = item.id AND answer_type = 'text' AND answer_text != ''
        )
        ORDER BY item.id
        """,
        selection.params,
    )
    return [_Written(*row) for row in rows]


def _starts(db: apsw.Connection, written: Sequence[_Written]) -> Iterator[tuple[str, str]]:
    """Yield each response's id and the start of its text, of which only a batch is ever held."""
    for start in range(0, len(written), _BATCH):
        rows: list[Any] = db.execute(
            "SELECT item.id, substr(body, 1, :length) FROM json_each(:nums) AS wanted"
            " CROSS JOIN knowledge_items AS item ON item.num = wanted.value ORDER BY wanted.key",
            {
                "nums": as_json([each.num for each in written[start : start + _BATCH]]),
                "length": _READ_CHARACTERS,
            },
        ).fetchall()
        yield from rows


def _stored_vectors(db: apsw.Connection, nums: Sequence[int]) -> Callable[[int, int], "Matrix"]:
    import numpy as np

    def rows(start: int, stop: int) -> "Matrix":
        found = first_vectors(db, nums[start:stop])
        matrix = np.stack([np.frombuffer(vector, "<f2") for vector in found])
        # A damaged vector then matches nothing, until `doctor --fix` replaces it.
        return np.nan_to_num(matrix.astype(np.float32), posinf=0, neginf=0)

    return rows


def _spread(members: Sequence[_Written]) -> Sequence[_Written]:
    """Return the most typical members, and then some from all through the rest."""
    first = _READ_MEMBERS // 5
    return [*members[:first], *members[first :: len(members) // _READ_MEMBERS + 1]]


def _quotes(starts: Sequence[tuple[str, str]], label: str) -> list[Quote]:
    """Choose the most typical of those that bear out the name."""
    name = label.lower()
    starts = sorted(starts, key=lambda each: name not in each[1].lower())
    quotes: dict[str, Quote] = {}
    for item_id, start in starts:
        text = " ".join(start.split())
        quotes.setdefault(text.lower(), Quote(item_id, shortened(text, 240)))
        if len(quotes) == _QUOTES:
            break
    return list(quotes.values())


def _mean_score(members: Sequence[_Written]) -> tuple[float | None, tuple[int, int] | None]:
    scores = [each.score for each in members if each.score is not None]
    scales = {(e.low, e.high) for e in members if e.low is not None and e.high is not None}
    if len(scales) != 1 or not scores:
        return None, None
    return round(sum(scores) / len(scores), 2), scales.pop()


def _theme(
    members: Sequence[_Written],
    label: str,
    quotes: list[Quote],
    code: str,
    periods: Periods | None,
    rivals: int,
) -> Theme:
    ids = [each.id for each in members]
    ratings = [each.rating for each in members if each.rating]
    mean_score, scale = _mean_score(members)
    series = periods.series(sorted(each.at for each in members)) if periods else []
    earlier, later = sum(series[: len(series) // 2]), sum(series[len(series) // 2 :])
    before, after = (periods.earlier.total, periods.later.total) if periods else (0, 0)
    return Theme(
        id=theme_id(ids, code),
        label=label,
        count=len(members),
        mean_rating=round(sum(ratings) / len(ratings), 2) if ratings else None,
        trend=trend(earlier, before, later, after, rivals),
        earlier=earlier,
        later=later,
        earlier_share=round(earlier / before, 4) if before else None,
        later_share=round(later / after, 4) if after else None,
        series=series,
        mean_score=mean_score,
        scale=scale,
        quotes=quotes,
        members=ids,
    )
