"""What feedback is handed from above: search, and the sources that responses come from."""

from collections.abc import Callable
from functools import partial

from cdp_index.answers.search import engine
from cdp_index.answers.search.query import STOP_WORDS
from cdp_index.answers.search.results import Filters
from cdp_index.knowledge.feedback.facade import Feedback, FeedbackMatches, Mode
from cdp_index.knowledge.feedback.reading import read_items
from cdp_index.knowledge.feedback.submissions import FeedbackSource
from cdp_index.store.index.access import Access
from cdp_index.store.index.kinds import FEEDBACK
from cdp_index.store.index.view import View
from cdp_index.store.repo.trust import Trust
from cdp_index.store.vectors.facade import Vectors


def make_feedback(access: Access, vectors: Callable[[], Vectors], trust: Trust) -> Feedback:
    """Return `kb.feedback`."""
    return Feedback(access, vectors, _search, STOP_WORDS, partial(feedback_sources, trust))


def feedback_sources(trust: Trust) -> list[FeedbackSource]:
    """Return every source of responses."""
    # They load the HTTP client, which listing and searching never need.
    from cdp_index.providers.tables.files import table_source
    from cdp_index.providers.typeform.client import typeform_source

    return [typeform_source(trust), table_source()]


def _search(
    view: View, vectors: Vectors, query: str, limit: int, mode: Mode, ids: tuple[str, ...] | None
) -> FeedbackMatches:
    filters = Filters(kinds=(FEEDBACK.name,), ids=ids)
    found = engine.search(view, vectors, query, limit=limit, mode=mode, filters=filters)
    items = read_items(view, [hit.id for hit in found.hits])
    return FeedbackMatches(
        items, found.mode, found.pending, found.confident, found.stale, found.notice
    )
