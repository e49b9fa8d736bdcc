"""All that a repository's settings can ask its user to approve."""

from cdp_index.agents.skills.facade import Skills
from cdp_index.providers.chat import chat_request
from cdp_index.providers.d1.hosts import d1_requests
from cdp_index.providers.embedders import embedder_requests
from cdp_index.providers.posthog.hosts import posthog_requests
from cdp_index.providers.typeform.hosts import typeform_requests
from cdp_index.store.index.access import Access
from cdp_index.store.repo.projects import root_settings
from cdp_index.store.repo.trust import Request


def trust_requests(access: Access, skills: Skills) -> list[Request]:
    """Return each request once, approved or not."""
    repo = access.index.repo
    settings = root_settings(repo)
    requests = embedder_requests(repo, settings.embedding)
    for project in access.projects().all:
        requests += typeform_requests(project.settings.sources.typeform)
        requests += posthog_requests(project.settings.sources.posthog)
    if settings.ai:
        requests.append(chat_request(settings.ai))
    requests += d1_requests(settings.publish.d1)
    requests += skills.requests()
    return list(dict.fromkeys(requests))
