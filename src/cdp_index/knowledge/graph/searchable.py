"""Recorded entities and relationships as items, which is how they are searched and embedded."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import apsw
import msgspec

from cdp_index.knowledge.graph.events import EDGE_ROLES, Relate
from cdp_index.knowledge.graph.rows import Standing
from cdp_index.knowledge.graph.states import State
from cdp_index.store.index.items import Item, as_json, put_items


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
