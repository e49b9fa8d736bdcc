"""The queries of `kb.graph`: neighbours, paths, property filters and export."""

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import apsw

from cdp_index.knowledge.graph import finding, paths, traversal
from cdp_index.knowledge.graph.finding import Query, Subgraph
from cdp_index.knowledge.graph.formats import render
from cdp_index.knowledge.graph.paths import GraphPaths
from cdp_index.knowledge.graph.steps import TIMEOUT_SECONDS, Walk
from cdp_index.knowledge.graph.traversal import Neighborhood
from cdp_index.store.index.access import Access
from cdp_index.store.index.view import View
from cdp_index.store.records.arguments import output_path
from cdp_index.store.records.results import Exported

if TYPE_CHECKING:
    from cdp_index.knowledge.graph.formats import Drawable

Texts = str | Iterable[str]


class GraphQueries:
    """Each answer's `cut` names the bound that it met, or is None if the answer is whole.

    A walk's `direction` is out, in or both, and its `types` are those of relationships.
    """

    _access: Access
    _export: Callable[..., Exported]

    def get_neighbors(
        self,
        entity: str,
        *,
        depth: int = 1,
        direction: str = "both",
        types: Texts = (),
        limit: int = 50,
        offset: int = 0,
        timeout: float = TIMEOUT_SECONDS,
    ) -> Neighborhood:
        """Return a page of the entities within `depth` steps, nearest first and then by name.

        :param entity: An entity, by its id, its name, an alias or TYPE:NAME.
        :param depth: The most relationships to cross.
        :param direction: Follow edges `out`, `in` or `both` ways. A hyperedge has no direction.
        :param types: Cross only relationships of these types.
        :param limit: The most results to return.
        :param offset: How many results to skip, for the next page.
        :param timeout: The most seconds to spend on the query.

        Example::

            nearby = kb.graph.get_neighbors("Billing", depth=2, direction="out")
        """
        return self._access.read(
            lambda view: traversal.neighbors(
                Walk.of(view, direction, types),
                entity,
                depth=depth,
                limit=limit,
                offset=offset,
                timeout=timeout,
            )
        )

    def find_paths(
        self,
        source: str,
        target: str,
        *,
        depth: int = 4,
        direction: str = "both",
        types: Texts = (),
        limit: int = 20,
        timeout: float = TIMEOUT_SECONDS,
    ) -> GraphPaths:
        """Return the paths of at most `depth` steps that repeat nothing, shortest first.

        :param source: The entity to start from.
        :param target: The entity to reach.
        :param depth: The most relationships to cross.
        :param direction: Follow edges `out`, `in` or `both` ways. A hyperedge has no direction.
        :param types: Cross only relationships of these types.
        :param limit: The most results to return.
        :param timeout: The most seconds to spend on the query.
        """
        return self._access.read(
            lambda view: paths.all_paths(
                Walk.of(view, direction, types),
                source,
                target,
                depth=depth,
                limit=limit,
                timeout=timeout,
            )
        )

    def shortest_path(
        self,
        source: str,
        target: str,
        *,
        depth: int = 6,
        direction: str = "both",
        types: Texts = (),
        timeout: float = TIMEOUT_SECONDS,
    ) -> GraphPaths:
        """Return one shortest path of at most `depth` steps, or none.

        :param source: The entity to start from.
        :param target: The entity to reach.
        :param depth: The most relationships to cross.
        :param direction: Follow edges `out`, `in` or `both` ways. A hyperedge has no direction.
        :param types: Cross only relationships of these types.
        :param timeout: The most seconds to spend on the query.

        Example::

            print(kb.graph.render(kb.graph.shortest_path("Billing", "Ledger"), "mermaid"))
        """
        return self._access.read(
            lambda view: paths.shortest_path(
                Walk.of(view, direction, types), source, target, depth=depth, timeout=timeout
            )
        )

    def find_entities(
        self,
        name: str | None = None,
        *,
        types: Texts = (),
        filter: Texts = (),
        limit: int = 50,
        offset: int = 0,
        timeout: float = TIMEOUT_SECONDS,
    ) -> Subgraph:
        """Return a page of entities.

        :param name: Part of a name.
        :param types: Keep only entities of these types.
        :param filter: Tests on properties, such as `year>=2020`, which must all hold.
        :param limit: The most results to return.
        :param offset: How many results to skip, for the next page.
        :param timeout: The most seconds to spend on the query.

        Example::

            found = kb.graph.find_entities(types="service", filter="tier<=2")
        """
        query = Query.of(types, filter, limit, offset, timeout)
        return self._find(lambda view: finding.find_entities(view, query, name))

    def find_relationships(
        self,
        entity: str | None = None,
        *,
        types: Texts = (),
        filter: Texts = (),
        limit: int = 50,
        offset: int = 0,
        timeout: float = TIMEOUT_SECONDS,
    ) -> Subgraph:
        """Return a page of edges and hyperedges.

        :param entity: Keep only those of which this entity is a member.
        :param types: Keep only relationships of these types.
        :param filter: Tests on properties, such as `year>=2020`, which must all hold.
        :param limit: The most results to return.
        :param offset: How many results to skip, for the next page.
        :param timeout: The most seconds to spend on the query.
        """
        query = Query.of(types, filter, limit, offset, timeout)
        return self._find(lambda view: finding.find_relationships(view, query, entity))

    def export(
        self,
        path: str | os.PathLike[str],
        audience: str,
        *,
        format: str | None = None,
        types: Texts = (),
        limit: int = finding.EXPORT_LIMIT,
        force: bool = False,
    ) -> Exported:
        """Write the graph that `audience` may read: all of it, or nothing if it passes `limit`.

        :param path: The file to write.
        :param audience: Who will read it: public or internal.
        :param format: One of mermaid, dot, graphml and json. By default the file's suffix decides.
        :param types: Keep only entities of these types.
        :param limit: The largest graph to write. A larger one is refused.
        :param force: Replace a file that cdp-index did not write.
        """
        file = output_path(path)
        return self._export(self._access, file, audience, format, types, limit=limit, force=force)

    def render(self, result: "Drawable", format: str) -> str:
        """Return a query's answer as text.

        :param result: What a query of the graph returned.
        :param format: One of mermaid, dot, graphml and json.
        """
        return render(result, format)

    def _find(self, query: Callable[[View], Subgraph]) -> Subgraph:
        def prepare(db: apsw.Connection) -> None:
            finding.index_hot_properties(db, self._access.index.projects(db))

        return self._access.read(query, prepare)
