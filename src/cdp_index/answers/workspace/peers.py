"""Reading the promoted atoms of linked repositories, and ranking them among our own hits."""

import math
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import apsw
from msgspec.structs import replace

from cdp_index.answers.search import absence, engine
from cdp_index.answers.search.query import parse_query
from cdp_index.answers.search.results import Filters, Hit, Mode, SearchResult
from cdp_index.answers.search.show import Lines, Shown, show
from cdp_index.errors import CdpIndexError, ModelError, NotFoundError
from cdp_index.knowledge.memory.atoms import Atom, read_atoms
from cdp_index.knowledge.memory.freshness import refresh_evidence
from cdp_index.store.index.access import Access
from cdp_index.store.index.database import translating_errors
from cdp_index.store.index.fresh import Index
from cdp_index.store.index.items import as_json
from cdp_index.store.index.kinds import kind_of
from cdp_index.store.index.scan import stored_projects
from cdp_index.store.index.view import View
from cdp_index.store.repo.projects import Projects
from cdp_index.store.repo.root import Repository, find_repository, private_folder
from cdp_index.store.repo.workspace import peer_cache, read_manifest
from cdp_index.store.vectors.facade import Vectors

T = TypeVar("T")

_SIMILARITY_SHARE = 0.7
# Text longer than this holds a query's words by chance more often, and loses up to a fifth.
_SHORT_CHARS = 200


class _Checkout(Repository, frozen=True, kw_only=True):
    """A peer, with our cache for a local folder, so that its private records are never listed."""

    cache: Path

    @property
    def local_dir(self) -> Path:
        return self.cache


class _Peer:
    """Our index of one peer. Everything that it writes is in the user's cache."""

    def __init__(self, repo: Repository, root: Path) -> None:
        from cdp_index.knowledge.memory.promotion import PEER_LOADER

        found, self._cache = find_repository(root), peer_cache(repo, root)
        checkout = _Checkout(root, found.git_dir, found.common_dir, cache=self._cache)
        self.index = Index(checkout, [PEER_LOADER], folder=self._cache)
        self._vectors: Vectors | None = None

    def vectors(self, ours: Vectors) -> Vectors:
        """Return their atoms' vectors by our model, whichever model they use."""
        if self._vectors is None or self._vectors.embedder is not ours.embedder:
            cache = private_folder(self._cache) / "vectors.sqlite"
            self._vectors = Vectors(ours.embedder, cache, self._cache, ours.usage)
        return self._vectors

    def close(self) -> None:
        if self._vectors:
            self._vectors.close()
        self.index.close()


class Peers:
    """The repositories that one links. The manifest is read again for each call."""

    def __init__(self, repo: Repository, patience: float | None, *, alone: bool = False) -> None:
        self._repo, self._patience, self._alone = repo, patience, alone
        self._open: dict[Path, _Peer] = {}
        self._guard = threading.Lock()

    def close(self) -> None:
        """Release the peers' indexes. A later call opens them again."""
        with self._guard:
            while self._open:
                self._open.popitem()[1].close()

    def read(self, root: Path, query: Callable[[View], T]) -> T:
        """Catch up with the peer at `root`, and run `query` on its promoted atoms."""
        return self._access(self._peer(root)).read(query)

    def search(
        self,
        view: View,
        vectors: Vectors | None,
        query: str,
        *,
        limit: int,
        filters: Filters,
        mode: Mode = "auto",
        explain: bool = False,
    ) -> SearchResult:
        """Search our index and the peers'. A peer that cannot be read becomes a notice."""
        # Paths, fields and the past are ours alone: a peer offers only what holds now.
        is_local = filters.path or filters.fields or filters.as_of
        wants_atoms = not filters.kinds or any(kind_of(each).is_statement for each in filters.kinds)
        linked, notices = self._linked(view) if wants_atoms and not is_local else ({}, [])
        # Whole pages are merged, so that the limit never changes the order.
        depth = limit + -limit % engine.PAGE if linked and 0 < limit <= engine.MAX_LIMIT else limit
        ours = engine.search(
            view, vectors, query, limit=depth, mode=mode, filters=filters,
            explain=explain or bool(linked),
        )  # fmt: skip
        if not linked and not notices:
            return self._with_causes(view, filters, ours)
        weights = _weights(view, query)
        theirs: list[list[Hit]] = []
        confident, stale = ours.confident, ours.stale
        for name, root in linked.items():
            try:
                found = self._search_peer(root, vectors, query, depth, mode, filters, weights)
            except CdpIndexError as error:
                notices.append(f"Peer {name} was left out: {error}")
                continue
            theirs.append([replace(hit, owner=name, path=None, line=None) for hit in found.hits])
            confident, stale = confident or found.confident, stale or found.stale
            notices += [f"Peer {name}: {found.notice}"] if found.notice else []
        hits = _in_pages(ours.hits, theirs, limit)
        merged = replace(
            ours,
            hits=hits if explain else [replace(hit, explanation=None) for hit in hits],
            confident=confident,
            stale=stale,
            notice=" ".join(filter(None, [*notices, ours.notice])) or None,
        )
        return self._with_causes(view, filters, merged)

    def _with_causes(self, view: View, filters: Filters, found: SearchResult) -> SearchResult:
        causes = absence.unknown_kinds(filters)
        if not found.hits:
            causes += absence.about_dates(view, filters)
            if projects := self._projects(view):
                causes += absence.about_sources(view, projects, filters)
        return replace(found, notice=" ".join(filter(None, [*causes, found.notice])) or None)

    def _projects(self, view: View) -> Projects | None:
        """Return the settings, unless this reader is to be told nothing of the checkout."""
        if self._alone or view.is_outward or view.audience == "public":
            return None
        return stored_projects(self._repo, view.db)

    def show(self, view: View, reference: str, base: str, lines: Lines | None) -> Shown:
        """Return our item, or else a peer's promoted atom."""
        try:
            return show(view, reference, base=base, lines=lines)
        except NotFoundError as error:
            projects = self._projects(view)
            if projects and (
                why := absence.passed_over(view, self._repo, projects, reference, base)
            ):
                raise why from None
            linked, notices = self._linked(view)
            for name, root in linked.items():
                try:
                    shown = self.read(root, lambda peer: _shown(peer, reference, lines))
                except CdpIndexError as failure:
                    notices.append(f"Peer {name}: {failure}")
                    continue
                if shown:
                    return replace(shown, owner=name, path=None)
            raise NotFoundError(" ".join([error.message, *notices]), error.hint) from None

    def atom(self, hit: Hit) -> Atom | None:
        """Return the whole atom behind a peer's hit, unless it has just been withdrawn."""
        with suppress(CdpIndexError, KeyError):
            root = read_manifest(self._repo)[hit.owner or ""]
            return next(iter(self.read(root, lambda view: read_atoms(view, [hit.id]))), None)
        return None

    def _linked(self, view: View) -> tuple[dict[str, Path], list[str]]:
        if self._alone or view.audience == "public":
            return {}, []
        try:
            return read_manifest(self._repo), []
        except CdpIndexError as error:
            return {}, [str(error)]

    def _peer(self, root: Path) -> _Peer:
        if not (root.is_absolute() and os.path.isdir(root) and os.access(root, os.R_OK | os.X_OK)):
            raise NotFoundError(
                f"{root} is missing or unreadable.",
                "Bring it back, or unlink it with `cdp-index workspace remove`.",
            )
        with self._guard, translating_errors(root):
            if root not in self._open:
                self._open[root] = _Peer(self._repo, root)
            return self._open[root]

    def _access(self, peer: _Peer) -> Access:
        return Access(
            index=peer.index,
            audience="internal",
            all_projects=True,
            patience=self._patience,
            derive=refresh_evidence,
        )

    def _search_peer(
        self,
        root: Path,
        ours: Vectors | None,
        query: str,
        limit: int,
        mode: Mode,
        filters: Filters,
        weights: dict[str, float],
    ) -> SearchResult:
        peer = self._peer(root)
        with translating_errors(root):
            vectors = peer.vectors(ours) if ours and mode != "lexical" else None

        def embed(db: apsw.Connection) -> None:
            if vectors and vectors.pending(db):
                with suppress(ModelError):
                    (vectors.embed_records if self._patience is None else vectors.top_up)(db)

        def ask(view: View) -> SearchResult:
            found = engine.search(
                view, vectors, query, limit=limit, mode=mode, filters=filters, explain=True
            )
            hits = [_weighed(view, hit, weights) for hit in found.hits]
            return replace(found, hits=hits, notice=first_problem(view))

        return self._access(peer).read(ask, prepare=embed)


def first_problem(view: View) -> str | None:
    """Name a file of a peer that could not be read, without quoting from it."""
    path = view.db.execute(
        "SELECT path FROM problems WHERE severity = 'error' ORDER BY path LIMIT 1"
    ).get
    return f"{path} could not be fully read. Run `cdp-index doctor` there." if path else None


def _shown(view: View, reference: str, lines: Lines | None) -> Shown | None:
    try:
        shown = show(view, reference, lines=lines)
    except NotFoundError:
        return None
    # The rest of the payload names records that were not promoted.
    offered = ("reasoning", "alternatives", "confirmed_at")
    return replace(shown, details={k: v for k, v in shown.details.items() if k in offered})


def _weights(view: View, query: str) -> dict[str, float]:
    """Weigh each word as `coverage` does in our index, so that every owner has one scale."""
    rows = view.db.execute(
        """
        SELECT value, (SELECT count(*) FROM knowledge_items_fts_docsize),
            (SELECT count(*) FROM knowledge_items_fts WHERE knowledge_items_fts MATCH value)
        FROM json_each(:terms)
        """,
        {"terms": as_json(parse_query(query).terms)},
    )
    return {term: math.log(1 + (items + 1) / (holders + 1)) for term, items, holders in rows}


def _weighed(view: View, hit: Hit, weights: dict[str, float]) -> Hit:
    held = view.db.execute(
        """
        SELECT value FROM json_each(:terms) WHERE EXISTS (
            SELECT 1 FROM knowledge_items_fts WHERE knowledge_items_fts MATCH value
            AND rowid = (SELECT num FROM knowledge_items WHERE id = :id)
        ) ORDER BY key
        """,
        {"terms": as_json(list(weights)), "id": hit.id},
    )
    covered = sum(weights[term] for (term,) in held) / (sum(weights.values()) or 1)
    return replace(hit, explanation={**(hit.explanation or {}), "coverage": round(covered, 4)})


def _in_pages(ours: Sequence[Hit], theirs: Sequence[Sequence[Hit]], limit: int) -> list[Hit]:
    """Merge one page at a time, each from what every owner has up to that page."""
    taken: dict[str, Hit] = {}
    ceiling = math.inf
    for end in range(engine.PAGE, limit + engine.PAGE, engine.PAGE):
        own = [hit for hit in ours[:end] if hit.id not in taken]
        others = [hit for hits in theirs for hit in hits[:end] if hit.id not in taken]
        for hit in _merged(own, others)[: engine.PAGE]:
            ceiling = min(hit.score, ceiling)
            taken[hit.id] = replace(hit, score=ceiling)
    return list(taken.values())[:limit]


def _merged(ours: Sequence[Hit], theirs: Sequence[Hit]) -> list[Hit]:
    """Keep our order, and put each peer's hit before the first of ours that fits less well.

    A score is relative to the best hit of one index, so scores cannot be compared. Shares of
    the query's words, and cosines by one model, can.
    """
    seen = {hit.id for hit in ours}
    measured = [hit for hit in (*ours, *theirs) if hit.explanation and not hit.via]
    by_meaning = any("similarity" in (hit.explanation or {}) for hit in measured)

    def fit(hit: Hit) -> float:
        parts = hit.explanation or {}
        words = parts.get("coverage", 0.0) * (
            0.8 + 0.2 * min(1, _SHORT_CHARS / len(hit.text or " "))
        )
        # As in fusion, an item that waits to be embedded is judged by its words.
        meaning = max(parts.get("similarity", words), 0.0) if by_meaning else words
        blend = _SIMILARITY_SHARE * meaning + (1 - _SIMILARITY_SHARE) * words
        return blend + parts.get("verbatim", 0.0)

    waiting = []
    for hit in sorted(theirs, key=lambda hit: -fit(hit)):
        # A fork holds the same atoms.
        if hit.id not in seen:
            seen.add(hit.id)
            waiting.append(hit)
    merged: list[Hit] = []
    for own in ours:
        # A chain stays whole.
        while waiting and not own.via and fit(waiting[0]) > fit(own):
            merged.append(replace(waiting.pop(0), score=own.score))
        merged.append(own)
    scale = ours[-1].score / max(fit(ours[-1]), fit(waiting[0]), 1e-9) if ours and waiting else 1
    return merged + [replace(hit, score=round(min(fit(hit) * scale, 1), 6)) for hit in waiting]
