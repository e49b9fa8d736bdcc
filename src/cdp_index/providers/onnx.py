"""Sentence embeddings from a local ONNX model."""

from __future__ import annotations

import hashlib
import os
import posixpath
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from cdp_index.errors import ModelError
from cdp_index.providers.model_card import POOLING, PROMPTS, stated_pooling, stated_prefixes
from cdp_index.providers.onnx_network import Network, external_files
from cdp_index.store.repo.models import DEFAULT_MODEL
from cdp_index.store.vectors.embedder import Pooled

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# In order of preference.
_WEIGHTS = (
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model_int8.onnx",
    "onnx/model_quint8_avx2.onnx",
    "onnx/model.onnx",
    "model.onnx",
)
_NEEDS = "It needs tokenizer.json, and model.onnx at its top or under onnx/."


class OnnxEmbedder:
    """An ONNX sentence model, by Hugging Face name or absolute folder. Only `fetch` goes online."""

    def __init__(self, model: str, pooling: str | None = None) -> None:
        self.model, self._chosen = model, pooling
        self._local = os.path.isabs(model)
        self._lock = threading.Lock()
        self._loaded: Network | None = None
        self._card: tuple[Pooled, tuple[str, str]] | None = None

    @property
    def name(self) -> str:
        """The hub name, or a folder's name and fingerprint, with any pooling that is not usual."""
        with suppress(ModelError):
            pooled = self._stated()[0]
            # Older releases cached the mean of a weightedmean model under its plain name.
            if pooled.source == "settings" or pooled.mode == "weightedmean":
                return f"{self._identity} ({pooled.mode})"
        return self._identity

    @cached_property
    def _identity(self) -> str:
        if self._local and (files := self._files()):
            with suppress(OSError):
                return f"{files[0].name}@{_fingerprint(*files)}"
        return self.model

    def prefixes(self) -> tuple[str, str]:
        """Return what the model's files put before a query and a passage, once they are here."""
        with suppress(ModelError):
            return self._stated()[1]
        return "", ""

    def pooled(self) -> Pooled | None:
        """Say how it pools, if it can be used. This loads a model whose files do not say."""
        with suppress(ModelError):
            pooled = self._stated()[0]
            is_own = pooled.source == "assumed" and self._model().pools_itself
            return Pooled("built-in", "model") if is_own else pooled
        return None

    @property
    def is_loaded(self) -> bool:
        """Whether the model is in memory, so that one more text costs little."""
        return self._loaded is not None

    def unavailable(self) -> str | None:
        """Say why the model cannot be used, or return None."""
        try:
            self._stated()
        except ModelError as error:
            return f"{error.message} {error.hint}".strip()
        return None

    def fetch(self) -> None:
        """Download the model into the Hugging Face cache, unless it is there."""
        if (reason := self.unavailable()) is None:
            return
        if self._local or _offline() or self._files():
            raise ModelError(reason)
        import huggingface_hub as hub

        try:
            listed = hub.list_repo_files(self.model)
            weights = next((name for name in _WEIGHTS if name in listed), None)
            if weights and "tokenizer.json" in listed:
                graph = Path(hub.hf_hub_download(self.model, weights, cache_dir=_hub_cache()))
                beside = posixpath.dirname(weights)
                tensors = [posixpath.join(beside, name) for name in external_files(graph)]
                # The tokenizer comes last, so that a broken download never looks complete.
                for name in (*map(posixpath.normpath, tensors), POOLING, PROMPTS, "tokenizer.json"):
                    if name in listed:
                        hub.hf_hub_download(self.model, name, cache_dir=_hub_cache())
        except Exception as error:
            # The hub lets through the errors of its HTTP client and of its download engine.
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            raise ModelError(
                f"Cannot download the model {self.model}: {cause}",
                "Check the name and the network, or set embedding.model to a folder.",
            ) from error
        if self._files() is None:
            raise ModelError(f"{self.model} is not an ONNX sentence model.", _NEEDS)
        self._stated()

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return a unit vector for each text, from its first 256 tokens."""
        import numpy as np

        model = self._model()
        if len(texts) < 2:
            return np.stack([model.embed(texts[0] if texts else "")])[: len(texts)]
        from concurrent.futures import ThreadPoolExecutor

        # Dynamic quantization scales a whole batch together, so each text runs alone, on one
        # core. The longest go first, so that the cores finish together.
        ordered = sorted(set(texts), key=len, reverse=True)
        with ThreadPoolExecutor(_cores()) as pool:
            vectors = dict(zip(ordered, pool.map(model.embed, ordered), strict=True))
        return np.stack([vectors[text] for text in texts])

    def _stated(self) -> tuple[Pooled, tuple[str, str]]:
        """Return the pooling and the prefixes, or raise `ModelError`. Nothing is loaded."""
        if self._card is None:
            folder = self._present()[0]
            self._card = self._pooling(folder), stated_prefixes(folder)
        return self._card

    def _pooling(self, folder: Path) -> Pooled:
        # The default model's export leaves out the file in which its source says "mean".
        if self.model == DEFAULT_MODEL and self._chosen in (None, "mean"):
            return Pooled("mean", "model")
        if self._chosen:
            return Pooled(self._chosen, "settings")
        stated = stated_pooling(folder)
        return Pooled(stated, "model") if stated else Pooled("mean", "assumed")

    def _present(self) -> tuple[Path, Path]:
        if files := self._files():
            return files
        if self._local:
            raise ModelError(f"{self.model} holds no ONNX sentence model. {_NEEDS}")
        remedy = "Unset HF_HUB_OFFLINE and run" if _offline() else "Run"
        raise ModelError(
            f"The model {self.model} is not downloaded. {remedy} `cdp-index build` to get it."
        )

    def _model(self) -> Network:
        with self._lock:
            if self._loaded is None:
                files, pooled = self._present(), self._stated()[0]
                forced = pooled.source == "settings"
                try:
                    self._loaded = Network(*files, _hub_cache(), pooled.mode, forced=forced)
                except ModelError:
                    raise
                except Exception as error:
                    # onnxruntime's errors share no narrower base.
                    again = f"Delete {files[0].parent.parent} and run `cdp-index build`."
                    raise ModelError(
                        f"Cannot load the model {self.model}: {error}",
                        "Replace the model's files." if self._local else again,
                    ) from error
            return self._loaded

    def _files(self) -> tuple[Path, Path] | None:
        """Return the model's folder and its weights, if both they and the tokenizer are there."""
        folder = Path(self.model)
        if not self._local:
            # The cache's layout is documented, and importing its client takes longer than a search.
            home = _hub_cache() / f"models--{self.model.replace('/', '--')}"
            try:
                folder = home / "snapshots" / (home / "refs" / "main").read_text("ascii").strip()
            except (OSError, ValueError):
                return None
        if os.path.isfile(folder / "tokenizer.json"):
            for name in _WEIGHTS:
                if os.path.isfile(folder / name):
                    return folder, folder / name
        return None


def _fingerprint(folder: Path, weights: Path) -> str:
    # Samples, since hashing a large model would take longer than the search that asks.
    digest = hashlib.sha256()
    tensors = (Path(f"{weights}_data"), Path(f"{weights}.data"))
    for path in (weights, *tensors, folder / "tokenizer.json", folder / POOLING):
        with suppress(FileNotFoundError), path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            digest.update(str(size).encode())
            for offset in range(0, size, max(4096, size // 64)):
                file.seek(offset)
                digest.update(file.read(4096))
    return digest.hexdigest()[:12]


def _hub_cache() -> Path:
    env = os.environ.get
    home = env("HF_HOME") or os.path.join(env("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    cache = env("HF_HUB_CACHE") or env("HUGGINGFACE_HUB_CACHE") or os.path.join(home, "hub")
    return Path(os.path.expandvars(os.path.expanduser(cache)))


def _offline() -> bool:
    return os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE")


def _cores() -> int:
    allowed = getattr(os, "sched_getaffinity", None)
    return len(allowed(0)) if allowed else os.cpu_count() or 1
