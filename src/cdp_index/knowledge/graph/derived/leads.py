"""What the graph adds to `why` and to search's chains."""

from collections.abc import Iterator
from typing import NamedTuple

from cdp_index.store.index.items import as_json, stable_id
from cdp_index.store.index.view import View

# An entity with more neighbours than this says too little about any of them.
_MOST = 50


class Tie(NamedTuple):
    """An item that the graph ties to a path. A document's `line` is where it says so."""

    id: str
    reason: str
    is_direct: bool
    line: int | None = None


class Reached(NamedTuple):
    """One spelling of an entity that an atom leads to, and the way there."""

    entity: int
    spelling: str
    route: str


def ties(view: View, path: str) -> Iterator[Tie]:
    """Yield the documents that refer to a file, and whatever is recorded as related to it.

    The atoms and decisions that mention a related entity follow it.
    """
    nodes = view.db.execute(
        "SELECT id FROM entities WHERE uuid IN (SELECT value FROM json_each(:uuids))"
        f" AND {view.row_visible('entities')} ORDER BY uuid",
        {"uuids": as_json([stable_id("file", path), stable_id("document", path)])},
    )
    for (node,) in list(nodes):
        for uuid, type, line in view.db.execute(
            f"""
            SELECT source.uuid, relation_type, edges.line
            FROM edges CROSS JOIN entities AS source ON source.id = source_id
            WHERE target_id = :node AND edges.provenance = 'derived'
              AND source.type IN ('document', 'decision') AND {view.row_visible("edges")}
            ORDER BY source.path, edges.line, relation_type
            """,
            {"node": node},
        ):
            yield Tie(uuid, f"{type.replace('_', ' ')} {path}", True, line)
        for num, uuid, name, type, is_out in _related(view, node):
            reason = f"{path} {type} {name}" if is_out else f"{name} {type} {path}"
            yield Tie(uuid, reason, True)
            for other, line in view.db.execute(
                f"""
                SELECT source.uuid, edges.line
                FROM edges CROSS JOIN entities AS source ON source.id = source_id
                WHERE target_id = :num AND relation_type = 'mentions'
                  AND {view.row_visible("edges")}
                  AND source.type IN ('memory', 'decision')
                ORDER BY source.created_at DESC, source.uuid LIMIT {_MOST}
                """,
                {"num": num},
            ):
                yield Tie(other, f"mentions {name}, and {reason}", False, line)


def reached_from(view: View, atom_id: str) -> Iterator[Reached]:
    """Yield the entities that an atom mentions, then those one recorded relationship further."""
    rows = view.db.execute(
        f"""
        SELECT target.id, target.name FROM entities AS atom
        CROSS JOIN edges ON source_id = atom.id AND relation_type = 'mentions'
        CROSS JOIN entities AS target ON target.id = target_id
        WHERE atom.uuid = :id AND {view.row_visible("edges")} AND {view.row_visible("target")}
        ORDER BY target.uuid LIMIT {_MOST}
        """,
        {"id": atom_id},
    )
    named: list[tuple[int, str]] = list(rows)
    routes = dict(named)
    for num, name in named:
        for other, _, other_name, type, is_out in _related(view, num):
            ends = (name, other_name) if is_out else (other_name, name)
            routes.setdefault(other, f"{name} ({ends[0]} {type} {ends[1]})")
    for num, route in routes.items():
        spellings = view.db.execute(
            "SELECT spelling FROM graph_names WHERE entity_id = ? ORDER BY spelling", (num,)
        )
        yield from (Reached(num, spelling, route) for (spelling,) in list(spellings))


def _related(view: View, entity: int) -> list[tuple[int, str, str, str, bool]]:
    """Return the other ends of an entity's recorded relationships, or none of a hub's.

    Each has its num, id and name, the relationship's type, and whether that leads to it.
    """
    recorded = f"provenance != 'derived' AND {view.row_visible('edges')}"
    rows = view.db.execute(
        f"""
        SELECT id, uuid, coalesce(name, uuid), replace(verb, '_', ' '), is_out FROM (
            SELECT target_id AS other, relation_type AS verb, 1 AS is_out
            FROM edges WHERE source_id = :entity AND {recorded}
            UNION ALL
            SELECT source_id, relation_type, 0 FROM edges WHERE target_id = :entity AND {recorded}
            UNION ALL
            SELECT theirs.entity_id, 'is in a ' || hyperedge_type || ' with', 0
            FROM hyperedge_members AS ours CROSS JOIN hyperedges ON id = ours.hyperedge_id
            CROSS JOIN hyperedge_members AS theirs ON theirs.hyperedge_id = id
            WHERE ours.entity_id = :entity AND theirs.entity_id != :entity
              AND {view.row_visible("hyperedges")}
            LIMIT {_MOST + 1}
        ) CROSS JOIN entities ON id = other
        ORDER BY uuid, verb, is_out
        """,
        {"entity": entity},
    )
    found = list(rows)
    return found if len(found) <= _MOST else []
