"""Who still holds a forgotten record: the places that `forget` must not change."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

import apsw

from cdp_index.index.backup import known_backups
from cdp_index.index.database import BUSY_MS
from cdp_index.index.items import as_json
from cdp_index.privacy.scrub import SCRUBBED
from cdp_index.repo.git import git_paths, run_git
from cdp_index.repo.root import INDEX_FOLDER, INDEX_NAME, Repository

_PLAIN_DIFF = ("--name-only", "--no-renames", "--no-textconv", "--no-ext-diff")
_EVERY_COMMIT = ("--all", "--reflog")


class Holders:
    """Looks for the records `ids`, whose lines of text match `pattern`."""

    def __init__(self, repo: Repository, ids: Sequence[str], pattern: str) -> None:
        self._repo, self._ids, self._pattern = repo, ids, pattern
        self._search = re.compile(pattern.encode()).search

    def git_paths(self) -> list[str]:
        """Return every path at which git has seen the lines."""
        wanted = (*_PLAIN_DIFF, f"-G{self._pattern}", "--", "*.ndjson")
        walk = (*_EVERY_COMMIT, "--full-history", "--root", "--no-show-signature", "--format=")
        paths = git_paths(self._repo, "log", "--no-follow", *walk, *wanted)
        paths += git_paths(self._repo, "diff", "--cached", *wanted)
        return sorted({path for path in paths if "\n" not in path})

    def commits(self, paths: Sequence[str]) -> list[str]:
        """Return the commits whose trees hold the lines, newest first. Stashes count."""
        every = run_git(self._repo, "rev-list", *_EVERY_COMMIT).decode().split() if paths else []
        held = self._in_git([f"{commit}:{path}" for commit in every for path in paths])
        return list(dict.fromkeys(name.partition(":")[0] for name in held))

    def staged(self, paths: Sequence[str]) -> list[str]:
        """Return the paths whose staged copy, or a side of whose conflict, holds the lines."""
        held = self._in_git([f":{stage}:{path}" for path in paths for stage in range(4)])
        return list(dict.fromkeys(name[3:] for name in held))

    def worktrees(self, paths: Sequence[str]) -> list[str]:
        """Return the other worktrees whose files or index hold the lines."""
        listed = os.fsdecode(run_git(self._repo, "worktree", "list", "--porcelain"))
        return [
            str(folder)
            for folder in map(Path, re.findall(r"^worktree (.+)$", listed, re.M))
            if folder.resolve() != self._repo.root
            and (
                self._in_files(folder / path for path in paths)
                or self._in_index(folder / INDEX_FOLDER / INDEX_NAME)
            )
        ]

    def backups(self) -> list[str]:
        """Return the backups that hold the lines, among those still where they were made."""
        folders = dict.fromkeys(Path(known.path) for known in known_backups(self._repo.local_dir))
        return [
            str(folder)
            for folder in folders
            if self._in_index(folder / INDEX_NAME)
            or self._in_files(folder.rglob("*.ndjson"))
            or self._in_files(folder.glob("*.damaged*"))
        ]

    def unread_files(self, db: apsw.Connection) -> list[str]:
        """Return the record files that hold the text in lines which could not be read."""
        rows = db.execute(
            "SELECT DISTINCT path FROM problems WHERE path LIKE '%.ndjson' ORDER BY path"
        )
        return [path for (path,) in rows if self._in_files([self._repo.root / path])]

    def _in_git(self, names: Sequence[str]) -> list[str]:
        if not names:
            return []
        feed = os.fsencode("\n".join(names) + "\n")
        answers = run_git(self._repo, "cat-file", "--batch-check", feed=feed).split(b"\n")
        blobs = {
            name: found[1].decode()
            for name, answer in zip(names, answers, strict=False)
            if (found := re.match(rb"([0-9a-f]+) blob ", answer))
        }
        holding = {
            blob
            for blob in set(blobs.values())
            if self._search(run_git(self._repo, "cat-file", "blob", blob))
        }
        return [name for name, blob in blobs.items() if blob in holding]

    def _in_files(self, files: Iterable[Path]) -> bool:
        try:
            return any(
                self._search(file.read_bytes())
                for file in files
                if file.is_file() and not file.is_symlink()
            )
        except OSError:
            # What cannot be looked at cannot be declared clean.
            return True

    def _in_index(self, file: Path) -> bool:
        """An index that knows of a record counts until it is scrubbed, as free pages may too."""
        if not os.path.isfile(file):
            return False
        try:
            with closing(apsw.Connection(str(file), flags=apsw.SQLITE_OPEN_READONLY)) as db:
                db.set_busy_timeout(BUSY_MS)
                rows = db.execute(
                    """
                    SELECT event_json, :scrubbed || subject IN (SELECT key FROM meta) FROM events
                    WHERE subject IN (SELECT value FROM json_each(:ids))
                    UNION ALL SELECT record_json, 0 FROM snapshot_lines
                    WHERE subject IN (SELECT value FROM json_each(:ids))
                    """,
                    {"ids": as_json(self._ids), "scrubbed": SCRUBBED},
                )
                return any(not is_clean or self._search(line.encode()) for line, is_clean in rows)
        except apsw.Error:
            return True
