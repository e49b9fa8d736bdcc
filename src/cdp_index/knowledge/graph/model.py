"""Entities and relationships as callers see them, and reading them by the index's own ids."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import msgspec

from cdp_index.errors import AmbiguousError, NotFoundError
from cdp_index.store.index.items import as_json
from cdp_index.store.index.view import View
from cdp_index.store.records.text import well_formed
from cdp_index.store.repo.sections import Visibility

# How many observations travel with an entity.
RECENT_OBSERVATIONS = 5
# A shorter start of an id would take an unknown name such as "db" for one.
MIN_PREFIX = 6


class Source(msgspec.Struct, frozen=True):
    """Where a part of the graph came from."""

    provenance: str
    item: str | None
    path: str | None
    line: int | None
    quote: str | None = None


class Observation(msgspec.Struct, frozen=True):
    """One thing that was noted about an entity."""

    id: str
    content: str
    category: str | None
    created_at: str
    visibility: Visibility
    source: Source


class Entity(msgspec.Struct, frozen=True, kw_only=True):
    """A node. `observations` holds the newest few, newest first."""

    id: str
    name: str | None
    type: str
    project: str
    visibility: Visibility
    properties: dict[str, Any]
    source: Source
    aliases: tuple[str, ...] = ()
    observations: tuple[Observation, ...] = ()


class Member(msgspec.Struct, frozen=True):
    """An entity's part in a relationship."""

    entity: str
    name: str | None
    role: str


class Relationship(msgspec.Struct, frozen=True, kw_only=True):
    """An edge, whose two members have the roles `source` and `target`, or a hyperedge."""

    id: str
    type: str
    members: tuple[Member, ...]
    project: str
    visibility: Visibility
    properties: dict[str, Any]
    source: Source


def name_key(name: str) -> str:
    """Return what all spellings of one name share."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def find_entity(view: View, reference: str) -> int:
    """Return the index's id of the entity with this id, name, alias, path or id prefix.

    `type:name` picks among entities that share a name. A recorded entity beats a derived one.
    """
    given = well_formed(reference.strip())
    kind, _, name = given.partition(":")
    values = {"id": given, "key": name_key(given), "type": kind.lower(), "name": name_key(name)}
    named = "id IN (SELECT entity_id FROM entity_names WHERE folded = :{})"
    for condition in (
        "uuid = coalesce((SELECT merged_into FROM entity_fates WHERE uuid = :id), :id)",
        f"{named.format('key')} AND provenance != 'derived' AND {view.row_in_scope('entities')}",
        f"{named.format('key')} AND provenance != 'derived'",
        named.format("key"),
        f"{named.format('name')} AND +type = :type AND provenance != 'derived'"
        f" AND {view.row_in_scope('entities')}",
        f"{named.format('name')} AND +type = :type",
        f"length(:key) >= {MIN_PREFIX} AND uuid >= :key AND uuid < :key || '~'",
    ):
        rows = list(
            view.db.execute(
                f"SELECT id, uuid, type FROM entities WHERE {condition}"
                f" AND {view.row_visible('entities')} ORDER BY uuid LIMIT 6",
                values,
            )
        )
        if len(rows) == 1:
            return int(rows[0][0])
        if rows:
            choices = ", ".join(f"{uuid} ({kind})" for _, uuid, kind in rows[:5])
            raise AmbiguousError(
                f"Several entities fit {given[:80]!r}: {choices}.", "Give an id, or TYPE:NAME."
            )
    raise NotFoundError(
        f"No entity has the id or name {given[:80]!r}.", "`cdp-index graph find` lists them."
    )


def find_relationship(view: View, reference: str) -> int:
    """Return the index's id of the relationship with this id or prefix; a hyperedge's negated."""
    prefix = well_formed(reference.strip().lower())
    selects = (
        f"SELECT {num} FROM {table} WHERE length(:prefix) >= {MIN_PREFIX} AND uuid >= :prefix"
        f" AND uuid < :prefix || '~' AND {view.row_visible(table)}"
        for table, num in (("edges", "id"), ("hyperedges", "-id"))
    )
    rows = list(view.db.execute(" UNION ALL ".join(selects) + " LIMIT 2", {"prefix": prefix}))
    if not rows:
        raise NotFoundError(
            f"No relationship has the id {prefix[:64]!r}.", "`cdp-index graph get NAME` shows ids."
        )
    if len(rows) > 1:
        raise AmbiguousError(f"Several relationships start with {prefix!r}.", "Give more of it.")
    return int(rows[0][0])


def read_entities(view: View, ids: Iterable[int], *, whole: bool = False) -> dict[int, Entity]:
    """Return the visible entities among `ids`. `whole` adds aliases and recent observations."""
    rows = view.db.execute(
        f"""
        SELECT id, uuid, name, type, project_id, visibility, properties_json,
            provenance, item_id, path, line, {_quote(view, "entities")}
        FROM entities
        WHERE id IN (SELECT value FROM json_each(:ids)) AND {view.row_visible("entities")}
        ORDER BY uuid
        """,
        {"ids": as_json(list(ids))},
    )
    return {
        num: Entity(
            id=uuid,
            name=name,
            type=kind,
            project=project,
            visibility=level,
            properties=msgspec.json.decode(properties),
            source=Source(*source),
            aliases=_aliases(view, num, source[0]) if whole else (),
            observations=read_observations(view, num, RECENT_OBSERVATIONS) if whole else (),
        )
        for num, uuid, name, kind, project, level, properties, *source in rows
    }


def read_observations(view: View, entity: int, limit: int = -1) -> tuple[Observation, ...]:
    """Return an entity's observations, newest first."""
    rows = view.db.execute(
        f"""
        SELECT uuid, content, category, created_at, visibility, provenance, item_id, path, line,
            {_quote(view, "observations")}
        FROM observations WHERE entity_id = :entity AND {view.row_visible("observations")}
        ORDER BY created_at DESC, line DESC, uuid LIMIT :limit
        """,
        {"entity": entity, "limit": limit},
    )
    return tuple(
        Observation(uuid, content, category, at, level, Source(*source))
        for uuid, content, category, at, level, *source in rows
    )


def read_relationships(view: View, ids: Iterable[int]) -> dict[int, Relationship]:
    """Return the visible relationships among `ids`, where a hyperedge's id is negated."""
    rows = view.db.execute(
        f"""
        SELECT edge.id, edge.uuid, relation_type,
            json_array(
                json_array(source.uuid, source.name, 'source'),
                json_array(target.uuid, target.name, 'target')
            ),
            edge.project_id, edge.visibility, edge.properties_json,
            edge.provenance, edge.item_id, edge.path, edge.line, {_quote(view, "edge")}
        FROM edges AS edge
        JOIN entities AS source ON source.id = source_id
        JOIN entities AS target ON target.id = target_id
        WHERE edge.id IN (SELECT value FROM json_each(:ids)) AND {view.row_visible("edge")}
        UNION ALL
        SELECT -id, uuid, hyperedge_type,
            (
                SELECT json_group_array(json_array(uuid, name, role) ORDER BY role, uuid)
                FROM hyperedge_members JOIN entities ON entities.id = entity_id
                WHERE hyperedge_id = hyperedges.id
            ),
            project_id, visibility, properties_json, provenance, item_id, path, line,
            {_quote(view, "hyperedges")}
        FROM hyperedges
        WHERE id IN (SELECT -value FROM json_each(:ids)) AND {view.row_visible("hyperedges")}
        ORDER BY 2
        """,
        {"ids": as_json(list(ids))},
    )
    return {
        num: Relationship(
            id=uuid,
            type=kind,
            members=tuple(Member(*member) for member in msgspec.json.decode(members)),
            project=project,
            visibility=level,
            properties=msgspec.json.decode(properties),
            source=Source(*source),
        )
        for num, uuid, kind, members, project, level, properties, *source in rows
    }


def _quote(view: View, table: str) -> str:
    if not view.is_team:
        return "NULL"
    return f"(SELECT quote FROM graph_quotes WHERE graph_quotes.uuid = {table}.uuid)"


def _aliases(view: View, entity: int, provenance: str) -> tuple[str, ...]:
    # A document's come from its frontmatter, which is for the team.
    if provenance == "derived" and not view.is_team:
        return ()
    rows = view.db.execute(
        "SELECT spelling FROM entity_names WHERE entity_id = :entity AND is_alias ORDER BY folded",
        {"entity": entity},
    )
    return tuple(spelling for (spelling,) in rows)
