"""Record files that lie outside every data folder, after a project moved or `data_dir` changed.

They are told by their folders' names and their first bytes, among folders that are listed anyway.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from cdp_index.store.index.listing import RECORD_FOLDER
from cdp_index.store.index.loader import RECORD_SUFFIX, Loader
from cdp_index.store.repo.projects import Projects, default_data_dir, patterns
from cdp_index.store.repo.root import Repository

# Records that are kept as test data or as an example are not the team's knowledge.
_SPECIMENS = re.compile(
    r"(?:^|/)_*(?:tests?|specs?|e2e|fixtures?|test[_-]?(?:data|fixtures)|golden|snapshots?|mocks?"
    r"|examples?|samples?|templates?|vendor|third[_-]?party)_*/",
    re.IGNORECASE,
)
_HEAD_BYTES = 4096
_FIELDS = (
    rb'"v":\s*\d',
    rb'"id":\s*"[0-9a-f]{8,64}"',
    rb'"at":\s*"\d{4}-\d\d-\d\dT[\d:]{8}\.\d{6}Z"',
    rb'"(?:op|provider)":\s*"',
)


class Strays:
    """Finds stray record files. Folders are spelled with a last slash."""

    def __init__(self, repo: Repository, loaders: Sequence[Loader]) -> None:
        self._repo = repo
        self._loaders = {each.data_folder: each for each in loaders if each.data_folder}
        self._part = re.compile(rf"(.+)/({'|'.join(self._loaders)})/(?:\d{{4}}-\d\d/)?")

    def split(self, folder: str) -> tuple[str, Loader] | None:
        """Return the data folder and the loader that a folder's name suggests, if any."""
        named = self._part.fullmatch(folder)
        return (named[1], self._loaders[named[2]]) if named and self._loaders else None

    def _candidates(self, folders: Iterable[str], projects: Projects) -> dict[str, Loader]:
        """Return those of `folders` that could hold stray files, each with their loader."""
        in_use = tuple(f"{p.data_dir}/{part}/" for p in projects.all for part in self._loaders)
        return {
            folder: named[1]
            for folder in folders
            if (named := self.split(folder))
            if not folder.startswith(in_use) and _is_admitted(named[0], projects)
        }

    def among(self, folders: Iterable[str], projects: Projects) -> Iterator[tuple[str, str]]:
        """Yield the (path, role) of each stray file directly in one of `folders`.

        Its folders come too, so that even a look at record folders alone sees a change there.
        """
        for folder, loader in self._candidates(folders, projects).items():
            if paths := list(self._records(folder)):
                yield from ((path, loader.name) for path in paths)
                yield f"{folder}./", RECORD_FOLDER
                yield re.sub(r"\d{4}-\d\d/$", "", folder) + "./", RECORD_FOLDER

    def left_behind(self, projects: Projects) -> list[str]:
        """Return the folders of records that `data_dir` has replaced, which git may ignore."""
        root = self._repo.root
        folders = [
            f"{self._repo.key_of(folder)}/"
            for project in projects.all
            if (former := default_data_dir(project.path)) != project.data_dir
            for part in self._loaders
            for folder in (root / former / part, *(root / former / part).glob("*-*"))
            if folder.resolve() == folder
        ]
        return [each for each in self._candidates(folders, projects) if any(self._records(each))]

    def _records(self, folder: str) -> Iterator[str]:
        with suppress(OSError), os.scandir(self._repo.root / folder) as entries:
            for entry in entries:
                is_named = entry.name.lower().endswith(RECORD_SUFFIX) and entry.name.isprintable()
                if is_named and entry.is_file(follow_symlinks=False) and _is_ours(entry.path):
                    yield folder + entry.name


def _is_admitted(data_dir: str, projects: Projects) -> bool:
    # A broken project's settings may have been keeping its files out.
    if (owner := projects.owner(data_dir)) is None:
        return False
    if data_dir == default_data_dir(owner.path):
        return True
    inside, exclude = f"{data_dir[len(owner.path) :].lstrip('/')}/", owner.settings.exclude
    return not (_SPECIMENS.search(inside) or (exclude and patterns(exclude).match_file(inside)))


def _is_ours(place: str) -> bool:
    try:
        with open(place, "rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError:
        return False
    return all(re.search(field, head) for field in _FIELDS)
