"""`graph export`: one audience's graph, as a file."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from cdp_index.knowledge.graph.finding import Subgraph, whole_graph
from cdp_index.knowledge.graph.formats import render
from cdp_index.knowledge.graph.model import Source
from cdp_index.sharing.export import chosen_format, outward
from cdp_index.sharing.output import generate
from cdp_index.store.index.access import Access
from cdp_index.store.records.results import Exported

_SUFFIXES = {
    ".mmd": "mermaid", ".mermaid": "mermaid", ".dot": "dot", ".gv": "dot",
    ".graphml": "graphml", ".json": "json",
}  # fmt: skip


def export_graph(
    access: Access,
    file: Path,
    audience: str,
    format: str | None,
    types: str | Iterable[str],
    *,
    limit: int,
    force: bool,
) -> Exported:
    """Write the entities of `types` that `audience` may read, and their relationships."""
    access, format = outward(access, audience), chosen_format(file, format, _SUFFIXES)
    graph = access.read(lambda view: whole_graph(view, types, limit))
    if access.audience == "public":
        graph = _for_anyone(graph)
    content = render(graph, format).encode()

    def write(draft: Path) -> None:
        draft.write_bytes(content)

    counts = {"entity": len(graph.entities), "relationship": len(graph.relationships)}
    changed = generate(access, file, write, force=force)
    return Exported(file, format, access.audience, counts, changed)


def _for_anyone(graph: Subgraph) -> Subgraph:
    """Leave out where each part came from, and the aliases that frontmatter gave."""

    def bare(source: Source) -> Source:
        return Source(source.provenance, None, None, None)

    entities = tuple(
        replace(
            entity,
            source=bare(entity.source),
            aliases=() if entity.source.provenance == "derived" else entity.aliases,
            observations=tuple(replace(o, source=bare(o.source)) for o in entity.observations),
        )
        for entity in graph.entities
    )
    links = tuple(replace(link, source=bare(link.source)) for link in graph.relationships)
    return replace(graph, entities=entities, relationships=links)
