"""The collections that the settings declare: finding one by a selector, and adding one."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from cdp_index.errors import AmbiguousError, NotFoundError, SettingsError, UsageError
from cdp_index.knowledge.collections.files import read_text
from cdp_index.knowledge.collections.items import Diagnostic
from cdp_index.knowledge.documents.codecs.positions import locate
from cdp_index.store.records import jsonc
from cdp_index.store.repo.collections import CollectionSettings, JsonSidecarSettings
from cdp_index.store.repo.projects import Project
from cdp_index.store.repo.root import Repository
from cdp_index.store.repo.settings import SETTINGS_NAME


class Declared(msgspec.Struct, frozen=True):
    """A collection's settings, and the project that has them."""

    name: str
    settings: CollectionSettings
    project: Project
    repo: Repository

    @property
    def settings_path(self) -> str:
        """The `knowledge.json` that declares it."""
        return posixpath.join(self.project.path, SETTINGS_NAME)

    @property
    def path(self) -> str:
        """Its folder or database, from the repository's root, which itself is ""."""
        return self.resolve(self.settings.path or self.name)

    def resolve(self, given: str) -> str:
        """Spell a path of the settings from the root. Refuse one that leaves the repository."""
        path = posixpath.normpath(posixpath.join(self.project.path, given.replace("\\", "/")))
        if "\0" in path or posixpath.isabs(path) or not self.repo.holds(path):
            raise SettingsError(
                f"The path {given[:200]!r} of collection {self.name} leaves the repository.",
                f"In {self.settings_path}, give a path from that file's folder.",
            )
        return "" if path == "." else path

    def fault(self, message: str, hint: str, *keys: str) -> Diagnostic:
        """Return a diagnostic at the setting that `keys` lead to within this collection."""
        text = read_text(self.repo, self.settings_path)
        line, column = locate(text, "json", ("collections", self.name, *keys))
        return Diagnostic(
            path=self.settings_path, line=line, column=column, message=message, rule="settings",
            hint=hint,
        )  # fmt: skip

    def missing(self, item_id: str) -> NotFoundError:
        """Return the error for an unknown item. A hidden one must fail with the same words."""
        return NotFoundError(
            f"Collection {self.name} has no item {item_id[:200]!r}.",
            f"`cdp-index item list {self.name}` lists them.",
        )

    def contradictions(self) -> Iterator[Diagnostic]:
        """Yield the settings that make no sense together."""
        settings, defaults = self.settings, CollectionSettings()
        if settings.table is None:
            foreign, why = ["id", "attributes", "content"], "needs `table`"
        else:
            foreign, why = ["pattern", "exclude", "sidecars", "key_order"], "is not for a table"
        for key in foreign:
            if getattr(settings, key) != getattr(defaults, key):
                yield self.fault(f"`{key}` of collection {self.name} {why}.", "Remove it.", key)
        if settings.exhaustive_variants and not settings.variants:
            message = f"Collection {self.name} has `exhaustive_variants` but no variants."
            yield self.fault(message, "Add some, or remove it.", "exhaustive_variants")
        folders: dict[str, str] = {}
        for name, sidecar in sorted(settings.sidecars.items()):
            if isinstance(sidecar, JsonSidecarSettings):
                folder = posixpath.normpath(sidecar.path or settings.path or self.name)
                if (first := folders.setdefault(folder, name)) != name:
                    message = f"Sidecars {first} and {name} of {self.name} read the same files."
                    yield self.fault(message, "Give one a `path` of its own.", "sidecars", name)


def declared(repo: Repository, projects: Iterable[Project]) -> list[Declared]:
    """Return the collections of `projects`."""
    return [
        Declared(name, settings, project, repo)
        for project in projects
        for name, settings in project.settings.collections.items()
    ]


def select(known: list[Declared], selector: str, current: Project) -> tuple[Declared, str | None]:
    """Return the collection and item id that `notes` or `notes/dune` names."""
    name, _, item_id = selector.replace("\\", "/").strip("/").partition("/")
    named = [each for each in known if each.name == name]
    named = [each for each in named if each.project.slug == current.slug] or named
    if not named:
        names = ", ".join(sorted({each.name for each in known}))
        raise UsageError(
            f"There is no collection {name[:80]!r}.",
            f"The collections are: {names}."
            if names
            else "`cdp-index inspect --suggest FOLDER` drafts one for knowledge.json.",
        )
    if len(named) > 1:
        slugs = ", ".join(each.project.slug for each in named)
        raise AmbiguousError(
            f"Several projects have a collection {name}: {slugs}.", "Use --project."
        )
    return named[0], item_id or None


def with_additions(file: Path, additions: Iterable[tuple[Sequence[str], Any]]) -> bytes:
    """Return the content of `file` with each value set at its keys. It must be valid, or absent."""
    text = file.read_bytes().decode() if file.exists() else ""
    if not text.lstrip("\ufeff").strip():
        text = '{\n  "version": 1\n}\n'
    for keys, value in additions:
        text = jsonc.put(text, keys, value)
    return text.encode()
