"""Naming the folders of records that no project has as its data folder, and moving them."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO, cast

import apsw
import msgspec

from cdp_index.errors import LimitError, RefusedError
from cdp_index.store.index.access import Access
from cdp_index.store.index.events import forgotten_ids
from cdp_index.store.index.fresh import WRITE_WAIT_SECONDS, Index
from cdp_index.store.index.loader import Loader
from cdp_index.store.index.scan import record_files, record_roots
from cdp_index.store.index.snapshots import SnapshotLoader
from cdp_index.store.index.strays import Strays
from cdp_index.store.index.writer import Writer
from cdp_index.store.records.events import new_id
from cdp_index.store.records.files import replace_file
from cdp_index.store.records.snapshots import Merged
from cdp_index.store.repo.git import is_ignored
from cdp_index.store.repo.moves import moved_to
from cdp_index.store.repo.projects import Project

# The fields of a `Finding`.
Result = tuple[str, bool, str, str, bool]


class StrayFile(msgspec.Struct, frozen=True):
    """A record file, and the former data folder that holds it."""

    path: str
    folder: str
    loader: Loader


def stray_files(index: Index, db: apsw.Connection) -> list[StrayFile]:
    """Return the indexed record files that are in no project's data folder."""
    roots = tuple(r.prefix for r in record_roots(index.repo, index.loaders, index.projects(db)))
    strays = Strays(index.repo, index.loaders)
    return [
        StrayFile(path, *named)
        for path in record_files(db, index.loaders)
        if not path.startswith(roots) and (named := strays.split(path[: path.rfind("/") + 1]))
    ]


def check_folders(index: Index, fix: bool) -> list[Result]:
    """Name each stray folder. With `fix`, move its records into their project's data folder."""

    def check(writer: Writer) -> list[Result]:
        folders: dict[str, list[StrayFile]] = {}
        for file in stray_files(index, writer.view.db):
            folders.setdefault(file.folder, []).append(file)
        return [_check(writer, folder, files, fix) for folder, files in folders.items()]

    if not index.use(lambda db: stray_files(index, db)):
        return []
    results = Access(index=index, audience="restricted").write(check)
    index.use(lambda db: index.update(db, WRITE_WAIT_SECONDS))
    return results


def _check(writer: Writer, folder: str, files: list[StrayFile], fix: bool) -> Result:
    project = heir_of(writer, folder)
    target = f"{project.data_dir}/"
    found = f"{folder}/ holds records, but is no project's data folder. They are still read."
    if not fix:
        hint = f"Run `cdp-index doctor --fix` to move them to {target}, or `exclude` the folder."
        return "folders", False, found, hint, False
    try:
        for file in files:
            _move(writer, file, project)
    except (RefusedError, LimitError) as error:
        return "folders", False, f"{found} {error.message}", error.hint, False
    return "folders", True, f"Moved the records of {folder}/ to {target}.", "Commit both.", True


def heir_of(writer: Writer, folder: str) -> Project:
    """Return what the folder's project has become, if git knows, else the nearest project."""
    projects = writer.projects
    nearest, places = projects.at(folder), [project.path for project in projects.all]
    while (folder := folder.rpartition("/")[0]) and folder != nearest.path:
        if place := moved_to(writer.repo, folder, places):
            return projects.at(place)
    return nearest


def _move(writer: Writer, file: StrayFile, project: Project) -> None:
    repo, loader = writer.repo, file.loader
    source, part = repo.root / file.path, str(loader.data_folder)
    inside = file.path.removeprefix(f"{file.folder}/{part}/")
    name = loader.file_name if isinstance(loader, SnapshotLoader) else inside
    target = writer.folder(project, "internal", part) / name
    if target.resolve() != target:
        raise RefusedError(f"{repo.key_of(target)} is behind a symbolic link.", "Remove the link.")
    if is_ignored(repo, repo.key_of(target)) and not is_ignored(repo, file.path):
        raise RefusedError(
            f"Git ignores {repo.key_of(target)}, so your team would lose them.",
            "Change the ignore rule, or `data_dir`.",
        )
    if isinstance(loader, SnapshotLoader):
        _merge(writer, loader, source, target)
    else:
        content = source.read_bytes()
        if target.exists() and target.read_bytes() != content:
            target = target.with_stem(new_id())
        replace_file(target, content, scratch=writer.index.store.folder)
    # Last, so that an interruption leaves a record twice rather than not at all.
    source.unlink()
    with suppress(OSError):
        for parent in Path(file.path).parents[:-1]:
            os.rmdir(repo.root / parent)


def _merge(writer: Writer, loader: "SnapshotLoader[Any]", source: Path, target: Path) -> None:
    scratch = writer.index.store.folder
    with TemporaryFile(dir=scratch) as both:
        for file in filter(Path.exists, (target, source)):
            with file.open("rb") as lines:
                both.write(lines.readline().removeprefix(b"\xef\xbb\xbf"))
                shutil.copyfileobj(lines, both)
            both.write(b"\n")
        forgotten = forgotten_ids(writer.view.db, loader.tombstones)
        merged = Merged(cast("BinaryIO", both), {}, forgotten, loader.record)
        if merged.size > loader.max_bytes:
            raise LimitError(
                f"{writer.repo.key_of(target)} would be over {loader.max_bytes / 1e6:,.0f} MB.",
                "Give these records a project of their own.",
            )
        replace_file(target, (line + b"\n" for line in merged), scratch=scratch)
