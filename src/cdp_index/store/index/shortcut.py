"""The hooks' way into the index. It looks only for settings, events and files in hand.

A look that finds nothing moved imports no loader, and none reads code: other readers do that.
"""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import apsw
import msgspec

from cdp_index.errors import BusyError
from cdp_index.store.index.database import transaction, translating_errors
from cdp_index.store.index.meta import get_meta, settings_stamp
from cdp_index.store.index.stamps import moved
from cdp_index.store.index.store import Store
from cdp_index.store.index.view import View
from cdp_index.store.repo.root import Repository
from cdp_index.store.repo.settings import SETTINGS_NAME
from cdp_index.store.repo.sparse import sparse_notice

if TYPE_CHECKING:
    from cdp_index.store.index.loader import Loader, Source

Derive = Callable[[Repository, apsw.Connection, float | None], bool]

_WAIT_SECONDS = 0.25
_WORK_SECONDS = 2.0
_DERIVE_SECONDS = 0.5


class Shortcut:
    """Reads for the audience `internal`, from the project around `folder`."""

    def __init__(
        self,
        repo: Repository,
        folder: str,
        loaders: Callable[[], Sequence["Loader"]],
        sources: Callable[[], Sequence["Source"]] = tuple,
        is_document: Callable[[str], object] = bool,
    ) -> None:
        self._repo, self._folder, self._loaders = repo, folder, loaders
        self._sources, self._is_document = sources, is_document
        self._store = Store(repo)
        self._deadline = time.monotonic() + _WORK_SECONDS

    @contextmanager
    def view(
        self, in_hand: Sequence[str] = (), *, rebuild: bool = False, derive: Derive | None = None
    ) -> Iterator[View]:
        """Catch up briefly, and lend one snapshot.

        A missing index is always begun. With `rebuild`, an unfinished one is continued.
        `derive` runs after the catch-up, as it does for an `Access`.
        """
        with translating_errors(self._store.folder):
            rebuild = rebuild or not self._store.path.exists()
            with self._store.connection() as db:
                db.set_busy_timeout(int(_WAIT_SECONDS * 1000))
                fresh = bool(get_meta(db, "basis"))
                if self._suspects(db, in_hand) if fresh else rebuild:
                    fresh = self._catch_up(db, in_hand)
                if derive:
                    fresh &= derive(self._repo, db, _DERIVE_SECONDS)
                with transaction(db, write=False):
                    missing = sparse_notice(self._repo)
                    yield View(db, "internal", self._scope(db), stale=not fresh, missing=missing)

    def outdated(self, db: apsw.Connection, paths: Sequence[str]) -> list[str]:
        """Return those of `paths` that changed since they were indexed."""
        rows = db.execute(
            "SELECT path, stamp FROM files WHERE path IN (SELECT value FROM json_each(:paths))",
            {"paths": msgspec.json.encode(paths).decode()},
        )
        return moved(self._repo.root, rows)

    def may_show_too_much(self, view: View) -> bool:
        """Say whether `view` is behind the settings, which may hide some of what it holds."""
        return view.stale and bool(_new_settings(self._repo, view.db))

    def close(self) -> None:
        """Release the connection."""
        self._store.close()

    def _suspects(self, db: apsw.Connection, in_hand: Sequence[str]) -> list[str]:
        rows = db.execute("SELECT path, stamp FROM files WHERE role = 'record folder'")
        # A new document shows only in the stamp of a folder above it.
        folders = [
            path[: at + 1] or "./"
            for path in in_hand
            if self._is_document(path)
            for at in (-1, *(at for at, character in enumerate(path) if character == "/"))
        ]
        held = db.execute(
            "SELECT path, stamp FROM files"
            " WHERE path IN (SELECT value FROM json_each(:paths)) AND role != 'code'",
            {"paths": msgspec.json.encode([*in_hand, *folders]).decode()},
        )
        # Settings say what is private, so they are never left behind.
        return moved(self._repo.root, [*rows, *held]) + _new_settings(self._repo, db)

    def _catch_up(self, db: apsw.Connection, in_hand: Sequence[str]) -> bool:
        from cdp_index.store.index.fresh import Index

        suspects = self._suspects

        class Narrowed(Index):
            def _suspects(self, db: apsw.Connection) -> list[str] | None:
                return suspects(db, in_hand) if get_meta(db, "basis") == self._basis else None

        index = Narrowed(self._repo, self._loaders(), self._sources())
        # If time runs out, memory is what a session needs most.
        index.loaders = sorted(index.loaders, key=lambda loader: loader.data_folder is None)
        try:
            outcome = index.update(
                db, _WAIT_SECONDS, stop=lambda: time.monotonic() > self._deadline, brief=True
            )
        except (BusyError, apsw.BusyError):
            return False
        return outcome.finished

    def _scope(self, db: apsw.Connection) -> tuple[str, ...] | None:
        nearest = db.execute(
            """
            SELECT slug FROM projects
            WHERE path != '' AND substr(:folder || '/', 1, length(path) + 1) = path || '/'
            ORDER BY length(path) DESC LIMIT 1
            """,
            {"folder": self._folder},
        ).get
        return (nearest, "root") if nearest else None


def _new_settings(repo: Repository, db: apsw.Connection) -> list[str]:
    """Return the paths to look at for settings that the index does not follow yet."""
    known = dict(db.execute("SELECT path, stamp FROM files WHERE role = 'settings'"))
    folders = db.execute("SELECT path, stamp FROM files WHERE role IN ('folder', 'ignored folder')")
    paths = moved(repo.root, known.items())
    for folder in moved(repo.root, folders):
        file = folder.removeprefix("./") + SETTINGS_NAME
        if file not in known and os.path.lexists(repo.root / file):
            paths.append(folder)
    # Commits follow the settings only after the files have, and that run may have been killed.
    followed = db.execute("SELECT value FROM meta WHERE key GLOB 'settings of *'").fetchall()
    if any(stamp != settings_stamp(db) for (stamp,) in followed):
        paths.append("./")
    return paths
