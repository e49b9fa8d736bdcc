"""What semantic search needs from a model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from cdp_index.errors import ModelError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# Half floats move a cosine by less than 0.001, and halve the disk and the scan.
STORED = "<f2"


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
        """Return one row of unit length for each text, whatever else is in the batch."""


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


def unpack(blobs: Sequence[bytes], dimensions: int) -> NDArray[np.float16]:
    """Return stored vectors as the rows of a matrix."""
    import numpy as np

    joined = b"".join(blobs)
    if len(joined) != 2 * dimensions * len(blobs):
        raise ModelError(
            "The stored vectors are not the size that the model gives.",
            "Run `cdp-index doctor --fix`. If the model has changed, give it a new name.",
        )
    return np.frombuffer(joined, STORED).reshape(len(blobs), dimensions)
