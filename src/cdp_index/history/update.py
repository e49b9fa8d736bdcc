"""Bringing the indexed commits in line with HEAD, in short transactions that are safe to interrupt.

`commits_read` says what is done, so whoever comes next reads only the difference.
"""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import get_args

import apsw
import msgspec

from cdp_index.history import notices
from cdp_index.history.commits import Entry, drop_commits, entry_of, put_commits
from cdp_index.history.head import is_partial, shallow_commits
from cdp_index.history.log import Commit, Detail, Parents, ancestors, head_commit, read_commits
from cdp_index.history.messages import reverted_merge
from cdp_index.history.paths import Places
from cdp_index.history.reverts import mark_reverts
from cdp_index.index.database import transaction
from cdp_index.index.items import as_json
from cdp_index.index.loader import Problem, Progress
from cdp_index.index.meta import get_meta, set_meta
from cdp_index.records.batching import batched
from cdp_index.repo.git import GitError
from cdp_index.repo.projects import Projects
from cdp_index.repo.root import Repository

MAX_COMMITS = 50_000
_BATCH_COMMITS = 2000
# A changed path counts as 100 bytes.
_BATCH_BYTES = 8_000_000
# How many of its commits are reverted along with a merge.
_MOST_MERGED = 100
_DETAILS: tuple[Detail, ...] = get_args(Detail)


class _State(msgspec.Struct):
    # A digest of everything besides a commit itself that shapes its rows.
    basis: str = ""
    detail: Detail = "renames"
    # Set while `commits_read` holds exactly this commit and all of its ancestors.
    tip: str | None = None


class Update:
    """One catch-up of the history."""

    def __init__(
        self,
        db: apsw.Connection,
        repo: Repository,
        projects: Projects,
        progress: Progress | None,
        stop: Callable[[], bool] | None,
    ) -> None:
        self._db, self._repo, self._progress, self._stop = db, repo, progress, stop
        self._is_on = projects.root.settings.index.history and repo.git_dir is not None
        self._places = Places(projects)
        self._shallow = set(shallow_commits(repo))
        self._state = msgspec.json.decode(get_meta(db, "history") or "{}", type=_State)
        self._notices: list[Problem] = []

    def run(self, revision: int) -> bool:
        """Do it, and say whether it was finished before `stop` ended it."""
        is_lacking = is_partial(self._repo)
        shape = revision, self._is_on, is_lacking, sorted(self._shallow), self._places.basis()
        basis = hashlib.sha256(msgspec.json.encode(shape)).hexdigest()
        if basis != self._state.basis:
            self._start_over(_State(basis, "paths" if is_lacking else "renames"))
        try:
            finished = self._follow_head() if self._is_on else True
        except GitError as error:
            finished = True
            self._notices.append(notices.unreadable(error))
        if self._state.detail == "messages":
            self._notices.append(notices.WITHOUT_PATHS)
        with transaction(self._db):
            mark_reverts(self._db)
            notices.replace_notices(self._db, self._notices)
        return finished

    def _follow_head(self) -> bool:
        head = head_commit(self._repo)
        if head and head == self._state.tip:
            return True
        new, is_whole = self._since_tip(head), True
        if not new:
            new = ancestors(self._repo, MAX_COMMITS + 1, head) if head else {}
            if len(new) > MAX_COMMITS:
                is_whole = False
                new.popitem()
                self._notices.append(notices.too_long(MAX_COMMITS))
            self._drop([commit for commit in self._read_so_far() if not _pop(new, commit)])
        self._save(tip=None)
        try:
            finished = self._read(new)
        except GitError:
            if self._state.detail == _DETAILS[-1]:
                raise
            # The clone lacks an object. Asking less of every commit keeps them all alike.
            self._start_over(_State(self._state.basis, _less_than(self._state.detail)))
            self._notices.clear()
            return self._follow_head()
        self._save(tip=head if finished and is_whole else None)
        return finished

    def _since_tip(self, head: str | None) -> Parents:
        """Return the new commits if HEAD only moved forward, which spares listing the rest."""
        tip = self._state.tip
        if not (head and tip):
            return {}
        room = MAX_COMMITS - self._db.execute("SELECT count(*) FROM commits_read").get
        # The old tip may have been pruned.
        new = ancestors(self._repo, room + 1, "--ignore-missing", head, f"^{tip}")
        is_forward = any(tip in parents for parents in new.values())
        return new if is_forward and len(new) <= room else {}

    def _read(self, new: Parents) -> bool:
        done, scratch = 0, os.path.dirname(self._db.filename)
        commits = read_commits(self._repo, new, self._state.detail, self._places.watched, scratch)
        with closing(commits):
            for batch in _batches(commits):
                entries = [self._entry(commit, new[commit.hash]) for commit in batch]
                with transaction(self._db):
                    put_commits(self._db, batch, [entry for entry in entries if entry])
                done += len(batch)
                if self._progress:
                    self._progress("history", done, len(new))
                if self._stop and done < len(new) and self._stop():
                    return False
        return True

    def _entry(self, commit: Commit, parents: list[str]) -> Entry | None:
        # With its parents cut off, a commit seems to have added every file.
        is_blind = self._state.detail == "messages" or commit.hash in self._shallow
        entry = entry_of(commit, self._places, is_merge=len(parents) > 1, is_blind=is_blind)
        if entry and entry.claims and (undone := reverted_merge(entry.item.body)):
            merge, kept = undone
            brought = ancestors(self._repo, _MOST_MERGED, "--ignore-missing", merge, f"^{kept}")
            entry.claims += [(each, None) for each in brought]
        return entry

    def _start_over(self, state: _State) -> None:
        # `stop` has no say here: the old rows may show what the settings now hide.
        self._save(basis="")
        self._drop(self._read_so_far())
        self._state = state
        self._save()

    def _drop(self, hashes: list[str]) -> None:
        for batch in batched(hashes, _BATCH_COMMITS):
            with transaction(self._db):
                self._save(tip=None)
                drop_commits(self._db, batch)

    def _read_so_far(self) -> list[str]:
        return [commit for (commit,) in self._db.execute("SELECT hash FROM commits_read")]

    def _save(self, **changes: str | None) -> None:
        self._state = msgspec.structs.replace(self._state, **changes)
        set_meta(self._db, "history", as_json(self._state))


def _pop(commits: Parents, commit: str) -> bool:
    return commits.pop(commit, None) is not None


def _less_than(detail: Detail) -> Detail:
    return _DETAILS[_DETAILS.index(detail) + 1]


def _batches(commits: Iterable[Commit]) -> Iterator[list[Commit]]:
    batch: list[Commit] = []
    size = 0
    for commit in commits:
        batch.append(commit)
        size += len(commit.message) + 100 * len(commit.changes)
        if len(batch) >= _BATCH_COMMITS or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
