"""Review: a person reads a response, and approves exactly that wording for an audience."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from cdp_index.errors import RefusedError
from cdp_index.knowledge.feedback.fold import RESPONSES, TRIAGE, current
from cdp_index.knowledge.feedback.masks import mask_text, masked
from cdp_index.knowledge.feedback.raw import raw_store
from cdp_index.knowledge.feedback.reading import FeedbackAnswer, FeedbackAttachment, only_response
from cdp_index.knowledge.feedback.records import (
    TRIAGE_STREAM,
    Approve,
    Attachment,
    Response,
    Review,
    Triage,
    TriageEvent,
)
from cdp_index.knowledge.feedback.stored import PREVIEW_FOLDER, asset_folder, matching
from cdp_index.store.index.events import forgotten_ids
from cdp_index.store.index.snapshots import STORED_LINES, Stored
from cdp_index.store.index.view import View
from cdp_index.store.index.writer import Writer
from cdp_index.store.records.audiences import is_tracked
from cdp_index.store.records.checks import check_record
from cdp_index.store.records.files import replace_file
from cdp_index.store.records.times import timestamp
from cdp_index.store.repo.root import Repository

Approved = Literal["public", "internal"]

# Anything else could run in a browser or a shell, or be indexed as a document.
_SUFFIXES = {
    "image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp",
    "application/pdf": ".pdf", "text/plain": ".txt", "video/mp4": ".mp4",
}  # fmt: skip


class Waiting(msgspec.Struct, frozen=True):
    """A response that is `withheld`, was `edited` since its review, or has an `attachment`."""

    id: str
    external_id: str
    submitted_at: str
    reasons: list[str]


class Preview(msgspec.Struct, frozen=True):
    """What a review would approve. Each attachment's `path` is a copy in the local folder."""

    id: str
    wording: str
    answers: list[FeedbackAnswer]
    # The team's notes on a withheld response, which are released with it.
    notes: list[str]
    attachments: list[FeedbackAttachment]
    # The phrases that the answers are shown without.
    mask: tuple[str, ...] = ()


def waiting(view: View) -> list[Waiting]:
    """Return what waits for a review, oldest first."""
    rows = view.db.execute(
        f"""
        SELECT subject, 'withheld' FROM {STORED_LINES}
        WHERE stream = :responses AND record_json ->> 'withheld'
        UNION SELECT item_id, 'attachment' FROM attachments WHERE redaction_state = 'unreviewed'
        UNION SELECT subject, 'edited' FROM events JOIN knowledge_items ON id = subject
        WHERE stream = :events AND event_json ->> 'op' = 'review' AND redaction_state != 'reviewed'
        ORDER BY 1, 2 DESC
        """,
        {"responses": RESPONSES.name, "events": TRIAGE_STREAM},
    )
    reasons: dict[str, list[str]] = {}
    for item_id, reason in rows:
        reasons.setdefault(item_id, []).append(reason)
    forgotten, found = forgotten_ids(view.db, TRIAGE_STREAM), []
    for item_id, copies in RESPONSES.stored(view.db, list(reasons)).items():
        stored = current(copies)
        if stored and item_id not in forgotten and _may_review(view, stored):
            response = stored.record
            found.append(Waiting(item_id, response.external_id, response.at, reasons[item_id]))
    return sorted(found, key=lambda each: (each.submitted_at, each.id))


def reviewable(view: View, reference: str) -> Stored[Response]:
    """Return the copy of a response that a review is about. It may be a stub."""
    if view.audience in ("public", "internal"):
        raise RefusedError("A review reads the local folder.", "Leave out `--audience`.")
    forgotten = forgotten_ids(view.db, TRIAGE_STREAM)
    found = {key: exact for key, exact in matching(view, reference).items() if key not in forgotten}
    item_id = only_response(found, reference)
    stored = current(RESPONSES.stored(view.db, [item_id])[item_id])
    assert stored
    if not is_tracked(stored.record.visibility):
        raise RefusedError(
            f"Response {item_id} is {stored.record.visibility}, so it stays on this machine.",
            "To share a source's responses one by one, make it `internal` and set `review`.",
        )
    if stored.record.deleted_at:
        raise RefusedError(
            f"Response {item_id} was deleted at its source.", "Remove it with `cdp-index forget`."
        )
    return stored


def preview(
    view: View,
    repo: Repository,
    stored: Stored[Response],
    attachments: bool,
    mask: Sequence[str] = (),
) -> Preview:
    """Return what there is to read, and copy out the attachments if they are wanted."""
    response, files = masked(stored.record, mask), []
    for file, content in _uploads(repo, response) if attachments else ():
        copy = repo.local_dir / PREVIEW_FOLDER / _safe_name(response, file)
        replace_file(copy, content, durable=False)
        files.append(FeedbackAttachment(str(copy), file.media_type, file.byte_size, file.sha256))
    return Preview(
        response.id,
        response.wording(),
        [FeedbackAnswer(each.question, each.text) for each in response.answers],
        [each.note for each in _private_triage(view, stored, mask) if each.note],
        files,
        tuple(mask),
    )


def approve(
    writer: Writer,
    item_id: str,
    wording: str,
    visibility: Approved,
    attachments: bool,
    mask: Sequence[str] = (),
) -> None:
    """Record a review, release a withheld response, and move its attachments if asked to."""
    stored = reviewable(writer.view, item_id)
    response, project = masked(stored.record, mask), writer.projects.named(stored.project)
    if response.withheld or response.wording() != wording:
        raise RefusedError(f"Response {item_id} has changed since it was read.", "Review it again.")
    carried = _private_triage(writer.view, stored, mask)
    check_record({"answers": [each.text for each in response.answers]}, tracked=True)
    for event in carried:
        check_record(msgspec.structs.asdict(event), tracked=True)
    # New ids, or each would count as a repeat of its private original.
    events: list[TriageEvent] = [msgspec.structs.replace(e, **writer.header()) for e in carried]
    events += _masked_note(writer, stored, mask)
    events.append(Review(**writer.header(), item=item_id, wording=wording, visibility=visibility))
    if attachments:
        events += _move(writer, stored, _uploads(writer.repo, response), visibility)
    writer.append(TRIAGE_STREAM, project, "internal", events)
    if stored.is_private or mask:
        # Dated now, so that it beats its stub or its unmasked line in a merge.
        line = msgspec.json.encode(msgspec.structs.replace(response, updated_at=timestamp()))
        writer.rewrite(RESPONSES, project, "internal", {item_id: line})
        writer.rewrite(RESPONSES, project, "private", {item_id: None})


def _may_review(view: View, stored: Stored[Response]) -> bool:
    in_scope = view.projects is None or stored.project in view.projects
    is_readable = view.audience != "public" and is_tracked(stored.record.visibility)
    return in_scope and is_readable and not stored.record.deleted_at


def _private_triage(view: View, stored: Stored[Response], mask: Sequence[str]) -> list[Triage]:
    log = TRIAGE.events_of(view.db, [stored.record.id])[stored.record.id]
    events = [each.event for each in log if each.is_private and stored.is_private]
    return [_masked_triage(event, mask) for event in events if isinstance(event, Triage)]


def _masked_triage(event: Triage, mask: Sequence[str]) -> Triage:
    names = ("type", "area", "sentiment", "severity", "note")
    texts: dict[str, Any] = {
        name: mask_text(text, mask) for name in names if (text := getattr(event, name))
    }
    tags = tuple(tag for tag in event.tags if mask_text(tag, mask) == tag)
    return msgspec.structs.replace(event, tags=tags, **texts)


def _masked_note(writer: Writer, stored: Stored[Response], mask: Sequence[str]) -> list[Triage]:
    """Return the event that replaces a shared note which repeats a masked phrase."""
    item_id = stored.record.id
    log = TRIAGE.events_of(writer.view.db, [item_id])[item_id]
    shared = [each.event for each in log if not each.is_private]
    notes = [each.note for each in shared if isinstance(each, Triage) and each.note is not None]
    if not notes or (note := mask_text(notes[-1], mask)) == notes[-1]:
        return []
    return [Triage(**writer.header(), item=item_id, note=note)]


def _uploads(repo: Repository, response: Response) -> list[tuple[Attachment, bytes]]:
    uploads = []
    with raw_store(repo) as raw:
        for file in response.attachments:
            upload = raw.upload(response.id, file.field_id)
            if not upload or file.sha256 not in (None, upload[0].sha256):
                raise RefusedError(
                    f"The attachment of response {response.id} is "
                    + ("not the file that was synced." if upload else "not available."),
                    "Review the text alone, or check "
                    f"`sources.{response.provider}.max_attachment_mb`.",
                )
            uploads.append(upload)
    return uploads


def _move(
    writer: Writer,
    stored: Stored[Response],
    uploads: Sequence[tuple[Attachment, bytes]],
    visibility: Approved,
) -> list[Approve]:
    repo, folder = writer.repo, asset_folder(writer.projects.named(stored.project))
    events = []
    for file, content in uploads:
        name = _safe_name(stored.record, file)
        target = repo.root / folder / name
        if target.resolve() != target:
            raise RefusedError(f"{folder} is behind a symbolic link.", "Replace the link.")
        replace_file(target, content, scratch=writer.index.store.folder)
        (repo.local_dir / PREVIEW_FOLDER / name).unlink(missing_ok=True)
        facts = msgspec.structs.asdict(file)
        facts["path"] = f"{folder}/{name}"
        check_record(facts, tracked=True)
        events.append(
            Approve(**writer.header(), item=stored.record.id, visibility=visibility, **facts)
        )
    return events


def _safe_name(response: Response, file: Attachment) -> str:
    """Name a file with nothing that the respondent chose."""
    media_type = (file.media_type or "").partition(";")[0].strip().lower()
    return f"{response.id}-{(file.sha256 or '')[:12]}{_SUFFIXES.get(media_type, '.bin')}"
