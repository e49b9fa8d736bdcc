"""Where the key is sent, and when that needs consent."""

from cdp_index.store.repo.sources import PosthogSettings
from cdp_index.store.repo.trust import Request

KEY_VARIABLE = "POSTHOG_PERSONAL_API_KEY"
_REGIONS = {"us": "https://us.posthog.com", "eu": "https://eu.posthog.com"}


def origin(settings: PosthogSettings) -> str:
    """Return the address of the PostHog that `settings` name."""
    return (settings.base_url or _REGIONS[settings.region]).rstrip("/")


def posthog_requests(settings: PosthogSettings) -> list[Request]:
    """Return the consent that a host other than PostHog's own needs."""
    host = origin(settings)
    if host in _REGIONS.values():
        return []
    return [Request("posthog", host, f"send the key in {KEY_VARIABLE} to {host}")]
