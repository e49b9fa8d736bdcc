"""Which project each folder of private records belongs to.

A folder is named after the slug that its project had at the first write. Slugs change when a
project moves or another takes its name, so a list beside the folders ties each to a path.
"""

import os
from contextlib import suppress
from itertools import count
from pathlib import Path

import msgspec

from cdp_index.store.records.files import replace_file
from cdp_index.store.repo.projects import ROOT_SLUG, Project, Projects, spelled
from cdp_index.store.repo.root import Repository
from cdp_index.store.repo.settings import SETTINGS_NAME


class _Tie(msgspec.Struct, frozen=True):
    # Where the project has been, the latest first. Older branches have it at the others.
    paths: tuple[str, ...]
    # Of its settings file. A rename keeps it, so it shows a move that git knows nothing of.
    mark: str = ""


def ties_file(repo: Repository) -> Path:
    """Return where the list is."""
    return repo.private_dir / ".projects.json"


def private_folders(repo: Repository, projects: Projects) -> dict[str, Project]:
    """Return each folder's project, by name. Every project has one, which need not exist yet."""
    by_path = {project.path: project for project in projects.all}
    ties = _with_untied(repo, projects, _read(repo))
    # Private records stay in sight on a branch that lacks their project.
    owners = dict.fromkeys([ROOT_SLUG, *_existing(repo), *ties], projects.root)
    for name, tie in ties.items():
        owners[name] = next((by_path[p] for p in tie.paths if p in by_path), projects.root)
    housed = {project.path for project in owners.values()}
    for project in projects.all:
        if project.path not in housed:
            names = (f"{project.slug}~{n}" if n > 1 else project.slug for n in count(1))
            owners[next(name for name in names if name not in owners)] = project
    return owners


def private_home(repo: Repository, projects: Projects, project: Project) -> Path:
    """Return the folder for a project's new private records, and tie it to the project."""
    if not project.path:
        return repo.private_dir / ROOT_SLUG
    owners, ties = private_folders(repo, projects), _read(repo)
    name = min(name for name, owner in owners.items() if owner.path == project.path)
    if name not in ties:
        _write(repo, ties | {name: _Tie((project.path,), _mark(repo, project.path))})
    return repo.private_dir / name


def follow_projects(repo: Repository, projects: Projects) -> None:
    """Bring the list up to date with projects that have moved."""
    stored = _read(repo)
    ties = _with_untied(repo, projects, stored)
    places = {project.path for project in projects.all} | projects.broken.keys()
    for name, tie in ties.items():
        if places.isdisjoint(tie.paths) and (place := _new_place(repo, tie, places)):
            ties[name] = _Tie((place, *tie.paths), _mark(repo, place))
        # Worktrees share the list but not their files, and would undo each other's marks.
        elif repo.git_dir is None and tie.paths[0] in places:
            ties[name] = _Tie(tie.paths, _mark(repo, tie.paths[0]))
    if ties != stored:
        # A read-only checkout is still read.
        with suppress(OSError):
            _write(repo, ties)


def _new_place(repo: Repository, tie: _Tie, places: set[str]) -> str | None:
    from cdp_index.store.repo.moves import moved_to

    marked = [place for place in places if place and tie.mark and _mark(repo, place) == tie.mark]
    if len(marked) == 1:
        return marked[0]
    return next(filter(None, (moved_to(repo, path, places) for path in tie.paths)), None)


def _with_untied(repo: Repository, projects: Projects, ties: dict[str, _Tie]) -> dict[str, _Tie]:
    """Add the folders that an earlier release made, which have only their names to go by."""
    named = {spelled(each.path): each for each in projects.all if each.path}
    named |= {each.slug: each for each in projects.all}
    untied = {name: named[name].path for name in _existing(repo) if name in named.keys() - ties}
    return ties | {name: _Tie((path,), _mark(repo, path)) for name, path in untied.items() if path}


def _existing(repo: Repository) -> list[str]:
    try:
        return sorted(name for name in os.listdir(repo.private_dir) if not name.startswith("."))
    except OSError:
        return []


def _mark(repo: Repository, folder: str) -> str:
    try:
        found = os.stat(repo.root / folder / SETTINGS_NAME)
    except OSError:
        return ""
    return f"{found.st_ino} {found.st_mtime_ns}"


def _read(repo: Repository) -> dict[str, _Tie]:
    try:
        ties = msgspec.json.decode(ties_file(repo).read_bytes(), type=dict[str, _Tie])
    except (OSError, ValueError):
        # The folders' names are then all that there is to go by.
        return {}
    return {
        name: tie
        for name, tie in ties.items()
        if tie.paths and name.partition("~")[0] == spelled(name.partition("~")[0])
        if os.path.basename(name) == name
    }


def _write(repo: Repository, ties: dict[str, _Tie]) -> None:
    replace_file(ties_file(repo), msgspec.json.encode(ties, order="sorted"))
