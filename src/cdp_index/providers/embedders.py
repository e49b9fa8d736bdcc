"""Choosing the embedder that a repository's settings ask for."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NoReturn

import msgspec

from cdp_index.errors import ModelError
from cdp_index.providers.onnx import OnnxEmbedder
from cdp_index.store.records.audiences import parse_level
from cdp_index.store.repo.models import EmbeddingSettings
from cdp_index.store.repo.root import Repository
from cdp_index.store.repo.trust import Request
from cdp_index.store.vectors.embedder import Embedder, Usage

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class WithheldEmbedder(msgspec.Struct):
    """Stands in for a model that may not be used, and says why."""

    name: str
    reason: str

    def unavailable(self) -> str:
        return self.reason

    def fetch(self) -> NoReturn:
        raise ModelError(self.reason)

    def embed(self, texts: Sequence[str]) -> NoReturn:
        raise ModelError(self.reason)


class _Prefixed(msgspec.Struct):
    """A model that was trained to see some words before each text."""

    model: Embedder
    prefix: Callable[[], str]

    @property
    def name(self) -> str:
        prefix = self.prefix()
        return f"{self.model.name} with {prefix!r}" if prefix else self.model.name

    @property
    def is_loaded(self) -> bool:
        return getattr(self.model, "is_loaded", False)

    def unavailable(self) -> str | None:
        return self.model.unavailable()

    def fetch(self) -> None:
        self.model.fetch()

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        prefix = self.prefix()
        return self.model.embed([prefix + text for text in texts])


def embedder_requests(repo: Repository, settings: EmbeddingSettings) -> list[Request]:
    """Return the consent that these settings need."""
    if not settings.enabled:
        return []
    if settings.provider != "onnx":
        from cdp_index.providers.endpoint import Endpoint

        server = Endpoint.of(settings.provider, settings.base_url, settings.api_key_env)
        return [server.request("embedding", settings.model, settings.audience)]
    folder = _model_folder(repo, settings.model)
    if folder is None or repo.holds(folder):
        return []
    return [Request("model folder", folder, f"load an embedding model from {folder}")]


def make_embedder(
    repo: Repository, settings: EmbeddingSettings, *, trusted: bool
) -> tuple[Embedder, Usage]:
    """Return the configured embedder, or a stand-in if it is turned off or not approved."""
    if not settings.enabled:
        reason = "Search is lexical, since `embedding.enabled` is false in knowledge.json."
        return WithheldEmbedder(settings.model, reason), Usage(settings)
    if not trusted:
        reason = (
            "Search is lexical until you approve this repository's model with `cdp-index trust`."
        )
        return WithheldEmbedder(settings.model, reason), Usage(settings)
    chosen = settings.query_prefix, settings.passage_prefix
    patient: Embedder
    quick: Embedder
    if settings.provider == "onnx":
        model = _model_folder(repo, settings.model) or settings.model
        patient = quick = local = OnnxEmbedder(model, settings.pooling)
        prefixes = (lambda: chosen) if any(chosen) else local.prefixes
        usage = Usage(settings, pooled=local.pooled, prefixes=prefixes)
    else:
        from cdp_index.providers.remote import RemoteEmbedder

        patient, quick = RemoteEmbedder(settings), RemoteEmbedder(settings, for_reads=True)
        usage = Usage(settings, settings.audience, is_remote=True, prefixes=lambda: chosen)
    return _Prefixed(patient, lambda: usage.prefixes()[1]), msgspec.structs.replace(
        usage,
        for_reads=_Prefixed(quick, lambda: usage.prefixes()[1]),
        for_queries=_Prefixed(quick, lambda: usage.prefixes()[0]),
    )


def own_usage(embedder: Embedder, settings: EmbeddingSettings) -> Usage:
    """Return the usage of a caller's own embedder, which is remote if it names an `audience`."""
    audience = getattr(embedder, "audience", None)
    return Usage(settings, parse_level(audience or "restricted"), is_remote=audience is not None)


def _model_folder(repo: Repository, model: str) -> str | None:
    folder = repo.root / os.path.expanduser(model)
    if model.startswith((".", "~")) or os.path.isabs(model) or os.path.isdir(folder):
        return os.path.realpath(folder)
    return None
