"""A response as a provider gave it, before redaction. It never leaves the local folder."""

from typing import Any

import msgspec

from cdp_index.knowledge.feedback.records import Origin


class Question(msgspec.Struct, frozen=True):
    """One field of a form. `type` uses Typeform's names, and is None where it is unknown."""

    id: str
    title: str
    ref: str | None = None
    type: str | None = None
    # The lowest and highest answer of a scale.
    scale: tuple[int, int] | None = None
    # True inside a block that asks who or where the respondent is.
    is_contact: bool = False


class Form(msgspec.Struct, frozen=True):
    """A form's questions, in order, with groups flattened."""

    provider: str
    id: str
    questions: tuple[Question, ...]


class Reply(msgspec.Struct, frozen=True, gc=False):
    """One answer. `type` is text, number, boolean, choice, choices, email, file_url, and so on."""

    question: Question
    type: str
    text: str | None
    value: Any = None
    # Of a choice: what the respondent typed. `value` then lists only the form's own labels.
    other: str | None = None


class Submission(msgspec.Struct, frozen=True, kw_only=True):
    """One response to `form`."""

    form: Form
    external_id: str
    origin: Origin
    submitted_at: str
    landed_at: str | None = None
    replies: tuple[Reply, ...] = ()
    # Hidden fields as (name, value). They are dropped, and redacted wherever they recur.
    hidden: tuple[tuple[str, str], ...] = ()
    # The provider's own JSON.
    raw: bytes = b"{}"
