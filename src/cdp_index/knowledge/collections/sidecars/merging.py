"""Composing an item with its collection's sidecars. No value is ever overwritten."""

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import msgspec

from cdp_index.errors import SettingsError
from cdp_index.knowledge.collections.catalog import Declared
from cdp_index.knowledge.collections.items import Diagnostic, DiagnosticError, Item, Origin, Pointer
from cdp_index.knowledge.collections.sidecars.json_files import JsonSidecar
from cdp_index.knowledge.collections.sidecars.matching import Match
from cdp_index.knowledge.collections.sidecars.sidecar import MISSING_RULE, Sidecar
from cdp_index.knowledge.collections.sidecars.sqlite_rows import SqliteSidecar
from cdp_index.store.repo.collections import JsonSidecarSettings, SqliteSidecarSettings

COLLISION_RULE = "sidecar-collision"


class Sidecars:
    """One reading of a collection's sidecars, in the order of their names."""

    def __init__(self, declared: Declared) -> None:
        self._declared, self._settings = declared, declared.settings.sidecars
        self._namespaces = {n for n, each in self._settings.items() if each.merge == "namespace"}
        self.matches = {
            name: Match(name, each.match, each.required)
            for name, each in sorted(self._settings.items())
            if isinstance(each, SqliteSidecarSettings) and each.match
        }
        self._refused: list[Diagnostic] = []
        self._all: dict[str, Sidecar] = {}
        for name, settings in sorted(self._settings.items()):
            try:
                self._all[name] = (
                    JsonSidecar(declared, name, settings)
                    if isinstance(settings, JsonSidecarSettings)
                    else SqliteSidecar(declared, name, settings)
                )
            except SettingsError as error:
                self._refused.append(declared.fault(error.message, error.hint, "sidecars", name))

    @property
    def faults(self) -> list[Diagnostic]:
        """Why whole sidecars cannot be used. Items are composed without those."""
        return self._opened[1]

    def files(self, item_id: str) -> list[str]:
        """Return the paths that an item's sidecar fields depend on, present or not."""
        return [path for sidecar in self._all.values() for path in sidecar.files(item_id)]

    def namespace(self, item_id: str, field: str) -> Origin | None:
        """Return the sidecar whose namespace is `field`, whether or not the item has an entry."""
        if field not in self._namespaces:
            return None
        sidecar = self._all.get(field)
        return Origin(sidecar.path_of(item_id) if sidecar else self._declared.settings_path, field)

    def merge(
        self, item: Item, frontmatter: Mapping[str, Any] | None = None
    ) -> tuple[Item, list[Diagnostic]]:
        """Return a backend's item with every field that can be added, and what went wrong.

        `frontmatter` is for an item that does not carry its own.
        """
        metadata = dict(item.metadata)
        origins = dict(item.origins)
        faults: list[Diagnostic] = []
        for name in sorted(self._namespaces.intersection(metadata)):
            if owner := self.namespace(item.id, name):
                faults.append(self._collision(item, item.origin_of([name]), owner, name))
        usable, unusable = self._opened
        is_partial = bool(unusable)
        for name, sidecar in usable.items():
            key = self._key(name, item.id, item.metadata if frontmatter is None else frontmatter)
            if key is None:
                faults.append(self.matches[name].lacking(item))
                is_partial |= self._settings[name].required
                continue
            try:
                fields = sidecar.read(key)
                if fields is None and self._settings[name].required:
                    raise DiagnosticError(_missing(item, name, key, sidecar.path_of(key)))
            except DiagnosticError as error:
                faults.append(msgspec.structs.replace(error.diagnostic, item=item.selector))
                is_partial = True
                continue
            if fields is None:
                continue
            nested = name in self._namespaces
            origin = Origin(sidecar.path_of(key), name, partial(_at, sidecar, key, nested))
            if nested:
                if name not in metadata:
                    metadata[name], origins[name] = fields, origin
                continue
            for field, value in fields.items():
                if field in metadata or field in self._namespaces:
                    first = self.namespace(item.id, field) or origins.get(field, item.origin)
                    faults.append(self._collision(item, origin, first, field))
                else:
                    metadata[field], origins[field] = value, origin
        merged = msgspec.structs.replace(
            item, metadata=metadata, origins=origins, is_partial=is_partial
        )
        return merged, faults

    def claims(
        self, item_id: str, frontmatter: Mapping[str, Any] | None, field: str
    ) -> list[tuple[str, object]]:
        """Return each file that gives a top-level `field`, with the value, colliding or not.

        The value is None for a file that may give one but cannot be read, or whose entry
        cannot be found because the `frontmatter` cannot.
        """
        claims: list[tuple[str, object]] = []
        for name, sidecar in self._all.items():
            if name in self._namespaces:
                continue
            path, fields = sidecar.path_of(item_id), None
            if name in self._opened[0]:
                if (key := self._key(name, item_id, frontmatter or {})) is not None:
                    with suppress(DiagnosticError):
                        fields = sidecar.read(key) or {}
                elif frontmatter is not None:
                    fields = {}
            elif all(fault.path != path for fault in self.faults):
                # A missing folder holds nothing.
                fields = {}
            if fields is not None:
                claims += [(path, value) for key, value in fields.items() if key.lower() == field]
            elif sidecar.may_hold(item_id, field):
                claims.append((path, None))
        return claims

    def orphans(self, items: Sequence[Item], unread: Set[str]) -> list[Diagnostic]:
        """Return a warning for each entry that belongs to no item, read or `unread`."""
        found: list[Diagnostic] = []
        for name, sidecar in self._opened[0].items():
            # Any row may be that of a file whose frontmatter is unknown.
            if not (unread and name in self.matches):
                keys = (self._key(name, item.id, item.metadata) for item in items)
                found += sidecar.orphans({*filter(None, keys), *unread})
        return found

    def _key(self, name: str, item_id: str, frontmatter: Mapping[str, Any]) -> str | None:
        return self.matches[name].key(frontmatter) if name in self.matches else item_id

    @cached_property
    def _opened(self) -> tuple[dict[str, Sidecar], list[Diagnostic]]:
        usable, faults = {}, list(self._refused)
        for name, sidecar in self._all.items():
            try:
                sidecar.open()
                usable[name] = sidecar
            except DiagnosticError as error:
                faults.append(error.diagnostic)
        return usable, faults

    def _collision(self, item: Item, at: Origin, other: Origin, field: str) -> Diagnostic:
        def source(origin: Origin) -> str:
            kind = f"sidecar {origin.sidecar}" if origin.sidecar else "the frontmatter"
            return f"{kind} ({origin.path})"

        line, column = at.position([field])
        return Diagnostic(
            path=at.path,
            line=line,
            column=column,
            message=f"The field {field[:80]!r} of {item.selector} belongs to both"
            f" {source(other)} and {source(at)}.",
            rule=COLLISION_RULE,
            hint="Remove or rename one. Neither was overwritten.",
            item=item.selector,
        )


def _at(sidecar: Sidecar, item_id: str, nested: bool, pointer: Pointer) -> tuple[int, int]:
    return sidecar.position(item_id, pointer[1:] if nested else pointer)


def _missing(item: Item, name: str, key: str, path: str) -> Diagnostic:
    return item.finding(
        MISSING_RULE,
        f"The required sidecar {name} has no entry for {key[:200]!r} ({path}).",
        hint="Add it, or make the sidecar optional.",
    )
