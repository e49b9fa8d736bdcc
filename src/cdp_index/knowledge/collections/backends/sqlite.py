"""A collection whose items are the rows of a SQLite table."""

import copy
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import apsw

from cdp_index.knowledge.collections.catalog import Declared
from cdp_index.knowledge.collections.items import Diagnostic, DiagnosticError, Item, Origin
from cdp_index.knowledge.collections.tables import Table, id_of
from cdp_index.store.records.text import double_quoted

_Field = tuple[str, ...]


class SqliteBackend:
    """A table with an id column, attribute columns and perhaps a content column."""

    def __init__(self, declared: Declared) -> None:
        self._declared, self._name, self._settings = declared, declared.name, declared.settings
        self._table = Table(declared.repo, declared.path, self._settings.table or "", "storage")
        self._origin = Origin(declared.path)
        # The columns, as the table spells them. `_read` fills these in.
        self._id, self._content = "", ""
        self._fields: dict[_Field, str] = {}

    def items(self) -> Iterator[Item | Diagnostic]:
        try:
            with self._table.open() as db:
                rows = self._read(db)
        except DiagnosticError as error:
            yield error.diagnostic
            return
        if nameless := rows.pop("", None):
            message = f"Table {self._table.name!r} has no {self._id} in {len(nameless)} row(s)."
            yield self._table.fault(message, "Give each row an id.").diagnostic
        for item_id in sorted(rows):
            try:
                yield self._item(item_id, self._only(rows, item_id))
            except DiagnosticError as error:
                yield error.diagnostic

    def get(self, item_id: str) -> Item:
        with self._table.open() as db:
            return self._item(item_id, self._only(self._read(db), item_id))

    def draft(self, item_id: str, metadata: Mapping[str, Any], body: str) -> Item:
        with self._table.open() as db:
            self._refuse_taken(db, item_id)
        self._cells(item_id, metadata, body or None)
        return Item(
            collection=self._name, id=item_id, metadata=dict(metadata), body=body,
            origin=self._origin,
        )  # fmt: skip

    def add(self, item: Item) -> None:
        with self._table.open(write=True) as db:
            self._refuse_taken(db, item.id)
            given = self._cells(item.id, item.metadata, item.body or None)
            # A column that is left out takes its default.
            cells = {column: value for column, value in given.items() if value is not None}
            db.execute(
                f"INSERT OR ABORT INTO {double_quoted(self._table.name)}"
                f" ({', '.join(map(double_quoted, [self._id, *cells]))})"
                f" VALUES (?{', ?' * len(cells)})",
                [item.id, *map(self._encode, cells, cells.values())],
            )
            self._confirm(db, item.id, cells)

    def update(
        self,
        item_id: str,
        values: Mapping[_Field, Any],
        unset: Sequence[_Field],
        body: str | None,
    ) -> None:
        with self._table.open(write=True) as db:
            row = self._only(self._read(db), item_id)
            before = self._item(item_id, row).metadata
            after = copy.deepcopy(before)
            for field, value in (*values.items(), *((field, None) for field in unset)):
                self._put(after, field, value, remove=field in unset)
            old, new = self._cells(item_id, before, None), self._cells(item_id, after, body)
            cells = {c: value for c, value in new.items() if repr(value) != repr(old.get(c))}
            if cells:
                db.execute(
                    f"UPDATE OR ABORT {double_quoted(self._table.name)}"
                    f" SET {', '.join(f'{double_quoted(column)} = ?' for column in cells)}"
                    f" WHERE {double_quoted(self._id)} = ? COLLATE BINARY",
                    [*map(self._encode, cells, cells.values()), row[self._id]],
                )
                self._confirm(db, item_id, cells)

    def delete(self, item_id: str) -> None:
        with self._table.open(write=True) as db:
            db.execute(
                f"DELETE FROM {double_quoted(self._table.name)}"
                f" WHERE {double_quoted(self._id)} = :id COLLATE BINARY",
                {"id": self._only(self._read(db), item_id)[self._id]},
            )

    def _read(self, db: apsw.Connection) -> dict[str, list[dict[str, Any]]]:
        """Return the rows of each id. Those that have none are under ""."""
        table, settings = self._table, self._settings
        self._id = table.column(settings.id)
        self._content = table.column(settings.content) if settings.content else ""
        if isinstance(settings.attributes, dict):
            named = {tuple(f.split(".")): column for f, column in settings.attributes.items()}
        elif settings.attributes is not None:
            named = {(column,): column for column in settings.attributes}
        else:
            named = {(c,): c for c in table.types if c not in (self._id, self._content)}
        self._fields = {field: table.column(column) for field, column in named.items()}
        columns = [self._id, *self._fields.values(), *filter(None, [self._content])]
        rows: dict[str, list[dict[str, Any]]] = {}
        for row in table.rows(db, columns):
            rows.setdefault(id_of(row[0]) or "", []).append(dict(zip(columns, row, strict=True)))
        return rows

    def _only(self, rows: dict[str, list[dict[str, Any]]], item_id: str) -> dict[str, Any]:
        if not item_id or item_id not in rows:
            raise self._declared.missing(item_id)
        if len(rows[item_id]) > 1:
            message = f"{len(rows[item_id])} rows have the {self._id} {item_id[:200]!r}."
            raise self._fault(item_id, message, "Keep one.")
        return rows[item_id][0]

    def _item(self, item_id: str, row: dict[str, Any]) -> Item:
        metadata: dict[str, Any] = {}
        for field, column in self._fields.items():
            value = self._table.decode(column, row[column], f"{self._name}/{item_id}")
            if value is not None:
                self._put(metadata, field, value)
        body = row.get(self._content)
        if isinstance(body, bytes):
            message = f"The {self._content} of {item_id[:200]!r} is a blob."
            raise self._fault(item_id, message, "Store it as text.")
        text = "" if body is None else str(body).replace("\r\n", "\n")
        return Item(
            collection=self._name, id=item_id, metadata=metadata, body=text, origin=self._origin
        )

    def _put(
        self, metadata: dict[str, Any], field: _Field, value: object, *, remove: bool = False
    ) -> None:
        for key in field[:-1]:
            metadata = metadata.get(key, {}) if remove else metadata.setdefault(key, {})
            if not isinstance(metadata, dict):
                message = f"The field {key!r} cannot hold {'.'.join(field)!r}."
                raise self._table.fault(message, "Only an object has fields inside it.")
        if remove:
            metadata.pop(field[-1], None)
        else:
            metadata[field[-1]] = value

    def _cells(self, item_id: str, metadata: Mapping[str, Any], body: str | None) -> dict[str, Any]:
        """Return each column's value, or refuse what the table has no place for."""
        cells: dict[str, Any] = dict.fromkeys(self._fields.values())
        waiting: list[tuple[_Field, Any]] = [((key,), value) for key, value in metadata.items()]
        while waiting:
            field, value = waiting.pop()
            if field in self._fields:
                cells[self._fields[field]] = value
            elif isinstance(value, dict) and any(f[: len(field)] == field for f in self._fields):
                waiting += [((*field, key), inner) for key, inner in value.items()]
            else:
                names = ", ".join(".".join(known) for known in self._fields)
                message = f"Table {self._table.name!r} has no column for {'.'.join(field)!r}."
                raise self._fault(item_id, message, f"Its fields are: {names}.")
        if body and not self._content:
            message = f"Collection {self._name} has no column for a body."
            raise self._fault(item_id, message, "Name one as `content` in knowledge.json.")
        return cells | ({self._content: body} if self._content and body is not None else {})

    def _encode(self, column: str, value: Any) -> Any:
        if value is not None and self._table.types[column] == "JSON":
            return json.dumps(value, ensure_ascii=False)
        if isinstance(value, dict | list):
            message = f"Column {column!r} cannot hold a list or an object."
            raise self._table.fault(message, "Declare its type as JSON.")
        if isinstance(value, int) and not -(2**63) <= value < 2**63:
            raise self._table.fault(f"The number for {column!r} is too large.", "Quote it.")
        return value

    def _confirm(self, db: apsw.Connection, item_id: str, cells: dict[str, Any]) -> None:
        """Refuse a write that SQLite converted, since what was validated would not be stored."""
        row = next(iter(self._read(db).get(item_id, ())), None)
        if row is None:
            message = f"Column {self._id!r} would not keep the id {item_id[:200]!r} as it is."
            raise self._fault(item_id, message, "Give an id of the column's type.")
        for column, value in cells.items():
            stored = self._table.decode(column, row[column], f"{self._name}/{item_id}")
            if stored != value or isinstance(stored, bool) != isinstance(value, bool):
                message = f"Column {column!r} would store {value!r:.80} as {stored!r:.80}."
                raise self._fault(item_id, message, "Give a value of the column's type.")

    def _refuse_taken(self, db: apsw.Connection, item_id: str) -> None:
        if not item_id:
            raise self._fault(item_id, "An item needs an id.", f"Give one as {self._name}/ID.")
        if item_id in self._read(db):
            message = f"Collection {self._name} already has an item {item_id[:200]!r}."
            raise self._fault(item_id, message, "Change it with `cdp-index item update`.")

    def _fault(self, item_id: str, message: str, hint: str) -> DiagnosticError:
        return self._table.fault(message, hint, f"{self._name}/{item_id}")
