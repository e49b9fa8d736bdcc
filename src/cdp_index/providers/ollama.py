"""Embeddings from Ollama."""

from typing import Any

import msgspec

from cdp_index.providers.endpoint import Endpoint


class _Embeddings(msgspec.Struct):
    embeddings: list[list[float]]


def embed(
    endpoint: Endpoint, body: dict[str, Any], timeout: float, tries: int
) -> list[list[float]]:
    """Return the vectors of `body`'s input. Ollama cuts a long text, as the local model does."""
    return endpoint.post("/api/embed", body, _Embeddings, timeout=timeout, tries=tries).embeddings
