"""Writing recorded rows. A row is changed in place, so its integer id lasts as long as it does."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import apsw

from cdp_index.knowledge.graph.events import EDGE_ROLES, Observe, Relate
from cdp_index.knowledge.graph.model import name_key
from cdp_index.knowledge.graph.states import State
from cdp_index.store.index.items import as_json
from cdp_index.store.repo.sections import Visibility

LISTED = "IN (SELECT value FROM json_each(:ids))"
_RECORDED = f"uuid {LISTED} AND provenance != 'derived'"


class Standing(NamedTuple):
    """All that a relationship depends on in a member. A missing one has only `deleted_at`."""

    num: int | None
    uuid: str | None
    name: str | None
    visibility: Visibility | None
    deleted_at: str | None


def bound(values: Iterable[object]) -> dict[str, str]:
    """Return the parameters of a statement that uses `LISTED`."""
    return {"ids": as_json(list(values))}


def standings(db: apsw.Connection, uuids: Iterable[str]) -> dict[str, Standing]:
    """Return the entity that each id stands for now."""
    found = db.execute(
        """
        SELECT value, entities.id, entities.uuid, name, visibility, deleted_at
        FROM json_each(:ids)
        LEFT JOIN entity_fates AS fate ON fate.uuid = value
        LEFT JOIN entities ON entities.uuid = coalesce(merged_into, value)
        """,
        bound(uuids),
    )
    return {uuid: Standing(*rest) for uuid, *rest in found}


def observed_entities(db: apsw.Connection, uuids: Iterable[str]) -> set[str]:
    """Return the entities that these observations are about."""
    found = db.execute(
        "SELECT entities.uuid FROM observations JOIN entities ON entities.id = entity_id"
        f" WHERE observations.uuid {LISTED}",
        bound(uuids),
    )
    return {uuid for (uuid,) in found}


def drop_entities(db: apsw.Connection, uuids: Iterable[str]) -> None:
    """Remove these recorded entities."""
    db.execute(
        f"DELETE FROM entities WHERE {_RECORDED}; DELETE FROM graph_quotes WHERE uuid {LISTED}",
        bound(uuids),
    )


def put_entities(db: apsw.Connection, states: Sequence[State]) -> None:
    """Add or change entities, with their names."""
    _upsert(db, "entities", [_row(state, name=state.name, type=state.type) for state in states])
    uuids = [state.id for state in states]
    db.execute(
        f"DELETE FROM entity_names WHERE entity_id IN (SELECT id FROM entities WHERE {_RECORDED})",
        bound(uuids),
    )
    db.executemany(
        "INSERT OR IGNORE INTO entity_names (folded, entity_id, spelling, is_alias)"
        " SELECT ?, id, ?, ? FROM entities WHERE uuid = ?",
        [
            (name_key(spelling), spelling, position > 0, state.id)
            for state in states
            for position, spelling in enumerate([state.name, *state.aliases.values()])
            if spelling
        ],
    )
    _put_quotes(db, uuids, states)


def put_fates(
    db: apsw.Connection, uuids: Iterable[str], merged: Mapping[str, str], deleted: Mapping[str, str]
) -> None:
    """Note which of these entities were merged away, and which were ever deleted."""
    db.execute(f"DELETE FROM entity_fates WHERE uuid {LISTED}", bound(uuids))
    db.executemany(
        "INSERT INTO entity_fates (uuid, merged_into, deleted_at) VALUES (?, ?, ?)",
        [(uuid, merged.get(uuid), deleted.get(uuid)) for uuid in {*merged, *deleted}],
    )


def put_needs(db: apsw.Connection, uuids: Iterable[str], needs: Iterable[tuple[str, str]]) -> None:
    """Replace the (entity, dependent) pairs of these dependents."""
    db.execute(f"DELETE FROM entity_dependents WHERE dependent {LISTED}", bound(uuids))
    db.executemany("INSERT INTO entity_dependents (entity, dependent) VALUES (?, ?)", sorted(needs))


def put_dependents(
    db: apsw.Connection,
    uuids: Collection[str],
    states: Sequence[State],
    entities: Mapping[str, Standing],
) -> None:
    """Make `states` the only relationships and observations among `uuids`."""
    tables: dict[str, list[dict[str, Any]]] = {"edges": [], "hyperedges": [], "observations": []}
    members = []
    for state in states:
        born = state.born
        if isinstance(born, Observe):
            about = entities[born.entity].num
            row = _row(state, entity_id=about, content=born.content, category=born.category)
            del row["updated_at"], row["properties_json"]
            tables["observations"].append(row)
        elif isinstance(born, Relate):
            roles, nums = zip(*((role, entities[e].num) for role, e in born.members), strict=True)
            if roles == EDGE_ROLES:
                ends = {"source_id": nums[0], "target_id": nums[1]}
                tables["edges"].append(_row(state, relation_type=state.type, **ends))
            else:
                tables["hyperedges"].append(_row(state, hyperedge_type=state.type))
                members += [(*member, state.id) for member in zip(nums, roles, strict=True)]
    db.execute(
        "DELETE FROM hyperedge_members"
        f" WHERE hyperedge_id IN (SELECT id FROM hyperedges WHERE {_RECORDED})",
        bound(uuids),
    )
    for table, kept in tables.items():
        gone = set(uuids) - {row["uuid"] for row in kept}
        db.execute(f"DELETE FROM {table} WHERE {_RECORDED}", bound(gone))
        _upsert(db, table, kept)
    db.executemany(
        "INSERT OR IGNORE INTO hyperedge_members (hyperedge_id, entity_id, role)"
        " SELECT id, ?, ? FROM hyperedges WHERE uuid = ?",
        members,
    )
    _put_quotes(db, uuids, states)


def _row(state: State, **own: object) -> dict[str, Any]:
    return own | {
        "uuid": state.id,
        "project_id": state.project,
        "visibility": state.visibility,
        "provenance": state.source.provenance,
        "item_id": state.source.item,
        "path": state.source.path,
        "line": state.source.line,
        "created_at": state.born.at,
        "updated_at": state.updated_at,
        "properties_json": as_json(dict(sorted(state.properties.items()))),
    }


def _upsert(db: apsw.Connection, table: str, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        columns, values = ", ".join(rows[0]), ", ".join(f":{name}" for name in rows[0])
        db.executemany(
            f"""
            INSERT INTO {table} ({columns}) VALUES ({values})
            ON CONFLICT (uuid) DO UPDATE SET ({columns}) = ({values})
            WHERE provenance != 'derived' AND ({columns}) IS NOT ({values})
            """,
            rows,
        )


def _put_quotes(db: apsw.Connection, uuids: Iterable[str], states: Sequence[State]) -> None:
    db.execute(f"DELETE FROM graph_quotes WHERE uuid {LISTED}", bound(uuids))
    db.executemany(
        "INSERT INTO graph_quotes (uuid, quote) VALUES (?, ?)",
        [(state.id, state.source.quote) for state in states if state.source.quote],
    )
