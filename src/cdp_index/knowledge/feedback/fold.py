"""Deriving each response's rows from its snapshot lines and the events about it."""

from collections.abc import Iterator, Sequence

import apsw
import msgspec

from cdp_index.knowledge.feedback.records import (
    TRIAGE_STREAM,
    Answer,
    Approve,
    Response,
    Review,
    Triage,
    TriageEvent,
)
from cdp_index.store.index.events import EventLoader, Logged
from cdp_index.store.index.items import Item, as_json, drop_items, put_items, stable_id
from cdp_index.store.index.snapshots import SnapshotLoader, Stored
from cdp_index.store.records.audiences import is_tracked
from cdp_index.store.records.events import Forget
from cdp_index.store.repo.sections import Visibility

Row = tuple[str | int | None, ...]
_SORTED_BY = ("status", "type", "area", "sentiment", "severity", "note")


def current(copies: Sequence[Stored[Response]]) -> Stored[Response] | None:
    """Return the copy that stands for a response: the newest that is not a stub, else a stub."""
    # Of two that are as new, the tracked one has been released.
    return max(
        reversed(copies),
        key=lambda each: (not each.record.withheld, each.record.updated_at, not each.is_private),
        default=None,
    )


def _store(db: apsw.Connection, found: dict[str, list[Stored[Response]]]) -> None:
    logs = TRIAGE.events_of(db, list(found))
    items, rows, gone = [], [], []
    answers: list[Row] = []
    attachments: list[Row] = []
    for item_id, copies in found.items():
        stored = current(copies)
        # A private note must not show on a response that the team can read.
        is_shared = bool(stored and not stored.is_private)
        events = [
            each.event
            for each in logs[item_id]
            if not (each.is_private and is_shared) or isinstance(each.event, Forget)
        ]
        if not stored or stored.record.withheld or any(isinstance(e, Forget) for e in events):
            gone.append(item_id)
            continue
        response, sorting = stored.record, _sorting(stored.record, events)
        items.append(_item(stored, events, sorting))
        rows.append((
            item_id, response.rating, sorting["type"], sorting["area"], response.landed_at,
            response.at, sorting["sentiment"], sorting["severity"], sorting["status"],
            *_score(response),
        ))  # fmt: skip
        answers += _answers(response)
        attachments += _attachments(response, events)
    drop_items(db, gone, kind="feedback")
    put_items(db, items)
    db.executemany("INSERT INTO feedback_items VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    db.executemany("INSERT INTO feedback_answers VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", answers)
    db.executemany("INSERT INTO attachments VALUES (?, ?, NULL, ?, ?, ?, ?, ?, ?)", attachments)


def _score(response: Response) -> tuple[float | None, int | None, int | None]:
    if response.rating is None:
        return None, None, None
    given = response.score
    return (given.value, given.low, given.high) if given else (response.rating, 1, 5)


def _sorting(response: Response, events: Sequence[TriageEvent]) -> dict[str, str | None]:
    sorting: dict[str, str | None] = {
        "status": "new", "type": response.type, "area": response.area,
        "sentiment": response.sentiment, "severity": response.severity, "note": None,
    }  # fmt: skip
    for event in events:
        if isinstance(event, Triage):
            given = {name: getattr(event, name) for name in _SORTED_BY}
            sorting |= {name: value or None for name, value in given.items() if value is not None}
    return sorting


def _item(
    stored: Stored[Response], events: Sequence[TriageEvent], sorting: dict[str, str | None]
) -> Item:
    response = stored.record
    reviews = [e for e in events if isinstance(e, Review) and e.wording == response.wording()]
    level: Visibility = stored.visibility
    if is_tracked(level):
        # Only a review makes text public, whatever the line says.
        level = reviews[-1].visibility if reviews else "internal"
    written = [each.text for each in response.answers if each.text and each.answer_type == "text"]
    chosen = [each for each in response.answers if each.text and each.answer_type != "text"]
    labels = [each.text for each in chosen if written and each.answer_type in ("choice", "choices")]
    return Item(
        id=response.id,
        project=stored.project,
        kind="feedback",
        type=sorting["type"],
        title=None,
        body="\n\n".join(written) or "; ".join(map(_stated, chosen)),
        status="deleted" if response.deleted_at else "active",
        visibility=level,
        redaction_state="reviewed" if reviews else "redacted",
        path=stored.path,
        line=stored.line,
        source_id=stored.source_id,
        external_id=response.external_id,
        occurred_at=response.at,
        updated_at=response.updated_at,
        tags=[tag for event in events if isinstance(event, Triage) for tag in event.tags],
        keywords="\n".join(dict.fromkeys(filter(None, [sorting["area"], *labels]))),
        # The team's note was not part of what a review approved for the public.
        payload={"note": sorting["note"]} if sorting["note"] and level != "public" else {},
    )


def _stated(answer: Answer) -> str:
    """Return an answer after its question, unless all that names that is a generated id."""
    question = answer.question
    if question in (answer.field_ref, answer.field_id) and any(map(str.isdigit, question)):
        return f"{answer.text}"
    return f"{question}{'' if question.endswith(('?', ':', '.')) else ':'} {answer.text}"


def _answers(response: Response) -> Iterator[Row]:
    for ordinal, answer in enumerate(response.answers):
        *columns, value = msgspec.structs.astuple(answer)
        field_id, question, ref, field_type, answer_type, text = columns
        yield (
            f"{response.id}-{ordinal}", response.id, field_id, ref, field_type, question,
            answer_type, text, None if value is None else as_json(value), ordinal,
        )  # fmt: skip


def _attachments(response: Response, events: Sequence[TriageEvent]) -> Iterator[Row]:
    approvals = {event.field_id: event for event in events if isinstance(event, Approve)}
    for field_id, file in {each.field_id: each for each in response.attachments}.items():
        names = stable_id("attachment", response.id, field_id), response.id
        seen = approvals.get(field_id)
        if seen and file.sha256 in (None, seen.sha256):
            facts = seen.media_type, seen.byte_size, seen.sha256
            yield (*names, seen.path, *facts, seen.visibility, "reviewed")
        else:
            yield (
                *names,
                None,
                file.media_type,
                file.byte_size,
                file.sha256,
                "private",
                "unreviewed",
            )


def _sorted_again(db: apsw.Connection, logs: dict[str, list[Logged[TriageEvent]]]) -> None:
    RESPONSES.refold(db, logs)


RESPONSES: SnapshotLoader[Response] = SnapshotLoader(
    "feedback", "responses.ndjson", Response, _store, "feedback", TRIAGE_STREAM
)
TRIAGE: EventLoader[TriageEvent] = EventLoader(TRIAGE_STREAM, TriageEvent, _sorted_again)
