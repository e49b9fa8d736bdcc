"""How ratings are spread."""

from cdp_index.knowledge.feedback.reading import RESPONSE_ROWS, Selection
from cdp_index.store.index.view import View


def count_ratings(view: View, selection: Selection) -> dict[int, int]:
    """Return how many responses gave each rating, the highest first."""
    rows = view.db.execute(
        f"SELECT rating, count(*) FROM {RESPONSE_ROWS}"
        f" WHERE {selection.where(view)} AND rating IS NOT NULL GROUP BY 1 ORDER BY 1 DESC",
        selection.params,
    )
    return dict(rows)
