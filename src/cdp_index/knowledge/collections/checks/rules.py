"""The schemas, checks and variants of one collection or scope, ready to apply."""

import posixpath
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from os.path import isfile
from pathlib import Path
from typing import Self

import msgspec

from cdp_index.errors import SettingsError, UsageError
from cdp_index.knowledge.collections.catalog import Declared
from cdp_index.knowledge.collections.checks.kinds.base import Check, FileCheck, Members, shown
from cdp_index.knowledge.collections.checks.kinds.fields import Object
from cdp_index.knowledge.collections.checks.registry import parse_check
from cdp_index.knowledge.collections.checks.schemas import SUFFIXES, Schema
from cdp_index.knowledge.collections.filters import Filter, parse_filters
from cdp_index.knowledge.collections.items import Diagnostic, Item
from cdp_index.store.repo.collections import CollectionSettings, Scope, Variant
from cdp_index.store.repo.projects import Project
from cdp_index.store.repo.root import Repository


class _Layer(msgspec.Struct, frozen=True):
    """The rules of the collection itself, or of one variant."""

    schemas: list[Schema]
    checks: list[Check]
    when: Filter


class Rules:
    """Raises SettingsError, when made, for a check, filter or schema that cannot be used.

    `schema` is a file that stands in for every other schema.
    """

    def __init__(
        self, declared: Declared, schema: Path | None = None, *, scope: Scope | None = None
    ) -> None:
        self.declared, self._scope = declared, scope
        self._schemas: dict[Path, Schema | SettingsError] = {}
        self._forced = self._schema(schema.absolute()) if schema else None
        settings = declared.settings
        where = f"{declared.settings_path}: {'scopes' if scope else 'collections'}.{declared.name}"
        self._base = self._layer(settings, where)
        self._variants = [
            self._layer(variant, f"{where}.variants[{at}]")
            for at, variant in enumerate(settings.variants)
        ]

    @classmethod
    def for_scope(cls, name: str, scope: Scope, project: Project, repo: Repository) -> Self:
        """Return the rules of a scope. Their `declared.path` is its folder."""
        settings = CollectionSettings(path=scope.path, exclude=scope.exclude, checks=scope.checks)
        return cls(Declared(name, settings, project, repo), scope=scope)

    def check_item(self, item: Item) -> list[Diagnostic]:
        """Return what is wrong with one item, taken alone."""
        layers = self._layers(item)
        found = self._validate(item, layers)
        if len(layers) == 1 and self.declared.settings.exhaustive_variants and not item.is_partial:
            hint = f"Change its fields, or add a variant in {self.declared.settings_path}."
            found.append(item.finding("variant", "The item matches no variant.", hint=hint))
        for layer in layers:
            for check in layer.checks:
                found += check.check_item(item, self.declared)
        return found

    def check_set(
        self, items: Sequence[Item], files: Sequence[str], others: Callable[[str], Iterable[str]]
    ) -> list[Diagnostic]:
        """Return what is wrong with all of the items together.

        `files` has every file below the folder, by its path from there. `others` gives the ids of
        another collection.
        """

        @cache
        def ids(name: str) -> set[str]:
            if name != self.declared.name or self._scope:
                return set(others(name))
            # A file that cannot be read has its own finding, and may still be named.
            unread = others(name) if len(files) > len(items) else ()
            return {*(item.id for item in items), *unread}

        include = self._scope.include if self._scope else (self.declared.settings.pattern,)
        found: list[Diagnostic] = []
        for layer in (self._base, *self._variants):
            checks = [each for each in layer.checks if type(each).check_set is not Check.check_set]
            if checks:
                chosen = [i for i in items if layer is self._base or self._layers(i)[-1] is layer]
                members = Members(self.declared, chosen, files, include, ids)
                found += (fault for check in checks for fault in check.check_set(members))
        return found

    def fix_body(self, item: Item) -> str:
        """Return the item's body with the replacements that its checks give."""
        body = item.body
        for layer in self._layers(item):
            for check in layer.checks:
                body = check.fix_body(body)
        return body

    def _layers(self, item: Item) -> list[_Layer]:
        for variant in self._variants:
            if variant.when(item.metadata):
                return [self._base, variant]
        return [self._base]

    def _layer(self, settings: CollectionSettings | Variant, where: str) -> _Layer:
        checks = []
        for at, entry in enumerate(settings.checks):
            checks.append(check := parse_check(entry, f"{where}.checks[{at}]"))
            if isinstance(check, FileCheck) and self.declared.settings.table:
                raise SettingsError(
                    f"{where}.checks[{at}]: {check.kind} is about files, and a table has none.",
                    "Remove the check.",
                )
        paths = [settings.schema, *(check.schema for check in checks if isinstance(check, Object))]
        root = self.declared.repo.root
        try:
            schemas = [
                self._schema(root / self.declared.resolve(path))
                for path in dict.fromkeys(paths)
                if path and not self._forced
            ]
            when = parse_filters(settings.when if isinstance(settings, Variant) else ())
        except (SettingsError, UsageError) as error:
            raise SettingsError(f"{where}: {error.message}", error.hint) from None
        return _Layer(schemas, checks, when)

    def _schema(self, file: Path) -> Schema:
        if file not in self._schemas:
            try:
                self._schemas[file] = Schema(self.declared.repo, file)
            except SettingsError as error:
                self._schemas[file] = error
        if isinstance(found := self._schemas[file], SettingsError):
            raise SettingsError(found.message, found.hint)
        return found

    def _validate(self, item: Item, layers: list[_Layer]) -> list[Diagnostic]:
        schemas = [self._forced] if self._forced else [s for each in layers for s in each.schemas]
        fields, found = item.metadata, []
        name = fields.get("schema")
        if isinstance(name, str) and name.lower().endswith(SUFFIXES) and "://" not in name:
            if file := self._own_schema(item, name):
                fields = {key: value for key, value in fields.items() if key != "schema"}
                try:
                    schemas = [self._forced or self._schema(file)]
                except SettingsError as error:
                    fault = item.finding(
                        "schema", error.message, pointer=["schema"], hint=error.hint
                    )
                    return [fault]
            else:
                message = f"The field schema names {shown(name)}, which is not in the repository."
                found.append(
                    item.finding("schema", message, pointer=["schema"], severity="warning")
                )
        for schema in schemas:
            found += schema.check(item, fields)
        return found

    def _own_schema(self, item: Item, name: str) -> Path | None:
        repo = self.declared.repo
        for folder in (posixpath.dirname(item.path), self.declared.project.path):
            path = posixpath.normpath(posixpath.join(folder, name.replace("\\", "/")))
            if isfile(repo.root / path) and repo.holds(path):
                return repo.root / path
        return None
