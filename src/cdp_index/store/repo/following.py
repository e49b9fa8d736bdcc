"""A checkout that follows a remote branch, and makes no commit of its own until that has it."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from cdp_index.errors import RefusedError, UsageError
from cdp_index.store.repo.git import GitError
from cdp_index.store.repo.root import INDEX_FOLDER, Repository
from cdp_index.store.repo.unattended import unattended_git

# Where the checkout is heading, so that an interrupted move is finished before another starts.
_HEADING = "refs/worktree/cdp-index/heading"
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
_FILE, _ABSENT = "100644", "000000"
# Given a path, its content before and its content in the new commit, updates the working file.
Join = Callable[[str, bytes, bytes], None]


class Follower:
    """Git's side of sharing records. The caller keeps writers out while files are read or moved."""

    def __init__(self, repo: Repository, remote: str, branch: str, scratch: Path) -> None:
        self._repo, self._remote, self._branch, self._scratch = repo, remote, branch, scratch
        self._seen = f"refs/remotes/{remote}/{branch}"
        if repo.git_dir is None:
            raise UsageError(f"{repo.root} is not a git repository.", "Serve a clone.")
        if remote.startswith("-") or remote not in self._text("remote").split():
            raise UsageError(
                f"This checkout has no remote {remote!r}.", "Add it with `git remote add`."
            )
        self._require_branch()

    def head(self) -> str:
        """Return the checkout's commit."""
        return self._text("rev-parse", "--verify", "HEAD")

    def fetch(self) -> str:
        """Return the remote branch's commit."""
        options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
        self._git("fetch", *options, self._remote, f"+refs/heads/{self._branch}:{self._seen}")
        return self.fetched()

    def fetched(self) -> str:
        """Return the remote branch's commit, as of the last fetch or push."""
        return self._text("rev-parse", "--verify", self._seen)

    def push(self, commit: str) -> None:
        """Offer `commit` to the remote, which takes it only on top of what it has."""
        options = ("--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        self._git("push", *options, self._remote, f"{commit}:refs/heads/{self._branch}")

    def changed(self, folders: Sequence[str] = ()) -> dict[str, str]:
        """Return each changed file's two-letter status. With `folders`, ignored files' too."""
        ignored = "--ignored=traditional" if folders else "--ignored=no"
        options = ("--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules", ignored)
        entries = os.fsdecode(self._git("status", *options, "--", *folders)).split("\0")
        return {entry[3:]: entry[:2] for entry in entries if entry}

    def deleted(self) -> list[str]:
        """Return the tracked files that are gone from the checkout."""
        return os.fsdecode(self._git("ls-files", "-z", "--deleted")).split("\0")[:-1]

    def content(self, commit: str, path: str) -> bytes:
        """Return a committed file as a checkout would hold it."""
        return self._git("cat-file", "--filters", f"{commit}:{path}")

    def commit(self, parent: str, paths: Collection[str], message: str) -> str | None:
        """Return a new commit of these working files alone, or None if they change nothing.

        It is on no branch, and what the user has staged plays no part.
        """
        with TemporaryDirectory(dir=self._scratch) as folder:
            env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
            unattended_git(self._repo, "read-tree", parent, env=env)
            update = ("update-index", "--add", "--remove", "-z", "--stdin")
            unattended_git(self._repo, *update, feed=_listed(paths), env=env)
            tree = unattended_git(self._repo, "write-tree", env=env).decode().strip()
        if tree == self._text("rev-parse", f"{parent}^{{tree}}"):
            return None
        return self._text("commit-tree", "--no-gpg-sign", "-p", parent, "-m", message, tree)

    def advance(self, target: str, can_join: Callable[[str], bool], join: Join) -> None:
        """Fast-forward to `target`, keeping uncommitted changes.

        A file that both have changed is joined if it can be. Otherwise git refuses the move.
        """
        self._require_branch()
        git_dir = self._repo.git_dir
        if git_dir and any((git_dir / name).exists() for name in _UNFINISHED):
            raise RefusedError("A merge is under way in this checkout.", "Finish or abort it.")
        if (head := self.head()) == target:
            return
        if not self._leads_to(head, target):
            raise RefusedError(
                f"This checkout has commits that {self._remote}/{self._branch} lacks.",
                "Push them yourself, or drop them with `git reset --keep`.",
            )
        begun = self._text("for-each-ref", "--format=%(objectname)", _HEADING)
        if begun and self._leads_to(head, begun) and self._leads_to(begun, target):
            self._move(head, begun, can_join, join)
            head = begun
        self._move(head, target, can_join, join)

    def _move(self, head: str, target: str, can_join: Callable[[str], bool], join: Join) -> None:
        fields = os.fsdecode(self._git("diff-tree", "-r", "-z", head, target)).split("\0")
        moves = dict(zip(fields[1::2], (each[1:].split() for each in fields[::2]), strict=False))
        if any(path.lower().split("/")[0] == INDEX_FOLDER for path in moves):
            raise RefusedError(
                f"{self._remote}/{self._branch} tracks {INDEX_FOLDER}.", "Remove it there."
            )
        both = [
            path
            for path in self.changed()
            if path in moves and can_join(path) and {*moves[path][:2]} <= {_FILE, _ABSENT}
        ]
        present = [path for path in both if (self._repo.root / path).is_file()]
        names = b"".join(os.fsencode(path) + b"\n" for path in present)
        hashes = self._git("hash-object", "--stdin-paths", feed=names).decode().split()
        working = dict(zip(present, hashes, strict=True))
        self._git("update-ref", _HEADING, target)
        for path in both:
            old_mode, new_mode, _, blob, _ = moves[path]
            if working.get(path) != blob:
                base = b"" if old_mode == _ABSENT else self.content(head, path)
                join(path, base, b"" if new_mode == _ABSENT else self.content(target, path))
        # Git leaves a working file alone if the staged one is already the target's.
        staged = (f"{moves[path][1]} {moves[path][3]}\t{path}" for path in both)
        self._git("update-index", "-z", "--index-info", feed=_listed(staged))
        self._git("update-index", "-q", "--refresh")
        self._git("read-tree", "-m", "-u", head, target)
        self._git("update-ref", "-m", "cdp-index: fast-forward", "HEAD", target, head)
        self._git("update-ref", "-d", _HEADING)

    def _require_branch(self) -> None:
        if self._text("branch", "--show-current") != self._branch or not self._branch:
            raise UsageError(
                f"This checkout is not on the branch {self._branch!r}.",
                "Change to it with `git switch`.",
            )

    def _leads_to(self, earlier: str, later: str) -> bool:
        try:
            self._git("merge-base", "--is-ancestor", earlier, later)
        except GitError:
            return False
        return True

    def _git(self, *arguments: str, feed: bytes = b"") -> bytes:
        return unattended_git(self._repo, *arguments, feed=feed)

    def _text(self, *arguments: str) -> str:
        return os.fsdecode(self._git(*arguments)).strip()


def _listed(entries: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(entry) + b"\0" for entry in entries)
