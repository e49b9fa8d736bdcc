"""Changing, deleting and merging what was recorded."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import msgspec

from cdp_index.errors import NotFoundError, RefusedError, UsageError
from cdp_index.knowledge.graph.commit import Commit
from cdp_index.knowledge.graph.drafts import clean_label, clean_name, clean_properties
from cdp_index.knowledge.graph.events import Delete, Merge, Update
from cdp_index.knowledge.graph.model import (
    MIN_PREFIX,
    Entity,
    Observation,
    Relationship,
    find_entity,
    find_relationship,
    name_key,
    read_entities,
    read_observations,
    read_relationships,
)
from cdp_index.store.index.items import as_json
from cdp_index.store.index.view import View
from cdp_index.store.records.audiences import is_tracked
from cdp_index.store.records.text import well_formed


class Written(msgspec.Struct, frozen=True, kw_only=True):
    """What became of the entity or relationship `id`."""

    id: str
    outcome: Literal["created", "updated", "unchanged", "deleted", "merged"]
    # The ids that were deleted with it, as repeats after a merge, or on request.
    removed_relationships: list[str] = []
    removed_observations: list[str] = []
    path: str | None
    warnings: list[str]


def update_entity(
    commit: Commit,
    reference: str,
    *,
    name: str | None,
    kind: str | None,
    aliases: Sequence[str],
    remove_aliases: Sequence[str],
    properties: Mapping[str, Any],
) -> Written:
    """Change what is given. The id stays, so relationships follow a new name."""
    entity = _own_entity(commit, reference)[1]
    held = {name_key(alias) for alias in entity.aliases}
    for alias in remove_aliases:
        if name_key(alias) not in held:
            raise NotFoundError(
                f"{entity.id} has no alias {alias[:80]!r}.", "`cdp-index graph get` shows them."
            )
    name = entity.name if name is None else clean_name(name)
    kind = entity.type if kind is None else clean_label(kind)
    if name and (name_key(name), kind) != (name_key(entity.name or ""), entity.type):
        _require_free(commit.view, entity, name, kind)
    added = [clean_name(alias, "aliases") for alias in aliases]
    return _update(
        commit,
        entity,
        properties,
        name=None if name == entity.name else name,
        type=None if kind == entity.type else kind,
        aliases=tuple(alias for alias in added if name_key(alias) not in held),
        remove_aliases=tuple(remove_aliases),
    )


def update_relationship(
    commit: Commit, reference: str, *, kind: str | None, properties: Mapping[str, Any]
) -> Written:
    """Change a relationship's type or properties."""
    link = _own_relationship(commit, reference)
    kind = link.type if kind is None else clean_label(kind)
    return _update(commit, link, properties, type=None if kind == link.type else kind)


def delete_entity(commit: Commit, reference: str, *, cascade: bool) -> Written:
    """Delete an entity, with its observations and every relationship that it is a member of."""
    num, entity = _own_entity(commit, reference)
    links = [link.id for link in _relationships(commit.view, [num]) if _is_recorded(link)]
    if links and not cascade:
        raise RefusedError(
            f"{entity.id} still has relationships: {len(links):,}, such as {links[0]}.",
            "Delete them first, or let the deletion cascade.",
        )
    noted = [each.id for each in read_observations(commit.view, num) if _is_recorded(each)]
    _delete(commit, entity)
    return _written(commit, entity.id, "deleted", links, noted)


def delete_relationship(commit: Commit, reference: str) -> Written:
    """Delete an edge or a hyperedge. Its members stay."""
    link = _own_relationship(commit, reference)
    _delete(commit, link)
    return _written(commit, link.id, "deleted")


def remove_observations(commit: Commit, reference: str, wanted: Sequence[str]) -> Written:
    """Remove an entity's observations, each named by its id or its exact text."""
    if not wanted:
        raise UsageError("No observation was named.", "Give ids, or exact texts.")
    num = find_entity(commit.view, reference)
    entity = read_entities(commit.view, [num])[num]
    held = read_observations(commit.view, num)
    chosen: dict[str, Observation] = {}
    for given in (each.strip().replace("\r\n", "\n") for each in wanted):
        found = [each for each in held if each.content == given]
        if not found:
            found = [e for e in held if len(given) >= MIN_PREFIX and e.id.startswith(given.lower())]
            if len(found) != 1:
                raise NotFoundError(
                    f"No single observation of {entity.id} has the id or text {given[:80]!r}.",
                    "`cdp-index graph get --history` lists them.",
                )
        chosen |= {each.id: each for each in found}
    _move_to(commit, entity)
    for observation in chosen.values():
        _require_recorded(observation)
        _delete(commit, observation)
    return _written(commit, entity.id, "updated", observations=list(chosen))


def merge(commit: Commit, keep: str, duplicates: Sequence[str]) -> Written:
    """Make `duplicates` one with `keep`, whose name, type and properties win."""
    others = dict(_own_entity(commit, each) for each in duplicates)
    num, kept = _own_entity(commit, keep)
    if not others or num in others:
        raise UsageError("A merge needs two different entities.", "Name the one to keep first.")
    for other in others.values():
        if other.visibility != kept.visibility:
            raise RefusedError(
                f"{kept.id} is {kept.visibility} and {other.id} is {other.visibility}.",
                "Only entities of one visibility can be merged.",
            )
        event = Merge(**commit.writer.header(), target=kept.id, duplicate=other.id)
        commit.add(event, kept.visibility)
    nums = [num, *others]
    links = _drop_repeated_relationships(commit, kept, nums, {e.id for e in others.values()})
    noted = _drop_repeated_observations(commit, kept, nums)
    return _written(commit, kept.id, "merged", links, noted)


def _drop_repeated_relationships(
    commit: Commit, kept: Entity, nums: list[int], absorbed: set[str]
) -> list[str]:
    firsts: dict[object, tuple[Relationship, dict[str, Any]]] = {}
    dropped = []
    links = _relationships(commit.view, nums)
    for link in sorted(links, key=lambda link: any(m.entity in absorbed for m in link.members)):
        if _shares_file(link, kept):
            members = {
                (m.role, kept.id if m.entity in absorbed else m.entity) for m in link.members
            }
            key = (link.type, link.visibility, link.source.provenance, frozenset(members))
            first, gained = firsts.setdefault(key, (link, {}))
            if first is not link:
                gained |= {k: v for k, v in link.properties.items() if k not in first.properties}
                _delete(commit, link)
                dropped.append(link.id)
    for first, gained in firsts.values():
        if gained:
            event = Update(**commit.writer.header(), target=first.id, properties=gained)
            commit.add(event, first.visibility)
    return dropped


def _drop_repeated_observations(commit: Commit, kept: Entity, nums: list[int]) -> list[str]:
    firsts: dict[object, Observation] = {}
    dropped = []
    for noted in (each for num in nums for each in read_observations(commit.view, num)):
        key = (noted.content, noted.category, noted.visibility, noted.source.provenance)
        if _shares_file(noted, kept) and firsts.setdefault(key, noted) is not noted:
            _delete(commit, noted)
            dropped.append(noted.id)
    return dropped


def _shares_file(record: Relationship | Observation, entity: Entity) -> bool:
    return _is_recorded(record) and is_tracked(record.visibility) == is_tracked(entity.visibility)


def _update(
    commit: Commit, record: Entity | Relationship, properties: Mapping[str, Any], **fields: Any
) -> Written:
    changed = {
        key: value
        for key, value in clean_properties(properties).items()
        if as_json(record.properties.get(key)) != as_json(value)
    }
    if any(value is not None for value in changed.values()):
        clean_properties(record.properties | changed)
    if not changed and not any(fields.values()):
        return _written(commit, record.id, "unchanged")
    event = Update(**commit.writer.header(), target=record.id, properties=changed, **fields)
    commit.add(event, record.visibility)
    return _written(commit, record.id, "updated")


def _delete(commit: Commit, record: Entity | Relationship | Observation) -> None:
    commit.add(Delete(**commit.writer.header(), target=record.id), record.visibility)


def _written(
    commit: Commit,
    uuid: str,
    outcome: Literal["updated", "unchanged", "deleted", "merged"],
    relationships: Sequence[str] = (),
    observations: Sequence[str] = (),
) -> Written:
    return Written(
        id=uuid,
        outcome=outcome,
        removed_relationships=list(relationships),
        removed_observations=list(observations),
        path=commit.write(),
        warnings=commit.writer.warnings,
    )


def _own_entity(commit: Commit, reference: str) -> tuple[int, Entity]:
    num = find_entity(commit.view, reference)
    entity = read_entities(commit.view, [num], whole=True)[num]
    _require_recorded(entity)
    _move_to(commit, entity)
    return num, entity


def _own_relationship(commit: Commit, reference: str) -> Relationship:
    num = find_relationship(commit.view, reference)
    link = read_relationships(commit.view, [num])[num]
    _require_recorded(link)
    _move_to(commit, link)
    return link


def _move_to(commit: Commit, record: Entity | Relationship) -> None:
    """A change is stored beside the record, wherever the caller stands."""
    commit.project = commit.writer.projects.named(record.project)


def _is_recorded(record: Entity | Relationship | Observation) -> bool:
    return record.source.provenance != "derived"


def _require_recorded(record: Entity | Relationship | Observation) -> None:
    if not _is_recorded(record):
        raise RefusedError(
            f"{record.id} is derived from {record.source.path or 'other records'}.",
            "Change it there, and the graph follows.",
        )


def _require_free(view: View, entity: Entity, name: str, kind: str) -> None:
    duplicate = view.db.execute(
        """
        SELECT uuid FROM entity_names CROSS JOIN entities ON id = entity_id
        WHERE folded = :name AND type = :type AND uuid != :own AND project_id = :project
          AND provenance != 'derived'
          AND (visibility = :level OR :tracked AND visibility IN ('public', 'internal'))
        """
        f" AND {view.row_visible('entities')} ORDER BY uuid LIMIT 1",
        {
            "name": well_formed(name_key(name)),
            "type": well_formed(kind),
            "own": entity.id,
            "project": entity.project,
            "level": entity.visibility,
            "tracked": is_tracked(entity.visibility),
        },
    ).get
    if duplicate:
        raise RefusedError(
            f"{duplicate} already has that name and type.",
            f"If they are one thing, run `cdp-index graph merge {duplicate} {entity.id}`.",
        )


def _relationships(view: View, entities: Sequence[int]) -> list[Relationship]:
    rows = view.db.execute(
        """
        WITH wanted (num) AS (SELECT value FROM json_each(:entities))
        SELECT id FROM edges WHERE source_id IN wanted
        UNION SELECT id FROM edges WHERE target_id IN wanted
        UNION SELECT -hyperedge_id FROM hyperedge_members WHERE entity_id IN wanted
        """,
        {"entities": as_json(entities)},
    )
    return list(read_relationships(view, [num for (num,) in rows]).values())
