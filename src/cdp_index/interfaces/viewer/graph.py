"""The graph page. Its address holds all its state, so Back and bookmarks work.

`open` names each expanded entity, and the first is the centre. Each shows one page of its
neighbours, so the picture stays small however many there are.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from cdp_index.api import KnowledgeBase
from cdp_index.errors import NotFoundError, UsageError
from cdp_index.graph.model import Entity
from cdp_index.graph.traversal import Neighborhood
from cdp_index.interfaces.viewer.filters import address
from cdp_index.interfaces.viewer.site import Site, number, text

NEIGHBORS, MOST_OPEN = 12, 12
CARD_WIDTH, CARD_HEIGHT, COLUMN, ROW, MARGIN = 204, 44, 290, 54, 20


class Card(NamedTuple):
    """An entity in the picture, by its top left corner."""

    entity: Entity
    x: int
    y: int
    href: str
    # How many neighbours it has, once it is open.
    total: int | None


class Wire(NamedTuple):
    """The relationships from one entity to another: an SVG path, and a place for their names."""

    path: str
    label: str
    x: int
    y: int
    is_selected: bool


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

    totals = {id: around.total for id, around in opened.items()}
    cards = {
        entity.id: Card(entity, x, y, href(entity.id), totals.get(entity.id))
        for entity, x, y in _places(_columns(opened))
    }
    item = None
    with suppress(NotFoundError):
        item = site.kb.show(selected.entity.id).kind
    return site.render(
        request,
        "graph",
        cards=cards,
        wires=[
            _wire(cards[a], cards[b], types, selected.entity.id in (a, b))
            for (a, b), types in _relations(opened).items()
        ],
        card=(CARD_WIDTH, CARD_HEIGHT),
        width=max(card.x for card in cards.values()) + CARD_WIDTH + 2 * MARGIN,
        height=max(card.y for card in cards.values()) + CARD_HEIGHT + MARGIN,
        selected=selected,
        relationships={each.id: each for each in selected.relationships},
        has_page=item in ("document", "memory", "feedback"),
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


def _columns(opened: dict[str, Neighborhood]) -> dict[int, list[Entity]]:
    """Put what leads to the centre on its left. From there each side grows outwards."""
    centre = next(iter(opened.values())).entity
    columns, placed = defaultdict(list, {0: [centre]}), {centre.id: 0}
    for id, around in opened.items():
        sources = {each.members[0].entity for each in around.relationships}
        for other in (each.entity for each in around.neighbors if each.entity.id not in placed):
            is_left = placed[id] < 0 or (placed[id] == 0 and other.id in sources)
            placed[other.id] = placed[id] + (-1 if is_left else 1)
            columns[placed[other.id]].append(other)
    return columns


def _places(columns: dict[int, list[Entity]]) -> Iterator[tuple[Entity, int, int]]:
    tallest = max(map(len, columns.values()))
    for column, entities in columns.items():
        x = MARGIN + (column - min(columns)) * COLUMN
        top = MARGIN + (tallest - len(entities)) * ROW // 2
        yield from ((entity, x, top + row * ROW) for row, entity in enumerate(entities))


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


def _wire(source: Card, target: Card, types: set[str], is_selected: bool) -> Wire:
    y1, y2 = source.y + CARD_HEIGHT // 2, target.y + CARD_HEIGHT // 2
    x1 = source.x + (CARD_WIDTH if source.x <= target.x else 0)
    x2 = target.x + (CARD_WIDTH if target.x <= source.x else 0)
    bend = x1 + 2 * MARGIN if x1 == x2 else (x1 + x2) // 2
    label = ", ".join(sorted(types)).replace("_", " ")
    path = f"M{x1} {y1}C{bend} {y1} {bend} {y2} {x2} {y2}"
    return Wire(path, label, bend, (y1 + y2) // 2, is_selected)
