"""The stored forms of feedback: a response in a snapshot, and the events about it."""

import hashlib
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from cdp_index.store.records.events import Event, Forget, Id, Timestamp
from cdp_index.store.records.snapshots import Record

TRIAGE_STREAM = "triage"
TriageStatus = Literal["new", "triaged", "planned", "done", "dismissed"]
Origin = Literal["api", "webhook", "file"]
Sha256 = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
ByteSize = Annotated[int, Meta(ge=0, le=2**63 - 1)]
_ScaleEnd = Annotated[int, Meta(ge=-(2**31), le=2**31)]


class Answer(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One answer. `text` is how it reads; `value` is a number, a flag or a list, as given."""

    field_id: str
    question: str
    field_ref: str | None = None
    field_type: str | None = None
    answer_type: str | None = None
    text: str | None = None
    value: Any = None


class Attachment(msgspec.Struct, frozen=True, omit_defaults=True):
    """An uploaded file. Its name and bytes stay in the local folder until it is reviewed."""

    field_id: str
    # These are None if the file has not been downloaded.
    sha256: Sha256 | None = None
    media_type: str | None = None
    byte_size: ByteSize | None = None


class Score(msgspec.Struct, frozen=True, gc=False):
    """A rating on its own scale, which runs from `low` to `high`."""

    value: float
    low: _ScaleEnd
    high: _ScaleEnd


class Response(Record, frozen=True, kw_only=True):
    """A redacted response to the form `source`, submitted `at`."""

    external_id: str
    origin: Origin
    # True for a stub, which stands for a response that waits for review.
    withheld: bool = False
    # When a reconciliation found that the provider no longer has it.
    deleted_at: Timestamp | None = None
    landed_at: Timestamp | None = None
    rating: Annotated[int, Meta(ge=1, le=5)] | None = None
    type: str | None = None
    area: str | None = None
    sentiment: str | None = None
    severity: str | None = None
    answers: tuple[Answer, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    # The rating as it was given, where `rating` does not already say that.
    score: Score | None = None

    def cursor(self) -> str | None:
        # A file or a webhook says nothing of the responses that came before it.
        return self.at if self.origin == "api" else None

    def wording(self) -> str:
        """Summarise the respondent's words, so that a review approves those and no others."""
        words = sorted(each.text or "" for each in self.answers if each.answer_type != "number")
        return hashlib.sha256(msgspec.json.encode(words)).hexdigest()[:32]

    def stub(self) -> "Response":
        """Return what a tracked file may say of this response before it is reviewed."""
        return Response(
            self.v, self.id, self.at, self.at, self.provider, self.source, self.visibility,
            external_id=self.external_id, origin=self.origin, withheld=True,
        )  # fmt: skip


class _AboutResponse(Event, frozen=True):
    item: Id

    def subjects(self) -> tuple[str]:
        return (self.item,)


class Triage(_AboutResponse, frozen=True):
    """A person's or an agent's sorting of a response. Each field that is set overrides."""

    status: TriageStatus | None = None
    type: str | None = None
    area: str | None = None
    sentiment: str | None = None
    severity: str | None = None
    note: str | None = None
    tags: tuple[str, ...] = ()


class Review(_AboutResponse, frozen=True):
    """A person read exactly this `wording`, and approved it for an audience."""

    wording: str
    visibility: Literal["public", "internal"]


class Approve(_AboutResponse, frozen=True):
    """A person looked at an attachment, and moved it to `path` in the repository."""

    field_id: str
    sha256: Sha256
    path: str
    visibility: Literal["public", "internal"]
    media_type: str | None = None
    byte_size: ByteSize | None = None


TriageEvent = Triage | Review | Approve | Forget
