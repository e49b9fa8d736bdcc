"""`kb.graph`: entities and the relationships between them."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, Literal, TypeVar

from msgspec.structs import replace

from cdp_index.errors import UsageError
from cdp_index.knowledge.graph import changes
from cdp_index.knowledge.graph.batch import Recorded, record
from cdp_index.knowledge.graph.changes import Written
from cdp_index.knowledge.graph.commit import Commit
from cdp_index.knowledge.graph.derived.freshness import with_code
from cdp_index.knowledge.graph.drafts import (
    NewEntity,
    NewMember,
    NewObservation,
    NewRelationship,
    read_drafts,
    with_ends,
)
from cdp_index.knowledge.graph.finding import Similar
from cdp_index.knowledge.graph.model import (
    Entity,
    Relationship,
    find_entity,
    find_relationship,
    name_key,
    read_entities,
    read_observations,
    read_relationships,
)
from cdp_index.knowledge.graph.queries import GraphQueries, Texts
from cdp_index.store.index.access import Access
from cdp_index.store.index.catch_up import Progress
from cdp_index.store.index.view import View
from cdp_index.store.records.arguments import several
from cdp_index.store.records.audiences import parse_level
from cdp_index.store.records.json_lines import Source
from cdp_index.store.records.results import Exported
from cdp_index.store.repo.sections import Visibility
from cdp_index.store.vectors.facade import Vectors

T = TypeVar("T")


class Graph(GraphQueries):
    """The knowledge graph. An entity is named by its id, its name, an alias or TYPE:NAME."""

    def __init__(
        self,
        access: Access,
        vectors: Callable[[], Vectors],
        search: Callable[..., Similar],
        export: Callable[..., Exported],
    ) -> None:
        self._access, self._vectors = access, vectors
        self._search, self._export = search, export

    def refresh(self, progress: Progress | None = None) -> None:
        """Catch up now, as every other call does first.

        :param progress: Called with (stage, done, total) as the work goes on.
        """
        derive = partial(with_code, self._access.index, progress=progress)
        self._access.deriving(derive).read(lambda _: None)

    def batch(
        self,
        entities: Iterable[NewEntity | Mapping[str, Any]] = (),
        relationships: Iterable[NewRelationship | Mapping[str, Any]] = (),
        observations: Iterable[NewObservation | Mapping[str, Any]] = (),
        *,
        allow_sensitive: bool = False,
    ) -> Recorded:
        """Record all of these in one file, or none. Members may name the batch's own entities.

        :param entities: Each a `NewEntity`, or a mapping of its fields.
        :param relationships: Each a `NewRelationship`, or a mapping of its fields. `source` and
            `target` may stand for `members`.
        :param observations: Each a `NewObservation`, or a mapping of its fields.
        :param allow_sensitive: Write text that looks like a secret, which is otherwise refused.

        Example::

            kb.graph.batch(
                [{"name": "Billing", "type": "service"}, {"name": "Ledger", "type": "database"}],
                [{"source": "Billing", "type": "writes_to", "target": "Ledger"}],
            )
        """
        drafts = (
            read_drafts(entities, NewEntity),
            read_drafts(map(with_ends, relationships), NewRelationship),
            read_drafts(observations, NewObservation),
        )
        return self._write(lambda commit: record(commit, *drafts), allow_sensitive)

    def create_entity(
        self,
        name: str | None = None,
        type: str = "entity",
        *,
        aliases: Texts = (),
        properties: Mapping[str, Any] | None = None,
        observations: Texts = (),
        visibility: str | None = None,
        allow_sensitive: bool = False,
    ) -> Written:
        """Record an entity, or add to the one that already has this name and type.

        :param name: What the entity is called.
        :param type: What sort of thing it is, such as `service`.
        :param aliases: Other names that find it.
        :param properties: JSON values by name, which queries can filter on.
        :param observations: Short notes about it.
        :param visibility: Who may read what is recorded: public, internal, private or restricted.
        :param allow_sensitive: Write text that looks like a secret, which is otherwise refused.

        Example::

            kb.graph.create_entity("Billing", "service", properties={"tier": 1})
        """
        draft = {
            "name": name,
            "type": type,
            "aliases": several(aliases),
            "properties": properties or {},
            "observations": several(observations),
            "visibility": _level(visibility),
        }
        done = self.batch([draft], allow_sensitive=allow_sensitive)
        return _outcome(done, done.entities[0])

    def get_entity(self, entity: str, *, history: bool = False) -> Entity:
        """Return an entity with its newest observations.

        :param entity: An entity, by its id, its name, an alias or TYPE:NAME.
        :param history: Return all its observations, not only the newest.
        """

        def read(view: View) -> Entity:
            num = find_entity(view, entity)
            found = read_entities(view, [num], whole=True)[num]
            return replace(found, observations=read_observations(view, num)) if history else found

        return self._access.read(read)

    def update_entity(
        self,
        entity: str,
        *,
        name: str | None = None,
        type: str | None = None,
        aliases: Texts = (),
        remove_aliases: Texts = (),
        properties: Mapping[str, Any] | None = None,
        allow_sensitive: bool = False,
    ) -> Written:
        """Change what is given, and keep the rest.

        :param entity: An entity, by its id, its name, an alias or TYPE:NAME.
        :param name: A new name.
        :param type: A new type.
        :param aliases: Names to add.
        :param remove_aliases: Names to take away.
        :param properties: Values to set. One set to None is removed.
        :param allow_sensitive: Write text that looks like a secret, which is otherwise refused.
        """
        act = partial(
            changes.update_entity,
            reference=entity,
            name=name,
            kind=type,
            aliases=several(aliases),
            remove_aliases=several(remove_aliases),
            properties=properties or {},
        )
        return self._write(act, allow_sensitive)

    def delete_entity(self, entity: str, *, cascade: bool = True) -> Written:
        """Delete an entity and its relationships.

        :param entity: An entity, by its id, its name, an alias or TYPE:NAME.
        :param cascade: If false, refuse when it has any relationship.
        """
        return self._write(partial(changes.delete_entity, reference=entity, cascade=cascade))

    def merge(self, entity: str, duplicates: Texts) -> Written:
        """Join duplicates to `entity`. Their names and ids go on working.

        :param entity: The entity that stays.
        :param duplicates: The entities that become part of it.
        """
        # What moves between relationships passed the write checks when it was recorded.
        return self._write(lambda commit: changes.merge(commit, entity, several(duplicates)), True)

    def create_relationship(
        self,
        type: str,
        source: str | None = None,
        target: str | None = None,
        *,
        members: Iterable[NewMember | Mapping[str, str]] = (),
        properties: Mapping[str, Any] | None = None,
        visibility: str | None = None,
        allow_sensitive: bool = False,
    ) -> Written:
        """Record an edge from `source` to `target`, or a hyperedge of `members` with roles.

        :param type: How they are related, such as `depends_on`.
        :param source: The entity at which an edge starts.
        :param target: The entity at which it ends.
        :param members: For a hyperedge, in place of `source` and `target`: each a `NewMember`, or a
            mapping with `entity` and `role`.
        :param properties: JSON values by name, which queries can filter on.
        :param visibility: Who may read what is recorded: public, internal, private or restricted.
        :param allow_sensitive: Write text that looks like a secret, which is otherwise refused.

        Example::

            kb.graph.create_relationship("writes_to", "Billing", "Ledger")
        """
        draft = {
            "type": type,
            "source": source,
            "target": target,
            "members": list(members),
            "properties": properties or {},
            "visibility": _level(visibility),
        }
        done = self.batch(relationships=[draft], allow_sensitive=allow_sensitive)
        return _outcome(done, done.relationships[0])

    def get_relationship(self, id: str) -> Relationship:
        """Return an edge or a hyperedge.

        :param id: The relationship's id.
        """

        def read(view: View) -> Relationship:
            num = find_relationship(view, id)
            return read_relationships(view, [num])[num]

        return self._access.read(read)

    def update_relationship(
        self,
        id: str,
        *,
        type: str | None = None,
        properties: Mapping[str, Any] | None = None,
        allow_sensitive: bool = False,
    ) -> Written:
        """Change the type or properties. Other members make another relationship.

        :param id: The relationship's id.
        :param type: A new type.
        :param properties: Values to set. One set to None is removed.
        :param allow_sensitive: Write text that looks like a secret, which is otherwise refused.
        """
        act = partial(
            changes.update_relationship, reference=id, kind=type, properties=properties or {}
        )
        return self._write(act, allow_sensitive)

    def delete_relationship(self, id: str) -> Written:
        """Delete an edge or a hyperedge. Its members stay.

        :param id: The relationship's id.
        """
        return self._write(partial(changes.delete_relationship, reference=id))

    def add_observations(
        self,
        entity: str,
        observations: Texts,
        *,
        category: str | None = None,
        visibility: str | None = None,
        allow_sensitive: bool = False,
    ) -> Recorded:
        """Note things about an entity. What it already has is not repeated.

        :param entity: An entity, by its id, its name, an alias or TYPE:NAME.
        :param observations: The text of each note.
        :param category: A label for all of them, such as `decision`.
        :param visibility: Who may read what is recorded: public, internal, private or restricted.
        :param allow_sensitive: Write text that looks like a secret, which is otherwise refused.
        """
        shared = {"entity": entity, "category": category, "visibility": _level(visibility)}
        drafts = [shared | {"content": content} for content in several(observations)]
        if not drafts:
            raise UsageError("No observation was given.", "Give some text.")
        return self.batch(observations=drafts, allow_sensitive=allow_sensitive)

    def remove_observations(self, entity: str, observations: Texts) -> Written:
        """Remove observations from an entity.

        :param entity: An entity, by its id, its name, an alias or TYPE:NAME.
        :param observations: Each named by its id or its exact text.
        """
        wanted = several(observations)
        return self._write(lambda commit: changes.remove_observations(commit, entity, wanted))

    def import_(
        self,
        source: Source,
        *,
        visibility: str | None = None,
        create_missing: bool = False,
        allow_sensitive: bool = False,
    ) -> Recorded:
        """Record the JSON lines of server-memory, all or nothing.

        :param source: The file, or its lines.
        :param visibility: Who may read what is recorded: public, internal, private or restricted.
        :param create_missing: Make an entity for a name that only a relation has.
        :param allow_sensitive: Write text that looks like a secret, which is otherwise refused.
        """
        from cdp_index.knowledge.graph.server_memory import import_lines, read_lines

        level, (lines, warnings) = _level(visibility), read_lines(source)
        act = partial(import_lines, lines=lines, visibility=level, create_missing=create_missing)
        done = self._write(act, allow_sensitive)
        return replace(done, warnings=warnings + done.warnings)

    def search_similar_nodes(
        self,
        query: str | None = None,
        *,
        like: str | None = None,
        types: Texts = (),
        limit: int = 10,
    ) -> Similar:
        """Return the recorded entities nearest to `query`, or to the entity `like`.

        :param query: The text to compare with. Give this or `like`.
        :param like: An entity whose words are the query. It is left out of the answer.
        :param types: Keep only entities of these types.
        :param limit: The most results to return.
        """
        return self._similar("entity", query, like, types, limit)

    def search_similar_relationships(
        self,
        query: str | None = None,
        *,
        like: str | None = None,
        types: Texts = (),
        limit: int = 10,
    ) -> Similar:
        """Return the recorded relationships nearest to `query`, or to the relationship `like`.

        :param query: The text to compare with. Give this or `like`.
        :param like: The id of a relationship whose words are the query. It is left out of the
            answer.
        :param types: Keep only relationships of these types.
        :param limit: The most results to return.
        """
        return self._similar("relationship", query, like, types, limit)

    def _similar(
        self,
        kind: Literal["entity", "relationship"],
        query: str | None,
        like: str | None,
        types: Texts,
        limit: int,
    ) -> Similar:
        vectors, wanted = self._vectors(), tuple(map(name_key, several(types)))
        return self._access.read(
            lambda view: self._search(
                view, vectors, kind, query=query, like=like, types=wanted, limit=limit
            ),
            prepare=vectors.top_up,
        )

    def _write(self, act: Callable[[Commit], T], allow_sensitive: bool = False) -> T:
        return self._access.write(
            lambda writer: act(
                Commit(writer, self._access.current(writer.projects), allow_sensitive)
            )
        )


def _level(visibility: str | None) -> Visibility | None:
    return None if visibility is None else parse_level(visibility)


def _outcome(done: Recorded, uuid: str) -> Written:
    return Written(
        id=uuid,
        outcome="created" if uuid in done.created else "updated" if done.path else "unchanged",
        path=done.path,
        warnings=done.warnings,
    )
