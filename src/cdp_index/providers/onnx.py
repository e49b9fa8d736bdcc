"""Sentence embeddings from a local ONNX model."""

from __future__ import annotations

import hashlib
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from cdp_index.errors import ModelError
from cdp_index.store.records.text import well_formed

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MAX_TOKENS = 256
# Far more than 256 tokens span, so that a huge text is not tokenized only to be cut.
_MAX_CHARACTERS = 32 * MAX_TOKENS
# In order of preference.
_WEIGHTS = (
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model_int8.onnx",
    "onnx/model_quint8_avx2.onnx",
    "onnx/model.onnx",
    "model.onnx",
)
_POOLING = "1_Pooling/config.json"
_NEEDS = "It needs tokenizer.json, and model.onnx at its top or under onnx/."


class OnnxEmbedder:
    """An ONNX sentence model, by Hugging Face name or absolute folder. Only `fetch` goes online."""

    def __init__(self, model: str) -> None:
        self.model = model
        self._local = os.path.isabs(model)
        self._lock = threading.Lock()
        self._loaded: _Model | None = None

    @cached_property
    def name(self) -> str:
        """The hub name, or a folder's name with a fingerprint of the model in it."""
        if self._local and (files := self._files()):
            with suppress(OSError):
                return f"{files[0].name}@{_fingerprint(*files)}"
        return self.model

    @property
    def is_loaded(self) -> bool:
        """Whether the model is in memory, so that one more text costs little."""
        return self._loaded is not None

    def unavailable(self) -> str | None:
        """Say why the model cannot be used, or return None."""
        if self._loaded or self._files():
            return None
        if self._local:
            return f"{self.model} holds no ONNX sentence model. {_NEEDS}"
        remedy = "Unset HF_HUB_OFFLINE and run" if _offline() else "Run"
        return f"The model {self.model} is not downloaded. {remedy} `cdp-index build` to get it."

    def fetch(self) -> None:
        """Download the model into the Hugging Face cache, unless it is there."""
        if (reason := self.unavailable()) is None:
            return
        if self._local or _offline():
            raise ModelError(reason)
        import huggingface_hub as hub

        try:
            listed = hub.list_repo_files(self.model)
            weights = next((name for name in _WEIGHTS if name in listed), None)
            if weights and "tokenizer.json" in listed:
                # The weights come last, so that a broken download never looks complete.
                for name in (_POOLING, "tokenizer.json", f"{weights}_data", weights):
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

    def _model(self) -> _Model:
        with self._lock:
            if self._loaded is None:
                if (files := self._files()) is None:
                    raise ModelError(self.unavailable() or f"Cannot find {self.model}.")
                try:
                    self._loaded = _Model(*files)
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


class _Pooling(msgspec.Struct, frozen=True):
    """What sentence-transformers records about turning token vectors into one."""

    pooling_mode: str = "mean"
    pooling_mode_cls_token: bool = False
    pooling_mode_max_tokens: bool = False
    pooling_mode_lasttoken: bool = False


class _Model:
    """A loaded tokenizer and network, which threads may share."""

    def __init__(self, folder: Path, weights: Path) -> None:
        import onnxruntime
        import tokenizers

        tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.padding = None
        tokenizer.truncation = tokenizers.Truncation(max_length=MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(
            str(weights), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = {
            given.name: "int32" if given.type == "tensor(int32)" else "int64"
            for given in self._session.get_inputs()
        }
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        self._pooling = _Pooling()
        with suppress(FileNotFoundError):
            self._pooling = msgspec.json.decode((folder / _POOLING).read_bytes(), type=_Pooling)

    def embed(self, text: str) -> NDArray[np.float32]:
        import numpy as np

        ids = self._tokenizer.encode(well_formed(text[:_MAX_CHARACTERS])).ids
        known = {
            "input_ids": ids,
            "attention_mask": [1] * len(ids),
            "token_type_ids": [0] * len(ids),
            "position_ids": range(len(ids)),
        }
        feed = {name: np.array([known[name]], kind) for name, kind in self._inputs.items()}
        output = self._session.run([self._output], feed)[0][0].astype(np.float32, copy=False)
        vector = output if output.ndim == 1 else self._pool(output)
        unit: NDArray[np.float32] = vector / np.linalg.norm(vector)
        return unit

    def _pool(self, tokens: NDArray[np.float32]) -> Any:
        pooling = self._pooling
        if pooling.pooling_mode_cls_token or pooling.pooling_mode == "cls":
            return tokens[0]
        if pooling.pooling_mode_lasttoken or pooling.pooling_mode == "lasttoken":
            return tokens[-1]
        if pooling.pooling_mode_max_tokens or pooling.pooling_mode == "max":
            return tokens.max(axis=0)
        return tokens.mean(axis=0)


def _fingerprint(folder: Path, weights: Path) -> str:
    # Samples, since hashing a large model would take longer than the search that asks.
    digest = hashlib.sha256()
    for path in (weights, Path(f"{weights}_data"), folder / "tokenizer.json", folder / _POOLING):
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
