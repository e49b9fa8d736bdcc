"""A row of a SQLite table for each item."""

import os
from collections.abc import Iterator, Set
from typing import Any

from cdp_index.knowledge.collections.catalog import Declared
from cdp_index.knowledge.collections.changes import applied
from cdp_index.knowledge.collections.items import Diagnostic, Pointer
from cdp_index.knowledge.collections.tables import Table, id_of
from cdp_index.store.repo.collections import SqliteSidecarSettings


class SqliteSidecar:
    """The row whose key column equals the item's id or `match` field. One query reads them all."""

    def __init__(self, declared: Declared, name: str, settings: SqliteSidecarSettings) -> None:
        self._collection, self._settings = declared.name, settings
        path = declared.resolve(settings.path)
        self._place = declared.repo.root / path
        self._table = Table(declared.repo, path, settings.table, "sidecar")
        # SQLite keeps its log beside the file that a link leads to.
        self._files = (path, f"{declared.repo.key_of(self._place.resolve())}-wal")
        # The column of each field.
        self._columns: dict[tuple[str, ...], str] = {}
        self._rows: dict[str | None, list[tuple[Any, ...]]] = {}

    def open(self) -> None:
        if not self._settings.required and not os.path.lexists(self._place):
            return
        with self._table.open() as db:
            key = self._table.column(self._settings.key)
            self._columns = self._fields(key)
            rows = self._table.rows(db, [key, *self._columns.values()])
        for row in rows:
            self._rows.setdefault(id_of(row[0]), []).append(row[1:])

    def path_of(self, item_id: str) -> str:
        return self._table.path

    def read(self, item_id: str) -> dict[str, Any] | None:
        rows = self._rows.get(item_id)
        if rows is None:
            return None
        if len(rows) > 1:
            raise self._table.fault(
                f"Table {self._table.name!r} has {len(rows)} rows whose {self._settings.key} is"
                f" {item_id!r}.",
                "Keep one.",
            )
        match, decode = self._settings.match, self._table.decode
        selector = f"{match} {item_id!r}" if match else f"{self._collection}/{item_id}"
        values = {
            field: value
            for (field, column), cell in zip(self._columns.items(), rows[0], strict=True)
            if (value := decode(column, cell, selector)) is not None
        }
        return applied({}, values)

    def may_hold(self, item_id: str, field: str) -> bool:
        fields = self._settings.attributes or self._table.types
        return not fields or field in map(str.lower, fields)

    def position(self, item_id: str, pointer: Pointer) -> tuple[int, int]:
        return 1, 1

    def orphans(self, item_ids: Set[str]) -> Iterator[Diagnostic]:
        hint = "An item's id is its path below the folder, without the extension."
        if self._settings.match:
            hint = f"It must equal an item's `{self._settings.match}`, in letter case too."
        for key in sorted(self._rows.keys() - item_ids, key=lambda key: key or ""):
            rows = len(self._rows[key])
            yield Diagnostic(
                path=self._table.path,
                severity="warning",
                message=f"Table {self._table.name!r} has {'a row' if rows == 1 else f'{rows} rows'}"
                f" whose {self._settings.key}, {repr(key[:200]) if key else 'left empty'},"
                f" names no item of {self._collection}.",
                rule="sidecar-orphan",
                hint=hint,
            )

    def files(self, item_id: str) -> tuple[str, ...]:
        return self._files

    def _fields(self, key: str) -> dict[tuple[str, ...], str]:
        named = self._settings.attributes
        if named is None:
            return {(column,): column for column in self._table.types if column != key}
        fields = {tuple(field.split(".")): self._table.column(named[field]) for field in named}
        for field in fields:
            if any(field[:end] in fields for end in range(1, len(field))):
                raise self._table.fault(
                    f"The attribute {'.'.join(field)[:80]!r} is inside another.", "Rename one."
                )
        return fields
