"""The graph page. Its address holds all its state, so Back and bookmarks work.

`open` names each expanded entity, and the first is the centre. Each shows one page of its
neighbours, so the picture stays small however many there are. static/graph.js draws it.
"""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import Response

from cdp_index.api import KnowledgeBase
from cdp_index.errors import NotFoundError, UsageError
from cdp_index.interfaces.viewer.filters import address
from cdp_index.interfaces.viewer.site import Site, number, text
from cdp_index.knowledge.graph.traversal import Neighborhood
from cdp_index.store.index.kinds import kind_of

NEIGHBORS, MOST_OPEN = 20, 12


def page(site: Site, request: Request) -> Response:
    """Show the open entities and their neighbours, or else where to start."""
    kb, name = site.linked, text(request, "name")
    pages = _open_pages(request)
    if not pages:
        found = kb.graph.find_entities(name, limit=30) if name else None
        hubs = [] if name else kb.unstable.browse.hubs(24)
        return site.render(request, "graph_start", found=found, hubs=hubs)

    relation = text(request, "type")
    opened = _open(kb, pages, relation)
    state = {id: around.offset // NEIGHBORS + 1 for id, around in opened.items()}
    selected = opened.get(text(request, "selected") or "") or list(opened.values())[-1]

    def href(id: str, at: int | None = None) -> str:
        """Return this picture with an entity selected and open at a page. Page 0 closes it."""
        after = state | {id: state.get(id, 1) if at is None else at}
        if len(after) > MOST_OPEN:
            after = {id: 1}
        entries = [each if n == 1 else f"{each}~{n}" for each, n in after.items() if n]
        return address("/graph", open=entries, selected=id if after[id] else None, type=relation)

    has_page = False
    with suppress(NotFoundError):
        kind = kind_of(site.kb.show(selected.entity.id).kind)
        has_page = kind.is_in_graph and not kind.is_graph_record
    return site.render(
        request,
        "graph",
        picture=_picture(opened, selected.entity.id, href),
        selected=selected,
        relationships={each.id: each for each in selected.relationships},
        has_page=has_page,
        state=state,
        last_page=max(-(-selected.total // NEIGHBORS), 1),
        href=href,
    )


def _open(
    kb: KnowledgeBase, pages: dict[str, int], relation: str | None
) -> dict[str, Neighborhood]:
    opened: dict[str, Neighborhood] = {}
    # Turning a page or collapsing an entity takes away what was opened beyond it.
    reached: set[str] = set()
    for reference, at in pages.items():
        if not opened or reference in reached:
            around = kb.graph.get_neighbors(
                reference, types=relation or (), limit=NEIGHBORS, offset=(at - 1) * NEIGHBORS
            )
            opened[around.entity.id] = around
            reached.update(each.entity.id for each in around.neighbors)
    return opened


def _open_pages(request: Request) -> dict[str, int]:
    """Return the page of each open entity. `page` turns the selected one's."""
    entries = request.query_params.getlist("open")
    if len(entries) > MOST_OPEN:
        raise UsageError(f"At most {MOST_OPEN} entities can be open.", "Start from one of them.")
    pages = {}
    for entry in filter(None, entries):
        reference, _, at = entry.rpartition("~")
        is_paged = reference and at.isdecimal() and len(at) < 7
        pages[reference if is_paged else entry] = max(int(at), 1) if is_paged else 1
    if (turned := number(request, "page")) and (selected := text(request, "selected")) in pages:
        pages[selected or ""] = turned
    return pages


def _picture(
    opened: dict[str, Neighborhood], selected: str, href: Callable[[str], str]
) -> dict[str, object]:
    """Return what the browser draws. A node follows its `parent`, whose opening showed it."""
    nodes: dict[str, dict[str, object]] = {}
    for id, around in opened.items():
        for entity in (around.entity, *(each.entity for each in around.neighbors)):
            if entity.id not in nodes:
                nodes[entity.id] = {
                    "id": entity.id,
                    "name": (entity.name or entity.id)[:300],
                    "type": entity.type,
                    "parent": None if entity.id == id else id,
                    "is_open": entity.id in opened,
                    "href": href(entity.id),
                }
    edges = [
        {"from": source, "to": target, "types": sorted(types)}
        for (source, target), types in _relations(opened).items()
    ]
    return {"selected": selected, "nodes": list(nodes.values()), "edges": edges}


def _relations(opened: dict[str, Neighborhood]) -> dict[tuple[str, str], set[str]]:
    """Return the types of the relationships from one entity to another."""
    types = defaultdict(set)
    for id, around in opened.items():
        relationships = {each.id: each for each in around.relationships}
        for neighbor in around.neighbors:
            other = neighbor.entity.id
            for each in (relationships[via] for via in neighbor.via):
                ends = (other, id) if each.members[0].entity == other else (id, other)
                types[ends].add(each.type)
    return types
