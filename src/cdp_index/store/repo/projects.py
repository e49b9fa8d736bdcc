"""Projects: folders with a `knowledge.json`, and which one a file belongs to."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from cdp_index.errors import SettingsError, UsageError
from cdp_index.store.repo.root import Repository
from cdp_index.store.repo.settings import SETTINGS_NAME, Settings, read_settings

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

ROOT_SLUG = "root"
_DEFAULTS = Settings()


class Project(msgspec.Struct, frozen=True):
    """A folder that owns the files below it. Paths are from the repository root."""

    slug: str
    path: str
    title: str
    data_dir: str
    settings: Settings

    def includes(self, path: str) -> bool:
        """Say whether the project's include and exclude patterns let `path` in."""
        inside = path[len(self.path) + 1 :] if self.path else path
        include, exclude = self.settings.include, self.settings.exclude
        if include is not None and not patterns(include).match_file(inside):
            return False
        return not (exclude and patterns(exclude).match_file(inside))


class Projects:
    """Every project of a repository, given the paths of its settings files.

    A broken root file is an error. Any other is kept in `broken`, and its project's files are
    left out, since the settings that could not be read may have been keeping them private.
    """

    def __init__(self, repo: Repository, settings_paths: Iterable[str]) -> None:
        self.root = _project(repo, ROOT_SLUG, "", root_settings(repo), SETTINGS_NAME)
        self.broken: dict[str, SettingsError] = {}
        self._by_path = {"": self.root}
        self._slugs = _slugs(sorted({posixpath.dirname(path) for path in settings_paths} - {""}))
        for path, slug in self._slugs.items():
            try:
                self._by_path[path] = self._read(repo, path, slug)
            except SettingsError as error:
                self.broken[path] = error
        self.all = list(self._by_path.values())

    def owner(self, path: str) -> Project | None:
        """Return the nearest project at or above `path`, or None if that one is broken."""
        return self._by_path.get(self._nearest(path))

    def at(self, path: str) -> Project:
        """Return the nearest project at or above `path`, which must be usable."""
        nearest = self._nearest(path)
        if nearest in self.broken:
            raise self.broken[nearest]
        return self._by_path[nearest]

    def named(self, slug: str, offered: Callable[[], list[Project]] | None = None) -> Project:
        """Return the project with this slug or folder. An error names all, or those `offered`."""
        if slug.lower() == ROOT_SLUG:
            return self.root
        for path, known in self._slugs.items():
            if slug.lower() == known or slug.strip("/") == path:
                return self.at(path)
        slugs = ", ".join(project.slug for project in (offered() if offered else self.all))
        raise UsageError(f"There is no project {slug!r}.", f"The projects are: {slugs}.")

    def _nearest(self, path: str) -> str:
        if not self._slugs:
            return ""
        while path and path not in self._slugs:
            path = path.rpartition("/")[0]
        return path

    def _read(self, repo: Repository, path: str, slug: str) -> Project:
        name = f"{path}/{SETTINGS_NAME}"
        settings = read_settings(repo.root / name, name, self.root.settings)
        project = _project(repo, slug, path, settings, name)
        for other in self._by_path.values():
            if other.data_dir == project.data_dir:
                raise SettingsError(
                    f"{name}: `data_dir` is already the data folder of project {other.slug}.",
                    "Give each project its own.",
                )
        return project


def root_settings(repo: Repository) -> Settings:
    """Return the settings of the project at the repository's root, which needs no file."""
    file = os.path.join(repo.root, SETTINGS_NAME)
    return read_settings(Path(file), SETTINGS_NAME) if os.path.exists(file) else _DEFAULTS


@cache
def patterns(lines: tuple[str, ...], exclude: tuple[str, ...] = ()) -> "GitIgnoreSpec":
    """Compile gitignore-style patterns that match what `lines` do, less what `exclude` does."""
    from pathspec import GitIgnoreSpec

    every = (*lines, *(f"!{line}" for line in exclude if line.strip()))
    return GitIgnoreSpec.from_lines(re.sub(r"^(!?)[.]/", r"\1/", line) for line in every)


def default_data_dir(path: str) -> str:
    """Return the data folder of a project in the folder `path` that sets no `data_dir`."""
    return f"{path}/data" if path else ".knowledge"


def spelled(text: str) -> str:
    """Spell a folder's name or path as a slug."""
    return re.sub(r"[^\w.]+", "-", text.lower()).strip("-.") or "project"


def _project(repo: Repository, slug: str, path: str, settings: Settings, name: str) -> Project:
    data_dir = posixpath.normpath(
        posixpath.join(path, settings.data_dir.replace("\\", "/"))
        if settings.data_dir
        else default_data_dir(path)
    )
    if settings.data_dir and (data_dir == "." or not repo.holds(data_dir)):
        raise SettingsError(
            f"{name}: `data_dir` must be a folder inside the repository.",
            'Use a relative path, such as "knowledge-data".',
        )
    for key, lines in _pattern_lists(settings):
        for line in lines:
            _check_pattern(line, f"{name}: `{key}`")
    title = settings.title or posixpath.basename(path) or repo.name
    return Project(slug, path, title, data_dir, settings)


def _pattern_lists(settings: Settings) -> Iterator[tuple[str, tuple[str, ...]]]:
    yield "include", settings.include or ()
    yield "exclude", settings.exclude
    for name, collection in settings.collections.items():
        yield f"collections.{name}.pattern", (collection.pattern,)
        yield f"collections.{name}.exclude", collection.exclude
    for name, scope in settings.scopes.items():
        yield f"scopes.{name}.include", scope.include
        yield f"scopes.{name}.exclude", scope.exclude


def _check_pattern(line: str, place: str) -> None:
    # Compiling it would tell, but importing the matcher costs every command its time.
    sets = re.findall(r"\[[!^]?(\]?[^]/]*)\]", line)
    is_backwards = any(low > high for each in sets for low, high in re.findall("(.)-(.)", each))
    if is_backwards or line.strip() == "!":
        raise SettingsError(
            f"{place} has {line!r}, which is not a pattern.",
            "Patterns follow .gitignore: a name follows !, and a range rises, as in [a-z].",
        )
    if re.search(r"\\\w|\\$|\{.*,.*\}", line):
        raise SettingsError(
            f"{place} has the pattern {line!r}, which would match nothing.",
            "Patterns follow .gitignore: use / between folders, and one pattern per alternative.",
        )
    # Each wildcard multiplies the time that a failing match takes.
    if len(re.findall(r"\*+", line)) > 6:
        raise SettingsError(f"{place} has a pattern with more than 6 wildcards.", "Simplify it.")


def _slugs(paths: list[str]) -> dict[str, str]:
    """Name each folder by its last part, or by its whole path where that would be shared."""
    short = {path: spelled(posixpath.basename(path)) for path in paths}
    uses = Counter([ROOT_SLUG, *short.values()])
    slugs: dict[str, str] = {}
    taken = {ROOT_SLUG}
    for path in paths:
        slug = short[path] if uses[short[path]] == 1 else spelled(path)
        while slug in taken:
            slug += "-project"
        taken.add(slug)
        slugs[path] = slug
    return slugs
