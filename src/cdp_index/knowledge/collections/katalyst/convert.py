"""`init --from-katalyst`: planning the new files, and writing them."""

import os
import posixpath
from typing import Any

import msgspec

from cdp_index.errors import NotFoundError
from cdp_index.knowledge.collections.catalog import Declared, with_additions
from cdp_index.knowledge.collections.files import list_files
from cdp_index.knowledge.collections.items import Item
from cdp_index.knowledge.collections.katalyst.folder import FOLDER, Folder
from cdp_index.knowledge.collections.katalyst.translate import Translation
from cdp_index.knowledge.collections.storage import Collection
from cdp_index.store.index.database import translating_errors
from cdp_index.store.records.files import replace_file
from cdp_index.store.repo.collections import CollectionSettings
from cdp_index.store.repo.projects import Project
from cdp_index.store.repo.root import Repository
from cdp_index.store.repo.settings import SETTINGS_NAME, Settings, read_settings


class Converted(msgspec.Struct, frozen=True, kw_only=True):
    """What a conversion adds to the settings. Paths are from the repository's root."""

    settings_path: str
    collections: dict[str, dict[str, Any]]
    scopes: dict[str, dict[str, Any]]
    # The files that were written, or under `dry_run` would be.
    written: list[str]
    # Each thing that was not carried over, with its place and the reason.
    skipped: list[str]
    notes: list[str]
    dry_run: bool


def convert(repo: Repository, start: str, *, dry_run: bool) -> Converted:
    """Convert the nearest `.katalyst/` at or above the folder `start`, which is left as it is."""
    with translating_errors(repo.root):
        folder = Folder(repo, _nearest(repo, start))
        path = posixpath.join(folder.project, SETTINGS_NAME)
        file = repo.root / path
        current = read_settings(file, path) if os.path.lexists(file) else Settings()
        schemas, files, notes = _plan_schemas(folder)
        translation = Translation(folder, schemas)
        collections = _new(folder, path, translation.collections, current.collections)
        scopes = _new(folder, path, translation.scopes, current.scopes)
        _name_own_schemas(folder, collections, schemas)
        additions = [(("collections", name), each) for name, each in collections.items()]
        additions += [(("scopes", name), each) for name, each in scopes.items()]
        if additions:
            files[path] = with_additions(file, additions)
        if not dry_run:
            for name, content in files.items():
                replace_file(repo.root / name, content)
    return Converted(
        settings_path=path,
        collections=collections,
        scopes=scopes,
        written=list(files),
        skipped=folder.skipped,
        notes=notes + translation.notes,
        dry_run=dry_run,
    )


def _nearest(repo: Repository, folder: str) -> str:
    while True:
        path = posixpath.join(folder, FOLDER)
        if os.path.isdir(repo.root / path) and repo.holds(path):
            return folder
        if not folder:
            raise NotFoundError(
                f"There is no {FOLDER}/ folder here, or above in this repository.",
                "Run this in the folder that has it.",
            )
        folder = posixpath.dirname(folder)


def _plan_schemas(folder: Folder) -> tuple[dict[str, str], dict[str, bytes], list[str]]:
    """Return each schema's path from the project, the copies to make, and notes."""
    repo, old = folder.repo, f"{folder.path}/schemas"
    new = posixpath.join(folder.project, "schemas")
    # The whole folder is copied, so that one schema's `$ref` still finds another.
    names = list_files(repo, old) if os.path.isdir(repo.root / old) and repo.holds(old) else []
    contents = {
        f"{new}/{name}": (repo.root / old / name).read_bytes()
        for name in names
        if _is_file(repo, f"{old}/{name}")
    }
    copies = {
        path: each for path, each in contents.items() if not os.path.lexists(repo.root / path)
    }
    if not all(map(repo.holds, contents)) or any(
        not _is_file(repo, path) or (repo.root / path).read_bytes() != each
        for path, each in contents.items()
        if path not in copies
    ):
        contents, copies = {}, {}
    schemas, notes = {}, []
    for name, path in folder.schemas().items():
        if not _is_file(repo, path):
            folder.skip(folder.config_path, f"The schema {path} is not a file of this repository.")
            continue
        if (moved := new + path.removeprefix(old)) in contents:
            path = moved
        elif path.startswith(f"{folder.path}/"):
            notes.append(f"{path} was not copied to {new}/, and is still in use where it is.")
        schemas[name] = posixpath.relpath(path, folder.project or ".")
    return schemas, copies, notes


def _name_own_schemas(
    folder: Folder, collections: dict[str, dict[str, Any]], schemas: dict[str, str]
) -> None:
    """Name each item whose `schema` key has a name, where a path is now needed."""
    project = Project("", folder.project, "", "", Settings())
    for name, values in collections.items():
        settings = msgspec.convert(values, CollectionSettings)
        declared = Declared(name, settings, project, folder.repo)
        if not os.path.exists(folder.repo.root / declared.path):
            continue
        for item in Collection(declared).backend.items():
            if isinstance(item, Item) and (path := schemas.get(str(item.metadata.get("schema")))):
                folder.skip(
                    item.path,
                    "Its own `schema` is a name, which is not looked up. "
                    f"Run `cdp-index item update {item.selector} schema={path}`.",
                )


def _is_file(repo: Repository, path: str) -> bool:
    return os.path.isfile(repo.root / path) and repo.holds(path)


def _new(
    folder: Folder, path: str, wanted: dict[str, dict[str, Any]], existing: dict[str, Any]
) -> dict[str, dict[str, Any]]:
    """Return the entries that the settings lack. One that they have otherwise is named."""
    for name, settings in wanted.items():
        if name in existing and msgspec.convert(settings, type(existing[name])) != existing[name]:
            folder.skip(path, f"It already has a different {name}, which was kept.")
    return {name: settings for name, settings in wanted.items() if name not in existing}
