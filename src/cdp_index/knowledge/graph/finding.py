"""Entities and relationships by type, name and properties, and the hot properties' indexes."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import apsw
import msgspec

from cdp_index.errors import LimitError, require_within
from cdp_index.knowledge.collections.filters import parse_filters, parse_scalar
from cdp_index.knowledge.graph.model import (
    RECENT_OBSERVATIONS,
    Entity,
    Relationship,
    find_entity,
    name_key,
    read_entities,
    read_observations,
    read_relationships,
)
from cdp_index.knowledge.graph.steps import MAX_LIMIT, Cut, time_limit, type_names
from cdp_index.knowledge.graph.traversal import by_name
from cdp_index.store.index.database import transaction
from cdp_index.store.index.items import as_json
from cdp_index.store.index.view import View
from cdp_index.store.records.results import Mode
from cdp_index.store.records.text import well_formed
from cdp_index.store.repo.projects import Projects

MAX_FILTERS = 50
EXPORT_LIMIT = 100_000

_TYPE_COLUMNS = {"entities": "type", "edges": "relation_type", "hyperedges": "hyperedge_type"}
# The filters that SQL can narrow: a comparison of a top-level property.
_COMPARISON = re.compile(r"""([^=!<>."\\\x00-\x1f]+)(==?|>=?|<=?)([^=~<>].*)""", re.S)


class Subgraph(msgspec.Struct, frozen=True, kw_only=True):
    """A part of the graph. `total` counts all that matched, of which this is a page."""

    total: int
    offset: int = 0
    cut: Cut | None
    entities: tuple[Entity, ...] = ()
    relationships: tuple[Relationship, ...] = ()


class Query(msgspec.Struct, frozen=True):
    """What to find. `where` has the syntax of a collection's filters."""

    types: tuple[str, ...]
    where: tuple[str, ...]
    limit: int
    offset: int
    timeout: float

    @classmethod
    def of(
        cls,
        types: str | Iterable[str],
        where: str | Iterable[str],
        limit: int,
        offset: int,
        timeout: float,
    ) -> "Query":
        """Return the query that a caller asks for."""
        filters = tuple(map(well_formed, [where] if isinstance(where, str) else where))
        require_within("limit", limit, 1, MAX_LIMIT)
        require_within("offset", offset, 0, 10**9)
        require_within("number of filters", len(filters), 0, MAX_FILTERS)
        return cls(type_names(types), filters, limit, offset, timeout)

    def cut(self, total: int) -> Cut | None:
        """Say whether the page ends before `total` matches do."""
        return "limit" if self.offset + self.limit < total else None


def find_entities(view: View, query: Query, name: str | None) -> Subgraph:
    """Return the entities that fit `query` and have `name` within a name or an alias."""
    named = "id IN (SELECT entity_id FROM entity_names WHERE instr(folded, :key))"
    with time_limit(view, query.timeout):
        found = _matches(
            view, "entities", query, [named] if name else [], name_key(well_formed(name or ""))
        )
        page = by_name(view, found, query.limit, query.offset)
    entities = read_entities(view, page)
    return Subgraph(
        total=len(found),
        offset=query.offset,
        cut=query.cut(len(found)),
        entities=tuple(entities[node] for node in page),
    )


def find_relationships(view: View, query: Query, entity: str | None) -> Subgraph:
    """Return the relationships that fit `query` and have `entity` as a member, by type and id."""
    member = find_entity(view, entity) if entity else None
    in_edge = ["(source_id = :key OR target_id = :key)"]
    in_hyperedge = ["id IN (SELECT hyperedge_id FROM hyperedge_members WHERE entity_id = :key)"]
    with time_limit(view, query.timeout):
        edges = _matches(view, "edges", query, in_edge if entity else [], member)
        hyperedges = _matches(view, "hyperedges", query, in_hyperedge if entity else [], member)
        rows = view.db.execute(
            """
            SELECT edges.id, relation_type, uuid
            FROM json_each(:edges) CROSS JOIN edges ON edges.id = value
            UNION ALL
            SELECT -hyperedges.id, hyperedge_type, uuid
            FROM json_each(:hyperedges) CROSS JOIN hyperedges ON hyperedges.id = value
            ORDER BY 2, 3 LIMIT :limit OFFSET :offset
            """,
            {
                "edges": as_json(edges),
                "hyperedges": as_json(hyperedges),
                "limit": query.limit,
                "offset": query.offset,
            },
        )
        page = [number for number, _, _ in rows]
    links, total = read_relationships(view, page), len(edges) + len(hyperedges)
    return Subgraph(
        total=total,
        offset=query.offset,
        cut=query.cut(total),
        relationships=tuple(links[number] for number in page),
    )


def whole_graph(view: View, types: str | Iterable[str], limit: int) -> Subgraph:
    """Return the entities of these types and the relationships among them, unless too many."""
    require_within("limit", limit, 1, 10**9)
    found = _matches(view, "entities", Query.of(types, (), 1, 0, 1), [], None)
    nodes = by_name(view, found, limit)
    rows = view.db.execute(
        f"""
        WITH chosen AS (SELECT value FROM json_each(:nodes))
        SELECT id FROM edges
        WHERE source_id IN chosen AND +target_id IN chosen AND {view.row_visible("edges")}
        UNION ALL
        SELECT -id FROM hyperedges
        WHERE {view.row_visible("hyperedges")} AND NOT EXISTS (
            SELECT 1 FROM hyperedge_members
            WHERE hyperedge_id = hyperedges.id AND entity_id NOT IN chosen
        )
        LIMIT :limit + 1
        """,
        {"nodes": as_json(nodes), "limit": limit},
    )
    links = [number for (number,) in rows]
    if max(len(found), len(links)) > limit:
        raise LimitError(
            f"The graph has more than {limit:,} entities or relationships.",
            "Choose types of entity, or raise the limit.",
        )
    entities = read_entities(view, nodes, whole=True)
    for node, entity in entities.items():
        if len(entity.observations) == RECENT_OBSERVATIONS:
            every = read_observations(view, node)
            entities[node] = msgspec.structs.replace(entity, observations=every)
    return Subgraph(
        total=len(found),
        cut=None,
        entities=tuple(entities[node] for node in nodes),
        relationships=tuple(read_relationships(view, links).values()),
    )


def index_hot_properties(db: apsw.Connection, projects: Projects) -> None:
    """Give each property that a project calls hot its indexes, and drop all others'."""
    wanted = {
        _index_name(table, name): f"{table} ({_value(name)}) WHERE {_value(name)} IS NOT NULL"
        for project in projects.all
        for name in project.settings.graph.hot_properties
        for table in _TYPE_COLUMNS
    }
    if _hot_indexes(db) == wanted.keys():
        return
    # An index only saves time, so a reader that cannot write goes on without it.
    with suppress(apsw.BusyError, apsw.ReadOnlyError), transaction(db):
        for index in _hot_indexes(db) - wanted.keys():
            db.execute(f"DROP INDEX {index}")
        for index, definition in wanted.items():
            db.execute(f"CREATE INDEX IF NOT EXISTS {index} ON {definition}")


def _matches(view: View, table: str, query: Query, more: Sequence[str], key: object) -> list[int]:
    """Return the ids of the rows that fit. SQL narrows them, and the filters have the last word."""
    holds = parse_filters(query.where)
    values: dict[str, Any] = {"types": as_json(query.types), "key": key}
    conditions, hot, indexed = [view.row_in_scope(table), *more], _hot_indexes(view.db), False
    for at, text in enumerate(query.where):
        if narrowing := _narrowing(text, f"value{at}"):
            name, condition, values[f"value{at}"] = narrowing
            conditions.append(condition)
            indexed |= _index_name(table, name) in hot
    if query.types:
        # A hot property usually says more than a type, so the plus sets the type's index aside.
        column = f"{'+' if indexed else ''}{_TYPE_COLUMNS[table]}"
        conditions.append(f"{column} IN (SELECT value FROM json_each(:types))")
    rows = f"FROM {table} WHERE {' AND '.join(conditions)}"
    if not query.where:
        return [row for (row,) in view.db.execute(f"SELECT id {rows}", values)]
    candidates = view.db.execute(f"SELECT id, properties_json {rows}", values)
    return [row for row, properties in candidates if holds(msgspec.json.decode(properties))]


def _narrowing(text: str, parameter: str) -> tuple[str, str, str] | None:
    """Return a filter's property, a condition that all its matches meet, and the JSON to bind."""
    parts = _COMPARISON.fullmatch(text.strip())
    if parts is None:
        return None
    name, sign, operand = parts[1].strip(), parts[2][0], parts[3].strip()
    words = [word.strip() for word in operand.split(",")] if sign == "=" else [operand]
    choices = [parse_scalar(word) for word in words]
    # A comma may be inside quotes, SQL sees no null, and JSON text cannot hold half a character.
    if None in choices or "\\" in operand or (len(words) > 1 and re.search("['\"]", operand)):
        return None
    value = _value(name)
    if sign != "=":
        return name, f"{value} {sign}= :{parameter} ->> '$'", as_json(choices[0])
    # A list matches by any of its members, and reads as text that starts with a bracket.
    condition = f"""(
        ({value} IS NOT NULL AND {value} IN (SELECT value FROM json_each(:{parameter})))
        OR ({value} >= '[' AND {value} < '\\')
    )"""
    return name, condition, as_json([*words, *choices])


def _value(name: str) -> str:
    # An index on an expression cannot take a parameter, so the name is a quoted literal.
    path = apsw.format_sql_value(f'$."{name}"')
    return f"json_extract(properties_json, {path})"


def _index_name(table: str, name: str) -> str:
    return f"hot_{table}_{hashlib.sha256(name.encode()).hexdigest()[:16]}"


def _hot_indexes(db: apsw.Connection) -> set[str]:
    rows = db.execute("SELECT name FROM sqlite_schema WHERE type = 'index' AND name GLOB 'hot_*'")
    return {name for (name,) in rows if re.fullmatch(r"hot_[a-z]+_[0-9a-f]{16}", name)}


class SimilarMatch(msgspec.Struct, frozen=True, omit_defaults=True):
    """An entity or a relationship, and how well it fits."""

    score: float
    entity: Entity | None = None
    relationship: Relationship | None = None


class Similar(msgspec.Struct, frozen=True):
    """Matches, best first. The other fields are those of a search."""

    matches: list[SimilarMatch]
    mode: Mode
    pending: int
    confident: bool
    stale: bool
    notice: str | None
