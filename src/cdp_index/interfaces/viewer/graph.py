"""The graph page. Its address holds all its state, so Back and bookmarks work.

`open` names each expanded entity, and the first is the centre. Each shows one page of its
neighbours, so the picture stays small however many there are. static/graph.js draws it.
"""

from contextlib import suppress

from starlette.requests import Request
from starlette.responses import Response

from cdp_index.api import KnowledgeBase
from cdp_index.errors import NotFoundError, UsageError
from cdp_index.interfaces.viewer.filters import address
from cdp_index.interfaces.viewer.graph_picture import has_roles, picture
from cdp_index.interfaces.viewer.site import Site, number, text
from cdp_index.knowledge.graph.traversal import Neighborhood
from cdp_index.store.index.kinds import kind_of

NEIGHBORS, MOST_OPEN, MOST_OBSERVATIONS = 20, 12, 200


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
        closed = set() if at is None else _beyond(opened, id)
        after = {each: n for each, n in state.items() if each not in closed}
        after[id] = state.get(id, 1) if at is None else at
        if len(after) > MOST_OPEN:
            after = {id: 1}
        entries = [each if n == 1 else f"{each}~{n}" for each, n in after.items() if n]
        return address("/graph", open=entries, selected=id if after[id] else None, type=relation)

    def filtered(type: str | None) -> str:
        """Return this picture with one type of relationship, or all. Every entity stays open."""
        return address("/graph", open=list(state), selected=selected.entity.id, type=type)

    has_page = False
    with suppress(NotFoundError):
        kind = kind_of(site.kb.show(selected.entity.id).kind)
        has_page = kind.is_in_graph and not kind.is_graph_record
    return site.render(
        request,
        "graph",
        picture=picture(opened, selected.entity.id, href),
        selected=selected,
        entity=kb.graph.get_entity(selected.entity.id, history=True),
        most_observations=MOST_OBSERVATIONS,
        relationships={each.id: each for each in selected.relationships},
        with_roles={each.id: each for each in selected.relationships if has_roles(each)},
        beyond=_beyond(opened, selected.entity.id),
        filtered=filtered,
        has_page=has_page,
        state=state,
        last_page=max(-(-selected.total // NEIGHBORS), 1),
        href=href,
    )


def _open(
    kb: KnowledgeBase, pages: dict[str, int], relation: str | None
) -> dict[str, Neighborhood]:
    opened: dict[str, Neighborhood] = {}
    for reference, at in pages.items():
        try:
            around = kb.graph.get_neighbors(
                reference, types=relation or (), limit=NEIGHBORS, offset=(at - 1) * NEIGHBORS
            )
        except NotFoundError:
            # A bookmark outlives any entity but its centre.
            if not opened:
                raise
        else:
            opened[around.entity.id] = around
    return opened


def _beyond(opened: dict[str, Neighborhood], start: str) -> set[str]:
    """Return what was opened only by way of `start`. Collapsing it or turning its page ends it."""
    leaving, shown_by = {start}, dict[str, set[str]]()
    for id, around in opened.items():
        if id in shown_by and shown_by[id] <= leaving:
            leaving.add(id)
        for neighbor in around.neighbors:
            shown_by.setdefault(neighbor.entity.id, set()).add(id)
    return leaving - {start}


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
