"""Bringing the indexed commits in line with HEAD, in short transactions that are safe to interrupt.

`commits_read` says what is done, so whoever comes next reads only the difference.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from typing import get_args

import apsw
import msgspec

from cdp_index.knowledge.history.ahead import Delivery, Job, read_ahead
from cdp_index.knowledge.history.commits import Batch, drop_commits, put_commits
from cdp_index.knowledge.history.log import Detail, Parents, ancestors, head_commit
from cdp_index.knowledge.history.reader import Reader
from cdp_index.knowledge.history.reverts import mark_reverts
from cdp_index.store.index.database import transaction
from cdp_index.store.index.items import as_json
from cdp_index.store.index.loader import Problem, Progress, replace_problems
from cdp_index.store.index.meta import get_meta, set_meta
from cdp_index.store.records.batching import batched
from cdp_index.store.repo.git import GitError
from cdp_index.store.repo.projects import Projects
from cdp_index.store.repo.root import Repository

MAX_COMMITS = 50_000
_BATCH_COMMITS = 2000
_DETAILS: tuple[Detail, ...] = get_args(Detail)
# No file's row has this path.
_PATH = ".git"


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
        self._reader = Reader(repo, projects)
        self._state = msgspec.json.decode(get_meta(db, "history") or "{}", type=_State)
        self._notices: list[Problem] = []
        self._done = 0

    def run(self, revision: int, ahead: Iterable[Delivery] = ()) -> bool:
        """Do it, and say whether it was finished before `stop` ended it."""
        basis = self._reader.basis(revision)
        if basis != self._state.basis:
            self._start_over(_State(basis, self._reader.best_detail))
        for delivery in ahead:
            if delivery.basis == basis:
                self._put(delivery.batch, delivery.total)
                self._save(tip=delivery.tip)
        try:
            finished = self._follow_head() if self._reader.is_on else True
        except GitError as error:
            finished = True
            self._notices.append(unreadable(error))
        if self._state.detail == "messages":
            self._notices.append(WITHOUT_PATHS)
        with transaction(self._db):
            mark_reverts(self._db)
            replace_notices(self._db, self._notices)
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
                self._notices.append(too_long(MAX_COMMITS))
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
        self._done, scratch = 0, os.path.dirname(self._db.filename)
        batches = self._reader.batches(new, self._state.detail, scratch, _BATCH_COMMITS)
        with closing(batches):
            for batch in batches:
                self._put(batch, len(new))
                if self._stop and self._done < len(new) and self._stop():
                    return False
        return True

    def _put(self, batch: Batch, total: int) -> None:
        with transaction(self._db):
            put_commits(self._db, batch)
        self._done += len(batch.read)
        if self._progress:
            self._progress("history", self._done, total)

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


def head_start(
    db: apsw.Connection, repo: Repository, projects: Projects, revision: int
) -> AbstractContextManager[Iterator[Delivery]]:
    """Start reading a history that was never begun. What arrives is for `Update.run`."""
    reader = Reader(repo, projects)
    if not reader.is_on or get_meta(db, "history") or (os.cpu_count() or 1) < 2:
        return nullcontext(iter(()))
    job = Job(revision, MAX_COMMITS, _BATCH_COMMITS, os.path.dirname(db.filename))
    return read_ahead(repo, projects, job)


def _pop(commits: Parents, commit: str) -> bool:
    return commits.pop(commit, None) is not None


def _less_than(detail: Detail) -> Detail:
    return _DETAILS[_DETAILS.index(detail) + 1]


def _notice(code: str, message: str, hint: str) -> Problem:
    return Problem(path=_PATH, severity="warning", code=code, message=message, hint=hint)


WITHOUT_PATHS = _notice(
    "history_without_paths",
    "This clone lacks the folder listings of old commits, so commits are indexed without paths.",
    "Clone it in full, or with --filter=blob:none.",
)


def unreadable(error: GitError) -> Problem:
    """Say that git is missing or refused."""
    cause = error.message.partition("\n")[0][:300]
    return _notice(
        "history_unreadable",
        f"The history cannot be read: {cause}",
        "Mend that and run `cdp-index build --full`, or set `index.history` to false.",
    )


def too_long(limit: int) -> Problem:
    """Say that the oldest commits were left out."""
    return _notice(
        "history_too_long",
        f"Only the newest {limit:,} commits are indexed.",
        "Use `git log --grep` for older ones.",
    )


def replace_notices(db: apsw.Connection, notices: Sequence[Problem]) -> None:
    """Store `notices`, and one for the messages that are not UTF-8, in place of the last ones."""
    count, example = db.execute("SELECT count(*), min(hash) FROM commits_read WHERE is_garbled").get
    if count:
        which = "The message of commit" if count == 1 else f"{count:,} commit messages, such as"
        message = f"{which} {example[:10]}{' is' if count == 1 else ', are'} not UTF-8."
        hint = "The bytes at fault are shown as \ufffd; the other words can be searched."
        notices = [*notices, _notice("not_utf8", message, hint)]
    replace_problems(db, [_PATH], notices)
