"""Sorting responses: each call adds events, which outlast every later sync."""

from collections.abc import Mapping, Sequence
from typing import Any

from cdp_index.errors import UsageError
from cdp_index.knowledge.feedback.fold import RESPONSES, current
from cdp_index.knowledge.feedback.reading import (
    FeedbackItem,
    find_response,
    read_items,
    triage_status,
)
from cdp_index.knowledge.feedback.records import TRIAGE_STREAM, Triage
from cdp_index.store.index.writer import Writer
from cdp_index.store.records.checks import check_record


def triage(
    writer: Writer,
    references: Sequence[str],
    given: Mapping[str, str | None],
    tags: Sequence[str],
    members: Sequence[str] = (),
) -> list[FeedbackItem]:
    """Set the fields that are not None on each response. An empty text clears a field.

    `members` are whole ids, which need no looking up.
    """
    changes: dict[str, Any] = {
        name: value.strip() if name == "note" else value.strip().lower()
        for name, value in given.items()
        if value is not None
    }
    if "status" in changes:
        changes["status"] = triage_status(changes["status"])
    if names := {tag.strip().lower().removeprefix("#") for tag in tags} - {""}:
        changes["tags"] = tuple(sorted(names))
    if not changes or not (references or members):
        raise UsageError(
            "There is nothing to change.",
            "Name a response or a theme, "
            "and give a status, type, area, sentiment, severity, note or tag.",
        )
    ids = list(
        dict.fromkeys([*(find_response(writer.view, each) for each in references), *members])
    )
    homes: dict[tuple[str, bool], list[Triage]] = {}
    for stored in filter(None, map(current, RESPONSES.stored(writer.view.db, ids).values())):
        # An event lives beside its response, so a tracked one never names a private response.
        event = Triage(**writer.header(), item=stored.record.id, **changes)
        homes.setdefault((stored.project, stored.is_private), []).append(event)
    check_record(changes, tracked=not all(is_private for _, is_private in homes))
    for (slug, is_private), events in homes.items():
        project = writer.projects.named(slug)
        writer.append(TRIAGE_STREAM, project, "private" if is_private else "internal", events)
    return read_items(writer.view, ids)
