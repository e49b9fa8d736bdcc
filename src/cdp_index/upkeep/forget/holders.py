"""Who still holds a forgotten record: the places that `forget` must not change."""

import mmap
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import apsw

from cdp_index.store.index.scan import record_files
from cdp_index.store.index.scrubbing import index_holds
from cdp_index.store.index.writer import Writer
from cdp_index.store.repo.git import run_git
from cdp_index.store.repo.root import INDEX_FOLDER, INDEX_NAME, NEVER_LISTED, Repository
from cdp_index.upkeep.backups import known_backups

# Outside the folders of records, only a file with such a name is opened.
_COPY = re.compile(r"\.ndjson|^\.merge_file_|\.(orig|rej|bak|patch|diff)$", re.I)


class Holders:
    """Looks for the records `ids`, whose lines of text match `pattern`."""

    def __init__(self, repo: Repository, ids: Sequence[str], pattern: str) -> None:
        self._repo, self.ids, self.pattern = repo, ids, pattern
        self._lines = re.compile(pattern.encode())

    def worktrees(self, paths: Sequence[str]) -> list[str]:
        """Return the other worktrees whose files or index hold the lines."""
        listed = os.fsdecode(run_git(self._repo, "worktree", "list", "--porcelain"))
        return [
            str(folder)
            for folder in map(Path, re.findall(r"^worktree (.+)$", listed, re.M))
            if folder.resolve() != self._repo.root
            and (
                self._in_files(folder / path for path in paths)
                or index_holds(folder / INDEX_FOLDER / INDEX_NAME, self.ids, self._lines)
            )
        ]

    def backups(self) -> list[str]:
        """Return the backups that hold the lines, among those still where they were made."""
        folders = dict.fromkeys(Path(known.path) for known in known_backups(self._repo.local_dir))
        return [
            str(folder)
            for folder in folders
            if index_holds(folder / INDEX_NAME, self.ids, self._lines)
            or self._in_files(folder.rglob("*.ndjson"))
            or self._in_files(folder.glob("*.damaged*"))
        ]

    def unread_files(self, db: apsw.Connection) -> list[str]:
        """Return the record files that hold the text in lines which could not be read."""
        rows = db.execute(
            "SELECT DISTINCT path FROM problems WHERE path LIKE '%.ndjson' ORDER BY path"
        )
        return [path for (path,) in rows if self._in_files([self._repo.root / path])]

    def stray_files(self, writer: Writer) -> list[str]:
        """Return the copies that hold the lines and that nothing reads, such as a `.orig`."""
        root, streams = self._repo.root, [each.data_folder for each in writer.index.loaders]
        loaded = {root / path for path in record_files(writer.view.db, writer.index.loaders)}
        homes = {root / p.data_dir / part for p in writer.projects.all for part in streams if part}
        homes.add(self._repo.private_dir)
        backups = {known.path for known in known_backups(self._repo.local_dir)}
        found = []
        for folder, names in (*_walk(root, backups), *_walk(self._repo.private_dir, backups)):
            is_home = not homes.isdisjoint((folder, *folder.parents))
            files = (folder / name for name in names if is_home or _COPY.search(name))
            found += [file for file in files if file not in loaded and self._in_files([file])]
        return sorted(map(self._repo.key_of, found))

    def _in_files(self, files: Iterable[Path]) -> bool:
        try:
            return any(
                _holds(file, self._lines)
                for file in files
                if file.is_file() and not file.is_symlink() and file.stat().st_size
            )
        except OSError:
            # What cannot be looked at cannot be declared clean.
            return True


def _walk(top: Path, skipped: set[str]) -> Iterator[tuple[Path, list[str]]]:
    """Yield each folder with its files' names, ignored or not. Other checkouts are left out."""
    for folder, below, names in os.walk(top):
        places = (os.path.join(folder, name) for name in below if name not in NEVER_LISTED)
        below[:] = [
            os.path.basename(place)
            for place in places
            if place not in skipped and not os.path.lexists(f"{place}/.git")
        ]
        yield Path(folder), names


def _holds(file: Path, pattern: re.Pattern[bytes]) -> bool:
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return bool(pattern.search(data))
