"""The one way that responses get into a snapshot, from an API, a webhook or a file."""

import os
import weakref
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import SpooledTemporaryFile

import msgspec
from msgspec.structs import replace

from cdp_index.errors import InputError, LimitError, RefusedError
from cdp_index.knowledge.feedback.fold import RESPONSES, current
from cdp_index.knowledge.feedback.mapping import own_score
from cdp_index.knowledge.feedback.masks import settled
from cdp_index.knowledge.feedback.raw import RawStore
from cdp_index.knowledge.feedback.records import TRIAGE_STREAM, Attachment, Response
from cdp_index.knowledge.feedback.sanitize import respondent_emails, sanitize
from cdp_index.knowledge.feedback.stored import reviewed_ids
from cdp_index.knowledge.feedback.submissions import Reply, Rules, Submission
from cdp_index.store.index.access import Access
from cdp_index.store.index.events import forgotten_ids
from cdp_index.store.index.items import stable_id
from cdp_index.store.index.runs import Synced
from cdp_index.store.index.snapshots import Stored
from cdp_index.store.index.view import View
from cdp_index.store.index.writer import Writer
from cdp_index.store.records.audiences import is_tracked
from cdp_index.store.records.times import timestamp
from cdp_index.store.repo.projects import Project

# The form of a response that came from a file that does not name one.
UNKNOWN_FORM = "file"
# Given an upload's reply, returns its bytes and media type, or None if it was passed over.
Download = Callable[[Reply], tuple[bytes, str | None] | None]

_MAX_WARNINGS = 50
_IN_MEMORY_BYTES = 1_000_000
# More than any line's length, so that an offset and a length fit in one number.
_LENGTHS = 2**32


class Intake:
    """Gathers a source's responses, and stores them all at `commit` or not at all.

    Raw payloads are kept as they arrive, so they are on disk before any snapshot names them.
    """

    def __init__(
        self,
        access: Access,
        project: Project,
        rules: Rules,
        raw: RawStore,
        synced: Synced,
    ) -> None:
        self._access, self._project, self._rules = access, project, rules
        self._raw, self.synced = raw, synced
        # Lines to write, by whether they are tracked. None removes a line.
        self._lines = {tracked: _Spool(access.index.repo.local_dir) for tracked in (True, False)}
        # The ids of all responses that were offered.
        self.seen: set[str] = set()
        self._repeated: list[str] = []
        self._started = timestamp()

    def add(self, submissions: Sequence[Submission], download: Download | None = None) -> None:
        """Take a page of responses. One that cannot be stored becomes a warning."""
        known, forgotten = self._access.read(lambda view: identify(view, submissions))
        held = [item_id for item_id, old in known if old]
        reviewed = self._access.read(lambda view: reviewed_ids(view.db, held)) if held else set()
        payloads = []
        for submission, (item_id, old) in zip(submissions, known, strict=True):
            if item_id in self.seen:
                self._repeated.append(submission.external_id)
                continue
            self.seen.add(item_id)
            if item_id in forgotten:
                self.synced.forgotten += 1
            elif old and self.synced.mode == "webhook":
                # A delivery tells of the moment of submission, so whatever is stored is as new.
                self.synced.unchanged += 1
            elif old and old.record.origin == "api" and submission.origin != "api":
                # The API's account is the fuller one.
                self.synced.unchanged += 1
            else:
                if not submission.submitted_at:
                    at = old.record.at if old else self._started
                    submission = replace(submission, submitted_at=at)
                payloads.append((item_id, respondent_emails(submission), submission.raw))
                try:
                    response = sanitize(submission, item_id, self._rules)
                except (InputError, LimitError, RefusedError) as error:
                    self.warn(f"Response {submission.external_id} was skipped: {error.message}")
                    continue
                was = old.record if old else None
                response, warning = settled(response, was, submission, item_id in reviewed)
                if warning:
                    self.warn(warning)
                files = self._attachments(item_id, submission, old, download)
                score = own_score(response, submission.form, self._rules.fields)
                self._offer(replace(response, attachments=files, score=score), old)
        if not self.synced.dry_run:
            self._raw.put_payloads(payloads)

    def mark_deleted(self, ids: Collection[str]) -> None:
        """Note that the provider no longer has these responses. Their text stays until `forget`."""
        now = timestamp()
        for copies in self._access.read(lambda view: RESPONSES.stored(view.db, list(ids))).values():
            if (old := current(copies)) and not old.record.deleted_at:
                gone = replace(old.record, deleted_at=now, updated_at=now)
                self._lines[not old.is_private][gone.id] = msgspec.json.encode(gone)
                self.synced.deleted += 1
                self.synced.deleted_ids.append(gone.id)

    def warn(self, message: str) -> None:
        """Pass `message` on to whoever asked for the sync."""
        if len(self.synced.warnings) < _MAX_WARNINGS:
            self.synced.warnings.append(message)

    def commit(self) -> None:
        """Write the snapshots and index them. The tracked one, which is the cursor, goes last."""

        def write(writer: Writer) -> None:
            level = self._rules.visibility
            lines: dict[bool, Mapping[str, bytes | None]] = dict(self._lines)
            if self.synced.mode == "webhook":
                # A sync may have stored the same response since `add` looked.
                held = RESPONSES.stored(writer.view.db, list(self.seen))
                for tracked, spool in self._lines.items():
                    lines[tracked] = {each: spool[each] for each in spool if not held[each]}
            writer.rewrite(RESPONSES, self._project, "private", lines[False])
            if is_tracked(level):
                path = writer.rewrite(RESPONSES, self._project, level, lines[True])
                self.synced.paths += [path] if path else []
            self.synced.warnings += writer.warnings

        # An API's pages overlap, and a webhook is sent again, as a matter of course.
        if self._repeated and self.synced.mode == "file":
            self.synced.warnings.append(
                f"Rows that repeat an earlier row's id were skipped: {len(self._repeated):,}, "
                f"the first with id {self._repeated[0][:60]!r}."
            )
        if not self.synced.dry_run and any(self._lines.values()):
            self._access.write(write)

    def _attachments(
        self,
        item_id: str,
        submission: Submission,
        old: Stored[Response] | None,
        download: Download | None,
    ) -> tuple[Attachment, ...]:
        files = []
        for reply in submission.replies:
            if reply.type == "file_url":
                field_id = reply.question.id
                had = old.record.attachments if old else ()
                file = next((each for each in had if each.field_id == field_id), None)
                wanted = not (file and file.sha256) and not self.synced.dry_run
                if wanted and (kept := self._raw.upload(item_id, field_id)):
                    # An earlier sync fetched it, and then failed.
                    file = kept[0]
                elif wanted and download and (got := download(reply)):
                    file = self._raw.put_upload(item_id, field_id, *got)
                files.append(file or Attachment(field_id))
        return tuple(files)

    def _offer(self, response: Response, old: Stored[Response] | None) -> None:
        was = old.record if old else None
        if was and response.source == UNKNOWN_FORM:
            response = replace(response, source=was.source)
        if was and not was.withheld:
            if replace(response, updated_at=was.updated_at) == was:
                self.synced.unchanged += 1
                return
            response = replace(response, updated_at=timestamp())
        line = msgspec.json.encode(response)
        is_released = bool(
            old and was and not old.is_private and not was.withheld
            and was.wording() == response.wording()
        )  # fmt: skip
        if not is_tracked(response.visibility):
            self._lines[False][response.id] = line
        elif self._rules.review and not is_released:
            self._lines[False][response.id] = line
            self._lines[True][response.id] = msgspec.json.encode(response.stub())
            if was == response.stub():
                # Another machine synced it, and this one only lacked the text.
                self.synced.unchanged += 1
                return
            self.synced.withheld += 1
        else:
            self._lines[True][response.id] = line
            if old and old.is_private:
                self._lines[False][response.id] = None
        if was:
            self.synced.changed += 1
            self.synced.changed_ids.append(response.id)
        else:
            self.synced.added += 1


def identify(
    view: View, submissions: Sequence[Submission]
) -> tuple[list[tuple[str, Stored[Response] | None]], set[str]]:
    """Return each response's id and present copy, and which of those ids were forgotten.

    An id leaves the form out if it can, so that a download that names none matches a later sync.
    """
    ids = [_id(each, with_form=each.form.has_own_ids) for each in submissions]
    stored, known = RESPONSES.stored(view.db, ids), []
    for submission, item_id in zip(submissions, ids, strict=True):
        old, form = current(stored[item_id]), submission.form
        if old and len({old.record.source, form.id} - {UNKNOWN_FORM}) > 1:
            item_id = _id(submission, with_form=True)
            old = current(RESPONSES.stored(view.db, [item_id])[item_id])
        known.append((item_id, old))
    return known, forgotten_ids(view.db, TRIAGE_STREAM, [item_id for item_id, _ in known])


def _id(submission: Submission, *, with_form: bool) -> str:
    form = submission.form
    within = [form.id] if with_form else []
    return stable_id("feedback", form.provider, submission.external_id, *within)


class _Spool(Mapping[str, bytes | None]):
    """Lines that wait for a commit, by id. Past a megabyte they move to a file in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=os.fspath(folder))  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        # A line's offset and length as one number, which takes a fifth of a tuple's room.
        self._places: dict[str, int | None] = {}
        self._end = 0

    def __setitem__(self, record_id: str, line: bytes | None) -> None:
        self._places[record_id] = None if line is None else self._end * _LENGTHS + len(line)
        if line is not None:
            self._file.seek(self._end)
            self._end += self._file.write(line)

    def __getitem__(self, record_id: str) -> bytes | None:
        if (place := self._places[record_id]) is None:
            return None
        self._file.seek(place // _LENGTHS)
        return self._file.read(place % _LENGTHS)

    def __contains__(self, record_id: object) -> bool:
        return record_id in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)
