"""Asking git for commits. Only plumbing is used, which no `log.*` or `diff.*` setting reshapes."""

import tempfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import islice
from subprocess import Popen
from typing import IO, Literal

import msgspec

from cdp_index.store.repo.git import GitError, finish_git, run_git, start_git
from cdp_index.store.repo.root import Repository

# How much git is asked about each commit's files. Each needs less of the clone than the last:
# every file's content, every folder's listing, the commits alone.
Detail = Literal["renames", "paths", "messages"]
Parents = dict[str, list[str]]

MAX_CHANGES = 50_000
MAX_MESSAGE_BYTES = 50_000
_BATCH = 2000
_FORMAT = "--format=%H%x00%at%x00%an%x00%ae%x00%B"
_DIFF: dict[Detail, tuple[str, ...]] = {
    "renames": ("-r", "--name-status", "-M", "-l100"),
    "paths": ("-r", "--name-status", "-M100%"),
    "messages": (),
}
_HASH_LENGTH = 40


class Commit(msgspec.Struct, gc=False):
    """A commit as git gives it. A merge's changes are against its first parent."""

    hash: str
    seconds: bytes
    author: bytes
    address: bytes
    message: bytes
    # Git's letter, the path, and the path before a rename.
    changes: list[tuple[str, bytes, bytes | None]]


def head_commit(repo: Repository) -> str | None:
    """Return HEAD's hash, or None before the first commit."""
    return next(iter(ancestors(repo, 1, "--ignore-missing", "HEAD")), None)


def ancestors(repo: Repository, most: int, *revisions: str) -> Parents:
    """Return each commit's parents, newest commit first."""
    listed = run_git(repo, "rev-list", "--parents", f"--max-count={most}", *revisions, "--")
    return {commit: parents for commit, *parents in map(str.split, listed.decode().splitlines())}


def read_commits(
    repo: Repository, parents: Parents, detail: Detail, watched: Sequence[str], scratch: str
) -> Generator[Commit, None, None]:
    """Yield these commits in order. Git writes the next batch while the caller takes this one.

    A merge comes with changes only if some are in the `watched` folders.
    """
    if detail == "messages":
        arguments, lines = ["log", "--no-walk=unsorted"], list(parents)
    else:
        arguments = ["diff-tree", "--root", "--always", "--ignore-submodules=none"]
        compared = _merges_touching(repo, parents, watched)
        lines = [f"{each} {parents[each][0]}" if each in compared else each for each in parents]
    arguments += ["--stdin", "-z", "--encoding=UTF-8", _FORMAT, *_DIFF[detail]]
    batches = [lines[start : start + _BATCH] for start in range(0, len(lines), _BATCH)]
    with ExitStack() as stack:
        jobs = (stack.enter_context(_started(repo, arguments, each, scratch)) for each in batches)
        job = next(jobs, None)
        while job:
            process, output = job
            finish_git(process, arguments[0])
            job = next(jobs, None)
            with output:
                yield from _commits(_fields(output))


def _merges_touching(repo: Repository, parents: Parents, folders: Sequence[str]) -> set[str]:
    # To compare every merge in full would double git's time.
    feed = "".join(f"{commit} {its[0]}\n" for commit, its in parents.items() if len(its) > 1)
    if not feed:
        return set()
    options = "--stdin", "-r", "-s", "--format=%H", "--", *(f":(literal){f}" for f in folders)
    return set(run_git(repo, "diff-tree", *options, feed=feed.encode()).decode().split())


@contextmanager
def _started(
    repo: Repository, arguments: Sequence[str], lines: Sequence[str], scratch: str
) -> Iterator[tuple["Popen[bytes]", IO[bytes]]]:
    # A full pipe would hold git up, and one commit's output may be too large for memory.
    with tempfile.TemporaryFile(dir=scratch) as output:
        with tempfile.TemporaryFile(dir=scratch) as feed:
            feed.write("\n".join([*lines, ""]).encode())
            feed.seek(0)
            process = start_git(repo, arguments, feed, output)
        with process:
            try:
                yield process, output
            finally:
                process.kill()


def _fields(output: IO[bytes]) -> Iterator[bytes]:
    output.seek(0)
    rest = b""
    while piece := output.read(2**20):
        *whole, rest = (rest[: MAX_MESSAGE_BYTES + 1] + piece).split(b"\0")
        yield from whole


def _commits(fields: Iterator[bytes]) -> Iterator[Commit]:
    """Parse five fields of a commit, then a letter and one or two paths for each change."""
    commit = None
    for field in fields:
        if len(field) >= _HASH_LENGTH:
            if commit:
                yield commit
            seconds, author, address, message = islice(fields, 4)
            if len(message) > MAX_MESSAGE_BYTES:
                # Half of an address or a secret would not be known for one.
                message = message[:MAX_MESSAGE_BYTES].rpartition(b" ")[0]
            commit = Commit(field.decode(), seconds, author, address, message, [])
        elif commit is None:
            raise GitError("git listed a change that belongs to no commit.", "Upgrade git.")
        else:
            letter = chr(field.lstrip()[0])
            old = next(fields) if letter == "R" else None
            change = letter if letter in "ADR" else "M", next(fields), old
            if len(commit.changes) < MAX_CHANGES:
                commit.changes.append(change)
    if commit:
        yield commit
