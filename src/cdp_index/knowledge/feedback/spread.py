"""How ratings are spread over the scales that they were asked on."""

from itertools import groupby

import msgspec

from cdp_index.knowledge.feedback.reading import RESPONSE_ROWS, Selection
from cdp_index.store.index.view import View

# A copy from before scores were kept has only the rating.
_POINT = "CAST(round(coalesce(score, rating)) AS INTEGER)"
_SCALE = "coalesce(scale_low, 1), coalesce(scale_high, 5)"
# On a longer scale, only the points that someone chose are listed.
_LONGEST = 10


class Spread(msgspec.Struct, frozen=True):
    """The ratings on one scale. `counts` has each whole point's, the highest first."""

    low: int
    high: int
    mean: float
    total: int
    counts: dict[int, int]


def spreads(view: View, selection: Selection) -> list[Spread]:
    """Return a spread for each scale, the most used first."""
    rows = view.db.execute(
        f"""
        SELECT {_SCALE}, {_POINT}, count(*), total(coalesce(score, rating)) FROM {RESPONSE_ROWS}
        WHERE {selection.where(view)} AND rating IS NOT NULL
        GROUP BY 1, 2, 3 ORDER BY 1, 2, 3 DESC
        """,
        selection.params,
    )
    found = []
    for (low, high), group in groupby(rows, key=lambda row: row[:2]):
        _, _, points, counts, sums = zip(*group, strict=True)
        empty = dict.fromkeys(range(high, low - 1, -1), 0) if high - low <= _LONGEST else {}
        chosen, total = dict(zip(points, counts, strict=True)), sum(counts)
        found.append(Spread(low, high, round(sum(sums) / total, 2), total, empty | chosen))
    return sorted(found, key=lambda each: -each.total)


def scoring(view: View, selection: Selection, point: int, low: int, high: int) -> Selection:
    """Narrow `selection` to the responses that chose this point of this scale."""
    rows = view.db.execute(
        f"SELECT item.id FROM {RESPONSE_ROWS} WHERE {selection.where(view)}"
        f" AND ({_POINT}, {_SCALE}) = (:point, :low, :high)",
        selection.params | {"point": point, "low": low, "high": high},
    )
    return selection.among([item_id for (item_id,) in rows])
