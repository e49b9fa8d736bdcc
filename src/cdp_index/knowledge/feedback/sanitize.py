"""Turning a submission into the response that a tracked file may hold."""

import re
from collections import defaultdict
from functools import lru_cache
from typing import Any

import msgspec

from cdp_index.knowledge.feedback.mapping import privacy, rating, roles, words
from cdp_index.knowledge.feedback.records import Answer, Response
from cdp_index.knowledge.feedback.submissions import Reply, Rules, Submission
from cdp_index.store.records.checks import MAX_DEPTH, MAX_RECORD, MAX_TEXT
from cdp_index.store.records.events import FORMAT_VERSION
from cdp_index.store.records.redaction import Author, emails_in, redact
from cdp_index.store.repo.sources import FieldMapping

CUT = " [cut]"
_MAX_LABEL = 100
_DROPPED = {
    "email": "contact",
    "phone_number": "contact",
    "payment": "name",
    "file_url": "file",
    # What a file's reader could not show to be harmless.
    "private": "unclear",
}
_PRIVATE_KEY = r"(?i)name|mail|phone|address|url|last4|signature|token|secret|password"
# A form's own wording is the same in every response.
_redact_wording = lru_cache(maxsize=4096)(redact)


def sanitize(submission: Submission, item_id: str, rules: Rules) -> Response:
    """Drop contact, payment and hidden answers, redact the rest, and apply the mapping."""
    mapped = roles(submission.form, rules.fields)
    kept, author = _parted(submission, rules.fields)
    answers: dict[str, Answer] = {}
    room, score = MAX_RECORD, None
    for reply in kept:
        question = reply.question
        answer = _answer(reply, author, max(_MAX_LABEL, min(room, MAX_TEXT)))
        answers[question.id] = answer
        room -= len(answer.text or "")
        if question.id == mapped.rating:
            score = _rating(answer, question.scale)
    labels = {
        role: _cut(" ".join(text.lower().split()), _MAX_LABEL)
        for role, field_id in mapped.labels.items()
        if field_id in answers and (text := answers[field_id].text)
    }
    return Response(
        FORMAT_VERSION,
        item_id,
        submission.submitted_at,
        submission.submitted_at,
        submission.form.provider,
        submission.form.id,
        rules.visibility,
        external_id=submission.external_id,
        origin=submission.origin,
        landed_at=submission.landed_at,
        rating=score,
        type=labels.get("type"),
        area=labels.get("area"),
        sentiment=labels.get("sentiment"),
        severity=labels.get("severity"),
        answers=tuple(answers.values()),
    )


def respondent_emails(submission: Submission) -> list[str]:
    """Return the addresses that a respondent gave, or that the form was told of."""
    emails = []
    for reply in submission.replies:
        if (text := reply.other or reply.text) and "@" in text:
            emails += [text.strip()] if reply.type == "email" else emails_in(text)
    for _, value in submission.hidden:
        emails += emails_in(value)
    return list(dict.fromkeys(emails))


def _parted(submission: Submission, mapping: FieldMapping) -> tuple[list[Reply], Author | None]:
    """Return the replies to keep, and what the others tell of the respondent."""
    kept = []
    known: dict[str, list[str]] = defaultdict(list)
    for reply in submission.replies:
        if not (reason := _DROPPED.get(reply.type) or privacy(reply.question, mapping)):
            kept.append(reply)
        elif reply.text:
            if reason == "unclear":
                is_name = reply.text.istitle() and reply.text.count(" ") < 4
                reason = privacy(reply.question, mapping) or ("name" if is_name else "dropped")
            if reason == "name" and _is_screen_name(reply.question.title):
                reason = "screen name"
            known[reason].append(reply.text)
    for name, value in submission.hidden:
        known[_hidden_kind(name)].append(value)
    if len(kept) == len(submission.replies) and not submission.hidden:
        return kept, None
    return kept, Author(known["name"], known["contact"], known["dropped"], known["screen name"])


@lru_cache(maxsize=1024)
def _is_screen_name(title: str) -> bool:
    chosen = r"\b((user|nick|display|screen|profile) ?name|author|reviewer)\b"
    return bool(re.search(chosen, words(title)))


@lru_cache(maxsize=1024)
def _hidden_kind(name: str) -> str:
    name = words(name)
    if re.search(r"\b(version|build|release)( name| code| number| id)?$", name):
        return "product"
    if _is_screen_name(name) and not re.search(r"\b(id|e?mail|phone)$", name):
        return "screen name"
    owner = r"(first|last|full|family|given|sur|customer|contact|f|l)? ?"
    if re.fullmatch(rf"{owner}name|first|last", name):
        return "name"
    identifying = (
        r"\b(user|customer|company|org|account|login|handle|phone|e?mail)( name)?$|\bi[dp]$"
    )
    return "contact" if re.search(identifying, name) else "dropped"


def _answer(reply: Reply, author: Author | None, limit: int) -> Answer:
    question, kind, text, value = reply.question, reply.type, reply.text, reply.value
    if kind in ("choice", "choices"):
        labels = [_cut(_redact_wording(label), limit) for label in value or ()]
        if reply.other:
            labels.append(_cut(redact(reply.other, author, prose=True), limit))
        text, value = _cut(", ".join(labels), limit) or None, labels if kind == "choices" else None
    elif kind == "number":
        # A number field can be made to hold a phone or a card.
        if text and len(text) > 6 and (safe := redact(text, author)) != text:
            text, value = safe, None
    elif value is None:
        text = text and _cut(redact(text, author, prose=True), limit)
    elif kind != "boolean":
        value = _json(value, author, 0)
        if len(encoded := msgspec.json.encode(value).decode()) > limit:
            text, value = _cut(encoded, limit), None
    title = _redact_wording(question.title)
    return Answer(question.id, title, question.ref, question.type, kind, text, value)


def _json(value: Any, author: Author | None, depth: int) -> Any:
    """Redact an answer of a type that this release does not know."""
    if depth > MAX_DEPTH:
        return CUT.strip()
    if isinstance(value, dict):
        return {
            redact(key, author): "[dropped]"
            if re.search(_PRIVATE_KEY, key)
            else _json(each, author, depth + 1)
            for key, each in value.items()
        }
    if isinstance(value, list):
        return [_json(each, author, depth + 1) for each in value]
    safe = redact(str(value), author, prose=True)
    return value if safe == str(value) else safe


def _rating(answer: Answer, scale: tuple[int, int] | None) -> int | None:
    if answer.answer_type == "number":
        return None if answer.value is None else rating(answer.value, scale)
    # A choice such as "4 - Good".
    number = re.match(r"\d\d?\b", answer.text or "")
    return rating(int(number[0]), scale) if number else None


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - len(CUT)] + CUT
