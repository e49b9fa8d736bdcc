"""`kb.graph`: entities and the relationships between them."""

from collections.abc import Callable

from cdp_index.graph.model import Entity, find_entity, read_entities
from cdp_index.index.access import Access
from cdp_index.index.view import View
from cdp_index.vectors.service import Vectors


class Graph:
    """The knowledge graph. An entity is named by its id, its name, an alias or TYPE:NAME."""

    def __init__(self, access: Access, vectors: Callable[[], Vectors]) -> None:
        self._access, self._vectors = access, vectors

    def get_entity(self, entity: str) -> Entity:
        """Return an entity with its newest observations."""

        def read(view: View) -> Entity:
            num = find_entity(view, entity)
            return read_entities(view, [num], whole=True)[num]

        return self._access.read(read)
