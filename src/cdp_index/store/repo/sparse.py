"""The records that a sparse checkout leaves out, which every read must own up to."""

import os
import re
from functools import lru_cache

from cdp_index.store.repo.git import GitError, git_paths
from cdp_index.store.repo.root import Repository

# The data folder of an event file or a snapshot. Its project's settings may be left out too.
_RECORD = r"S (.+?)/(?:memory|graph|feedback|analytics)/(?:[^/]+/){0,2}[^/]+\.ndjson"
_MOST_NAMED = 3


def sparse_notice(repo: Repository, *, names: bool = True) -> str:
    """Say which tracked records are not checked out and how to get them, or return "".

    A checkout that was never sparse costs one `stat`.
    """
    if repo.git_dir is None:
        return ""
    try:
        files = [os.stat(f"{repo.git_dir}/{name}") for name in ("info/sparse-checkout", "index")]
    except OSError:
        return ""
    folders = _left_out(repo, tuple((each.st_ino, each.st_mtime_ns) for each in files))
    if not folders:
        return ""
    cause = "This sparse checkout lacks records, which are neither read nor superseded."
    if not names:
        return f"{cause} Add their folders with `git sparse-checkout add`."
    from shlex import join

    more = len(folders) - _MOST_NAMED
    rest = f", and then the {more:,} more that this notice will name" if more > 0 else ""
    return f"{cause} Run `git sparse-checkout add {join(folders[:_MOST_NAMED])}` at the root{rest}."


@lru_cache(maxsize=8)
def _left_out(repo: Repository, _stamp: object) -> list[str]:
    """Return the data folders with records that git skips, those nearest the root first."""
    try:
        listed = git_paths(repo, "ls-files", "-t", "--", "*.ndjson")
    except GitError:
        return []
    folders = {
        found[1]
        for line in listed
        if (found := re.fullmatch(_RECORD, line)) and not os.path.lexists(repo.root / line[2:])
    }
    # A name that git would take for an option has no place in a command that we suggest.
    usable = (each for each in folders if each.isprintable() and not each.startswith("-"))
    return sorted(usable, key=lambda folder: (folder.count("/"), folder))
