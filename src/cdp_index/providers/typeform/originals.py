"""Asking Typeform for what the local folder lacks, as it does when the sync ran elsewhere."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from cdp_index.errors import (
    CdpIndexError,
    NotFoundError,
    ServiceError,
    UsageError,
)
from cdp_index.knowledge.feedback.fold import RESPONSES
from cdp_index.knowledge.feedback.intake import UNKNOWN_FORM, Intake
from cdp_index.knowledge.feedback.raw import RawStore, raw_store
from cdp_index.knowledge.feedback.records import Response
from cdp_index.knowledge.feedback.review import reviewable
from cdp_index.knowledge.feedback.sanitize import respondent_emails
from cdp_index.knowledge.feedback.submissions import Form, Submission
from cdp_index.providers.typeform.client import Typeform
from cdp_index.providers.typeform.payloads import PROVIDER, read_submission
from cdp_index.sharing.generated import remove_holding
from cdp_index.store.index.access import Access
from cdp_index.store.index.items import stable_id
from cdp_index.store.index.runs import Synced
from cdp_index.store.index.snapshots import Stored
from cdp_index.store.index.view import View
from cdp_index.store.records.audiences import is_tracked
from cdp_index.store.records.redaction import emails_in
from cdp_index.store.repo.projects import Project
from cdp_index.store.repo.trust import Trust
from cdp_index.store.vectors.facade import Vectors
from cdp_index.upkeep.forget.forgetting import Forgotten, forget_responses
from cdp_index.upkeep.forget.response_records import Home, stored_sources


def fetch_lacking(
    access: Access, trust: Trust, stored: Stored[Response], *, attachments: bool
) -> None:
    """Put a response's withheld text, and perhaps its uploads, in the local folder."""
    response, project = stored.record, access.projects().named(stored.project)
    settings = project.settings.sources.typeform
    with raw_store(access.index.repo) as raw:
        if not response.withheld and not (attachments and _lacking(raw, response)):
            return
        if response.source == UNKNOWN_FORM:
            raise NotFoundError(
                f"Response {response.id} came from a file that names no form.",
                "Run `cdp-index ingest typeform` here, with that file or with the token.",
            )
        with Typeform(settings, trust) as api:
            form = api.definition(response.source).form()
            item = api.response(form.id, response.external_id)
            if not item or not (submission := _read(item, form)):
                raise NotFoundError(
                    f"Typeform no longer has response {response.external_id}.",
                    f"Remove it with `cdp-index forget {response.id}`.",
                )
            if response.withheld:
                response = _withhold(access, project, raw, submission, response.id)
            wanted = _lacking(raw, response) if attachments else ()
            for reply in submission.replies:
                if reply.question.id in wanted and reply.text:
                    raw.put_upload(response.id, reply.question.id, *api.download(reply.text))


def forget_email(access: Access, vectors: Vectors, trust: Trust, email: str) -> Forgotten:
    """Forget the responses that hold an address, in every project. No message repeats it."""
    address = email.strip().lower()
    if [each.lower() for each in emails_in(address)] != [address]:
        raise UsageError("That is not an email address.", "Give one address, with nothing else.")
    projects = access.projects()
    with raw_store(access.index.repo) as raw:
        # The local folder also holds what was synced on other branches.
        homes = dict.fromkeys(raw.written_by(address), _home(access.current(projects)))
        unseen = access.read(lambda view: _unseen_forms(view, raw))
    faults, notes = list[str](), list[str]()
    for project in projects.all:
        lacking = unseen.get(project.slug, set())
        if UNKNOWN_FORM in lacking:
            notes.append("Responses that were read from a file elsewhere could not be searched.")
        forms = (lacking - {UNKNOWN_FORM}).union(project.settings.sources.typeform.forms)
        try:
            homes |= dict.fromkeys(_ask(access, trust, project, forms, address), _home(project))
        except CdpIndexError as error:
            said = f"Typeform was not searched for project {project.slug}: {error}"
            (faults if lacking else notes).append(said.replace(address, "…"))
    if not homes and faults:
        raise ServiceError(faults[0], "This machine lacks the raw payloads. Nothing was changed.")
    if not homes:
        raise NotFoundError(
            " ".join(["No response holds that address.", *notes]),
            "Check its spelling, or forget the response by its id.",
        )
    done = forget_responses(access, vectors, sorted(homes), homes, remove_holding)
    warnings = [*done.warnings, *faults, *notes]
    return replace(done, complete=done.complete and not faults, warnings=warnings)


def _withhold(
    access: Access, project: Project, raw: RawStore, submission: Submission, item_id: str
) -> Response:
    # Nobody has read it yet, even if the setting has been turned off since.
    settings = replace(project.settings.sources.typeform, review=True, visibility="internal")
    synced = Synced(provider=PROVIDER, source=submission.form.id, project=project.slug)
    intake = Intake(access, project, settings, raw, synced)
    intake.add([submission])
    intake.commit()
    response = access.read(lambda view: reviewable(view, item_id)).record
    if response.withheld:
        raise ServiceError(" ".join([f"Response {item_id} could not be read.", *synced.warnings]))
    return response


def _lacking(raw: RawStore, response: Response) -> set[str]:
    return {f.field_id for f in response.attachments if not raw.upload(response.id, f.field_id)}


def _read(item: bytes, form: Form) -> Submission | None:
    try:
        return read_submission(item, form, "api")
    except ValueError as error:
        raise ServiceError(f"Typeform sent a response that cannot be read: {error}.") from None


def _home(project: Project) -> Home:
    return project.slug, not is_tracked(project.settings.sources.typeform.visibility)


def _unseen_forms(view: View, raw: RawStore) -> dict[str, set[str]]:
    """Return, by project, the forms that have a response whose raw payload is not here."""
    held, forms = raw.ids(), dict[str, set[str]]()
    for item_id, slug, form in stored_sources(view.db):
        if item_id not in held:
            forms.setdefault(slug, set()).add(form)
    return forms


def _ask(
    access: Access, trust: Trust, project: Project, forms: Collection[str], address: str
) -> Iterator[str]:
    if not forms:
        return
    with Typeform(project.settings.sources.typeform, trust) as api:
        for form_id in sorted(forms):
            definition = api.definition(form_id)
            api.check_region(definition)
            for item in api.mentioning(form_id, address):
                submission = _read(item, definition.form())
                if submission and address in map(str.lower, respondent_emails(submission)):
                    yield _stored_id(access, submission)


def _stored_id(access: Access, submission: Submission) -> str:
    """Return the id that the intake gave a response, or would give it."""
    names = "feedback", PROVIDER, submission.external_id
    plain = stable_id(*names)
    copies = access.read(lambda view: RESPONSES.stored(view.db, [plain]))[plain]
    is_taken = any(each.record.source not in (submission.form.id, UNKNOWN_FORM) for each in copies)
    return stable_id(*names, submission.form.id) if is_taken else plain
