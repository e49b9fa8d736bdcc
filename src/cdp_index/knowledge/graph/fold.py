"""Keeping the graph's recorded rows in step with its events."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import apsw
import msgspec

from cdp_index.knowledge.graph import rows
from cdp_index.knowledge.graph.events import (
    EDGE_ROLES,
    STREAM,
    Add,
    Creation,
    GraphEvent,
    Merge,
    Observe,
    Relate,
)
from cdp_index.knowledge.graph.rows import Standing
from cdp_index.knowledge.graph.states import (
    Log,
    State,
    fold_dependent,
    fold_entities,
    named_entities,
)
from cdp_index.store.index.events import EventLoader
from cdp_index.store.index.items import Item, as_json, drop_items, put_items
from cdp_index.store.records.audiences import strictest
from cdp_index.store.records.batching import batched

_BATCH = 5000


def store_graph(db: apsw.Connection, logs: Mapping[str, Log]) -> None:
    """Bring each record's rows in line with its log. An empty log removes them."""
    # A log with no creation may be what is left of any kind of record.
    added = {uuid for uuid, log in logs.items() if _has(log, (Add,))}
    others = {uuid for uuid, log in logs.items() if _has(log, (Relate, Observe))}
    # Hand edits can give one id to two kinds of record. It is then an entity, whatever it was.
    others -= added | _among(db, "entities", "uuid", others)
    added -= _among(db, "entity_dependents", "dependent", added)
    entities = {uuid: log for uuid, log in logs.items() if uuid not in others}
    moved = _store_entities(db, with_merged(db, entities))
    dependents = {uuid: log for uuid, log in logs.items() if uuid not in added}
    observed = _store_dependents(db, dependents)
    observed |= _refold_dependents(db, dependents_of(db, moved) - dependents.keys())
    put_entity_items(db, observed | moved | entities.keys())


def refold_around(db: apsw.Connection, uuids: Iterable[str]) -> None:
    """Place again what was recorded about these derived entities, which came, went or changed."""
    _refold_dependents(db, dependents_of(db, uuids))


def dependents_of(db: apsw.Connection, uuids: Iterable[str]) -> set[str]:
    """Return the relationships and observations whose events name these entities."""
    found = db.execute(
        f"SELECT dependent FROM entity_dependents WHERE entity {rows.LISTED}", rows.bound(uuids)
    )
    return {uuid for (uuid,) in found}


def with_merged(db: apsw.Connection, logs: Mapping[str, Log]) -> dict[str, Log]:
    """Add the log of every entity that a merge ties to these."""
    whole: dict[str, Log] = {}
    while logs:
        whole |= logs
        events = (each.event for log in logs.values() for each in log)
        tied = {uuid for event in events if isinstance(event, Merge) for uuid in event.subjects()}
        logs = LOADER.events_of(db, sorted(tied - whole.keys()))
    return whole


def _has(log: Log, kinds: tuple[type[Creation], ...]) -> bool:
    return any(isinstance(each.event, kinds) for each in log)


def _among(db: apsw.Connection, table: str, column: str, uuids: set[str]) -> set[str]:
    query = f"SELECT {column} FROM {table} WHERE {column} {rows.LISTED}"
    return {uuid for (uuid,) in db.execute(query, rows.bound(uuids))} if uuids else set()


def _store_entities(db: apsw.Connection, logs: Mapping[str, Log]) -> set[str]:
    """Write these entities, and return the ids that changed in a way that dependents can see."""
    before = rows.standings(db, logs)
    states, deleted = fold_entities(logs.values())
    living = [state for uuid, state in states.items() if state.id == uuid]
    gone = logs.keys() - {state.id for state in living}
    rows.drop_entities(db, gone)
    drop_items(db, gone, kind="entity")
    rows.put_entities(db, living)
    merged = {uuid: state.id for uuid, state in states.items() if state.id != uuid}
    rows.put_fates(db, logs, merged, deleted)
    after = rows.standings(db, logs)
    moved = {uuid for uuid in logs if before[uuid] != after[uuid]}
    # A kept entity's item changes with an event about any of its ids.
    put_entity_items(db, set(merged.values()))
    return moved


def _refold_dependents(db: apsw.Connection, uuids: Collection[str]) -> set[str]:
    observed = set()
    for batch in batched(sorted(uuids), _BATCH):
        observed |= _store_dependents(db, LOADER.events_of(db, batch))
    return observed


def _store_dependents(db: apsw.Connection, logs: Mapping[str, Log]) -> set[str]:
    """Write these relationships and observations, and return the entities that were observed."""
    if not logs:
        return set()
    needs = {
        (entity, uuid)
        for uuid, log in logs.items()
        for each in log
        if isinstance(each.event, Creation)
        for entity in named_entities(each.event)
    }
    rows.put_needs(db, logs, needs)
    standings = rows.standings(db, {entity for entity, _ in needs})
    deleted = {uuid: each.deleted_at for uuid, each in standings.items() if each.deleted_at}
    placed: list[State] = []
    for log in logs.values():
        if state := fold_dependent(log, deleted):
            members = [standings[entity] for entity in named_entities(state.born)]
            levels = [member.visibility for member in members if member.visibility]
            # With a member missing it waits, and `entity_dependents` brings it back.
            if len(levels) == len(members):
                level = strictest(state.visibility, *levels)
                placed.append(msgspec.structs.replace(state, visibility=level))
    observed = rows.observed_entities(db, logs)
    rows.put_dependents(db, logs, placed, standings)
    drop_items(db, logs.keys() - {state.id for state in placed}, kind="relationship")
    put_relationship_items(db, placed, standings)
    return observed | rows.observed_entities(db, logs)


LOADER: EventLoader[GraphEvent] = EventLoader(STREAM, GraphEvent, store_graph)


def put_entity_items(db: apsw.Connection, uuids: Iterable[str]) -> None:
    """Write the items of the recorded entities among `uuids`."""
    # An observation that is more guarded than its entity must not be read through it.
    rows: list[Any] = db.execute(
        """
        SELECT uuid, project_id, name, type, visibility, provenance, path, line, created_at,
            updated_at, properties_json,
            (
                SELECT group_concat(spelling, char(10) ORDER BY folded) FROM entity_names
                WHERE entity_id = entity.id AND is_alias
            ),
            (
                SELECT group_concat(content, char(10) ORDER BY created_at DESC, uuid)
                FROM observations WHERE entity_id = entity.id
                  AND visibility = entity.visibility AND provenance != 'derived'
            )
        FROM entities AS entity
        WHERE uuid IN (SELECT value FROM json_each(:uuids)) AND provenance != 'derived'
        ORDER BY uuid
        """,
        {"uuids": as_json(list(uuids))},
    ).fetchall()
    items = []
    for uuid, project, name, kind, level, provenance, path, line, born, changed, *words in rows:
        properties, aliases, observations = words
        lines = [observations, *_described(msgspec.json.decode(properties))]
        items.append(
            Item(
                id=uuid, project=project, kind="entity", type=kind, title=name,
                body="\n".join(filter(None, lines)) or kind, visibility=level,
                redaction_state=_review(provenance), path=path, line=line, occurred_at=born,
                updated_at=changed, keywords=f"{aliases or ''}\n{kind}".strip(),
            )
        )  # fmt: skip
    _put(db, items)


def put_relationship_items(
    db: apsw.Connection, states: Sequence[State], entities: Mapping[str, Standing]
) -> None:
    """Write the items of the relationships among `states`, from their members' names and roles."""
    items = []
    for state in states:
        if isinstance(state.born, Relate):
            roles = tuple(role for role, _ in state.born.members)
            names = [entities[uuid].name or "" for _, uuid in state.born.members]
            verb = state.type.replace("_", " ")
            if roles == EDGE_ROLES:
                text = f"{names[0]} {verb} {names[1]}".strip()
            else:
                text = f"{verb}: " + ", ".join(map(" ".join, zip(roles, names, strict=True)))
            items.append(
                Item(
                    id=state.id, project=state.project, kind="relationship", type=state.type,
                    title=None, body="\n".join([text, *_described(state.properties)]),
                    visibility=state.visibility, redaction_state=_review(state.source.provenance),
                    path=state.source.path, line=state.source.line, occurred_at=state.born.at,
                    updated_at=state.updated_at,
                )
            )  # fmt: skip
    _put(db, items)


def _described(properties: Mapping[str, object]) -> list[str]:
    return [
        f"{key}: {value if isinstance(value, str) else as_json(value)}"
        for key, value in sorted(properties.items())
    ]


def _review(provenance: str) -> str:
    return "unreviewed" if provenance == "inferred" else "reviewed"


def _put(db: apsw.Connection, items: Sequence[Item]) -> None:
    if items:
        put_items(db, items)
