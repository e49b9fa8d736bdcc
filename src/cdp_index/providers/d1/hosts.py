"""Which D1 databases the settings name, and the consent that using them needs."""

from typing import TYPE_CHECKING

from cdp_index.errors import SettingsError
from cdp_index.store.repo.hosting import D1Settings
from cdp_index.store.repo.trust import Request, Trust

if TYPE_CHECKING:
    from cdp_index.providers.d1.client import Client

_USES = {
    "public": "publish public text to",
    "internal": "publish internal text to",
    "inbox": "drain webhooks from",
}


def databases(settings: D1Settings) -> dict[str, str]:
    """Return the ids that are set, of `public`, `internal` and `inbox`."""
    ids = (settings.public_database_id, settings.internal_database_id, settings.inbox_database_id)
    return {name: each.lower() for name, each in zip(_USES, ids, strict=True) if each}


def d1_requests(settings: D1Settings) -> list[Request]:
    """Return the consent that these settings need. On Cloudflare's host, an account is a party."""
    if not settings.account_id:
        return []
    return [_request(settings, name) for name in databases(settings)]


def connect(settings: D1Settings, trust: Trust, name: str) -> "Client":
    """Return a client for the database `name`, if it is set, approved and has its token."""
    from cdp_index.providers.d1.client import Client
    from cdp_index.providers.http import credential

    ids = databases(settings)
    if not settings.account_id or name not in ids:
        key = f"{name}_database_id" if settings.account_id else "account_id"
        raise SettingsError(
            f"knowledge.json does not set `publish.d1.{key}`.", "See docs/guides/d1.md."
        )
    if other := next((each for each in ids if each != name and ids[each] == ids[name]), None):
        raise SettingsError(
            f"knowledge.json gives {name} and {other} the same D1 database.",
            "Create one for each, so that nobody reads the other's rows.",
        )
    trust.require(_request(settings, name))
    token = credential(settings.token_env, "a Cloudflare API token with D1 Write")
    return Client(settings.base_url.rstrip("/"), settings.account_id.lower(), ids[name], token)


def _request(settings: D1Settings, name: str) -> Request:
    host, database = settings.base_url.rstrip("/"), databases(settings)[name]
    return Request(
        "d1",
        f"{name} {settings.token_env} {settings.account_id} {database} {host}",
        f"{_USES[name]} the D1 database {database} of account {settings.account_id},"
        f" at {host} with the token in {settings.token_env}",
    )
