"""What a source of feedback hands in: its rules, and responses as they were before redaction."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

import msgspec

from cdp_index.knowledge.feedback.records import Origin
from cdp_index.store.repo.projects import Project
from cdp_index.store.repo.sections import Visibility
from cdp_index.store.repo.sources import FieldMapping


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
    # True if another form of the provider may give the same ids to other responses.
    has_own_ids: bool = False


class Reply(msgspec.Struct, frozen=True, gc=False):
    """One answer. `type` is text, number, boolean, choice, choices, email, file_url, and so on."""

    question: Question
    type: str
    text: str | None
    value: Any = None
    # Of a choice: what the respondent typed. `value` then lists only the form's own labels.
    other: str | None = None


class Submission(msgspec.Struct, frozen=True, kw_only=True):
    """One response to `form`. It never leaves the local folder."""

    form: Form
    external_id: str
    origin: Origin
    # Empty if it is unknown. The response is then dated by its first import.
    submitted_at: str
    landed_at: str | None = None
    replies: tuple[Reply, ...] = ()
    # Hidden fields as (name, value). They are dropped, and redacted wherever they recur.
    hidden: tuple[tuple[str, str], ...] = ()
    # The provider's own JSON.
    raw: bytes = b"{}"


class Rules(Protocol):
    """The part of a source's settings that says what is kept of a response, and for whom."""

    @property
    def fields(self) -> FieldMapping:
        """Which questions give the rating and labels, and which are dropped."""

    @property
    def visibility(self) -> Visibility:
        """The level of new responses."""

    @property
    def review(self) -> bool:
        """Whether text stays in the local folder until a person has read it."""


class Originals(Protocol):
    """A service that still holds what was synced from it."""

    def submission(self, form: str, external_id: str) -> Submission | None:
        """Return one response, or None if it is gone."""

    def mentioning(self, form: str, phrase: str) -> Iterable[Submission]:
        """Return at least the responses that hold `phrase`."""

    def download(self, url: str) -> tuple[bytes, str | None]:
        """Return an upload's bytes and media type."""


class FeedbackSource(msgspec.Struct, frozen=True, kw_only=True):
    """Where responses come from. One that reads only files has no `forms` and no `connect`."""

    # The `provider` of its forms and responses, and its name in `cdp-index ingest`.
    name: str
    # What messages call it.
    label: str
    rules: Callable[[Project], Rules]
    forms: Callable[[Project], Sequence[str]] | None = None
    connect: Callable[[Project], AbstractContextManager[Originals]] | None = None
