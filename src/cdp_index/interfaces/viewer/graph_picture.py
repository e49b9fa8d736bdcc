"""What static/graph.js draws: the open entities, their neighbours and what joins them."""

from collections import defaultdict
from collections.abc import Callable, Mapping

import msgspec

from cdp_index.knowledge.graph.model import Relationship
from cdp_index.knowledge.graph.traversal import Neighborhood

# How many members one relationship brings into the picture.
MOST_MEMBERS = 20


class Node(msgspec.Struct, frozen=True, kw_only=True):
    """An entity, or a relationship with roles. It is placed near `parent`, which showed it."""

    id: str
    name: str
    parent: str | None
    type: str = ""
    href: str | None = None
    is_open: bool = False
    is_relationship: bool = False


def has_roles(relationship: Relationship) -> bool:
    """Say whether a relationship is more than an arrow from a source to a target."""
    return [member.role for member in relationship.members] != ["source", "target"]


def picture(
    opened: Mapping[str, Neighborhood], selected: str, href: Callable[[str], str]
) -> dict[str, object]:
    """Return the nodes, each after its parent, and the lines between them."""
    nodes: dict[str, Node] = {}
    entities = {
        entity.id: entity
        for around in opened.values()
        for entity in (around.entity, *(each.entity for each in around.neighbors))
    }

    def add(id: str, name: str | None, parent: str | None) -> None:
        if id not in nodes:
            nodes[id] = Node(
                id=id,
                name=(name or id)[:300],
                parent=parent,
                type=entities[id].type if id in entities else "",
                href=href(id),
                is_open=id in opened,
            )

    for id, around in opened.items():
        add(id, around.entity.name, None)
        arrows = {each.id for each in around.relationships if not has_roles(each)}
        for neighbor in around.neighbors:
            if arrows.intersection(neighbor.via):
                add(neighbor.entity.id, neighbor.entity.name, id)
        on_page = {each.entity.id for each in around.neighbors}
        for each in filter(has_roles, around.relationships):
            node = Node(id=each.id, name=each.type, parent=id, is_relationship=True)
            nodes.setdefault(each.id, node)
            for place, member in enumerate(each.members):
                if place < MOST_MEMBERS or member.entity in on_page:
                    add(member.entity, member.name, each.id)
    return {
        "selected": selected,
        "nodes": msgspec.to_builtins(list(nodes.values())),
        "edges": _lines(opened, nodes),
    }


def _lines(opened: Mapping[str, Neighborhood], nodes: Mapping[str, Node]) -> list[object]:
    """Return an arrow with its types for each joined pair, and a line with each member's roles."""
    words = defaultdict(set)
    for around in opened.values():
        for each in around.relationships:
            if has_roles(each):
                for member in each.members:
                    words[each.id, member.entity].add(member.role)
            else:
                words[each.members[0].entity, each.members[1].entity].add(each.type)
    return [
        {"from": start, "to": end, "words": sorted(some), "is_role": nodes[start].is_relationship}
        for (start, end), some in words.items()
        if start in nodes and end in nodes
    ]
