"""Embeddings from OpenAI, or from a server that follows its API."""

from typing import Any

import msgspec

from cdp_index.errors import ModelError
from cdp_index.providers.endpoint import Endpoint


class _Embedding(msgspec.Struct):
    index: int
    embedding: list[float]


class _Embeddings(msgspec.Struct):
    data: list[_Embedding]


def embed(
    endpoint: Endpoint, body: dict[str, Any], timeout: float, tries: int
) -> list[list[float]]:
    """Return the vectors of `body`'s input, in its order."""
    body = body | {"encoding_format": "float"}
    reply = endpoint.post("/embeddings", body, _Embeddings, timeout=timeout, tries=tries)
    data = sorted(reply.data, key=lambda each: each.index)
    if [each.index for each in data] != list(range(len(data))):
        raise ModelError(f"{endpoint.url} did not give one vector for each text.")
    return [each.embedding for each in data]
