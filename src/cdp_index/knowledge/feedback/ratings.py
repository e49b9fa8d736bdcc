"""How ratings are spread."""

import msgspec

from cdp_index.knowledge.feedback.reading import RESPONSE_ROWS, Selection
from cdp_index.store.index.view import View


class MeanScore(msgspec.Struct, frozen=True):
    """The mean of `count` ratings, on a scale from `low` to `high`."""

    mean: float
    low: int
    high: int
    count: int


def count_ratings(view: View, selection: Selection) -> dict[int, int]:
    """Return how many responses gave each rating, the highest first."""
    rows = view.db.execute(
        f"SELECT rating, count(*) FROM {RESPONSE_ROWS}"
        f" WHERE {selection.where(view)} AND rating IS NOT NULL GROUP BY 1 ORDER BY 1 DESC",
        selection.params,
    )
    return dict(rows)


def mean_score(view: View, selection: Selection) -> MeanScore | None:
    """Return the mean on the responses' own scale, or on 1 to 5 if their scales differ."""
    scales = view.db.execute(
        f"""
        SELECT avg(coalesce(score, rating)), coalesce(scale_low, 1), coalesce(scale_high, 5),
            count(*), sum(rating)
        FROM {RESPONSE_ROWS} WHERE {selection.where(view)} AND rating IS NOT NULL GROUP BY 2, 3
        """,
        selection.params,
    ).fetchall()
    if not scales:
        return None
    if len(scales) == 1:
        mean, low, high, count, _ = scales[0]
        return MeanScore(round(mean, 2), low, high, count)
    count = sum(each[3] for each in scales)
    return MeanScore(round(sum(each[4] for each in scales) / count, 2), 1, 5, count)
