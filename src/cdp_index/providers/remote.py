"""An embedder that asks a server, and checks what comes back."""

from __future__ import annotations

import re
import threading
from collections.abc import Sequence
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

import msgspec

from cdp_index.errors import CdpIndexError, ModelError, ModelOutageError, ServiceError
from cdp_index.providers.breaker import Breaker
from cdp_index.providers.endpoint import BLAMES_TEXT, Endpoint
from cdp_index.store.repo.models import EmbeddingSettings

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# A token is at least a byte. So a text stays under OpenAI's 8,192 tokens, and a request under
# its 300,000.
MAX_TEXT_BYTES = 8000
MAX_BATCH_BYTES = 280_000
# How servers say that a text has more tokens than their model takes.
_TOO_LONG = re.compile(r"too large|context (length|size)")
_SHORTEST_CUT = 200

_Rows = list[list[float]]


class RemoteEmbedder:
    """A model on a server. One made `for_reads` has a short deadline and does not retry."""

    def __init__(self, settings: EmbeddingSettings, *, for_reads: bool = False) -> None:
        self._settings, self._for_reads = settings, for_reads
        self._endpoint = Endpoint.of(settings.provider, settings.base_url, settings.api_key_env)
        self._breaker = Breaker(limit=3)
        width = f"/{settings.dimensions}" if settings.dimensions else ""
        # The address counts, since a server may ignore the model's name.
        self.name = f"{settings.model}{width} at {self._endpoint.url}"

    def unavailable(self) -> str | None:
        """Say that the key is missing, or return None."""
        missing = self._endpoint.missing_key()
        return missing and f"Search is lexical without a key. {missing}"

    def fetch(self) -> None:
        """Raise if the key is missing. There is nothing to download."""
        if reason := self.unavailable():
            raise ModelError(reason)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return a unit vector for each text, from its first 8,000 bytes."""
        import numpy as np

        # Loading the client is no part of the server's deadline.
        import cdp_index.providers.http  # noqa: F401

        with self._breaker.call():
            rows = self._in_time(texts) if self._for_reads else self._rows(texts)
            widths = {len(row) for row in rows}
            if len(widths) > 1 or self._settings.dimensions not in (None, *widths):
                raise ModelError(
                    f"The model {self.name} gave vectors of width {sorted(widths)}.",
                    "Check `model` and `dimensions`.",
                )
            vectors = np.array(rows, np.float64)
            with np.errstate(over="ignore"):
                lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
            if not (np.isfinite(lengths).all() and lengths.all()):
                raise ModelError(f"The model {self.name} gave a vector that is zero or infinite.")
            unit: NDArray[np.float32] = (vectors / lengths).astype(np.float32)
            return unit

    def _in_time(self, texts: Sequence[str]) -> _Rows:
        # The client's own timeout covers neither a slow name lookup nor a trickling reply.
        outcome: SimpleQueue[_Rows | ModelError] = SimpleQueue()

        def ask() -> None:
            try:
                outcome.put(self._rows(texts))
            except ModelError as error:
                outcome.put(error)

        threading.Thread(target=ask, name="embed", daemon=True).start()
        seconds = self._settings.read_timeout_seconds
        try:
            answer = outcome.get(timeout=seconds)
        except Empty:
            raise ModelOutageError(
                f"The model {self.name} did not answer within {seconds:g} seconds.",
                "Check the server, or raise `embedding.read_timeout_seconds`.",
            ) from None
        if isinstance(answer, ModelError):
            raise answer
        return answer

    def _rows(self, texts: Sequence[str]) -> _Rows:
        batches: list[list[str]] = []
        room = 0
        for text in texts:
            # An empty text is refused, and a lone surrogate cannot be sent.
            data = text[:MAX_TEXT_BYTES].encode(errors="replace")[:MAX_TEXT_BYTES] or b" "
            if len(data) > room or len(batches[-1]) == self._settings.batch_size:
                batches.append([])
                room = MAX_BATCH_BYTES
            batches[-1].append(data.decode(errors="ignore"))
            room -= len(data)
        return [row for batch in batches for row in self._cut_to_fit(batch)]

    def _cut_to_fit(self, texts: list[str]) -> _Rows:
        """Halve a refused batch to find the text that is too long, then halve that text."""
        try:
            return self._ask(texts)
        except ModelOutageError:
            raise
        except ModelError as error:
            least = len(texts) == 1 and len(texts[0]) < 2 * _SHORTEST_CUT
            if least or not _TOO_LONG.search(error.message):
                raise
        if len(texts) == 1:
            return self._cut_to_fit([texts[0][: len(texts[0]) // 2]])
        half = len(texts) // 2
        return self._cut_to_fit(texts[:half]) + self._cut_to_fit(texts[half:])

    def _ask(self, texts: list[str]) -> _Rows:
        settings = self._settings
        body: dict[str, Any] = {"model": settings.model, "input": texts}
        if settings.dimensions:
            body["dimensions"] = settings.dimensions
        embed = _ask_openai if settings.provider == "openai" else _ask_ollama
        timeout, tries = settings.timeout_seconds, 3
        if self._for_reads:
            timeout, tries = 2 * settings.read_timeout_seconds, 1
        try:
            rows = embed(self._endpoint, body, timeout, tries)
        except ModelError:
            raise
        except CdpIndexError as error:
            status = error.status if isinstance(error, ServiceError) else None
            # A reply of 200 that cannot be read may hold one text's NaN.
            kind = ModelError if status in (200, *BLAMES_TEXT) else ModelOutageError
            raise kind(error.message, error.hint) from None
        if len(rows) != len(texts):
            raise ModelError(f"The model {self.name} did not give one vector for each text.")
        return rows


class _OpenAiVector(msgspec.Struct):
    embedding: list[float]
    # A server built on protobuf, such as Gemini's, leaves out a zero.
    index: int = 0


class _OpenAiReply(msgspec.Struct):
    data: list[_OpenAiVector]


def _ask_openai(endpoint: Endpoint, body: dict[str, Any], timeout: float, tries: int) -> _Rows:
    """Return the vectors of `body`'s input, in its order."""
    body = body | {"encoding_format": "float"}
    reply = endpoint.post("/embeddings", body, _OpenAiReply, timeout=timeout, tries=tries)
    data = sorted(reply.data, key=lambda each: each.index)
    if [each.index for each in data] != list(range(len(data))):
        raise ModelError(f"{endpoint.url} did not give one vector for each text.")
    return [each.embedding for each in data]


class _OllamaReply(msgspec.Struct):
    embeddings: list[list[float]]


def _ask_ollama(endpoint: Endpoint, body: dict[str, Any], timeout: float, tries: int) -> _Rows:
    """Return the vectors of `body`'s input. Ollama cuts a long text, as the local model does."""
    return endpoint.post("/api/embed", body, _OllamaReply, timeout=timeout, tries=tries).embeddings
