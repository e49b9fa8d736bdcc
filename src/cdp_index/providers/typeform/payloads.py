"""Reading Typeform's JSON: form definitions, API responses and webhook deliveries."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from typing import Any

import msgspec

from cdp_index.knowledge.feedback.records import Origin
from cdp_index.knowledge.feedback.submissions import Form, Question, Reply, Submission
from cdp_index.store.records.dates import read_date

PROVIDER = "typeform"
_CONTACT_BLOCKS = ("contact_info", "address")


class _Properties(msgspec.Struct):
    fields: list["_Field"] = []
    steps: int | None = None
    start_at_one: bool = False


class _Field(msgspec.Struct):
    id: str
    title: str = ""
    ref: str | None = None
    type: str | None = None
    properties: _Properties | None = None


class Definition(msgspec.Struct):
    """A form, as the API or a webhook describes it."""

    id: str
    fields: list[_Field] = []
    links: dict[str, Any] = msgspec.field(default={}, name="_links")

    def form(self) -> Form:
        """Return its questions, with groups flattened."""
        return Form(PROVIDER, self.id, tuple(_questions(self.fields, None)))

    def unscaled(self) -> set[str]:
        """Return the ids of the fields that give no number of steps, as a webhook's may not."""
        fields, ids = list(self.fields), set()
        for field in fields:
            properties = field.properties or _Properties()
            fields += properties.fields
            if not properties.steps:
                ids.add(field.id)
        return ids


class _Item(msgspec.Struct):
    token: str | None = None
    response_id: str | None = None
    landed_at: str | None = None
    submitted_at: str | None = None
    answers: list[dict[str, Any] | None] | None = None
    hidden: dict[str, Any] | None = None


_ITEMS = msgspec.json.Decoder(_Item)


def read_submission(raw: bytes, form: Form, origin: Origin) -> Submission | None:
    """Read an API item or a webhook's `form_response`. None means that it was never submitted.

    Raises ValueError if it is not one.
    """
    try:
        item = _ITEMS.decode(raw)
    except msgspec.DecodeError:
        item = _ITEMS.decode(mended(raw))
    if not (external_id := item.response_id or item.token):
        raise ValueError("it has neither `response_id` nor `token`")
    if not item.submitted_at or item.submitted_at.startswith("0001"):
        return None
    questions = _by_id(form)
    return Submission(
        form=form,
        external_id=external_id,
        origin=origin,
        submitted_at=_time(item.submitted_at),
        landed_at=_time(item.landed_at) if item.landed_at else None,
        replies=tuple([_reply(answer, questions) for answer in item.answers or () if answer]),
        hidden=tuple([(name, str(value)) for name, value in (item.hidden or {}).items() if value]),
        raw=raw,
    )


def mended(raw: bytes) -> bytes:
    """Replace each escape of half a surrogate pair, which a cut emoji leaves in JSON."""
    escapes = rb"(?i)\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))"
    return re.sub(escapes, lambda match: rb"\ufffd" if match[1] else match[0], raw)


def plain_title(title: str) -> str:
    """Return a question's title without its recall placeholders and emphasis marks."""
    title = re.sub(r"\{\{[^{}]*\}\}", "…", title)
    return " ".join(re.sub(r"(?<!\w)([*_])([^*_]+)\1(?!\w)", r"\2", title).split())


@lru_cache(maxsize=16)
def _by_id(form: Form) -> dict[str, Question]:
    return {question.id: question for question in form.questions}


def _time(text: str) -> str:
    if len(text) == 20 and text[10] == "T" and text[16] == ":" and text[19] == "Z":
        # Typeform's own spelling needs only to be checked.
        datetime.fromisoformat(text)
        return f"{text[:19]}.000000Z"
    try:
        return read_date(text)
    except ValueError as error:
        raise ValueError(f"its time {text[:40]!r} {error}") from None


def _questions(fields: list[_Field], parent: _Field | None) -> Iterator[Question]:
    for field in fields:
        properties, title = field.properties or _Properties(), plain_title(field.title)
        if properties.fields:
            is_within_contact = parent and parent.type in _CONTACT_BLOCKS
            yield from _questions(properties.fields, parent if is_within_contact else field)
        elif field.type != "statement":
            within = parent.type if parent else None
            if parent and within == "matrix":
                title = f"{plain_title(parent.title)} {title}"
            is_contact = within in _CONTACT_BLOCKS
            yield Question(field.id, title, field.ref, field.type, _scale(field), is_contact)


def _scale(field: _Field) -> tuple[int, int] | None:
    properties = field.properties or _Properties()
    if field.type == "nps":
        return 0, 10
    if field.type == "rating":
        return 1, properties.steps or 5
    if field.type == "opinion_scale":
        low = int(properties.start_at_one)
        return low, low + (properties.steps or 11 - low) - 1
    return None


def _reply(answer: dict[str, Any], questions: dict[str, Question]) -> Reply:
    try:
        question = questions[answer["field"]["id"]]
    except (KeyError, TypeError):
        field = msgspec.convert(answer.get("field"), _Field)
        question = Question(field.id, field.ref or field.id, field.ref, field.type, _scale(field))
    kind = str(answer.get("type"))
    value = answer.get(kind)
    if kind == "number" and isinstance(value, str):
        # Tools that pass a delivery on may quote its numbers.
        try:
            value = msgspec.json.decode(value, type=int | float)
        except msgspec.DecodeError:
            kind = "text"
    if isinstance(value, str):
        if kind == "choice" or (kind == "text" and question.type == "dropdown"):
            return Reply(question, "choice", value, [value])
        return Reply(question, kind, value[:10] if kind == "date" else value)
    if isinstance(value, bool):
        return Reply(question, "boolean", "yes" if value else "no", value)
    if isinstance(value, int | float):
        return Reply(question, "number", str(value), value)
    if kind in ("choice", "choices") and isinstance(value, dict):
        given = value.get("labels") or value.get("label")
        labels = [str(each) for each in (given if isinstance(given, list) else [given]) if each]
        other = str(value["other"]) if value.get("other") else None
        return Reply(question, kind, ", ".join(labels), labels, other)
    if kind == "payment" and isinstance(value, dict):
        return Reply(question, kind, str(value.get("name") or ""))
    if kind not in answer:
        value = {key: each for key, each in answer.items() if key not in ("field", "type")} or None
    return Reply(question, kind, None, value)
