"""Asking a source for what the local folder lacks, as it does when the sync ran elsewhere."""

from collections.abc import Collection, Sequence

import msgspec

from cdp_index.errors import CdpIndexError, NotFoundError, ServiceError, UsageError
from cdp_index.knowledge.feedback.intake import UNKNOWN_FORM, Intake, identify
from cdp_index.knowledge.feedback.raw import RawStore, raw_store
from cdp_index.knowledge.feedback.records import Response
from cdp_index.knowledge.feedback.review import reviewable
from cdp_index.knowledge.feedback.sanitize import respondent_emails
from cdp_index.knowledge.feedback.stored import Home, stored_sources
from cdp_index.knowledge.feedback.submissions import FeedbackSource, Submission
from cdp_index.store.index.access import Access
from cdp_index.store.index.runs import Synced
from cdp_index.store.index.snapshots import Stored
from cdp_index.store.index.view import View
from cdp_index.store.records.audiences import is_tracked
from cdp_index.store.records.redaction import emails_in
from cdp_index.store.repo.projects import Project
from cdp_index.store.repo.sections import Visibility
from cdp_index.store.repo.sources import FieldMapping


class Authored(msgspec.Struct, frozen=True):
    """The responses that hold an address, and what was not searched for more."""

    # Each response's id, and where its tombstone goes if it is not stored here.
    homes: dict[str, Home]
    # Why a source was not searched: `faults` if only it could tell who wrote a stored response.
    faults: list[str] = []
    notes: list[str] = []


class _Unread(msgspec.Struct, frozen=True):
    """The rules for a withheld response, which hold even if `review` was turned off since."""

    fields: FieldMapping
    visibility: Visibility = "internal"
    review: bool = True


def fetch_lacking(
    access: Access,
    sources: Sequence[FeedbackSource],
    stored: Stored[Response],
    *,
    attachments: bool,
) -> None:
    """Put a response's withheld text, and perhaps its uploads, in the local folder."""
    response, project = stored.record, access.projects().named(stored.project)
    source = next((each for each in sources if each.name == response.provider), None)
    with raw_store(access.index.repo) as raw:
        if not response.withheld and not (attachments and _lacking(raw, response)):
            return
        if not (source and source.connect):
            raise NotFoundError(
                f"The original of response {response.id} is not on this machine.",
                "Ingest its file here, or review it where it was ingested.",
            )
        if response.source == UNKNOWN_FORM:
            raise NotFoundError(
                f"Response {response.id} came from a file that names no form.",
                f"Run `cdp-index ingest {source.name}` here, with that file or with the token.",
            )
        with source.connect(project) as originals:
            submission = originals.submission(response.source, response.external_id)
            if not submission:
                raise NotFoundError(
                    f"{source.label} no longer has response {response.external_id}.",
                    f"Remove it with `cdp-index forget {response.id}`.",
                )
            if response.withheld:
                rules = _Unread(source.rules(project).fields)
                response = _withhold(access, project, rules, raw, submission, response.id)
            wanted = _lacking(raw, response) if attachments else ()
            for reply in submission.replies:
                if reply.question.id in wanted and reply.text:
                    raw.put_upload(response.id, reply.question.id, *originals.download(reply.text))


def authored_by(access: Access, sources: Sequence[FeedbackSource], email: str) -> Authored:
    """Find the responses that hold an address, in every project. No message repeats it."""
    address = email.strip().lower()
    if [each.lower() for each in emails_in(address)] != [address]:
        raise UsageError("That is not an email address.", "Give one address, with nothing else.")
    projects, services = access.projects(), [each for each in sources if each.connect]
    with raw_store(access.index.repo) as raw:
        # The local folder also holds what was synced on other branches.
        home = _home(access.current(projects), sources)
        found = Authored(dict.fromkeys(raw.written_by(address), home))
        unseen = access.read(lambda view: _unseen_forms(view, raw))
    for project in projects.all:
        lacking = unseen.get(project.slug, set())
        for source in services:
            theirs = {form for name, form in lacking if name == source.name}
            forms = (theirs - {UNKNOWN_FORM}).union(source.forms(project) if source.forms else ())
            lacking = lacking - {(source.name, form) for form in forms - {UNKNOWN_FORM}}
            try:
                ids = _ask(access, source, project, forms, address)
                found.homes.update(dict.fromkeys(ids, _home(project, [source])))
            except CdpIndexError as error:
                said = f"{source.label} was not searched for project {project.slug}: {error}"
                (found.faults if theirs else found.notes).append(said.replace(address, "…"))
        if lacking:
            found.notes.append(
                "Responses that were read from a file elsewhere could not be searched."
            )
    return found


def _withhold(
    access: Access,
    project: Project,
    rules: _Unread,
    raw: RawStore,
    submission: Submission,
    item_id: str,
) -> Response:
    form = submission.form
    synced = Synced(provider=form.provider, source=form.id, project=project.slug)
    intake = Intake(access, project, rules, raw, synced)
    intake.add([submission])
    intake.commit()
    response = access.read(lambda view: reviewable(view, item_id)).record
    if response.withheld:
        raise ServiceError(" ".join([f"Response {item_id} could not be read.", *synced.warnings]))
    return response


def _lacking(raw: RawStore, response: Response) -> set[str]:
    return {f.field_id for f in response.attachments if not raw.upload(response.id, f.field_id)}


def _home(project: Project, sources: Sequence[FeedbackSource]) -> Home:
    """A response that may be from a private source gets a private tombstone."""
    return project.slug, not all(is_tracked(each.rules(project).visibility) for each in sources)


def _unseen_forms(view: View, raw: RawStore) -> dict[str, set[tuple[str, str]]]:
    """Return, by project, each provider and form with a response whose raw payload is not here."""
    held, forms = raw.ids(), dict[str, set[tuple[str, str]]]()
    for item_id, slug, provider, form in stored_sources(view.db):
        if item_id not in held:
            forms.setdefault(slug, set()).add((provider, form))
    return forms


def _ask(
    access: Access, source: FeedbackSource, project: Project, forms: Collection[str], address: str
) -> list[str]:
    if not (forms and source.connect):
        return []
    with source.connect(project) as originals:
        theirs = [
            each
            for form in sorted(forms)
            for each in originals.mentioning(form, address)
            if address in map(str.lower, respondent_emails(each))
        ]
    known, _ = access.read(lambda view: identify(view, theirs))
    return [item_id for item_id, _ in known]
