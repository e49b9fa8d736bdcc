"""Working out what changed, from the paths whose stamps moved. Nothing here writes."""

import hashlib
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import apsw
import msgspec

from cdp_index.store.index import listing
from cdp_index.store.index.companions import dependents
from cdp_index.store.index.items import as_json
from cdp_index.store.index.kinds import CODE
from cdp_index.store.index.listing import FOLDER_ROLES, RECORD_FOLDER, ROOT, Lister, prefix_of
from cdp_index.store.index.loader import RECORD_SUFFIX, Loader, Screening
from cdp_index.store.index.meta import get_meta
from cdp_index.store.index.private_folders import follow_projects, private_folders, ties_file
from cdp_index.store.index.stamps import stamp
from cdp_index.store.index.strays import Strays
from cdp_index.store.repo.git import ignore_rule_files, tracked_though_ignored
from cdp_index.store.repo.projects import Project, Projects
from cdp_index.store.repo.root import Repository
from cdp_index.store.repo.settings import MAX_SETTINGS_BYTES

# A change to one of these can change which files exist for the index, and who owns them.
_STRUCTURAL = (listing.SETTINGS, listing.RULES, listing.NESTED)
# Files whose content steers the listing.
_STEERING = (listing.SETTINGS, listing.RULES, listing.GIT_RULES)


class Changes(msgspec.Struct):
    """Paths to look at again and paths to drop, each with its role."""

    projects: Projects
    found: dict[str, str] = {}
    gone: dict[str, str] = {}
    # Of the files that steered the listing.
    digests: dict[str, bytes | None] = {}
    # When the listing began: a folder that changed after this may have been listed too soon.
    started_ns: int = msgspec.field(default_factory=time.time_ns)
    # Set by a whole listing: the files that git tracks against its ignore rules.
    forced: list[str] | None = None
    # The files of `Late` loaders are only noted, for the next catch-up to read.
    leaves_late: bool = False


class RecordRoot(msgspec.Struct, frozen=True):
    """One loader's part of one project's data folder, tracked or private."""

    prefix: str
    loader: Loader
    project: Project


def stored_projects(repo: Repository, db: apsw.Connection) -> Projects:
    """Read the settings of the projects that the index knows."""
    paths = db.execute("SELECT path FROM files WHERE role = 'settings' ORDER BY path")
    return Projects(repo, [path for (path,) in paths if os.path.lexists(repo.root / path)])


def record_roots(
    repo: Repository, loaders: Sequence[Loader], projects: Projects, *, private: bool = True
) -> list[RecordRoot]:
    """Return every folder that can hold records. Finding the `private` ones reads the disk."""
    owners = [(project.data_dir, project) for project in projects.all]
    if private:
        top = repo.key_of(repo.private_dir)
        owners += [(f"{top}/{name}", p) for name, p in private_folders(repo, projects).items()]
    return [
        RecordRoot(f"{folder}/{loader.data_folder}/", loader, project)
        for folder, project in owners
        for loader in loaders
        if loader.data_folder is not None
    ]


def _digest(path: Path) -> bytes | None:
    """Summarise a small file that steers the listing."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return hashlib.sha256(file.read(MAX_SETTINGS_BYTES + 1)).digest()[:16]
    except OSError:
        return None


def _folders(listed: dict[str, str]) -> list[str]:
    return [path for path, role in listed.items() if role in FOLDER_ROLES[:2]]


def _with_dependents(db: apsw.Connection, changes: Changes) -> Changes:
    if moved := [path for path, role in changes.found.items() if role == listing.COMPANION]:
        for path, role in dependents(db, moved).items():
            if path not in changes.gone:
                changes.found[path] = role
    return changes


class Scanner:
    """Compares the working tree and the data folders with the `files` table."""

    def __init__(self, repo: Repository, loaders: Sequence[Loader]) -> None:
        self._repo, self._loaders = repo, loaders
        self._by_name = {loader.name: loader for loader in loaders}
        self._strays = Strays(repo, loaders)

    def everything(self, db: apsw.Connection, *, reread: bool = False) -> Changes:
        """List it all. With `reread`, even a file whose stamp stands is read again."""
        started, forced = time.time_ns(), self._forced()
        lister, listed = self._tree(forced)
        settings = [path for path, role in listed.items() if role == listing.SETTINGS]
        # Read first: a change while the projects are being read then shows next time.
        digests = {path: _digest(self._repo.root / path) for path in settings}
        projects = Projects(self._repo, settings)
        if left := self._left_behind(projects):
            forced += left
            lister, again = self._tree(forced)
            listed |= {path: again[path] for path in _folders(again)}
        follow_projects(self._repo, projects)
        listed.update(self._steering())
        digests |= {
            path: _digest(self._repo.root / path)
            for path, role in listed.items()
            if role in _STEERING and path not in digests
        }
        listed = dict(self._included(listed.items(), projects))
        listed.update(self._strays.among(_folders(listed), projects))
        for root in record_roots(self._repo, self._loaders, projects):
            listed[f"{root.prefix}./"] = RECORD_FOLDER
            listed.update(self._records(lister, f"{root.prefix}./", root, deep=True))
        changes = Changes(projects, listed, digests=digests, started_ns=started, forced=forced)
        known = list(db.execute("SELECT path, role, stamp, digest FROM files"))
        old_settings = {
            (path, digest) for path, role, _, digest in known if role == listing.SETTINGS
        }
        new_settings = {(path, digests[path]) for path in settings}
        reread = reread or old_settings != new_settings
        ties = self._repo.key_of(ties_file(self._repo))
        is_retied = any(path == ties and old != digests[ties] for path, _, _, old in known)
        retied = (f"{self._repo.key_of(self._repo.private_dir)}/",) if is_retied else ()
        for path, role, old, _ in known:
            if role == listing.COMPANION:
                if reread or stamp(os.path.join(self._repo.root, path)) != old:
                    listed.setdefault(path, role)
            elif listed.get(path) != role:
                changes.gone[path] = role
            elif reread or path.startswith(retied):
                continue
            elif stamp(os.path.join(self._repo.root, path)) == old:
                del listed[path]
        return _with_dependents(db, changes)

    def around(self, db: apsw.Connection, suspects: Sequence[str], projects: Projects) -> Changes:
        """Look at `suspects` alone, unless one of them changes the whole listing."""
        changes = Changes(projects)
        forced = msgspec.json.decode(get_meta(db, "forced") or "[]", type=list[str])
        lister = Lister(self._repo, self._loaders, forced)
        rows = list(
            db.execute(
                "SELECT path, role, digest FROM files"
                " WHERE path IN (SELECT value FROM json_each(:paths)) ORDER BY path",
                {"paths": as_json(suspects)},
            )
        )
        for path, role, digest in rows:
            if role in _STEERING:
                if _digest(self._repo.root / path) != digest:
                    return self.everything(db)
                changes.digests[path] = digest
            if role == listing.GIT_INDEX and self._forced() + self._left_behind(projects) != forced:
                return self.everything(db)
        records = [path for path, role, _ in rows if self._is_record(role)]
        roots = record_roots(self._repo, self._loaders, projects) if records else []
        prefixes = tuple(root.prefix for root in roots)
        # Such a path is stray, or its project has gone.
        if not all(path.startswith(prefixes) for path in records):
            return self.everything(db)
        for path, role, _ in rows:
            if path not in changes.gone:
                changes.found[path] = role
                if role == RECORD_FOLDER:
                    owners = (root for root in roots if path.startswith(root.prefix))
                    root = max(owners, key=lambda root: len(root.prefix))
                    self._compare_folder(db, lister, path, role, root, changes)
                elif role in FOLDER_ROLES:
                    self._compare_folder(db, lister, path, role, None, changes)
        known = {path for path, _, _ in rows}
        added = (role for path, role in changes.found.items() if path not in known)
        if any(role in _STRUCTURAL for role in (*added, *changes.gone.values())):
            return self.everything(db)
        if any(self._strays.among(_folders(changes.found), projects)):
            return self.everything(db)
        return _with_dependents(db, changes)

    def _tree(self, forced: list[str]) -> tuple[Lister, dict[str, str]]:
        lister = Lister(self._repo, self._loaders, forced)
        return lister, {ROOT: listing.FOLDER} | dict(lister.tree(ROOT, listing.FOLDER, deep=True))

    def _is_record(self, role: str) -> bool:
        loader = self._by_name.get(role)
        return role == RECORD_FOLDER or bool(loader and loader.data_folder)

    def _compare_folder(
        self,
        db: apsw.Connection,
        lister: Lister,
        folder: str,
        role: str,
        root: RecordRoot | None,
        changes: Changes,
    ) -> None:
        prefix = prefix_of(folder)
        if role == RECORD_FOLDER and self._has_known_files_only(db, prefix):
            return

        def contents(path: str, kind: str, deep: bool) -> Iterator[tuple[str, str]]:
            if root is not None:
                return self._records(lister, path, root, deep=deep)
            return self._included(lister.tree(path, kind, deep=deep), changes.projects)

        now = dict(contents(folder, role, deep=False))
        below = self._known_below(db, prefix, root)
        new = {path: kind for path, kind in now.items() if below.get(path) != kind}
        for path, kind in list(new.items()):
            if kind in FOLDER_ROLES:
                new.update(contents(path, kind, deep=True))
        changes.found.update(new)
        # Only a path that is not a listed child can be gone.
        for path, kind in below.items() - now.items():
            name, slash, _ = path[len(prefix) :].partition("/")
            child = prefix + name + ("/./" if root else "/") if slash else path
            if path != folder and now.get(child) != below.get(child) and new.get(path) != kind:
                changes.gone[path] = kind

    def _has_known_files_only(self, db: apsw.Connection, prefix: str) -> bool:
        """Compare names alone. A write moves its folder's stamp, but has indexed its own file."""
        known = db.execute(
            """
            SELECT group_concat(substr(path, length(:prefix) + 1), char(10)) FROM files
            WHERE path > :prefix AND path < :prefix || char(1114111)
              AND path != :prefix || './'
            """,
            {"prefix": prefix},
        ).get
        place = self._repo.root / prefix
        try:
            names = os.listdir(place)
        except OSError:
            return False
        return set(names) == set((known or "").split("\n")) and place.resolve() == place

    def _known_below(
        self, db: apsw.Connection, prefix: str, root: RecordRoot | None
    ) -> dict[str, str]:
        """Return the rows under `prefix` that came from the same kind of listing."""
        if root is not None:
            roles = [RECORD_FOLDER, root.loader.name]
        else:
            roles = [loader.name for loader in self._loaders if loader.data_folder is None]
            roles += [*FOLDER_ROLES[:2], *_STRUCTURAL, listing.OUTSIDE_LINK, listing.BAD_NAME]
        rows = db.execute(
            """
            SELECT path, role FROM files
            WHERE path >= :prefix AND path < :prefix || char(1114111)
              AND role IN (SELECT value FROM json_each(:roles))
            """,
            {"prefix": prefix, "roles": as_json(roles)},
        )
        return dict(rows)

    def _records(
        self, lister: Lister, folder: str, root: RecordRoot, *, deep: bool
    ) -> Iterator[tuple[str, str]]:
        place = self._repo.root / folder
        if place.is_relative_to(self._repo.private_dir) or self._repo.holds(place):
            yield from lister.records(folder, root.loader, deep=deep)

    def _included(
        self, listed: Iterable[tuple[str, str]], projects: Projects
    ) -> Iterator[tuple[str, str]]:
        screens: dict[str, Callable[[str], str | None] | None] = {}
        for path, role in listed:
            if (loader := self._by_name.get(role)) or role in (
                listing.OUTSIDE_LINK,
                listing.BAD_NAME,
            ):
                owner = projects.owner(path)
                if owner is None or not owner.includes(path):
                    continue
                if loader and not loader.admits(path, owner):
                    continue
                if role not in screens:
                    screens[role] = (
                        loader.screen(self._repo, projects)
                        if isinstance(loader, Screening)
                        else None
                    )
                if (screen := screens[role]) and screen(path):
                    continue
            yield path, role

    def _steering(self) -> Iterator[tuple[str, str]]:
        """Yield the files outside the working tree that decide what is in it, and whose."""
        yield self._repo.key_of(ties_file(self._repo)), listing.GIT_RULES
        for file in ignore_rule_files(self._repo):
            yield self._repo.key_of(Path(file)), listing.GIT_RULES
        if self._repo.git_dir is not None:
            yield self._repo.key_of(self._repo.git_dir / "index"), listing.GIT_INDEX

    def _forced(self) -> list[str]:
        claim = Lister(self._repo, self._loaders, ()).claim
        paths = tracked_though_ignored(self._repo)
        paths = [path for path in paths if path.isprintable()]
        folders = {path.rpartition("/")[0] for path in paths if path.endswith(RECORD_SUFFIX)}
        of_records = [folder for folder in sorted(folders) if self._strays.split(f"{folder}/")]
        return [*filter(claim, paths), *of_records]

    def _left_behind(self, projects: Projects) -> list[str]:
        return sorted(folder[:-1] for folder in self._strays.left_behind(projects))


def record_files(db: apsw.Connection, loaders: Sequence[Loader]) -> list[str]:
    """Return the indexed files of records, in order."""
    rows = db.execute(
        "SELECT path FROM files WHERE role IN (SELECT value FROM json_each(:roles)) ORDER BY path",
        {"roles": as_json([loader.name for loader in loaders if loader.data_folder])},
    )
    return [path for (path,) in rows]


def indexed_paths(db: apsw.Connection) -> set[str]:
    """Return the paths that the index has read. Code counts only if it became an item."""
    rows = db.execute(
        """
        SELECT path FROM files WHERE role NOT IN (:code, 'companion')
        UNION SELECT path FROM knowledge_items WHERE kind = :code
        """,
        {"code": CODE.name},
    )
    return {path for (path,) in rows}
