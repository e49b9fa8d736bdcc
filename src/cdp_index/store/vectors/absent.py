"""The vectors of a database that has none and cannot be written."""

from pathlib import Path

import apsw
from msgspec.structs import replace

from cdp_index.store.repo.sections import Visibility
from cdp_index.store.vectors.embedder import Embedder
from cdp_index.store.vectors.facade import VectorHealth, Vectors


class AbsentVectors(Vectors):
    """Nothing waits to be embedded, so no read opens a cache. `embedder` says why."""

    def __init__(self, embedder: Embedder, database: Path) -> None:
        # No file can be made below a file.
        super().__init__(embedder, database / "vectors.sqlite", database)

    def pending(self, db: apsw.Connection) -> int:
        """Return 0."""
        return 0

    def health(self, db: apsw.Connection, audience: Visibility = "restricted") -> VectorHealth:
        """Describe an empty outbox."""
        return replace(super().health(db, audience), pending=0, oldest_pending_at=None)
