"""Spare copies of new event files, which `git clean` cannot reach, kept until git has the files."""

import os
import posixpath
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from cdp_index.store.records.files import replace_file
from cdp_index.store.repo.git import GitError, run_git
from cdp_index.store.repo.root import Repository, private_folder

FOLDER = "uncommitted"
MAX_DAYS = 30
MAX_COPIES = 10_000
MAX_BYTES = 50_000_000

_DAY = 86_400
# Grows by a byte for each block copied, so that a write need not list the folder.
_TALLY = "tally"
_BLOCK = 4096
_BLOCKS_BETWEEN_PRUNINGS = 1000
# An event that names a forgotten record only in these holds none of its text.
_POINTERS = ("supersedes", "origins", "evidence", "keep", "atoms", "duplicate")


class Origin(msgspec.Struct, frozen=True):
    """A copy's first line: where its file was written."""

    # The checkout's git folder, from the one that worktrees share.
    worktree: str
    path: str
    project: str


class Copy(msgspec.Struct, frozen=True):
    """A copy, which has the same name as the file that it stands for."""

    file: Path
    origin: Origin
    lines: list[bytes]


def keep_copy(repo: Repository, path: str, project: str, content: bytes) -> None:
    """Copy the tracked event file that was just written at `path`."""
    if repo.git_dir is None or len(content) > MAX_BYTES // 2:
        return
    folder = f"{repo.local_dir}/{FOLDER}"
    try:
        tally = os.stat(f"{folder}/{_TALLY}")
        is_due = tally.st_size > _BLOCKS_BETWEEN_PRUNINGS
        is_due = is_due or _head_moved_at(repo.git_dir) > tally.st_mtime_ns
    except FileNotFoundError:
        private_folder(private_folder(repo.local_dir) / FOLDER)
        is_due = False
    if is_due:
        prune(repo)
    worktree = "" if repo.git_dir == repo.common_dir else f"worktrees/{repo.git_dir.name}"
    head = msgspec.json.encode(Origin(worktree, path, project))
    with open(f"{folder}/{posixpath.basename(path)}", "wb") as copy:
        copy.write(head + b"\n" + content)
    with open(f"{folder}/{_TALLY}", "ab", buffering=0) as file:
        file.write(b"." * (1 + len(content) // _BLOCK))


def prune(repo: Repository) -> None:
    """Delete the copies of what was committed, and the oldest of those past the limits."""
    found = []
    for file in _files(repo):
        # Another worktree, which has its own lock, may be pruning too.
        with suppress(FileNotFoundError):
            stat = file.stat()
            found.append((stat.st_mtime, stat.st_size, file))
    if not found:
        return
    committed: set[str] = set()
    with suppress(GitError):
        committed = names_in_git(repo, "--exclude=refs/stash", "--all", timeout=2)
    count, size, oldest = 0, 0, time.time() - MAX_DAYS * _DAY
    for made, length, file in sorted(found, reverse=True):
        if file.name not in committed:
            count, size = count + 1, size + length
        if file.name in committed or made < oldest or count > MAX_COPIES or size > MAX_BYTES:
            file.unlink(missing_ok=True)
    (repo.local_dir / FOLDER / _TALLY).write_bytes(b"")


def names_in_git(repo: Repository, *revisions: str, timeout: float | None = None) -> set[str]:
    """Return the names of the record files in recent commits. Each is random, so moves keep it."""
    listed = run_git(
        repo, "log", *revisions, f"--since={2 * MAX_DAYS} days ago", "--full-history",
        "--no-renames", "--name-only", "--format=", "-z", "--", "*.ndjson", timeout=timeout,
    )  # fmt: skip
    return {os.fsdecode(path).rpartition("/")[2] for path in listed.split(b"\0")}


def read_copies(repo: Repository) -> Iterator[Copy]:
    """Yield each copy, without the line that a crash may have cut short."""
    for file in _files(repo):
        with suppress(FileNotFoundError):
            head, *lines = file.read_bytes().split(b"\n")
            try:
                yield Copy(file, msgspec.json.decode(head, type=Origin), lines[:-1])
            except (msgspec.DecodeError, UnicodeError):
                continue


def erase_copies(repo: Repository, ids: Collection[str]) -> None:
    """Remove from the copies every line that may hold text of the records `ids`."""
    wanted = set(ids)
    for copy in read_copies(repo) if wanted else ():
        kept = [line for line in copy.lines if not _is_about(line, wanted)]
        if not kept:
            copy.file.unlink(missing_ok=True)
        elif kept != copy.lines:
            lines = [msgspec.json.encode(copy.origin), *kept]
            replace_file(copy.file, (line + b"\n" for line in lines), scratch=repo.local_dir)


def _is_about(line: bytes, ids: set[str]) -> bool:
    try:
        fields = msgspec.json.decode(line, type=dict[str, object])
    except (msgspec.DecodeError, UnicodeError):
        return True
    rest = [value for name, value in fields.items() if name not in _POINTERS]
    return fields.get("op") != "forget" and not ids.isdisjoint(_strings(rest))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def _files(repo: Repository) -> list[Path]:
    return sorted((repo.local_dir / FOLDER).glob("*.ndjson"))


def _head_moved_at(git_dir: Path) -> int:
    try:
        return os.stat(f"{git_dir}/logs/HEAD").st_mtime_ns
    except OSError:
        return 0
