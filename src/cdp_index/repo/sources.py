"""The `sources` part of `knowledge.json`: where feedback and metrics come from."""

from typing import Annotated, Literal

from msgspec import Meta

from cdp_index.repo.sections import Section

_Field = Annotated[str | None, Meta(description="A question's ref, id or title.")]


class FieldMapping(Section, frozen=True):
    """Which questions give a response's rating and labels. The form's wording gives defaults."""

    rating: _Field = None
    type: _Field = None
    area: _Field = None
    sentiment: _Field = None
    severity: _Field = None
    drop: Annotated[
        tuple[str, ...], Meta(description="Further questions whose answers are never tracked.")
    ] = ()


class TypeformSettings(Section, frozen=True):
    """Feedback from Typeform."""

    forms: Annotated[
        tuple[Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}$")], ...],
        Meta(description="The ids of the forms to sync."),
    ] = ()
    region: Annotated[
        Literal["us", "eu", "eu-new"],
        Meta(description="eu-new is for EU accounts opened since August 2025."),
    ] = "us"
    base_url: Annotated[
        str | None, Meta(description="Another host for the API. It needs `cdp-index trust`.")
    ] = None
    token_env: Annotated[
        str, Meta(description="The environment variable that holds the token.")
    ] = "TYPEFORM_ACCESS_TOKEN"
    requests_per_second: Annotated[
        float, Meta(ge=0.01, description="Typeform allows an account 2, shared by all its tools.")
    ] = 2
    fields: FieldMapping = FieldMapping()
    visibility: Annotated[
        Literal["internal", "private", "restricted"],
        Meta(description="The level of new responses. Only a review makes one public."),
    ] = "internal"
    review: Annotated[
        bool, Meta(description="Track no response's text until a person has reviewed it.")
    ] = False
    reconcile_days: Annotated[
        int, Meta(ge=0, description="How often a sync reconciles by itself; 0 is never.")
    ] = 7
    reconcile_window_days: Annotated[
        int, Meta(ge=1, le=36500, description="How far back a reconciliation reads.")
    ] = 90
    max_attachment_mb: Annotated[
        int, Meta(ge=0, le=500, description="Larger uploads are not downloaded.")
    ] = 10


class Sources(Section, frozen=True):
    """The services that `cdp-index ingest` reads."""

    typeform: TypeformSettings = TypeformSettings()
