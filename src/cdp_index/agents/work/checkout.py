"""What a session did, as git tells it."""

import os
import re
from datetime import datetime

from cdp_index.store.records.checks import is_sensitive_path
from cdp_index.store.records.secrets import find_secrets
from cdp_index.store.repo.git import GitError, git_paths, run_git
from cdp_index.store.repo.root import Repository

_MOST_COMMITS = 8
_MEMORY_FILE = r"(?:^|/)memory/\d{4}-\d\d/[^/]+\.ndjson$"
_ROUTINE = r"(?i)(?:(?:docs?|tests?|chore|style|ci)(?:\([^)]*\))?!?:|fixup!|squash!|revert )"


def changed_files(repo: Repository) -> tuple[list[str], int]:
    """Return the paths that are not committed, and apart from them a count of memory files."""
    if repo.git_dir is None:
        return [], 0
    listed = git_paths(repo, "status", "--porcelain", "--no-renames", "--untracked-files=all")
    others = [line[3:] for line in listed if not re.search(_MEMORY_FILE, line[3:])]
    files = [
        path
        for path in others[:1000]
        if path.isprintable() and not is_sensitive_path(path) and not any(find_secrets(path))
    ]
    return files, len(listed) - len(others)


def changed_since(repo: Repository, moment: str) -> list[str]:
    """Return the uncommitted files that were saved after `moment`."""
    since = datetime.fromisoformat(moment).timestamp()
    places = {path: repo.root / path for path in changed_files(repo)[0]}
    return [p for p, file in places.items() if file.is_file() and os.path.getmtime(file) > since]


def stated_reasons(repo: Repository, since: str) -> dict[str, str]:
    """Return, by commit, the messages with a body that were written in this worktree lately."""
    try:
        # The reflog tells a commit that was made here from one that was pulled.
        log = run_git(
            repo, "log", "--walk-reflogs", "--grep-reflog=^commit", "--no-merges",
            "--no-show-signature", f"--since={since[:19]}Z", f"--max-count={_MOST_COMMITS}",
            "--format=%H%x00%s%x00%b%x00%(trailers)%x00",
        )  # fmt: skip
    except GitError:
        # There is no commit yet.
        return {}
    parts = [part.strip() for part in log.decode(errors="replace").split("\0")]
    reasons = {}
    for commit, subject, body, trailers in zip(*[iter(parts)] * 4, strict=False):
        reason = " ".join(body.removesuffix(trailers).split())
        if reason and not re.match(_ROUTINE, subject):
            reasons[commit] = f"{subject.rstrip('.')}. {reason}"
    return reasons
