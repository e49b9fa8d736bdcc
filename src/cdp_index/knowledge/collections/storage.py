"""A collection as others see it: its backend's items, each composed with its sidecars."""

import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

import msgspec

from cdp_index.knowledge.collections.backends.markdown import MarkdownBackend
from cdp_index.knowledge.collections.backends.sqlite import SqliteBackend
from cdp_index.knowledge.collections.catalog import Declared
from cdp_index.knowledge.collections.items import Diagnostic, DiagnosticError, Item, Origin
from cdp_index.knowledge.collections.sidecars.merging import Sidecars
from cdp_index.knowledge.collections.sidecars.sidecar import MISSING_RULE


class Backend(Protocol):
    """Owns the identity and the bytes of one collection's items. It validates nothing.

    Methods other than `items` raise DiagnosticError, or NotFoundError for an unknown id.
    """

    def items(self) -> Iterator[Item | Diagnostic]:
        """Yield every item in id order, or in its place the reason why it cannot be read."""

    def get(self, item_id: str) -> Item:
        """Return one item."""

    def draft(self, item_id: str, metadata: Mapping[str, Any], body: str) -> Item:
        """Return the item that `add` would make, or raise if the id is taken or unusable."""

    def add(self, item: Item) -> None:
        """Store a draft."""

    def update(
        self,
        item_id: str,
        values: Mapping[tuple[str, ...], Any],
        unset: Sequence[tuple[str, ...]],
        body: str | None,
    ) -> None:
        """Set and remove fields by pointer, and replace the body if given. All else is kept."""

    def delete(self, item_id: str) -> None:
        """Remove an item."""


class Collection:
    """One reading of a collection. Open it again to see later changes."""

    def __init__(self, declared: Declared) -> None:
        """Choose the backend. Raises SettingsError if its path leaves the repository."""
        self.declared = declared
        self._is_table = declared.settings.table is not None
        self.backend: Backend = (
            SqliteBackend(declared) if self._is_table else MarkdownBackend(declared)
        )
        self._sidecars = (
            Sidecars(declared) if declared.settings.sidecars and not self._is_table else None
        )

    def items(self) -> Iterator[Item | Diagnostic]:
        """Yield every item in id order, and whatever is wrong with how they are stored."""
        declared, sidecars = self.declared, self._sidecars
        yield from declared.contradictions()
        if not self._is_table and not os.path.isdir(declared.repo.root / declared.path):
            yield declared.fault(
                f"The path {declared.path!r} of collection {declared.name} is not a folder.",
                "Create the folder or correct `path`. A database also needs `table`.",
                "path",
            )
            return
        yield from sidecars.faults if sidecars else ()
        paths: dict[str, str] = {}
        read: list[Item] = []
        unread: set[str] = set()
        start = len(posixpath.join(declared.path, ""))
        for item in self.backend.items():
            if isinstance(item, Diagnostic):
                # The sidecar of a file that cannot be read is no orphan.
                unread.add(item_id := posixpath.splitext(item.path[start:])[0])
                paths.setdefault(item_id, item.path)
                yield item
                continue
            if (first := paths.setdefault(item.id, item.path)) != item.path:
                message = f"This file and {first} both have the id {item.id!r}."
                yield item.finding("duplicate-id", message, hint="Rename one.")
            if sidecars:
                read.append(msgspec.structs.replace(item, body=""))
                item, faults = sidecars.merge(item)
                yield from faults
            yield item
        if sidecars:
            for match in sidecars.matches.values():
                yield from match.repeats(read)
            yield from sidecars.orphans(read, unread)

    def get(self, item_id: str) -> Item:
        """Return one item, composed."""
        return self.compose(self.backend.get(item_id))

    def compose(self, item: Item) -> Item:
        """Add the sidecars' fields to a stored item or a draft, in place of any that it has.

        Raises DiagnosticError for a collision or an unreadable sidecar. A missing one only
        makes the item partial, since an item must be able to exist before its sidecar does.
        """
        if self._sidecars is None:
            return item
        merged, faults = self._sidecars.merge(_own_part(item))
        for fault in (*self._sidecars.faults, *faults):
            if fault.rule != MISSING_RULE:
                raise DiagnosticError(fault)
        return merged

    def refuse_taken_row(self, item: Item, old: Item | None = None) -> None:
        """Raise DiagnosticError if a write would give `item` the sidecar row of another item."""
        for match in self._sidecars.matches.values() if self._sidecars else ():
            if match.key(item.metadata) != match.key(old.metadata if old else {}):
                stored = (each for each in self.backend.items() if isinstance(each, Item))
                others = [each for each in stored if each.path != item.path]
                for fault in match.repeats([item, *others]):
                    if fault.path == item.path:
                        raise DiagnosticError(fault)

    def owner(self, item: Item, field: str) -> Origin | None:
        """Return the sidecar that owns a top-level field, or None if the backend may write it."""
        if self._sidecars is None:
            return None
        own = _own_part(item)
        # A field that collides stays writable, so that it can be removed.
        if field in own.metadata:
            return None
        merged, _ = self._sidecars.merge(own)
        return merged.origins.get(field) or self._sidecars.namespace(item.id, field)


def _own_part(item: Item) -> Item:
    own = {field: value for field, value in item.metadata.items() if field not in item.origins}
    return msgspec.structs.replace(item, metadata=own, origins={})
