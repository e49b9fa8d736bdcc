"""Reading Typeform's JSON: form definitions, API responses and webhook deliveries."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from cdp_index.feedback.records import Origin
from cdp_index.feedback.submissions import Form, Question, Reply, Submission
from cdp_index.records.dates import read_date

PROVIDER = "typeform"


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


class _Item(msgspec.Struct):
    token: str | None = None
    response_id: str | None = None
    landed_at: str | None = None
    submitted_at: str | None = None
    answers: list[dict[str, Any]] | None = None
    hidden: dict[str, Any] | None = None


_ITEMS = msgspec.json.Decoder(_Item)


def read_submission(raw: bytes, form: Form, origin: Origin) -> Submission | None:
    """Read an API item or a webhook's `form_response`. None means that it was never submitted.

    Raises ValueError if it is not one.
    """
    item = _ITEMS.decode(raw)
    if not (external_id := item.response_id or item.token):
        raise ValueError("it has neither `response_id` nor `token`")
    if not item.submitted_at or item.submitted_at.startswith("0001"):
        return None
    questions = {question.id: question for question in form.questions}
    return Submission(
        form=form,
        external_id=external_id,
        origin=origin,
        submitted_at=read_date(item.submitted_at),
        landed_at=read_date(item.landed_at) if item.landed_at else None,
        replies=tuple(_reply(answer, questions) for answer in item.answers or ()),
        hidden=tuple(str(value) for value in (item.hidden or {}).values() if value),
        raw=raw,
    )


def plain_title(title: str) -> str:
    """Return a question's title without its recall placeholders and emphasis marks."""
    title = re.sub(r"\{\{[^{}]*\}\}", "…", title)
    return " ".join(re.sub(r"(?<!\w)([*_])([^*_]+)\1(?!\w)", r"\2", title).split())


def _questions(fields: list[_Field], parent: _Field | None) -> Iterator[Question]:
    for field in fields:
        properties, title = field.properties or _Properties(), plain_title(field.title)
        if properties.fields:
            yield from _questions(properties.fields, field)
        elif field.type != "statement":
            within = parent.type if parent else None
            if parent and within == "matrix":
                title = f"{plain_title(parent.title)} {title}"
            is_contact = within in ("contact_info", "address")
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
    field = msgspec.convert(answer.get("field"), _Field)
    question = questions.get(field.id) or Question(
        field.id, field.ref or field.id, field.ref, field.type, _scale(field)
    )
    kind = str(answer.get("type"))
    value = answer.get(kind)
    if isinstance(value, bool):
        return Reply(question, "boolean", "yes" if value else "no", value)
    if isinstance(value, int | float):
        return Reply(question, "number", str(value), value)
    if kind in ("choice", "choices") and isinstance(value, dict):
        given = [*(value.get("labels") or [value.get("label")]), value.get("other")]
        labels = [str(label) for label in given if label]
        return Reply(question, kind, ", ".join(labels), labels if kind == "choices" else None)
    if isinstance(value, str):
        if kind == "text" and question.type == "dropdown":
            kind = "choice"
        return Reply(question, kind, value[:10] if kind == "date" else value)
    return Reply(question, kind, None, value)
