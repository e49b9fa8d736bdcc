"""Asking git where a project's folder went."""

import posixpath
from collections.abc import Collection

from cdp_index.store.repo.git import GitError, git_paths, run_git
from cdp_index.store.repo.root import Repository
from cdp_index.store.repo.settings import SETTINGS_NAME

_MAX_MOVES = 10


def moved_to(repo: Repository, folder: str, projects: Collection[str]) -> str | None:
    """Return the one of the folders `projects` that the project once in `folder` has become."""
    if repo.git_dir is None:
        return None
    try:
        for _ in range(_MAX_MOVES):
            if (after := _next_place(repo, folder, projects)) is None or after in projects:
                return after
            folder = after
    except GitError:
        return None
    return None


def _next_place(repo: Repository, folder: str, projects: Collection[str]) -> str | None:
    """Return the project that came as `folder` went, and has most of its files' names."""
    settings = f"{folder}/{SETTINGS_NAME}"
    last = run_git(repo, "rev-list", "-1", "HEAD", "--", f":(literal){settings}").decode().strip()
    if not last:
        return None
    after = _files(repo, last)
    if settings in after:
        # The move is not committed yet.
        before = _files(repo, "HEAD")
        after = set(git_paths(repo, "ls-files", "--cached", "--others", "--exclude-standard"))
        came = set(projects) - _projects(before)
    else:
        before = _files(repo, f"{last}^")
        came = _projects(after) - _projects(before)
    names = [path.removeprefix(folder) for path in before if path.startswith(f"{folder}/")]
    kept = {place: sum(place + name in after for name in names) for place in came}
    best = [place for place, count in kept.items() if count == max(kept.values())]
    # Projects that moved together can have the same names in them.
    alike = [place for place in best if posixpath.basename(place) == posixpath.basename(folder)]
    best = alike or best
    return best[0] if len(best) == 1 and kept[best[0]] * 2 > len(names) else None


def _files(repo: Repository, commit: str) -> set[str]:
    return set(git_paths(repo, "ls-tree", "-r", "--name-only", commit))


def _projects(files: set[str]) -> set[str]:
    return {posixpath.dirname(path) for path in files if path.endswith(f"/{SETTINGS_NAME}")}
