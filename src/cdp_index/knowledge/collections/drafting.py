"""`inspect --suggest`: a schema and a collection that today's files pass."""

import os
import posixpath
import re
from itertools import chain
from typing import Any

import msgspec

from cdp_index.errors import NotFoundError, RefusedError, UsageError
from cdp_index.knowledge.collections.catalog import Declared, with_additions
from cdp_index.knowledge.collections.checks.inspectors.counts import tally
from cdp_index.knowledge.collections.checks.inspectors.suggest import candidate_checks, draft_schema
from cdp_index.knowledge.collections.checks.kinds.base import Members
from cdp_index.knowledge.collections.checks.registry import parse_check
from cdp_index.knowledge.collections.items import Diagnostic, Item
from cdp_index.knowledge.collections.samples import read_sample
from cdp_index.store.index.access import Access
from cdp_index.store.index.database import translating_errors
from cdp_index.store.records.audiences import readable_by
from cdp_index.store.records.files import replace_file
from cdp_index.store.repo.collections import CollectionSettings
from cdp_index.store.repo.projects import Project
from cdp_index.store.repo.root import Repository
from cdp_index.store.repo.settings import SETTINGS_NAME

_FRONT_PAGES = ("readme", "index", "_index")


class Draft(msgspec.Struct, frozen=True, kw_only=True):
    """A drafted collection and its schema. The two paths are from the repository's root."""

    name: str
    items: int
    collection: dict[str, Any]
    schema: dict[str, Any]
    settings_path: str
    schema_path: str
    written: bool
    notes: list[str]
    problems: list[Diagnostic]


def suggest(access: Access, target: Declared | str, *, write: bool) -> Draft:
    """Draft a collection for a folder, or a schema for a collection, and save it if asked."""
    repo = access.index.repo
    if write and "private" not in readable_by(access.audience):
        raise RefusedError(
            "This audience sees only some files, so others might fail the draft.",
            "Leave out --audience to write it.",
        )
    if isinstance(target, str) and not os.path.isdir(repo.root / target):
        raise UsageError(f"{target} is a file.", "Give the folder that holds it.")
    sample = read_sample(access, target, ["object_fields"])
    if not sample.items:
        raise NotFoundError(
            f"{sample.path or 'This folder'} has no readable item to draft from.",
            "Give a folder of Markdown files. `cdp-index inspect` names unreadable ones.",
        )
    items, notes = sample.items, list[str]()
    if isinstance(target, Declared):
        name, project, collection = target.name, target.project, dict[str, Any]()
        if target.settings.schema:
            notes.append(f"{name} already has {target.settings.schema}, which is never replaced.")
    else:
        project = access.projects().at(target)
        name = re.sub(r"[^\w.-]+", "-", posixpath.basename(target) or repo.name)
        name = name.strip("-.")[:100] or "documents"
        items, members = _members(items, notes)
        collection = {"path": posixpath.relpath(target or ".", project.path or "."), **members}
    checks = _passing(name, collection, project, repo, items) if isinstance(target, str) else []
    collection |= {"schema": f"schemas/{name}.json"} | ({"checks": checks} if checks else {})
    draft = Draft(
        name=name,
        items=len(items),
        collection=collection,
        schema=draft_schema(items, name),
        settings_path=posixpath.join(project.path, SETTINGS_NAME),
        schema_path=posixpath.join(project.path, collection["schema"]),
        written=write,
        notes=notes,
        problems=sorted(sample.problems),
    )
    if write:
        _save(repo, project, draft, is_new=isinstance(target, str))
    return draft


def _members(items: list[Item], notes: list[str]) -> tuple[list[Item], dict[str, Any]]:
    """Choose the files that belong together, and return them with the settings that say so."""
    suffix = next(iter(tally(posixpath.splitext(item.path)[1] for item in items)))
    members = [item for item in items if item.path.endswith(suffix)]
    if len(members) < len(items):
        notes.append(f"The pattern takes only {suffix} files, which are the most.")
    settings: dict[str, Any] = {} if suffix == ".md" else {"pattern": f"*{suffix}"}
    # One README without frontmatter would leave the schema nothing to require.
    bare = [item for item in members if not item.metadata]
    if len(bare) > len(members) / 10:
        bare = [item for item in bare if posixpath.basename(item.id).lower() in _FRONT_PAGES]
    if bare and any(item.metadata for item in members):
        settings["exclude"] = ["/" + re.sub(r"([*?\[])", r"[\1]", item.file or "") for item in bare]
        notes.append("`exclude` lists files that have no frontmatter. Drop those that should.")
        left_out = {item.path for item in bare}
        members = [item for item in members if item.path not in left_out]
    return members, settings


def _passing(
    name: str, collection: dict[str, Any], project: Project, repo: Repository, items: list[Item]
) -> list[dict[str, Any]]:
    """Try each candidate as `check` would run it, and keep those that find nothing."""
    declared = Declared(name, msgspec.convert(collection, CollectionSettings), project, repo)
    files = [item.file for item in items if item.file]
    members = Members(declared, items, files, [declared.settings.pattern], lambda _: ())

    def passes(entry: dict[str, Any]) -> bool:
        check = parse_check(entry, name)
        faults = (fault for item in items for fault in check.check_item(item, declared))
        return next(chain(faults, check.check_set(members)), None) is None

    return list(filter(passes, candidate_checks(items)))


def _save(repo: Repository, project: Project, draft: Draft, *, is_new: bool) -> None:
    existing = project.settings.collections.get(draft.name)
    remedy = "Nothing was changed. Without --write, the draft is printed for you to copy from."
    if existing and (is_new or existing.schema):
        what = "the collection" if is_new else "a schema for"
        raise RefusedError(f"{draft.settings_path} already has {what} {draft.name}.", remedy)
    if os.path.lexists(repo.root / draft.schema_path):
        raise RefusedError(f"{draft.schema_path} already exists.", remedy)
    if not repo.holds(draft.schema_path):
        raise RefusedError(f"{draft.schema_path} leads out of the repository.", remedy)
    keys = ["collections", draft.name]
    addition = (
        (keys, draft.collection) if is_new else ([*keys, "schema"], draft.collection["schema"])
    )
    with translating_errors(repo.root):
        settings = with_additions(repo.root / draft.settings_path, [addition])
        schema = msgspec.json.format(msgspec.json.encode(draft.schema)) + b"\n"
        replace_file(repo.root / draft.schema_path, schema)
        replace_file(repo.root / draft.settings_path, settings)
