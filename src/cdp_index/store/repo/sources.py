"""The `sources` part of `knowledge.json`: where feedback and metrics come from."""

from typing import Annotated, Literal

from msgspec import Meta, field

from cdp_index.store.repo.sections import Section, Visibility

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
    keep: Annotated[
        tuple[str, ...], Meta(description="Questions to track although they look private.")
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
    # Any name would let a tracked file pick a variable whose value can be guessed, such as LANG.
    webhook_secret_env: Annotated[
        str,
        Meta(
            pattern=r"^\w*WEBHOOK_SECRET\w*$",
            description="The webhook secret's variable. Its name must hold WEBHOOK_SECRET.",
        ),
    ] = "TYPEFORM_WEBHOOK_SECRET"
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


_Column = Annotated[str | None, Meta(description="A column's name, or none.")]


class TableSettings(Section, frozen=True):
    """Feedback from any table. The columns' names and answers give defaults."""

    text: Annotated[tuple[str, ...], Meta(description="The columns that hold the text.")] = ()
    rating: _Column = None
    date: _Column = None
    id: _Column = None
    type: _Column = None
    area: _Column = None
    sentiment: _Column = None
    severity: _Column = None
    keep: Annotated[tuple[str, ...], Meta(description="Further columns to track.")] = ()
    drop: Annotated[tuple[str, ...], Meta(description="Columns never to take by a guess.")] = ()
    scale: Annotated[str | None, Meta(description="The rating's ends, such as 0-10.")] = None
    date_order: Annotated[
        Literal["day-first", "month-first"] | None, Meta(description="How to read 01/02/2026.")
    ] = None
    visibility: Annotated[
        Literal["internal", "private", "restricted"],
        Meta(description="The level of new responses. Only a review makes one public."),
    ] = "internal"
    review: Annotated[
        bool, Meta(description="Track no response's text until a person has reviewed it.")
    ] = False


_MetricName = Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_]{0,63}$")]
_BuiltIn = Literal["visitors", "pageviews", "top_paths", "events", "web_vitals"]


class CustomMetric(Section, frozen=True):
    """A project's own daily aggregate."""

    query: Annotated[
        str,
        Meta(
            max_length=20_000,
            description="HogQL that gives `day` and `value` between {start} and {end}.",
        ),
    ]
    unit: Annotated[str | None, Meta(description="What the value measures.")] = None
    additive: Annotated[
        bool, Meta(description="Whether days add up, as counts do and unique people do not.")
    ] = False
    fill_zeros: Annotated[
        bool | None, Meta(description="Whether a day with no row is zero; by default, if additive.")
    ] = None


class PosthogSettings(Section, frozen=True):
    """Daily metrics from PostHog."""

    project_id: Annotated[
        Annotated[int, Meta(ge=1)] | None, Meta(description="The PostHog project's number.")
    ] = None
    region: Annotated[Literal["us", "eu"], Meta(description="Which PostHog Cloud.")] = "us"
    base_url: Annotated[
        str | None, Meta(description="A self-hosted PostHog. It needs `cdp-index trust`.")
    ] = None
    metrics: Annotated[tuple[_BuiltIn, ...], Meta(description="The built-in metrics to sync.")] = (
        "visitors", "pageviews", "top_paths", "events", "web_vitals",
    )  # fmt: skip
    funnels: Annotated[
        dict[_MetricName, Annotated[tuple[str, ...], Meta(min_length=2, max_length=20)]],
        Meta(description="Each funnel's steps, by name: events, or paths that start with /."),
    ] = field(default_factory=dict)
    custom: Annotated[
        dict[_MetricName, CustomMetric], Meta(description="Further metrics in HogQL, by name.")
    ] = field(default_factory=dict)
    top: Annotated[
        int, Meta(ge=1, le=200, description="How many paths and events to keep for each day.")
    ] = 20
    days: Annotated[int, Meta(ge=1, le=3660, description="How far back a first sync reads.")] = 60
    reread_days: Annotated[
        int, Meta(ge=1, le=366, description="How many stored days each sync reads again.")
    ] = 3
    visibility: Annotated[Visibility, Meta(description="The level of the observations.")] = (
        "internal"
    )


class Sources(Section, frozen=True):
    """The services that `cdp-index ingest` reads."""

    typeform: TypeformSettings = TypeformSettings()
    posthog: PosthogSettings = PosthogSettings()
    feedback: TableSettings = TableSettings()
