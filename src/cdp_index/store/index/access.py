"""One caller's way into the index: their audience, their project and their patience."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import apsw
import msgspec

from cdp_index.store.index.database import transaction, translating_errors
from cdp_index.store.index.fresh import Index
from cdp_index.store.index.view import View
from cdp_index.store.records.audiences import LEVELS, parse_level
from cdp_index.store.repo.projects import ROOT_SLUG, Project, Projects
from cdp_index.store.repo.root import Repository
from cdp_index.store.repo.sections import Visibility
from cdp_index.store.repo.sparse import sparse_notice

if TYPE_CHECKING:
    from cdp_index.store.index.writer import Writer

T = TypeVar("T")
Derive = Callable[[Repository, apsw.Connection, float | None], bool]


class Access(msgspec.Struct, frozen=True, kw_only=True):
    """What every feature is handed. All reads go through `read`."""

    index: Index
    audience: Visibility
    # The working directory, from the repository root.
    folder: str = ""
    # A slug that overrides the working directory's project.
    project: str | None = None
    all_projects: bool = False
    patience: float | None = None
    # Brings up to date what depends on files that no loader reads. False means out of patience.
    derive: Derive | None = None
    # True when what is read leaves this machine, so that held-back items are left out.
    is_outward: bool = False
    # The name of a server's client, who has an author and tasks of their own. "" is this user.
    client: str = ""

    def read(
        self, query: Callable[[View], T], prepare: Callable[[apsw.Connection], None] | None = None
    ) -> T:
        """Catch up, then run `query` on one snapshot. `prepare` runs between the two."""

        def work(db: apsw.Connection) -> T:
            fresh = self.index.refresh(db, self.patience)
            if self.derive:
                fresh &= self.derive(self.index.repo, db, self.patience)
            if prepare:
                prepare(db)
            with transaction(db, write=False):
                return query(self._view(db, stale=not fresh))

        return self.index.use(work)

    def write(self, act: Callable[["Writer"], T]) -> T:
        """Catch up, then run `act` while no other process writes.

        It returns only once `act`'s files are in place and indexed.
        """
        from cdp_index.store.index.writer import Writer

        def work(db: apsw.Connection) -> T:
            with self.index.exclusive(db), translating_errors(self.index.repo.root):
                if self.derive:
                    self.derive(self.index.repo, db, None)
                writer = Writer(self.index, self._view(db, stale=False), self.client)
                writer.warnings += filter(None, [writer.view.missing])
                return act(writer)

        return self.index.use(work)

    def deriving(self, derive: Derive) -> "Access":
        """Return this access with another `derive`. An export, which has none, stays as it is."""
        return msgspec.structs.replace(self, derive=derive) if self.derive else self

    def outward(self) -> "Access":
        """Return this access for a reader elsewhere: over a network, or through a file."""
        return msgspec.structs.replace(self, is_outward=True)

    def narrowed(self, audience: str) -> "Access":
        """Return this access for a wider public, elsewhere. It never reads more than this one."""
        level = min(parse_level(audience), self.audience, key=LEVELS.index)
        return msgspec.structs.replace(self.outward(), audience=level)

    def projects(self) -> Projects:
        """Catch up, and return every project."""
        return self.read(lambda view: self.index.projects(view.db))

    def current(self, projects: Projects) -> Project:
        """Return the project that was named, else the nearest above the working directory."""
        return projects.named(self.project) if self.project else projects.at(self.folder)

    def missing(self) -> str:
        """Say which tracked records this checkout lacks. The public is not told their folders."""
        return sparse_notice(self.index.repo, names=self.audience != "public")

    def _view(self, db: apsw.Connection, *, stale: bool) -> View:
        return View(db, self.audience, self._scope(db), stale, self.is_outward, self.missing())

    def _scope(self, db: apsw.Connection) -> tuple[str, ...] | None:
        projects = self.index.projects(db)
        if self.project:
            reader = View(db, self.audience, is_outward=self.is_outward)
            current = projects.named(self.project, lambda: reader.known_projects(projects))
        else:
            current = projects.at(self.folder)
        if self.all_projects or (current.slug == ROOT_SLUG and not self.project):
            return None
        return current.slug, ROOT_SLUG
