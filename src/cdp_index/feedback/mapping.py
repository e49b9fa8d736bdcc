"""Which of a form's questions give the rating and the labels, and which are never tracked."""

import re
from functools import lru_cache

import msgspec

from cdp_index.errors import SettingsError
from cdp_index.feedback.submissions import Form, Question
from cdp_index.repo.sources import FieldMapping

_CONTACT_TYPES = ("email", "phone_number", "contact_info", "address", "payment", "signature")
_CONTACT_TITLE = (
    r"\b(your|first|last|full|family|user) ?name\b|^name\b|\be-?mail( address)?\W*$"
    r"|\b(your|home|postal|street) (e-?mail|phone|address)|\bphone number\b"
)
_LABELS = {
    "type": r"\b(type|kind|category)\b",
    "area": r"\b(area|feature|part|section|module)\b",
    "sentiment": r"\b(sentiment|feel|mood)\b",
    "severity": r"\b(severity|severe|urgent|urgency|priority|impact)\b",
}
_SCALES = ("rating", "opinion_scale", "nps")
_CHOICES = ("multiple_choice", "dropdown", "picture_choice")


class Roles(msgspec.Struct, frozen=True):
    """A form's mapping, by question id."""

    rating: str | None
    labels: dict[str, str]
    contact: frozenset[str]


@lru_cache(maxsize=16)
def roles(form: Form, mapping: FieldMapping) -> Roles:
    """Apply `mapping` to `form`, and fill in the rest from the questions' types and wording."""
    questions = form.questions
    contact = {q.id for q in questions if _is_contact(q)}
    contact |= {q.id for name in mapping.drop for q in questions if _is_named(q, name)}
    scales = (q.id for kind in _SCALES for q in questions if q.type == kind)
    labels: dict[str, str] = {}
    for role, words in _LABELS.items():
        likely = (
            q.id
            for q in questions
            if q.type in _CHOICES
            and q.id not in labels.values()
            and re.search(words, f"{q.ref or ''} {q.title}".lower().replace("_", " "))
        )
        if chosen := _named(form, mapping, role) or next(likely, None):
            labels[role] = chosen
    return Roles(_named(form, mapping, "rating") or next(scales, None), labels, frozenset(contact))


def rating(value: float, scale: tuple[int, int] | None) -> int | None:
    """Map an answer on `scale` to 1 to 5."""
    low, high = scale or (1, 5)
    if not low <= value <= high or low == high:
        return None
    return int(1.5 + 4 * (value - low) / (high - low))


def _is_contact(question: Question) -> bool:
    if question.is_contact or question.type in _CONTACT_TYPES:
        return True
    return question.type in (None, "short_text") and bool(
        re.search(_CONTACT_TITLE, question.title.lower())
    )


def _is_named(question: Question, name: str) -> bool:
    return name in (question.id, question.ref) or name.strip().lower() == question.title.lower()


def _named(form: Form, mapping: FieldMapping, role: str) -> str | None:
    if (name := getattr(mapping, role)) is None:
        return None
    for question in form.questions:
        if _is_named(question, name):
            return question.id
    raise SettingsError(
        f"`sources.typeform.fields.{role}` is {name!r}, but form {form.id} has no such question.",
        "Give a question's ref, id or title.",
    )
