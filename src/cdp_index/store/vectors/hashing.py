"""An embedder for tests, which needs no model."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cdp_index.errors import UsageError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class HashEmbedder:
    """Sums a fixed vector for each word, so texts that share words are near, on any machine."""

    def __init__(self, dimensions: int = 256, seed: str = "") -> None:
        if dimensions < 1:
            raise UsageError(f"A vector cannot have {dimensions} dimensions.", "Give at least 1.")
        self._dimensions, self._seed = dimensions, seed
        self.name = f"hash-{dimensions}-{seed}".removesuffix("-")

    def unavailable(self) -> None:
        """Return None: it is always ready."""

    def fetch(self) -> None:
        """Do nothing."""

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return a unit vector for each text.

        :param texts: The passages or queries to embed.
        """
        import numpy as np

        sums = np.zeros((len(texts), self._dimensions))
        for row, text in zip(sums, texts, strict=True):
            for word in re.findall(r"\w+", text.casefold()) or [""]:
                noise = hashlib.shake_128(f"{self._seed} {word}".encode()).digest(len(row))
                row += np.frombuffer(noise, np.uint8) - 127.5
        unit: NDArray[np.float32] = (sums / np.linalg.norm(sums, axis=1)[:, None]).astype("f4")
        return unit
