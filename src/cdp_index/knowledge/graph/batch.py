"""Recording entities, relationships and observations as one unit of work."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec

from cdp_index.errors import AmbiguousError, NotFoundError, UsageError
from cdp_index.knowledge.graph.commit import Commit
from cdp_index.knowledge.graph.drafts import (
    Draft,
    NewEntity,
    NewObservation,
    NewRelationship,
    clean_label,
    clean_name,
    clean_properties,
)
from cdp_index.knowledge.graph.events import EDGE_ROLES, Add, Citation, Observe, Relate
from cdp_index.knowledge.graph.model import find_entity, name_key
from cdp_index.store.index.items import as_json, stable_id
from cdp_index.store.records.audiences import is_tracked, strictest
from cdp_index.store.records.events import new_id
from cdp_index.store.records.text import well_formed
from cdp_index.store.repo.sections import Visibility

# Shared records are matched with shared ones, so a write never reveals a private duplicate.
_SAME_TIER = "provenance != 'derived' AND iif(visibility IN ('public', 'internal'), '', visibility)"


class Recorded(msgspec.Struct, frozen=True, kw_only=True):
    """The ids of what was asked for, in order. `created` has those that are new."""

    entities: list[str]
    relationships: list[str]
    observations: list[str]
    created: list[str]
    # None if everything was already so.
    path: str | None
    warnings: list[str]


class _Known(NamedTuple):
    """A record that the index or this batch holds."""

    uuid: str
    visibility: Visibility
    # None until it is in the index.
    num: int | None = None
    provenance: str = ""
    properties_json: str = "{}"


def record(
    commit: Commit,
    entities: Sequence[NewEntity] = (),
    relationships: Sequence[NewRelationship] = (),
    observations: Sequence[NewObservation] = (),
) -> Recorded:
    """Write one file, or nothing. What is already recorded is added to, and not repeated."""
    batch = Batch(commit)
    for entity in entities:
        batch.add(entity)
    for relationship in relationships:
        batch.relate(relationship)
    for observation in observations:
        batch.observe(observation)
    return batch.write()


class Batch:
    """Turns drafts into events. A later draft may name an entity of an earlier one."""

    def __init__(self, commit: Commit) -> None:
        self._commit, self._view, self._db = commit, commit.view, commit.view.db
        self._planned: dict[tuple[str, ...], _Known] = {}
        self._names: dict[str, dict[str, _Known]] = {}
        self._ids: dict[type, list[str]] = {Add: [], Relate: [], Observe: []}
        self._created: list[str] = []

    def write(self) -> Recorded:
        """Write what was planned."""
        return Recorded(
            entities=self._ids[Add],
            relationships=self._ids[Relate],
            observations=self._ids[Observe],
            created=self._created,
            path=self._commit.write(),
            warnings=self._commit.writer.warnings,
        )

    def add(self, draft: NewEntity) -> str:
        """Plan an entity, and return its id."""
        name = None if draft.name is None else clean_name(draft.name)
        kind, properties = clean_label(draft.type), clean_properties(draft.properties)
        aliases = tuple(clean_name(alias, "aliases") for alias in draft.aliases)
        source, level = self._origin(draft, [])
        key = ("entity", _tier(level), kind, name_key(name) if name else new_id())
        known = self._settle(
            key,
            level,
            """
            SELECT uuid, visibility, id, provenance, properties_json
            FROM entity_names CROSS JOIN entities ON id = entity_id
            WHERE folded = :name AND type = :type AND {same} ORDER BY is_alias, uuid
            """,
            {"type": kind, "name": key[3]},
        )
        if _adds(known, draft, properties) or not self._has_names(known, aliases):
            own = {"name": name, "type": kind, "aliases": aliases, "properties": properties}
            self._emit(Add, known, draft, source, own)
        self._ids[Add].append(known.uuid)
        for spelling in (known.uuid, name, name and f"{kind}:{name}", *aliases):
            if spelling:
                self._names.setdefault(name_key(spelling), {})[known.uuid] = known
        for content in draft.observations:
            self.observe(
                NewObservation(
                    known.uuid, content, visibility=level, provenance=draft.provenance,
                    source=draft.source,
                )
            )  # fmt: skip
        return known.uuid

    def relate(self, draft: NewRelationship) -> str:
        """Plan a relationship, and return its id."""
        kind, properties = clean_label(draft.type), clean_properties(draft.properties)
        found = {(clean_label(m.role, "role"), self.entity(m.entity)) for m in draft.members}
        members = sorted(found, key=lambda member: (member[0], member[1].uuid))
        if len(members) < 2:
            raise UsageError("A relationship needs two members or more.", "Name another entity.")
        source, level = self._origin(draft, [entity.visibility for _, entity in members])
        named = tuple((role, entity.uuid) for role, entity in members)
        if tuple(role for role, _ in members) == EDGE_ROLES:
            sql = """
            SELECT uuid, visibility, id, provenance, properties_json FROM edges
            WHERE source_id = :first AND relation_type = :type AND target_id = :second AND {same}
            ORDER BY uuid
            """
        else:
            sql = """
            SELECT uuid, visibility, id, provenance, properties_json FROM hyperedges
            WHERE id IN (SELECT hyperedge_id FROM hyperedge_members WHERE entity_id = :first)
              AND hyperedge_type = :type AND {same} AND (
                SELECT json_group_array(json_array(role, entities.uuid) ORDER BY role, uuid)
                FROM hyperedge_members JOIN entities ON entities.id = entity_id
                WHERE hyperedge_id = hyperedges.id
              ) = :members
            ORDER BY uuid
            """
        values = {"first": members[0][1].num, "second": members[1][1].num, "type": kind}
        key = ("relationship", _tier(level), kind, as_json(named))
        known = self._settle(key, level, sql, values | {"members": key[3]})
        if _adds(known, draft, properties):
            own = {"type": kind, "members": named, "properties": properties}
            self._emit(Relate, known, draft, source, own)
        self._ids[Relate].append(known.uuid)
        return known.uuid

    def observe(self, draft: NewObservation) -> str:
        """Plan an observation, and return its id."""
        entity, content = self.entity(draft.entity), draft.content.strip()
        if not content:
            raise UsageError("`content` is empty.", "Give some text.")
        category = None if draft.category is None else clean_label(draft.category, "category")
        source, level = self._origin(draft, [entity.visibility])
        content = content.replace("\r\n", "\n")
        key = ("observation", _tier(level), entity.uuid, well_formed(content))
        is_repeat = key in self._planned
        known = self._settle(
            key,
            level,
            "SELECT uuid, visibility, id, provenance FROM observations"
            " WHERE entity_id = :entity AND content = :content AND {same} ORDER BY uuid",
            {"entity": entity.num, "content": key[3]},
        )
        if not is_repeat and _adds(known, draft, {}):
            own = {"entity": entity.uuid, "content": content, "category": category}
            self._emit(Observe, known, draft, source, own)
        self._ids[Observe].append(known.uuid)
        return known.uuid

    def entity(self, reference: str) -> _Known:
        """Return the entity that `reference` names: one of this batch, else one of the index."""
        kind, _, name = reference.partition(":")
        planned = self._names.get(name_key(reference)) or self._names.get(
            f"{name_key(kind)}:{name_key(name)}", {}
        )
        if len(planned) > 1:
            raise AmbiguousError(
                f"Several entities of this batch are called {reference[:80]!r}.", "Give TYPE:NAME."
            )
        if planned:
            return next(iter(planned.values()))
        sql = "SELECT uuid, visibility, id FROM entities WHERE id = :num"
        return _Known(*self._db.execute(sql, {"num": find_entity(self._view, reference)}).get)

    def _origin(self, draft: Draft, levels: list[Visibility]) -> tuple[Citation | None, Visibility]:
        levels.append(draft.visibility or "internal")
        if draft.source is None:
            return None, strictest(*levels)
        found = self._db.execute(
            "SELECT path, visibility FROM knowledge_items AS item"
            f" WHERE id = :id AND {self._view.visible('item')}",
            {"id": well_formed(draft.source.item)},
        ).get
        if found is None:
            raise NotFoundError(
                f"No item has the id {draft.source.item[:64]!r}.", "Cite a search result's id."
            )
        return msgspec.structs.replace(draft.source, path=found[0]), strictest(found[1], *levels)

    def _settle(
        self, key: tuple[str, ...], level: Visibility, sql: str, values: dict[str, Any]
    ) -> _Known:
        """Return the record that `key` stands for: planned, found by `sql`, or new."""
        if key not in self._planned:
            project, key_text = self._commit.project.slug, [well_formed(part) for part in key]
            same = f"project_id = :project AND {_SAME_TIER} = :tier"
            values = {k: well_formed(v) if isinstance(v, str) else v for k, v in values.items()}
            values |= {"project": project, "tier": key[1]}
            row = self._db.execute(sql.format(same=same), values).fetchone()
            known = _Known(*row) if row else _Known(self._free_id(project, *key_text), level)
            if row is None:
                self._created.append(known.uuid)
            self._planned[key] = known
        return self._planned[key]

    def _free_id(self, *parts: str) -> str:
        """Return the id that any branch would give. A renamed or forgotten record keeps its own."""
        ids = (stable_id("graph", *parts, str(attempt)) for attempt in itertools.count())
        taken = """
            SELECT EXISTS (SELECT 1 FROM knowledge_items WHERE id = :id)
                OR EXISTS (SELECT 1 FROM entity_fates WHERE uuid = :id AND merged_into NOTNULL)
                OR EXISTS (
                    SELECT 1 FROM events WHERE subject = :id AND event_json ->> 'op' = 'forget'
                )
        """
        return next(each for each in ids if not self._db.execute(taken, {"id": each}).get)

    def _has_names(self, known: _Known, names: Iterable[str]) -> bool:
        rows = self._db.execute(
            "SELECT folded FROM entity_names WHERE entity_id = :num", {"num": known.num}
        )
        return {name_key(name) for name in names} <= {folded for (folded,) in rows}

    def _emit(
        self,
        kind: type[Add | Relate | Observe],
        known: _Known,
        draft: Draft,
        source: Citation | None,
        own: dict[str, Any],
    ) -> None:
        level = known.visibility
        if level == "public" and self._origin(draft, [])[1] != "public":
            # Words meant for the team must not join a record that anyone may read.
            self._commit.writer.warnings.append(f"{known.uuid} is public, and was left as it is.")
            return
        event = kind(
            **self._commit.writer.header(),
            target=known.uuid,
            visibility=level,
            provenance=draft.provenance,
            source=source,
            **own,
        )
        self._commit.add(event, level)


def _tier(level: Visibility) -> str:
    return "" if is_tracked(level) else level


def _adds(known: _Known, draft: Draft, properties: dict[str, Any]) -> bool:
    """Say whether a draft tells anything that the index does not hold."""
    is_guess = draft.provenance == "inferred"
    if known.num is None or (known.provenance == "inferred" and not is_guess):
        return True
    held = msgspec.json.decode(known.properties_json)
    return any(
        key not in held if is_guess else as_json(held.get(key)) != as_json(value)
        for key, value in properties.items()
    )
