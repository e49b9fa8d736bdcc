"""Turning git's commits into batches that are ready to store. Nothing here uses the index."""

import hashlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing

import msgspec

from cdp_index.knowledge.history.commits import Batch, Entry, Places, entry_of
from cdp_index.knowledge.history.head import is_partial, shallow_commits
from cdp_index.knowledge.history.log import Commit, Detail, Parents, ancestors, read_commits
from cdp_index.knowledge.history.messages import is_garbled, reverted_merge
from cdp_index.store.repo.projects import Projects
from cdp_index.store.repo.root import Repository

# Bounds the memory of a batch, in which a changed path counts as `_PATH_BYTES`.
_BATCH_BYTES = 8_000_000
_PATH_BYTES = 100
# How many of its commits are reverted along with a merge.
_MOST_MERGED = 100


class Reader:
    """Reads commits under today's settings."""

    def __init__(self, repo: Repository, projects: Projects) -> None:
        self._repo, self._places = repo, Places(projects)
        self._shallow = set(shallow_commits(repo))
        self.is_on = projects.root.settings.index.history and repo.git_dir is not None
        self._is_lacking = is_partial(repo)
        self.best_detail: Detail = "paths" if self._is_lacking else "renames"

    def basis(self, revision: int) -> str:
        """Return a digest of everything besides a commit itself that shapes its rows."""
        shape = revision, self.is_on, self._is_lacking, sorted(self._shallow), self._places.basis()
        return hashlib.sha256(msgspec.json.encode(shape)).hexdigest()

    def batches(
        self, new: Parents, detail: Detail, scratch: str, most: int
    ) -> Generator[Batch, None, None]:
        """Yield these commits in order, at `most` so many at a time."""
        commits = read_commits(self._repo, new, detail, self._places.watched, scratch)
        with closing(commits):
            for group in _groups(commits, most):
                entries = (self._entry(commit, new[commit.hash], detail) for commit in group)
                read = [(commit.hash, is_garbled(commit.message)) for commit in group]
                yield Batch(read, [entry for entry in entries if entry])

    def _entry(self, commit: Commit, parents: list[str], detail: Detail) -> Entry | None:
        # With its parents cut off, a commit seems to have added every file.
        is_blind = detail == "messages" or commit.hash in self._shallow
        entry = entry_of(commit, self._places, is_merge=len(parents) > 1, is_blind=is_blind)
        if entry and entry.claims and (undone := reverted_merge(entry.item.body)):
            merge, kept = undone
            brought = ancestors(self._repo, _MOST_MERGED, "--ignore-missing", merge, f"^{kept}")
            entry.claims += [(each, None) for each in brought]
        return entry


def _groups(commits: Iterable[Commit], most: int) -> Iterator[list[Commit]]:
    group: list[Commit] = []
    size = 0
    for commit in commits:
        group.append(commit)
        size += len(commit.message) + _PATH_BYTES * len(commit.changes)
        if len(group) >= most or size >= _BATCH_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group
