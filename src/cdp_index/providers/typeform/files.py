"""Ingesting a file of responses, which needs no token and no configured source."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from cdp_index.errors import InputError, UsageError
from cdp_index.knowledge.feedback.intake import UNKNOWN_FORM, Intake
from cdp_index.knowledge.feedback.mapping import is_named, privacy, roles
from cdp_index.knowledge.feedback.raw import raw_store
from cdp_index.knowledge.feedback.submissions import Form, Submission
from cdp_index.providers.typeform.downloads import read_download
from cdp_index.providers.typeform.payloads import PROVIDER
from cdp_index.providers.typeform.saved import read_saved
from cdp_index.store.index.access import Access
from cdp_index.store.index.runs import Synced, recorded
from cdp_index.store.records.batching import batched
from cdp_index.store.records.json_values import is_json
from cdp_index.store.repo.projects import Project
from cdp_index.store.repo.sources import FieldMapping

_PAGE = 1000
_MAX_WARNINGS = 50


def ingest_file(
    access: Access, project: Project, path: Path, *, form: str | None, dry_run: bool
) -> list[Synced]:
    """Store the responses in a download or in saved JSON, and return a result for each form."""
    if form is not None and not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", form):
        raise UsageError(f"{form!r} is not a form's id.", "It ends the form's link, after /to/.")
    mapping, form_id = project.settings.sources.typeform.fields, form or UNKNOWN_FORM
    warnings: list[str] = []
    batches: list[tuple[Form, Iterable[Submission]]] = []
    if is_json(path):
        batches += read_saved(path, form_id, mapping, warnings.append)
    else:
        batches.append(read_download(path, form_id, mapping, warnings.append))
    results = []
    for found, submissions in batches or [(Form(PROVIDER, form_id, ()), ())]:
        synced = Synced(
            provider=PROVIDER, source=found.id, project=project.slug, mode="file", dry_run=dry_run
        )
        synced.warnings += [*_guessed(found, mapping), *warnings[:_MAX_WARNINGS]]
        if len(warnings) > _MAX_WARNINGS:
            synced.warnings.append(f"{len(warnings) - _MAX_WARNINGS} more warnings are not shown.")
        if form and found.id != form:
            synced.warnings.append(f"These responses name form {found.id}, and stay with it.")
        warnings = []
        store = partial(store_responses, access, project, found, submissions, synced)
        results.append(recorded(access, synced, store))
    return results


def store_responses(
    access: Access, project: Project, form: Form, submissions: Iterable[Submission], synced: Synced
) -> None:
    """Redact and store responses that did not come from the API, and count them in `synced`."""
    settings = project.settings.sources.typeform
    if unsure := _uncheckable(form, settings.fields):
        settings = replace(settings, review=True)
        synced.warnings.append(
            f"This file cannot show which question {unsure[0]!r} in `fields.drop` is, so its "
            "responses wait for `feedback review`. A download has only titles, a listing only refs."
        )
    with raw_store(access.index.repo) as raw:
        intake, types = Intake(access, project, settings, raw, synced), set[str]()
        for page in batched(submissions, _PAGE):
            intake.add(page)
            types.update(*(_tracked_types(each, settings.fields) for each in page))
        if intake.seen and synced.mode == "file":
            _check_worth(types, bool(roles(form, settings.fields).rating), synced)
        intake.commit()
    synced.warnings[:] = dict.fromkeys(synced.warnings)


def _tracked_types(submission: Submission, mapping: FieldMapping) -> set[str]:
    replies = (each for each in submission.replies if not privacy(each.question, mapping))
    return {each.type for each in replies} - {"private"}


def _check_worth(types: set[str], has_rating: bool, synced: Synced) -> None:
    """Refuse a file of which no answer would be stored, and remark on one that says little."""
    problem = "No response in the file has text or a rating."
    hint = "If it is not a Typeform download, use `cdp-index ingest feedback --file`."
    if not types:
        raise InputError(" ".join([problem, *synced.warnings]), hint)
    if "text" not in types and not has_rating:
        synced.warnings.append(f"{problem} {hint}")


def _uncheckable(form: Form, mapping: FieldMapping) -> list[str]:
    """Return the questions to drop that could be in this file under another kind of name."""
    has_refs = any(each.ref for each in form.questions)
    has_titles = any(each.title not in (each.ref, each.id) for each in form.questions)
    return [
        name
        for name in mapping.drop
        if form.questions
        and not (has_titles if " " in name else has_refs)
        and not any(is_named(each, name) for each in form.questions)
    ]


def _guessed(form: Form, mapping: FieldMapping) -> Iterator[str]:
    mapped, questions = roles(form, mapping), {each.id: each for each in form.questions}
    yield from mapped.warnings if questions else ()
    read = [f"{role} from {questions[each].title!r}" for role, each in mapped.labels.items()]
    if mapped.rating and (scale := questions[mapped.rating].scale):
        read.insert(0, f"rating from {questions[mapped.rating].title!r} ({scale[0]} to {scale[1]})")
    if read:
        yield f"Took {', '.join(read)}. `sources.typeform.fields` can name other questions."
    if questions and not mapped.rating:
        yield "No question looks like a rating. `sources.typeform.fields.rating` can name one."
