"""Applying a scan's changes to the index, in short transactions that are safe to interrupt."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence

import apsw
import msgspec

from cdp_index.store.index.companions import replace_companions
from cdp_index.store.index.database import transaction
from cdp_index.store.index.items import as_json
from cdp_index.store.index.listing import COMPANION, FOLDER_ROLES
from cdp_index.store.index.loader import (
    Extras,
    Loader,
    Problem,
    SourceFile,
    is_composing,
    is_late,
    replace_problems,
)
from cdp_index.store.index.loader import Progress as Progress
from cdp_index.store.index.meta import get_meta, set_meta
from cdp_index.store.index.reading import entry_problem, private_prefix, read_source
from cdp_index.store.index.scan import Changes, record_roots
from cdp_index.store.index.stamps import MISSING, UNSETTLED, stamp
from cdp_index.store.records.times import timestamp
from cdp_index.store.repo.projects import Project
from cdp_index.store.repo.root import Repository
from cdp_index.store.repo.settings import SETTINGS_NAME

_BATCH_FILES = 2000
_BATCH_CHARACTERS = 4_000_000


class Outcome(msgspec.Struct):
    """What a catch-up did."""

    indexed: int = 0
    removed: int = 0
    problems: list[Problem] = []
    # Paths that changed so lately that they must be looked at once more.
    unsettled: list[str] = []
    finished: bool = False


class _Row(msgspec.Struct):
    path: str
    role: str
    stamp: int
    digest: bytes | None = None


class _Batch(msgspec.Struct):
    loader: Loader
    rows: list[_Row] = []
    files: list[SourceFile] = []
    # Files that changed and can no longer be read.
    emptied: list[str] = []
    problems: list[Problem] = []
    characters: int = 0
    # Pairs of a file and a path that it depends on.
    companions: list[tuple[str, str]] = []


class CatchUp:
    """One application of `changes`.

    Folders' stamps are written after their files, so whoever comes after an interrupted run lists
    the same folders again and finds the files that were not reached. Late files are only noted by
    then, and read last.
    """

    def __init__(
        self, db: apsw.Connection, repo: Repository, loaders: Sequence[Loader], changes: Changes
    ) -> None:
        self._db, self._repo, self._loaders, self._changes = db, repo, loaders, changes
        self._outcome = Outcome()
        self._late = [loader for loader in loaders if is_late(loader)]
        self._salts: dict[str, bytes] = {}
        # Of companions. Taken before they are read, and stored when their dependents are done.
        self._stamps = {p: self._stamp(p) for p, role in changes.found.items() if role == COMPANION}

    def run(
        self, basis: str, progress: Progress | None, stop: Callable[[], bool] | None
    ) -> Outcome:
        """Apply the changes, unless `stop` ends it early, and record the `basis`."""
        changes = self._changes
        if changes.forced is not None or changes.gone:
            with transaction(self._db):
                self._begin()
        early = [loader for loader in self._loaders if loader not in self._late]
        if not self._load_all(early, "indexing", progress, stop):
            return self._outcome
        names = {loader.name for loader in self._loaders}
        others = {path: role for path, role in changes.found.items() if role not in names}
        if others or changes.forced is not None:
            with transaction(self._db):
                self._note_late()
                self._finish(others, basis)
        self._outcome.unsettled += [p for p, now in self._stamps.items() if now == UNSETTLED]
        self._outcome.finished = changes.leaves_late or all(
            self._load_all([loader], f"indexing {loader.name}", progress, stop)
            for loader in self._late
        )
        return self._outcome

    def _load_all(
        self,
        loaders: Sequence[Loader],
        stage: str,
        progress: Progress | None,
        stop: Callable[[], bool] | None,
    ) -> bool:
        names = {loader.name for loader in loaders}
        total, done = sum(role in names for role in self._changes.found.values()), 0
        for loader in loaders:
            for batch in self._batches(loader):
                with transaction(self._db):
                    self._load(batch)
                done += len(batch.rows)
                if progress:
                    progress(stage, done, total)
                if stop and done < total and stop():
                    return False
        return True

    def _note_late(self) -> None:
        """Store the late files with a stamp that equals none, so that they outlast this run."""
        changes = self._changes
        salts = b"".join(map(self._salt, changes.projects.all))
        basis = hashlib.sha256(salts).hexdigest()
        # Rows made under other settings must not wait: they may now be private, or have no project.
        is_void = changes.forced is not None and get_meta(self._db, "late basis") != basis
        for loader in self._late:
            paths = [path for path, role in changes.found.items() if role == loader.name]
            if is_void:
                loader.unload(self._db, paths)
            self._db.executemany(
                """
                INSERT INTO files (path, role, stamp) VALUES (?1, ?2, ?3)
                ON CONFLICT (path)
                DO UPDATE SET role = ?2, stamp = ?3, digest = iif(?4, NULL, digest)
                """,
                [(path, loader.name, UNSETTLED, is_void) for path in paths],
            )
        if is_void:
            set_meta(self._db, "late basis", basis)

    def _begin(self) -> None:
        changes = self._changes
        if changes.forced is not None:
            # Until `_finish`, everyone who looks sees an index that needs a whole listing.
            set_meta(self._db, "basis", "")
            self._db.executemany(
                """
                INSERT INTO projects (id, slug, title, status, path, created_at, updated_at)
                VALUES (?1, ?1, ?2, ?3, ?4, ?5, ?5)
                ON CONFLICT (id) DO UPDATE SET title = ?2, status = ?3, path = ?4, updated_at = ?5
                WHERE (title, status, path) != (?2, ?3, ?4)
                """,
                [
                    (p.slug, p.title, p.settings.status, p.path, timestamp())
                    for p in changes.projects.all
                ],
            )
        for loader in self._loaders:
            if paths := [path for path, role in changes.gone.items() if role == loader.name]:
                loader.unload(self._db, paths)
                self._outcome.removed += len(paths)
        self._db.execute(
            """
            DELETE FROM files WHERE path IN (SELECT value FROM json_each(:paths));
            DELETE FROM problems WHERE path IN (SELECT value FROM json_each(:paths));
            """,
            {"paths": as_json(list(changes.gone))},
        )
        replace_companions(self._db, list(changes.gone), [], {})

    def _batches(self, loader: Loader) -> Iterator[_Batch]:
        paths = sorted(path for path, role in self._changes.found.items() if role == loader.name)
        if not paths:
            return
        digests = dict(
            self._db.execute(
                "SELECT path, digest FROM files"
                " WHERE path IN (SELECT value FROM json_each(:paths))",
                {"paths": as_json(paths)},
            )
        )
        batch, owner = _Batch(loader), self._owner_of(loader, paths)
        projects = self._changes.projects
        extras = loader.extras(self._repo, projects) if is_composing(loader) else None
        most = loader.batch_characters if is_late(loader) else _BATCH_CHARACTERS
        for path in paths:
            self._read(
                batch, path, owner(path), digests.get(path), extras(path) if extras else None
            )
            if len(batch.rows) >= _BATCH_FILES or batch.characters >= most:
                yield batch
                batch = _Batch(loader)
        if batch.rows:
            yield batch

    def _owner_of(self, loader: Loader, paths: Sequence[str]) -> Callable[[str], Project]:
        if loader.data_folder is None:
            return self._changes.projects.at
        private = any(path.startswith(private_prefix(self._repo)) for path in paths)
        roots = record_roots(self._repo, [loader], self._changes.projects, private=private)
        roots.sort(key=lambda root: -len(root.prefix))

        def owner(path: str) -> Project:
            owners = (root.project for root in roots if path.startswith(root.prefix))
            # A stray file belongs to the nearest project.
            return next(owners, None) or self._changes.projects.at(path)

        return owner

    def _read(
        self, batch: _Batch, path: str, project: Project, old: bytes | None, extras: Extras | None
    ) -> None:
        # Stamped first: a write during the read then shows as a change next time.
        row = _Row(path, batch.loader.name, self._stamp(path))
        batch.rows.append(row)
        source = read_source(self._repo, path, project, batch.loader)
        if not isinstance(source, SourceFile):
            batch.emptied.append(path)
            batch.problems += [source] if source else []
            return
        salt = b"%b%d:" % (self._salt(project), batch.loader.revision)
        if extras:
            self._depend(batch, path, extras)
            salt += msgspec.json.encode(extras)
            source = msgspec.structs.replace(source, extras=extras)
        if not source.place:
            digest = hashlib.sha256(salt + (source.data or b""))
            # In pieces, so that a large file is not held twice.
            for start in range(0, len(source.text), 2**20):
                digest.update(source.text[start : start + 2**20].encode())
            row.digest = digest.digest()[:16]
        if source.place or row.digest != old:
            batch.files.append(source)
            batch.characters += len(source.data or source.text)

    def _depend(self, batch: _Batch, path: str, extras: Extras) -> None:
        for companion in extras.paths:
            batch.companions.append((path, companion))
            if companion not in self._stamps:
                now = self._stamp(companion)
                # Stamped after the read, so a file that gave fields may have gone meanwhile.
                is_gone = now == MISSING and companion in extras.sources.values()
                self._stamps[companion] = UNSETTLED if is_gone else now
            if extras.retry:
                self._stamps[companion] = UNSETTLED

    def _stamp(self, path: str) -> int:
        return stamp(os.path.join(self._repo.root, path), self._changes.started_ns)

    def _salt(self, project: Project) -> bytes:
        """Summarise the settings that a file's rows can depend on."""
        if project.slug not in self._salts:
            chosen = project.settings
            settings = chosen.visibility, chosen.collections, chosen.graph, chosen.embedding
            self._salts[project.slug] = hashlib.sha256(
                msgspec.json.encode((project.slug, settings, chosen.share))
            ).digest()
        return self._salts[project.slug]

    def _load(self, batch: _Batch) -> None:
        if batch.emptied:
            batch.loader.unload(self._db, batch.emptied)
        if batch.files:
            batch.problems += batch.loader.load(self._db, batch.files)
        self._outcome.indexed += len(batch.files)
        if is_composing(batch.loader):
            paths = [row.path for row in batch.rows]
            replace_companions(self._db, paths, batch.companions, self._stamps)
        self._store(
            batch.rows, [*batch.emptied, *(file.path for file in batch.files)], batch.problems
        )

    def _finish(self, others: dict[str, str], basis: str) -> None:
        changes = self._changes
        new_folders = self._db.execute(
            "SELECT count(*) FROM json_each(:paths) WHERE value NOT IN (SELECT path FROM files)",
            {"paths": as_json([path for path, role in others.items() if role in FOLDER_ROLES])},
        ).get
        rows = [
            _Row(path, role, self._stamp(path), changes.digests.get(path))
            for path, role in others.items()
            if role != COMPANION
        ]
        self._db.executemany(
            "UPDATE files SET stamp = ? WHERE path = ?",
            [(self._stamps[path], path) for path, role in others.items() if role == COMPANION],
        )
        problems = [
            found
            for path, role in others.items()
            if (found := entry_problem(self._repo, path, role))
        ]
        for folder, error in changes.projects.broken.items():
            if (path := f"{folder}/{SETTINGS_NAME}") in others:
                message = f"{error.message} The project's files were skipped."
                problems.append(
                    Problem(
                        path=path,
                        severity="error",
                        code=error.code,
                        message=message,
                        hint=error.hint,
                    )
                )
        self._store(rows, list(others), problems)
        if changes.forced is not None:
            self._db.execute(
                "DELETE FROM projects WHERE id NOT IN (SELECT value FROM json_each(:slugs))",
                {"slugs": as_json([project.slug for project in changes.projects.all])},
            )
            set_meta(self._db, "forced", as_json(changes.forced))
            set_meta(self._db, "basis", basis)
        if changes.forced is not None or new_folders:
            set_meta(self._db, "layout")

    def _store(self, rows: list[_Row], reread: list[str], problems: list[Problem]) -> None:
        self._db.executemany(
            "INSERT OR REPLACE INTO files (path, role, stamp, digest) VALUES (?, ?, ?, ?)",
            map(msgspec.structs.astuple, rows),
        )
        replace_problems(self._db, reread, problems)
        self._outcome.problems += problems
        self._outcome.unsettled += [row.path for row in rows if row.stamp == UNSETTLED]
