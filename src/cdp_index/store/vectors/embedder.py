"""What semantic search needs from a model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal, Protocol

import msgspec

from cdp_index.errors import ModelError
from cdp_index.store.repo.models import EmbeddingSettings
from cdp_index.store.repo.sections import Visibility

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# Half floats move a cosine by less than 0.001, and halve the disk and the scan.
STORED = "<f2"
# A half float has this bit if it is NaN, infinite or at least 2 in size. No unit vector has one.
_WILD_BIT = 0x4000
_TAME_HIGH_BYTES = bytes(byte for byte in range(256) if not byte << 8 & _WILD_BIT)


class Embedder(Protocol):
    """Turns text into vectors. Its methods may be called from several threads."""

    @property
    def name(self) -> str:
        """The cache key: known without loading the model, and different if vectors differ."""

    def unavailable(self) -> str | None:
        """Say why `embed` cannot work now, or return None. Cheap and offline."""

    def fetch(self) -> None:
        """Get whatever `embed` needs, or raise `ModelError`."""

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return one row of unit length for each text, whatever else is in the batch.

        :param texts: The passages or queries to embed.
        """


class Pooled(msgspec.Struct, frozen=True):
    """How a model's token vectors become one, and who says so."""

    mode: str
    source: Literal["settings", "model", "assumed"]


class Usage(msgspec.Struct, frozen=True):
    """How an embedder is used. The defaults suit one that runs in this process."""

    settings: EmbeddingSettings = EmbeddingSettings()
    # The most guarded visibility that it is given.
    audience: Visibility = "restricted"
    # The same model as a read calls it, for stored text and for queries.
    for_reads: Embedder | None = None
    for_queries: Embedder | None = None
    # True for a model outside this process, which is given no held-back item.
    is_remote: bool = False
    # Functions, since a model's files may arrive later. The query's prefix comes first.
    pooled: Callable[[], Pooled | None] = lambda: None
    prefixes: Callable[[], tuple[str, str]] = lambda: ("", "")


def embed_checked(embedder: Embedder, texts: Sequence[str]) -> NDArray[np.float32]:
    """Embed `texts`, turning any failure or unusable answer into a `ModelError`."""
    import numpy as np

    try:
        vectors = np.asarray(embedder.embed(texts), np.float32)
    except ModelError:
        raise
    except Exception as error:
        # An embedder may be anyone's code, and onnxruntime's errors share no narrower base.
        raise ModelError(f"The model {embedder.name} failed: {error}") from error
    if (
        vectors.ndim != 2
        or len(vectors) != len(texts)
        or not (abs(np.vecdot(vectors, vectors) - 1) < 0.02).all()
    ):
        raise ModelError(f"The model {embedder.name} did not give one unit vector for each text.")
    return vectors


def resized(model: str) -> ModelError:
    """Return the error for a model whose vectors no longer fit the stored ones."""
    return ModelError(
        f"The model {model} now gives vectors of another size.",
        "Give the changed model a new name. If it has not changed, run `cdp-index doctor --fix`.",
    )


def is_sound(blob: bytes) -> bool:
    """Say whether every number in a stored vector is one that a model could have given."""
    return not blob[1::2].translate(None, _TAME_HIGH_BYTES)


def unpack(blobs: Sequence[bytes], dimensions: int) -> NDArray[np.float16]:
    """Return stored vectors as the rows of a matrix. One that is not sound matches nothing."""
    import numpy as np

    joined = b"".join(blobs)
    if len(joined) != 2 * dimensions * len(blobs):
        raise ModelError(
            "The stored vectors are not the size that the model gives.",
            "Run `cdp-index doctor --fix`. If the model has changed, give it a new name.",
        )
    bits = np.frombuffer(joined, "<u2").reshape(len(blobs), dimensions)
    if np.bitwise_or.reduce(bits, axis=None) & _WILD_BIT:
        # One NaN would spoil every comparison of scores, and the Faiss file's scale.
        bits = bits.copy()
        bits[(bits & _WILD_BIT).any(axis=1)] = 0
    return bits.view(STORED)
