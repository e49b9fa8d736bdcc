"""The `publish` part of `knowledge.json`: where hosted copies are."""

from typing import Annotated

from msgspec import Meta

from cdp_index.store.repo.sections import Section

_Account = Annotated[str, Meta(pattern=r"^[0-9a-fA-F]{32}$", max_length=32)]
_Database = Annotated[
    str, Meta(pattern=r"^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$", max_length=36)
]


class D1Settings(Section, frozen=True):
    """Cloudflare D1: a database for each audience, and one for webhooks. It needs `trust`."""

    account_id: Annotated[_Account | None, Meta(description="The Cloudflare account's id.")] = None
    public_database_id: Annotated[
        _Database | None, Meta(description="The database that anyone may read.")
    ] = None
    internal_database_id: Annotated[
        _Database | None, Meta(description="The database that token holders may read.")
    ] = None
    inbox_database_id: Annotated[
        _Database | None, Meta(description="The database where webhooks wait.")
    ] = None
    token_env: Annotated[
        str,
        Meta(pattern=r"^\w{1,128}$", description="The environment variable that holds the token."),
    ] = "CLOUDFLARE_API_TOKEN"
    base_url: Annotated[str, Meta(description="Where the API is.")] = (
        "https://api.cloudflare.com/client/v4"
    )


class PublishSettings(Section, frozen=True):
    """Hosted copies. Only the root's settings count."""

    d1: D1Settings = D1Settings()
