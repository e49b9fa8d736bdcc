"""What the settings make of a path that a commit changed."""

import re
from functools import lru_cache
from typing import NamedTuple

from cdp_index.store.records.checks import is_sensitive_path
from cdp_index.store.repo.projects import Project, Projects
from cdp_index.store.repo.root import NEVER_LISTED
from cdp_index.store.repo.sections import Visibility


class Place(NamedTuple):
    """A changed path. `name` is None if it is not listed."""

    name: str | None
    visibility: Visibility
    is_held_back: bool
    is_record: bool = False


# Settings that cannot be read may have been keeping their project private, and may have put
# its records anywhere.
_BROKEN = Place(None, "restricted", is_held_back=True, is_record=True)


class Places:
    """Judges paths by today's settings, whichever were in force at the commit."""

    def __init__(self, projects: Projects) -> None:
        self._projects = projects
        self.root = _within(projects.root)
        # Where a commit may have been, if its files are not all known.
        self.anywhere = {*map(_within, projects.all), *(_BROKEN for _ in projects.broken)}
        # The folders in which a change can hide a commit from someone.
        self.watched = [
            ".knowledge",
            *projects.broken,
            *(each.data_dir for each in projects.all),
            *(each.path for each in projects.all if _within(each) != self.root),
        ]
        folders = "|".join(re.escape(project.data_dir) for project in projects.all)
        self._record = re.compile(
            rf"(?:{folders})/(?:\.git\w+|[^/]+/.+\.ndjson)$|(?:.*/)?\.knowledge/"
        )
        self.judge = lru_cache(maxsize=50_000)(self._judge)

    def basis(self) -> object:
        """Return all that a judgement depends on."""
        return sorted(self._projects.broken), [
            (p.path, p.data_dir, p.settings.include, p.settings.exclude, _within(p))
            for p in self._projects.all
        ]

    def _judge(self, raw: bytes) -> Place:
        path = raw.decode(errors="backslashreplace")
        owner = self._projects.owner(path)
        if owner is None:
            return _BROKEN
        if self._record.match(path):
            return _within(owner)._replace(is_record=True)
        is_listed = (
            owner.includes(path)
            and not is_sensitive_path(path)
            and set(path.split("/")).isdisjoint(NEVER_LISTED)
        )
        return _within(owner, path if is_listed else None)


def _within(project: Project, name: str | None = None) -> Place:
    return Place(name, project.settings.visibility, "history" not in project.settings.share)
