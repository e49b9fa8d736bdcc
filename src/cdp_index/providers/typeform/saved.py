"""Reading saved JSON: API listings and webhook deliveries, alone, in a list or one to a line."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from cdp_index.errors import InputError
from cdp_index.knowledge.feedback.mapping import words
from cdp_index.knowledge.feedback.submissions import Form, Question, Reply, Submission
from cdp_index.providers import guesses
from cdp_index.providers.typeform.payloads import PROVIDER, Definition, mended, read_submission
from cdp_index.store.records.json_values import json_values
from cdp_index.store.repo.sources import FieldMapping

Warn = Callable[[str], None]


def read_saved(
    path: Path, form_id: str, mapping: FieldMapping, warn: Warn
) -> list[tuple[Form, list[Submission]]]:
    """Return each form and its completed responses. `form_id` is for those that name none."""
    return read_items(str(path), _items(path, warn), form_id, mapping, warn)


def read_items(
    name: str,
    items: Iterable[tuple[str, dict[str, Any]]],
    form_id: str,
    mapping: FieldMapping,
    warn: Warn,
) -> list[tuple[Form, list[Submission]]]:
    """Group decoded responses by form. Messages cite `name`, and the place given with each."""
    by_form: dict[str, list[Submission]] = defaultdict(list)
    scaled: set[str] = set()
    skipped = partial = 0
    problem = "holds no Typeform response that can be read"
    for place, item in items:
        if "fields" in item and "answers" not in item:
            problem = "holds a form's questions, and no response"
        try:
            form = Form(PROVIDER, str(item.get("form_id") or form_id), ())
            if "definition" in item:
                definition = msgspec.convert({"id": form.id} | item["definition"], Definition)
                form = definition.form()
                scaled |= {each.id for each in form.questions} - definition.unscaled()
            raw = mended(json.dumps(item).encode())
            submission = read_submission(raw, form, "webhook" if form.questions else "file")
        except (ValueError, TypeError, msgspec.DecodeError) as error:
            warn(f"{name}, {place} was skipped: {error}.")
            skipped += 1
            continue
        if submission and not item.get("is_partial"):
            by_form[form.id].append(submission)
        else:
            partial += 1
    if skipped and not by_form:
        raise InputError(
            f"{name} {problem}.", "Give a saved listing of responses, or webhook deliveries."
        )
    if partial:
        warn(f"Responses never submitted were skipped: {partial}.")
    return [_completed(each, scaled, mapping, warn) for each in by_form.values()]


def _items(path: Path, warn: Warn) -> Iterator[tuple[str, dict[str, Any]]]:
    for line, document in json_values(path, warn):
        items: list[Any] = []
        for each in document if isinstance(document, list) else [document]:
            is_listing = isinstance(each, dict) and isinstance(each.get("items"), list)
            items += each["items"] if is_listing else [each]
        for number, item in enumerate(items, 1):
            item = item if isinstance(item, dict) else {}
            if isinstance(inner := item.get("form_response"), dict):
                is_partial = item.get("event_type") == "form_response_partial"
                item = inner | {"is_partial": True} if is_partial else inner
            yield f"line {line}" if len(items) == 1 else f"line {line}, response {number}", item


def _completed(
    submissions: list[Submission], scaled: set[str], mapping: FieldMapping, warn: Warn
) -> tuple[Form, list[Submission]]:
    """Give the responses to one form a definition, with guesses for what the file leaves out."""
    questions = {each.id: each for one in submissions for each in one.form.questions}
    defined, replies = set(questions), defaultdict(list)
    for reply in (reply for submission in submissions for reply in submission.replies):
        questions.setdefault(reply.question.id, reply.question)
        replies[reply.question.id].append(reply)
    unclear = set()
    for field_id, given in replies.items():
        question = questions[field_id]
        values = [each.value for each in given if each.type == "number"]
        if question.type in ("rating", "opinion_scale") and values and field_id not in scaled:
            scale = guesses.scale(question.title, question.type, values)
            questions[field_id] = replace(question, scale=scale)
        elif field_id not in defined and _is_unclear(question, given, mapping):
            unclear.add(field_id)
    if unclear:
        warn(
            "A listing has no titles, so these short answers could be names and were left out: "
            f"{', '.join(sorted(repr(questions[each].title) for each in unclear))}. "
            "To track one, add its ref to `sources.typeform.fields.keep`."
        )
    form = replace(submissions[0].form, questions=tuple(questions.values()))

    def settled(reply: Reply) -> Reply:
        kind = "private" if reply.question.id in unclear else reply.type
        return replace(reply, question=questions[reply.question.id], type=kind)

    return form, [
        replace(each, form=form, replies=tuple(map(settled, each.replies))) for each in submissions
    ]


def _is_unclear(question: Question, given: list[Reply], mapping: FieldMapping) -> bool:
    if question.type not in ("short_text", None) or guesses.is_mapped(question, mapping):
        return False
    texts = [each.text for each in given if each.type == "text" and each.text]
    is_feedback = re.search(guesses.FEEDBACK_WORDS, words(question.title))
    return not (is_feedback or guesses.is_prose(texts))
