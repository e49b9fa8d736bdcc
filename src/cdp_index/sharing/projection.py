"""The one projection of the index for an audience, as units that every way out is made from."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any

import msgspec

from cdp_index.errors import BusyError, UsageError
from cdp_index.sharing.tables import ITEMS, OBSERVATIONS, PARTS, PROJECTS, SOURCES, Table
from cdp_index.store.index.items import as_json
from cdp_index.store.index.kinds import kinds_sql, kinds_where
from cdp_index.store.index.view import View
from cdp_index.store.records.audiences import is_tracked
from cdp_index.store.records.batching import batched
from cdp_index.store.repo.projects import ROOT_SLUG, Projects

Row = dict[str, Any]
# What `kinds` calls observations.
METRIC = "metric"
BATCH = 1000


class Unit(msgspec.Struct, frozen=True, gc=False):
    """What travels whole: a project, a source, an observation, or an item with its parts."""

    table: str
    id: str
    row: Row
    # Rows by table, in order, without the column that names the item.
    parts: dict[str, list[Row]] = {}

    def digest(self) -> str:
        """Return a hash of everything in the unit. It is the same in every clone."""
        return hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:32]


def shared_kinds() -> tuple[str, ...]:
    """Return the kinds that may leave the index, observations among them."""
    return (*kinds_where(lambda kind: kind.may_leave), METRIC)


def project(view: View, projects: Projects, kinds: Sequence[str] | None = None) -> Iterator[Unit]:
    """Return the units that `view` may read: projects, sources, items, then observations.

    Each group is in order of id, and a unit comes after the project and source that it names.
    Read them all before the view's transaction ends.
    """
    if not is_tracked(view.audience):
        raise UsageError(
            f"Nothing {view.audience} leaves the index.", "Give the audience public or internal."
        )
    allowed = shared_kinds()
    kinds = allowed if kinds is None else kinds
    if unknown := sorted(set(kinds) - set(allowed)):
        raise UsageError(f"There is no kind {unknown[0]!r}.", f"Use: {', '.join(allowed)}.")
    if view.stale:
        raise BusyError("The index is still being updated.", "Try again shortly.")
    return _Projection(view, projects.root.settings.title or ROOT_SLUG, kinds).units()


class _Projection:
    def __init__(self, view: View, root_title: str, kinds: Sequence[str]) -> None:
        self._view = view
        self._params = {
            "audience": view.audience,
            "team": view.audience != "public",
            "root_title": root_title,
            "kinds": as_json(kinds),
            "successors": _successors(view),
        }

    def units(self) -> Iterator[Unit]:
        view, chosen = self._view, "IN (SELECT value FROM json_each(:kinds))"
        items = f"""knowledge_items AS item
            WHERE {view.in_scope("item")} AND +item.kind {chosen} AND {ITEMS.where}"""
        observations = f"""metric_observations
            WHERE {view.row_in_scope("metric_observations")} AND '{METRIC}' {chosen}"""
        # A project or a source leaves only if a row that leaves names it.
        for table, column in ((PROJECTS, "project_id"), (SOURCES, "source_id")):
            named = f"SELECT {column} FROM {items} UNION SELECT {column} FROM {observations}"
            for row in self._rows(table, table.name, f"{table.name} WHERE id IN ({named})"):
                yield Unit(table.name, row["id"], row)
        for rows in batched(self._rows(ITEMS, "item", items), BATCH):
            batch = {row["id"]: Unit(ITEMS.name, row["id"], row) for row in rows}
            for part in PARTS:
                self._attach(part, batch)
            yield from batch.values()
        for row in self._rows(OBSERVATIONS, OBSERVATIONS.name, observations):
            yield Unit(OBSERVATIONS.name, row["id"], row)

    def _rows(self, table: Table, alias: str, source: str) -> Iterator[Row]:
        sql = f"SELECT {_columns(table, alias)} FROM {source} ORDER BY {alias}.id"
        for values in self._execute(sql):
            yield dict(zip(table.columns, values, strict=True))

    def _attach(self, part: Table, items: dict[str, Unit]) -> None:
        own = "item.num" if part.owner == "item_num" else "item.id"
        order = ", ".join(["item.id", *(f"{part.name}.{column}" for column in part.key)])
        sql = f"""
            SELECT item.id, {_columns(part, part.name)} FROM json_each(:ids) AS wanted
            CROSS JOIN knowledge_items AS item ON item.id = wanted.value
            CROSS JOIN {part.name} ON {part.name}.{part.owner} = {own}
            WHERE {part.where} ORDER BY {order}
        """
        for item_id, *values in self._execute(sql, ids=as_json(list(items))):
            row = dict(zip(part.columns, values, strict=True))
            items[item_id].parts.setdefault(part.name, []).append(row)

    def _execute(self, sql: str, **more: str) -> Iterator[Any]:
        sql = sql.replace("{visible}", self._view.visible("other"))
        sql = sql.replace("{at_level}", self._view.row_visible("other"))
        sql = re.sub(r"\{(is_\w+)\}", lambda trait: kinds_sql(attrgetter(trait[1])), sql)
        return self._view.db.execute(sql, self._params | more)


def _successors(view: View) -> str:
    """List the readable documents that supersede another. No index has paths, so ask only once."""
    sql = f"""
        SELECT json_group_array(path) FROM knowledge_items AS item
        WHERE kind IN {kinds_sql(lambda kind: kind.is_prose)} AND {view.visible("item")}
            AND path IN (SELECT superseded_by FROM documents WHERE superseded_by IS NOT NULL)
    """
    paths: str = view.db.execute(sql).get
    return paths


def _columns(table: Table, alias: str) -> str:
    return ", ".join(table.derived.get(name, f"{alias}.{name}") for name in table.columns)
