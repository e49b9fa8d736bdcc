"""Listing the paths that matter to the index, each with its role."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from cdp_index.errors import LimitError
from cdp_index.store.index.loader import RECORD_SUFFIX, Loader
from cdp_index.store.repo.root import NEVER_LISTED, Repository
from cdp_index.store.repo.settings import SETTINGS_NAME

# Roles besides the loaders' names. A folder's path ends in a slash, and the root's is "./".
FOLDER = "folder"
# A folder that git ignores, which holds files that git tracks all the same.
IGNORED_FOLDER = "ignored folder"
# Part of a data folder, where ignore rules do not apply. Its path ends in "/./", which keeps
# it apart from the same folder's row in the working tree.
RECORD_FOLDER = "record folder"
SETTINGS = "settings"
RULES = "rules"
# Ignore rules, and the owners of private folders, from outside the working tree.
GIT_RULES = "git rules"
GIT_INDEX = "git index"
# Another repository's `.git`: what is beside it belongs to that repository.
NESTED = "nested repository"
OUTSIDE_LINK = "outside link"
BAD_NAME = "bad name"
# A path, present or not, that another file's rows depend on. It is never listed.
COMPANION = "companion"

FOLDER_ROLES = (FOLDER, IGNORED_FOLDER, RECORD_FOLDER)
ROOT = "./"
MAX_IGNORE_BYTES = 10_000_000
SPECIAL_NAMES = {SETTINGS_NAME: SETTINGS, ".gitignore": RULES, ".gitattributes": RULES}


def prefix_of(folder: str) -> str:
    """Return what the paths of a folder's children start with."""
    return "" if folder == ROOT else folder[:-2] if folder.endswith("/./") else folder


class Lister:
    """Lists a repository's folders as git sees them, for a set of loaders."""

    def __init__(
        self, repo: Repository, loaders: Sequence[Loader], forced: Collection[str]
    ) -> None:
        self._repo = repo
        self._tree_loaders = [loader for loader in loaders if loader.data_folder is None]
        self._forced = set(forced)
        for path in forced:
            while path := path.rpartition("/")[0]:
                self._forced.add(path)

    def claim(self, path: str) -> str | None:
        """Return the role of a file at this path in the working tree, if it has one."""
        if role := SPECIAL_NAMES.get(path.rpartition("/")[2]):
            return role
        return next((loader.name for loader in self._tree_loaders if loader.claims(path)), None)

    def tree(self, folder: str, role: str, *, deep: bool) -> Iterator[tuple[str, str]]:
        """Yield the (path, role) of what is in a working-tree folder, and below if `deep`."""
        shown: set[str] | None = None
        waiting = [folder]
        while waiting:
            prefix = prefix_of(waiting.pop())
            # A data folder holds thousands of records, which need no ignore rules applied.
            entries = [
                entry
                for entry in self._entries(prefix)
                if not (entry.name.endswith(RECORD_SUFFIX) and entry.is_file(follow_symlinks=False))
            ]
            if shown is None:
                shown = self._not_ignored(folder, deep) if entries and role == FOLDER else set()
            for path, found in self._children(prefix, entries, shown):
                yield path, found
                if deep and found in FOLDER_ROLES:
                    waiting.append(path)

    def records(self, folder: str, loader: Loader, *, deep: bool) -> Iterator[tuple[str, str]]:
        """Yield the (path, role) of what is in part of a data folder, and below if `deep`."""
        prefix = prefix_of(folder)
        for entry in self._entries(prefix):
            if entry.name != _printable(entry.name):
                continue
            if entry.is_dir(follow_symlinks=False):
                below = f"{prefix}{entry.name}/./"
                yield below, RECORD_FOLDER
                if deep:
                    yield from self.records(below, loader, deep=True)
            elif loader.claims(entry.name):
                yield prefix + entry.name, loader.name

    def _children(
        self, prefix: str, entries: list[os.DirEntry[str]], shown: set[str]
    ) -> Iterator[tuple[str, str]]:
        if prefix and self._repo.git_dir and any(entry.name == ".git" for entry in entries):
            yield f"{prefix}.git", NESTED
            return
        for entry in entries:
            path = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                role: str | None = FOLDER if entry.path in shown else IGNORED_FOLDER
            elif entry.is_symlink() and os.path.isdir(entry) and not self._repo.holds(path):
                role = OUTSIDE_LINK
            elif (role := self.claim(path)) is None:
                continue
            if path != (name := _printable(path)):
                if self._is_missed(path, role):
                    yield name, BAD_NAME
            elif entry.path in shown or path in self._forced or role in (SETTINGS, RULES):
                yield path + "/" * (role in FOLDER_ROLES), str(role)

    def _is_missed(self, path: str, role: str | None) -> bool:
        """Say whether it is an error that this path cannot be read."""
        readers = (loader for loader in self._tree_loaders if loader.name == role)
        return all(loader.reading(path).on_fault == "error" for loader in readers)

    def _entries(self, prefix: str) -> list[os.DirEntry[str]]:
        # An unreadable folder is named when its row is written.
        with suppress(OSError), os.scandir(self._repo.root / prefix) as entries:
            return list(entries)
        return []

    def _not_ignored(self, folder: str, deep: bool) -> set[str]:
        import rignore

        # The walker holds each of these whole, and aborts the process if it cannot.
        for name in dict.fromkeys([".gitignore", f"{prefix_of(folder)}.gitignore"]):
            with suppress(OSError):
                if os.stat(self._repo.root / name).st_size > MAX_IGNORE_BYTES:
                    raise LimitError(
                        f"{name} is over {MAX_IGNORE_BYTES / 1e6:g} MB.", "Shorten it."
                    )

        walk = iter(
            rignore.walk(
                self._repo.root / folder,
                ignore_hidden=False,
                read_ignore_files=False,
                require_git=self._repo.git_dir is not None,
                overrides=[f"!{name}" for name in NEVER_LISTED],
                max_depth=None if deep else 1,
            )
        )
        shown: set[str] = set()
        while True:
            # The walk goes on after a folder that it cannot read or a name that is not UTF-8.
            with suppress(OSError, ValueError):
                shown.update(map(str, walk))
                return shown


def _printable(path: str) -> str:
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")
