"""What a search needs besides the index, kept for as long as a knowledge base is open."""

import os
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from cdp_index.providers.embedders import embedder_requests, make_embedder, own_usage
from cdp_index.store.index.access import Access
from cdp_index.store.index.database import translating_errors
from cdp_index.store.index.fresh import Index
from cdp_index.store.index.stamps import UNSETTLED, stamp
from cdp_index.store.index.view import View
from cdp_index.store.repo.models import EmbeddingSettings
from cdp_index.store.repo.projects import root_settings
from cdp_index.store.repo.settings import SETTINGS_NAME
from cdp_index.store.repo.trust import Trust
from cdp_index.store.vectors.embedder import Embedder
from cdp_index.store.vectors.facade import AbsentVectors, Vectors

if TYPE_CHECKING:
    from cdp_index.answers.workspace.peers import Peers

T = TypeVar("T")


class Retrieval:
    """The vectors for the model that the settings name now, and the peers, shared by all scopes."""

    def __init__(self, index: Index, embedder: Embedder | None = None) -> None:
        self._index, self._embedder = index, embedder
        self._current: tuple[tuple[EmbeddingSettings, bool], Vectors] | None = None
        # With the stamp of the file that they were read from.
        self._settings: tuple[int, EmbeddingSettings] | None = None
        self._peers: Peers | None = None
        self._mirror: Index | None = None
        self._guard = threading.Lock()

    def find(
        self, access: Access, trust: Trust, query: Callable[[View, Vectors], T], mode: str
    ) -> T:
        """Run a read that matches a query. The public's words are matched in the projection.

        In the index they would also match the team's fields, and a corrected typo would quote one.
        """
        if access.audience != "public" or mode == "semantic" or isinstance(self, WordsOnly):
            vectors = self.vectors(trust)
            prepare = None if mode == "lexical" else vectors.top_up
            return access.read(lambda view: query(view, vectors), prepare)
        from cdp_index.sharing.mirror import PublicMirror

        with self._guard:
            mirror = self._mirror = self._mirror or PublicMirror(replace(access, project=None))
        # A project with nothing public is unknown to the projection.
        scope = access.read(lambda view: view.projects)
        absent = WordsOnly(mirror).vectors(trust)
        public = replace(access, index=mirror, project=None, derive=None)
        return public.read(lambda view: query(replace(view, projects=scope), absent))

    def peers(self, patience: float | None) -> "Peers":
        """Return the linked repositories."""
        from cdp_index.answers.workspace.peers import Peers

        with self._guard:
            if self._peers is None:
                self._peers = Peers(self._index.repo, patience, alone=isinstance(self, WordsOnly))
            return self._peers

    def vectors(self, trust: Trust) -> Vectors:
        """Return the vectors, made anew if the settings or the approvals have changed."""
        repo, store = self._index.repo, self._index.store
        with self._guard, translating_errors(repo.root):
            settings = self._embedding_settings()
            trusted = all(map(trust.allows, embedder_requests(repo, settings)))
            if self._current is None or self._current[0] != (settings, trusted):
                if self._embedder is None:
                    embedder, usage = make_embedder(repo, settings, trusted=trusted)
                else:
                    embedder, usage = self._embedder, own_usage(self._embedder, settings)
                cache = store.cache_folder / "vectors.sqlite"
                self._current = (settings, trusted), Vectors(embedder, cache, store.folder, usage)
            return self._current[1]

    def close(self) -> None:
        """Release the files and connections."""
        current, self._current = self._current, None
        if current:
            current[1].close()
        if self._peers:
            self._peers.close()
        if self._mirror:
            self._mirror.close()

    def _embedding_settings(self) -> EmbeddingSettings:
        repo = self._index.repo
        now = stamp(os.path.join(repo.root, SETTINGS_NAME), time.time_ns())
        if self._settings is None or self._settings[0] != now or now == UNSETTLED:
            self._settings = now, root_settings(repo).embedding
        return self._settings[1]


class WordsOnly(Retrieval):
    """An export has no vectors, and no folder to keep any in."""

    def vectors(self, trust: Trust) -> Vectors:
        from cdp_index.providers.embedders import WithheldEmbedder

        embedder = WithheldEmbedder("none", "Exports and public items are searched by words alone.")
        return AbsentVectors(embedder, self._index.repo.root)
