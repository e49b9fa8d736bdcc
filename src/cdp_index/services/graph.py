"""`kb.graph`: entities and the relationships between them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from cdp_index.graph.batch import Recorded, record
from cdp_index.graph.commit import Commit
from cdp_index.graph.drafts import NewEntity, NewObservation, NewRelationship, read_drafts
from cdp_index.graph.model import Entity, find_entity, read_entities
from cdp_index.index.access import Access
from cdp_index.index.view import View
from cdp_index.services.graph_queries import GraphQueries
from cdp_index.vectors.service import Vectors

T = TypeVar("T")


class Graph(GraphQueries):
    """The knowledge graph. An entity is named by its id, its name, an alias or TYPE:NAME."""

    def __init__(self, access: Access, vectors: Callable[[], Vectors]) -> None:
        self._access, self._vectors = access, vectors

    def batch(
        self,
        entities: Iterable[NewEntity | Mapping[str, Any]] = (),
        relationships: Iterable[NewRelationship | Mapping[str, Any]] = (),
        observations: Iterable[NewObservation | Mapping[str, Any]] = (),
        *,
        allow_sensitive: bool = False,
    ) -> Recorded:
        """Record all of these in one file, or none. Members may name the batch's own entities."""
        drafts = (
            read_drafts(entities, NewEntity),
            read_drafts(relationships, NewRelationship),
            read_drafts(observations, NewObservation),
        )
        return self._write(lambda commit: record(commit, *drafts), allow_sensitive)

    def _write(self, act: Callable[[Commit], T], allow_sensitive: bool = False) -> T:
        return self._access.write(
            lambda writer: act(
                Commit(writer, self._access.current(writer.projects), allow_sensitive)
            )
        )

    def get_entity(self, entity: str) -> Entity:
        """Return an entity with its newest observations."""

        def read(view: View) -> Entity:
            num = find_entity(view, entity)
            return read_entities(view, [num], whole=True)[num]

        return self._access.read(read)
