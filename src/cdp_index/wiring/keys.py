"""The variables that hold the keys of a repository's models."""

from cdp_index.errors import SettingsError
from cdp_index.providers.chat import chat_request
from cdp_index.providers.embedders import embedder_requests
from cdp_index.providers.endpoint import Endpoint
from cdp_index.store.repo.projects import root_settings
from cdp_index.store.repo.root import Repository
from cdp_index.store.repo.trust import Trust


def approved_keys(repo: Repository, trust: Trust) -> list[str]:
    """Name the keys whose use this user has approved. A clone's settings could name any secret."""
    try:
        settings = root_settings(repo)
    except SettingsError:
        return []
    embedding, ai = settings.embedding, settings.ai
    servers = []
    is_remote = embedding.enabled and embedding.provider != "onnx"
    if is_remote and all(map(trust.allows, embedder_requests(repo, embedding))):
        servers.append(Endpoint.of(embedding.provider, embedding.base_url, embedding.api_key_env))
    if ai and trust.allows(chat_request(ai)):
        servers.append(Endpoint.of(ai.provider, ai.base_url, ai.api_key_env))
    return [server.key_variable for server in servers if server.key_variable]
