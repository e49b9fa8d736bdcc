"""`kb.feedback`: reading, sorting and reviewing responses."""

import builtins
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import apsw
import msgspec

from cdp_index.answers.search import engine
from cdp_index.answers.search.query import STOP_WORDS
from cdp_index.answers.search.results import Filters, Mode
from cdp_index.errors import ModelError, UsageError
from cdp_index.knowledge.feedback import reading
from cdp_index.knowledge.feedback.reading import FeedbackDetail, FeedbackItem, FeedbackList, select
from cdp_index.knowledge.feedback.themes import EMBED_AT_MOST, Themes, find_themes
from cdp_index.store.index.access import Access
from cdp_index.store.index.view import View
from cdp_index.store.records.arguments import several
from cdp_index.store.records.moments import Moment
from cdp_index.store.repo.trust import Trust
from cdp_index.store.vectors.facade import Vectors

if TYPE_CHECKING:
    from cdp_index.knowledge.feedback.review import Approved, Preview, Waiting

_Ratings = int | Sequence[int] | None


class FeedbackMatches(msgspec.Struct, frozen=True):
    """Responses, best first. The other fields are those of a `SearchResult`."""

    items: list[FeedbackItem]
    mode: Mode
    pending: int
    confident: bool
    stale: bool
    notice: str | None


class Feedback:
    """Responses. An `id` may be the start of one, or the provider's id for the response."""

    def __init__(self, access: Access, vectors: Callable[[], Vectors], trust: Trust) -> None:
        self._access, self._vectors, self._trust = access, vectors, trust

    def search(
        self,
        query: str,
        limit: int = 10,
        mode: Mode = "auto",
        *,
        since: Moment | None = None,
        until: Moment | None = None,
        rating: _Ratings = None,
        area: str | None = None,
        type: str | None = None,
        triage: str | None = None,
    ) -> FeedbackMatches:
        """Find the responses that best fit `query`, among those that pass the filters."""
        selection, vectors = select(since, until, rating, area, type, triage), self._vectors()

        def find(view: View) -> FeedbackMatches:
            ids = tuple(reading.selected_ids(view, selection)) if selection.params else None
            filters = Filters(kinds=("feedback",), ids=ids)
            found = engine.search(view, vectors, query, limit=limit, mode=mode, filters=filters)
            items = reading.read_items(view, [hit.id for hit in found.hits])
            return FeedbackMatches(
                items, found.mode, found.pending, found.confident, found.stale, found.notice
            )

        return self._access.read(find, prepare=None if mode == "lexical" else vectors.top_up)

    def show(self, id: str) -> FeedbackDetail:
        """Return one response, with its answers and attachments."""
        return self._access.read(lambda view: reading.show_response(view, id))

    def themes(
        self,
        limit: int = 10,
        *,
        since: Moment | None = None,
        until: Moment | None = None,
        rating: _Ratings = None,
        area: str | None = None,
        type: str | None = None,
        triage: str | None = None,
    ) -> Themes:
        """Group similar responses, the largest group first."""
        selection, vectors = select(since, until, rating, area, type, triage), self._vectors()

        def embed(db: apsw.Connection) -> None:
            vectors.top_up(db)
            if 0 < vectors.pending(db) <= EMBED_AT_MOST:
                with suppress(ModelError):
                    vectors.embed_records(db)

        return self._access.read(
            lambda view: find_themes(view, vectors, selection, limit, STOP_WORDS), prepare=embed
        )

    def triage(
        self,
        ids: str | Sequence[str],
        *,
        status: str | None = None,
        type: str | None = None,
        area: str | None = None,
        sentiment: str | None = None,
        severity: str | None = None,
        note: str | None = None,
        tags: str | Sequence[str] = (),
    ) -> builtins.list[FeedbackItem]:
        """Sort responses. A field that is None is kept, and an empty one is cleared."""
        from cdp_index.knowledge.feedback.triage import triage

        given = {
            "status": status, "type": type, "area": area,
            "sentiment": sentiment, "severity": severity, "note": note,
        }  # fmt: skip
        return self._access.write(lambda writer: triage(writer, several(ids), given, several(tags)))

    def waiting(self) -> builtins.list["Waiting"]:
        """Return the responses that wait for a review, oldest first."""
        from cdp_index.knowledge.feedback.review import waiting

        return self._access.read(waiting)

    def preview(self, id: str, *, attachments: bool = False) -> "Preview":
        """Return what `review` would approve. What this machine lacks is fetched with the token."""
        from cdp_index.knowledge.feedback.review import preview, reviewable
        from cdp_index.providers.typeform.originals import fetch_lacking

        stored = self._access.read(lambda view: reviewable(view, id))
        fetch_lacking(self._access, self._trust, stored, attachments=attachments)
        repo, item_id = self._access.index.repo, stored.record.id
        return self._access.read(
            lambda view: preview(view, repo, reviewable(view, item_id), attachments)
        )

    def review(self, preview: "Preview", visibility: "Approved" = "public") -> FeedbackDetail:
        """Approve exactly what `preview` showed, and move its attachments into the repository."""
        from cdp_index.knowledge.feedback.review import approve

        if visibility not in ("public", "internal"):
            raise UsageError(
                f"A review cannot approve for {visibility!r}.", "Use public or internal."
            )
        moves = bool(preview.attachments)
        self._access.write(
            lambda writer: approve(writer, preview.id, preview.wording, visibility, moves)
        )
        return self.show(preview.id)

    def list(
        self,
        limit: int = 20,
        *,
        since: Moment | None = None,
        until: Moment | None = None,
        rating: _Ratings = None,
        area: str | None = None,
        type: str | None = None,
        triage: str | None = None,
    ) -> FeedbackList:
        """Return the newest responses. `since` and `until` take a date, or a span such as `30d`."""
        selection = select(since, until, rating, area, type, triage)
        return self._access.read(lambda view: reading.list_responses(view, selection, limit))
