"""Where Typeform is, and the consent that any other host needs."""

from cdp_index.store.repo.sources import TypeformSettings
from cdp_index.store.repo.trust import Request

REGIONS = {
    "us": "https://api.typeform.com",
    "eu": "https://api.eu.typeform.com",
    "eu-new": "https://api.typeform.eu",
}


def base_url(settings: TypeformSettings) -> str:
    """Return the address of the API."""
    return (settings.base_url or REGIONS[settings.region]).rstrip("/")


def typeform_requests(settings: TypeformSettings) -> list[Request]:
    """Return the consent that these settings need."""
    base = base_url(settings)
    if base in REGIONS.values():
        return []
    wish = f"send the Typeform token in {settings.token_env} to {base}"
    return [Request("typeform host", f"{settings.token_env} {base}", wish)]
