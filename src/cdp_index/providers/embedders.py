"""Choosing the embedder that a repository's settings ask for."""

import os
from collections.abc import Sequence
from typing import NoReturn

import msgspec

from cdp_index.errors import ModelError
from cdp_index.providers.onnx import OnnxEmbedder
from cdp_index.repo.root import Repository
from cdp_index.repo.settings import EmbeddingSettings
from cdp_index.repo.trust import Request
from cdp_index.vectors.embedder import Embedder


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


def embedder_requests(repo: Repository, settings: EmbeddingSettings) -> list[Request]:
    """Return the consent that these settings need."""
    folder = _model_folder(repo, settings.model)
    if not settings.enabled or folder is None or repo.holds(folder):
        return []
    return [Request("model folder", folder, f"load an embedding model from {folder}")]


def make_embedder(repo: Repository, settings: EmbeddingSettings, *, trusted: bool) -> Embedder:
    """Return the configured embedder, or a stand-in if it is turned off or not approved."""
    if not settings.enabled:
        reason = "Search is lexical, since `embedding.enabled` is false in knowledge.json."
        return WithheldEmbedder(settings.model, reason)
    if not trusted:
        reason = (
            "Search is lexical until you approve this repository's model with `cdp-index trust`."
        )
        return WithheldEmbedder(settings.model, reason)
    return OnnxEmbedder(_model_folder(repo, settings.model) or settings.model)


def _model_folder(repo: Repository, model: str) -> str | None:
    folder = repo.root / os.path.expanduser(model)
    if model.startswith((".", "~")) or os.path.isabs(model) or os.path.isdir(folder):
        return os.path.realpath(folder)
    return None
