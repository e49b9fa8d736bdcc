"""`kb.ingest`: bringing outside data into the repository."""

from cdp_index.index.access import Access
from cdp_index.repo.trust import Trust


class Ingest:
    """Syncs the sources of `knowledge.json`, or reads a downloaded file."""

    def __init__(self, access: Access, trust: Trust) -> None:
        self._access, self._trust = access, trust
