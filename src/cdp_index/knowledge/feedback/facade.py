"""`kb.feedback`: reading, sorting and reviewing responses."""

import builtins
from collections.abc import Callable, Container, Sequence
from typing import TYPE_CHECKING, Literal

import msgspec

from cdp_index.errors import UsageError
from cdp_index.knowledge.feedback import reading
from cdp_index.knowledge.feedback.reading import FeedbackDetail, FeedbackItem, FeedbackList, select
from cdp_index.knowledge.feedback.theme_ids import selection_of
from cdp_index.knowledge.feedback.themes import (
    Theme,
    Themes,
    embed_backlog,
    find_themes,
    only_theme,
)
from cdp_index.store.index.access import Access
from cdp_index.store.index.view import View
from cdp_index.store.records.arguments import several
from cdp_index.store.records.moments import Moment
from cdp_index.store.vectors.facade import Vectors

if TYPE_CHECKING:
    from cdp_index.knowledge.feedback.review import Approved, Preview, Waiting
    from cdp_index.knowledge.feedback.submissions import FeedbackSource

Mode = Literal["auto", "lexical", "semantic"]
_Ratings = int | Sequence[int] | None


class FeedbackMatches(msgspec.Struct, frozen=True):
    """Responses, best first. The other fields are those of a `SearchResult`."""

    items: list[FeedbackItem]
    mode: Mode
    pending: int
    confident: bool
    stale: bool
    notice: str | None


# Given a query, a limit, a mode, and the ids to choose among or None for all.
Search = Callable[[View, Vectors, str, int, Mode, tuple[str, ...] | None], FeedbackMatches]


class Feedback:
    """Responses. An `id` may be the start of one, or the provider's id for the response."""

    def __init__(
        self,
        access: Access,
        vectors: Callable[[], Vectors],
        search: Search,
        stop_words: Container[str],
        sources: Callable[[], Sequence["FeedbackSource"]],
    ) -> None:
        self._access, self._vectors, self._search = access, vectors, search
        self._stop_words, self._sources = stop_words, sources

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
        sentiment: str | None = None,
        severity: str | None = None,
        tag: str | None = None,
        note: str | None = None,
    ) -> FeedbackMatches:
        """Find the responses that best fit `query`, among those that pass the filters.

        :param query: Words or a question.
        :param limit: The most responses to return.
        :param mode: `lexical` matches words, `semantic` meaning, and `auto` both if it can.
        :param since: The earliest time of submission: a date, a time, or a span such as `30d`.
        :param until: The latest time of submission. A date includes its whole day.
        :param rating: Only these ratings, from 1 to 5.
        :param area: Only responses about this area.
        :param type: Only responses of this type.
        :param triage: Only responses with this triage status.
        :param sentiment: Only responses with this sentiment.
        :param severity: Only responses of this severity.
        :param tag: Only responses with this tag.
        :param note: Only responses whose note holds this text.

        Example::

            for item in kb.feedback.search("slow export", rating=[1, 2]).items:
                print(item.id, item.text)
        """
        selection = select(since, until, rating, area, type, triage, sentiment, severity, tag, note)
        vectors = self._vectors()

        def find(view: View) -> FeedbackMatches:
            ids = tuple(reading.selected_ids(view, selection)) if selection.params else None
            return self._search(view, vectors, query, limit, mode, ids)

        return self._access.read(find, prepare=None if mode == "lexical" else vectors.top_up)

    def show(self, id: str) -> FeedbackDetail:
        """Return one response, with its answers and attachments.

        :param id: The response's id, the start of it, or the provider's id for it.
        """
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
        sentiment: str | None = None,
        severity: str | None = None,
        tag: str | None = None,
        note: str | None = None,
    ) -> Themes:
        """Group similar responses, the largest group first.

        :param limit: The most themes to return.
        :param since: The earliest time of submission: a date, a time, or a span such as `30d`.
        :param until: The latest time of submission. A date includes its whole day.
        :param rating: Only these ratings, from 1 to 5.
        :param area: Only responses about this area.
        :param type: Only responses of this type.
        :param triage: Only responses with this triage status.
        :param sentiment: Only responses with this sentiment.
        :param severity: Only responses of this severity.
        :param tag: Only responses with this tag.
        :param note: Only responses whose note holds this text.

        Example::

            for theme in kb.feedback.themes(since="90d").themes:
                print(theme.count, theme.label, theme.trend)
        """
        selection = select(since, until, rating, area, type, triage, sentiment, severity, tag, note)
        reading.check_limit(limit)
        return self._themes(selection, limit)

    def theme(self, id: str) -> Theme:
        """Return one theme. An id stands for exactly the responses that it was shown with.

        :param id: An id that `themes` gave, with whichever filters.
        """
        return only_theme(self._themes(selection_of(id), None), id)

    def _themes(self, selection: reading.Selection, limit: int | None) -> Themes:
        vectors = self._vectors()

        return self._access.read(
            lambda view: find_themes(view, vectors, selection, limit, self._stop_words),
            prepare=lambda db: embed_backlog(vectors, db),
        )

    def areas(
        self,
        *,
        since: Moment | None = None,
        until: Moment | None = None,
        rating: _Ratings = None,
        area: str | None = None,
        type: str | None = None,
        triage: str | None = None,
        sentiment: str | None = None,
        severity: str | None = None,
        tag: str | None = None,
        note: str | None = None,
    ) -> builtins.list[reading.AreaCount]:
        """Count the responses of each area, the largest first. One that names two counts in both.

        :param since: The earliest time of submission: a date, a time, or a span such as `30d`.
        :param until: The latest time of submission. A date includes its whole day.
        :param rating: Only these ratings, from 1 to 5.
        :param area: Only responses about this area.
        :param type: Only responses of this type.
        :param triage: Only responses with this triage status.
        :param sentiment: Only responses with this sentiment.
        :param severity: Only responses of this severity.
        :param tag: Only responses with this tag.
        :param note: Only responses whose note holds this text.
        """
        selection = select(since, until, rating, area, type, triage, sentiment, severity, tag, note)
        return self._access.read(lambda view: reading.count_areas(view, selection))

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
        theme: str | None = None,
    ) -> builtins.list[FeedbackItem]:
        """Sort responses. A field that is None is kept, and an empty one is cleared.

        :param ids: One or more ids, starts of ids, or the provider's ids.
        :param status: The new triage status, such as `planned` or `done`. It cannot be cleared.
        :param type: What kind of feedback it is, such as `bug`.
        :param area: The part of the product that it is about.
        :param sentiment: How the respondent feels.
        :param severity: How much it matters.
        :param note: The team's note, which the public never sees.
        :param tags: Tags to add to those that it has.
        :param theme: Also sort every member of the theme with this id. `ids` may then be empty.

        Example::

            newest = kb.feedback.list(1).items[0]
            kb.feedback.triage(newest.id, status="planned", area="export")
        """
        from cdp_index.knowledge.feedback.triage import triage

        given = {
            "status": status, "type": type, "area": area,
            "sentiment": sentiment, "severity": severity, "note": note,
        }  # fmt: skip
        members = [] if theme is None else self.theme(theme).members
        return self._access.write(
            lambda writer: triage(writer, several(ids), given, several(tags), members)
        )

    def waiting(self) -> builtins.list["Waiting"]:
        """Return the responses that wait for a review, oldest first."""
        from cdp_index.knowledge.feedback.review import waiting

        return self._access.read(waiting)

    def preview(
        self, id: str, *, attachments: bool = False, mask: str | Sequence[str] = ()
    ) -> "Preview":
        """Return what `review` would approve. What this machine lacks is fetched with the token.

        :param id: The response's id, the start of it, or the provider's id for it.
        :param attachments: Also copy its uploads to the local folder, to be opened and approved.
        :param mask: Phrases to replace with `[masked]`, for good once `review` approves it.
        """
        from cdp_index.knowledge.feedback.originals import fetch_lacking
        from cdp_index.knowledge.feedback.review import preview, reviewable

        stored = self._access.read(lambda view: reviewable(view, id))
        fetch_lacking(self._access, self._sources(), stored, attachments=attachments)
        repo, item_id = self._access.index.repo, stored.record.id
        return self._access.read(
            lambda view: preview(view, repo, reviewable(view, item_id), attachments, several(mask))
        )

    def review(self, preview: "Preview", visibility: "Approved" = "public") -> FeedbackDetail:
        """Approve exactly what `preview` showed, and move its attachments into the repository.

        :param preview: What `preview` returned. A response that has changed since is refused.
        :param visibility: Who may read it from now on: `public` or `internal`.

        Example::

            preview = kb.feedback.preview(kb.feedback.waiting()[0].id)
            print(preview.answers)
            kb.feedback.review(preview, "internal")
        """
        from cdp_index.knowledge.feedback.review import approve

        if visibility not in ("public", "internal"):
            raise UsageError(
                f"A review cannot approve for {visibility!r}.", "Use public or internal."
            )
        moves = bool(preview.attachments)
        self._access.write(
            lambda writer: approve(
                writer, preview.id, preview.wording, visibility, moves, preview.mask
            )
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
        sentiment: str | None = None,
        severity: str | None = None,
        tag: str | None = None,
        note: str | None = None,
        theme: str | None = None,
        offset: int = 0,
    ) -> FeedbackList:
        """Return the newest responses that pass the filters.

        :param limit: The most responses to return. The total and mean rating cover all that pass.
        :param since: The earliest time of submission: a date, a time, or a span such as `30d`.
        :param until: The latest time of submission. A date includes its whole day.
        :param rating: Only these ratings, from 1 to 5.
        :param area: Only responses about this area.
        :param type: Only responses of this type.
        :param triage: Only responses with this triage status.
        :param sentiment: Only responses with this sentiment.
        :param severity: Only responses of this severity.
        :param tag: Only responses with this tag.
        :param note: Only responses whose note holds this text.
        :param theme: Only the members of the theme with this id.
        :param offset: How many of the newest to skip, for a later page.

        Example::

            found = kb.feedback.list(since="30d", triage="new")
            print(found.total, found.mean_rating)
        """
        selection = select(since, until, rating, area, type, triage, sentiment, severity, tag, note)
        if theme is not None:
            selection = selection.among(self.theme(theme).members)
        return self._access.read(
            lambda view: reading.list_responses(view, selection, limit, offset)
        )
