"""`sessions.sqlite`: the one file, shared by worktrees, that holds tasks and sessions."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw
import msgspec

from cdp_index.errors import StorageError
from cdp_index.store.index.database import DAMAGE, connect, migrate, transaction, translating_errors
from cdp_index.store.index.home import settle
from cdp_index.store.records.times import timestamp
from cdp_index.store.repo.git import GitError, run_git
from cdp_index.store.repo.projects import root_settings
from cdp_index.store.repo.root import Repository, private_folder

SESSIONS_NAME = "sessions.sqlite"
_MIGRATIONS = Path(__file__).parent / "migrations"
_DETACHED = "HEAD"


class Journal(msgspec.Struct, frozen=True):
    """One write transaction, with the branch and the time that it is about."""

    db: apsw.Connection
    branch: str
    now: str
    # The name of a team server's token, or "" for this user.
    client: str = ""


@contextmanager
def open_journal(repo: Repository, client: str = "") -> Iterator[Journal]:
    """Run a block while no other process changes tasks or sessions."""
    path = repo.local_dir / SESSIONS_NAME
    durable = root_settings(repo).durability == "full"
    with _explaining_protection(repo.local_dir), translating_errors(path):
        repo.require_present()
        settle(repo)
        private_folder(repo.local_dir)
        if not path.exists():
            path.touch(mode=0o600)
        branch = current_branch(repo)
        try:
            with closing(connect(path, durable=durable)) as db:
                # An approved candidate's text must not outlive a later `forget`.
                db.pragma("secure_delete", True)
                migrate(db, _MIGRATIONS)
                with transaction(db):
                    if branch not in ("", _DETACHED):
                        _adopt_branchless(db, branch)
                    yield Journal(db, branch, timestamp(), client)
        except DAMAGE:
            raise StorageError(
                f"{path} is damaged.", "Restore a backup, or move it away to start with no tasks."
            ) from None


@contextmanager
def _explaining_protection(folder: Path) -> Iterator[None]:
    """Name the way round a sandbox that protects `.git`. A host runs its MCP servers outside it."""
    try:
        yield
    except StorageError:
        nearest = next(each for each in (folder, *folder.parents) if os.path.exists(each))
        if os.access(nearest, os.W_OK):
            raise
        raise StorageError(
            f"Tasks and handoffs are kept in {folder}, which this process may not write to.",
            "In an agent's sandbox, call the MCP tool `work` instead. "
            "Elsewhere, check the folder's permissions.",
        ) from None


def _adopt_branchless(db: apsw.Connection, branch: str) -> None:
    """Give the work of a plain folder to the first branch that it is used on after `git init`."""
    db.execute(
        """
        UPDATE tasks SET branch = :branch WHERE branch = '';
        UPDATE OR IGNORE handoffs SET branch = :branch WHERE branch = '';
        UPDATE sessions SET branch = :branch WHERE branch = '';
        """,
        {"branch": branch},
    )


def current_branch(repo: Repository) -> str:
    """Return the branch's name: `HEAD` when there is none, and "" outside git."""
    if repo.git_dir is None:
        return ""
    # A rebase detaches HEAD for a while, and notes the branch here.
    for name in ("rebase-merge/head-name", "rebase-apply/head-name", "HEAD"):
        if (file := repo.git_dir / name).is_file():
            break
    branch = file.read_text("utf-8", "replace").partition("refs/heads/")[2].strip()
    if branch == ".invalid":
        # With reftables, only git can read HEAD.
        try:
            branch = run_git(repo, "branch", "--show-current").decode(errors="replace").strip()
        except GitError:
            branch = ""
    return branch or _DETACHED
