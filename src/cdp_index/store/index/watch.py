"""Asking Linux what changed, so that a long-lived process need not stat every file per read.

The kernel queues an event before the write that caused it returns, so an empty queue proves
that nothing changed. Libraries that watch from a thread cannot promise that; on other systems
each read stats the files instead.
"""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import apsw

from cdp_index.store.index import listing
from cdp_index.store.index.items import as_json
from cdp_index.store.index.listing import prefix_of
from cdp_index.store.index.stamps import moved

# Some mounts, such as network shares, report no events. This bounds what a reader can miss.
_TRUSTED_SECONDS = 30
_HAS_INOTIFY = sys.platform == "linux"


class Watch:
    """Events for the folders that the index knew when its layout token was `layout`."""

    def __init__(
        self, root: Path, db: apsw.Connection, claims: Callable[[str], bool], layout: str
    ) -> None:
        """Start watching. Raises OSError where that is impossible."""
        if not _HAS_INOTIFY:
            raise OSError("inotify needs Linux")
        from inotify_simple import INotify, flags

        self._root, self.layout = root, layout
        self._claims, self._names = claims, (*listing.SPECIAL_NAMES, ".git")
        self._queue = INotify(nonblocking=True)
        self._folders: dict[int, list[str]] = {}
        self._unwatched: list[str] = []
        self._overflow = flags.Q_OVERFLOW | flags.IGNORED | flags.MOVE_SELF | flags.ISDIR
        self._entry = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
        self._expires = time.monotonic() + _TRUSTED_SECONDS
        mask = self._entry | flags.MODIFY | flags.ATTRIB | flags.MOVE_SELF
        rows = db.execute(
            "SELECT path, role FROM files WHERE role IN (SELECT value FROM json_each(:roles))",
            {"roles": as_json([*listing.FOLDER_ROLES, listing.GIT_RULES, listing.GIT_INDEX])},
        )
        try:
            for path, role in list(rows):
                if role in listing.FOLDER_ROLES and os.access(root / path, os.R_OK):
                    number = self._queue.add_watch(root / path, mask)
                    self._folders.setdefault(number, []).append(path)
                else:
                    self._unwatched.append(path)
        except OSError:
            # The limit is shared with this user's other programs.
            self.close()
            raise
        self._companions: set[str] = set()
        watched = {prefix_of(folders[0]) for folders in self._folders.values()}
        rows = db.execute("SELECT DISTINCT companion FROM companions ORDER BY companion")
        for (path,) in rows:
            if path[: path.rfind("/") + 1] in watched and not os.path.islink(f"{root}/{path}"):
                self._companions.add(path)
            else:
                self._unwatched.append(path)

    def close(self) -> None:
        """Stop watching."""
        self._queue.close()

    def suspects(self, db: apsw.Connection) -> list[str] | None:
        """Return the known paths that changed, or None when everything must be looked at."""
        if time.monotonic() > self._expires:
            return None
        touched: dict[str, list[str]] = {}
        companions: set[str] = set()
        while events := self._queue.read(timeout=0):
            for event in events:
                if event.mask & self._overflow:
                    return None
                folders = self._folders[event.wd]
                if (path := prefix_of(folders[0]) + event.name) in self._companions:
                    companions.add(path)
                elif event.name in self._names or self._claims(path):
                    if not event.name.isprintable():
                        return None
                    touched[path] = folders
        stored = list(
            db.execute(
                "SELECT path, stamp FROM files WHERE path IN (SELECT value FROM json_each(:paths))",
                {"paths": as_json([*touched, *companions, *self._unwatched])},
            )
        )
        suspects = moved(self._root, stored)
        if any(path.endswith("/") for path in suspects):
            return None
        known = {path for path, _ in stored}
        for path, folders in touched.items():
            # A folder is listed again only when a name came or went.
            if (path in known) != os.path.lexists(self._root / path):
                suspects += folders
        return suspects
