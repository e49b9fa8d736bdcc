"""A part of the graph as Mermaid, DOT, GraphML or JSON. Names stay text in each."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple
from xml.etree import ElementTree

import msgspec

from cdp_index.errors import UsageError
from cdp_index.knowledge.graph.events import EDGE_ROLES
from cdp_index.knowledge.graph.finding import Subgraph
from cdp_index.knowledge.graph.model import Entity, Relationship
from cdp_index.knowledge.graph.paths import GraphPaths
from cdp_index.knowledge.graph.traversal import Neighborhood
from cdp_index.store.index.items import as_json
from cdp_index.store.records.inert import clean

Drawable = Subgraph | Neighborhood | GraphPaths

_GRAPHML_KEYS = (
    "label", "kind", "type", "project", "visibility", "provenance", "path", "line", "properties",
)  # fmt: skip
# Mermaid reads HTML, Markdown, icons, directives and `direction TB` even between quotes.
_MERMAID_SYNTAX = re.compile(r"[^\w ,.'/-]|_|(?<=direction) ")
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")


class _Node(NamedTuple):
    label: str
    # None for a member that the result names but does not hold.
    record: Entity | Relationship | None


class _Line(NamedTuple):
    source: str
    target: str
    label: str
    # None for the line from a hyperedge to a member.
    record: Relationship | None


def render(result: Drawable, format: str) -> str:
    """Return `result` as text in `format`. A hyperedge is drawn as a node, with a line per role."""
    format = format.strip().lower()
    if format == "json":
        return msgspec.json.format(as_json(result)) + "\n"
    if format not in _WRITERS:
        raise UsageError(f"There is no format {format!r}.", "Use mermaid, dot, graphml or json.")
    return _WRITERS[format](*_drawing(*_parts(result)))


def is_edge(link: Relationship) -> bool:
    """Say whether `link` leads from a source to a target."""
    return tuple(member.role for member in link.members) == EDGE_ROLES


def _parts(result: Drawable) -> tuple[Iterable[Entity], Iterable[Relationship]]:
    if isinstance(result, Subgraph):
        return result.entities, result.relationships
    if isinstance(result, Neighborhood):
        return [result.entity, *(each.entity for each in result.neighbors)], result.relationships
    links = {link.id: link for path in result.paths for link in path.relationships}
    return [entity for path in result.paths for entity in path.entities], links.values()


def _drawing(
    entities: Iterable[Entity], links: Iterable[Relationship]
) -> tuple[dict[str, _Node], list[_Line]]:
    nodes = {entity.id: _Node(entity.name or entity.id, entity) for entity in entities}
    lines = []
    for link in links:
        for member in link.members:
            nodes.setdefault(member.entity, _Node(member.name or member.entity, None))
        if is_edge(link):
            lines.append(_Line(link.members[0].entity, link.members[1].entity, link.type, link))
        else:
            nodes[link.id] = _Node(link.type, link)
            lines += [_Line(link.id, each.entity, each.role, None) for each in link.members]
    return nodes, lines


def _mermaid(nodes: dict[str, _Node], lines: list[_Line]) -> str:
    def quoted(text: str) -> str:
        coded = _MERMAID_SYNTAX.sub(lambda found: f"#{ord(found[0])};", clean(text))
        return f'"{coded or " "}"'

    # The ids keep diffs small, and let `forget` find a file that holds a record.
    names = {key: "n" + re.sub(r"[^a-z0-9]", lambda c: f"_{ord(c[0])}_", key) for key in nodes}
    rows = ["flowchart LR"]
    for key, node in nodes.items():
        left, right = ("{{", "}}") if isinstance(node.record, Relationship) else ("[", "]")
        rows.append(f"    {names[key]}{left}{quoted(node.label)}{right}")
    for line in lines:
        arrow = "-->" if line.record else "---"
        rows.append(f"    {names[line.source]} {arrow}|{quoted(line.label)}| {names[line.target]}")
    return "\n".join(rows) + "\n"


def _dot(nodes: dict[str, _Node], lines: list[_Line]) -> str:
    def quoted(text: str) -> str:
        # Graphviz reads HTML entities even between quotes.
        escaped = clean(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        return f'"{escaped}"'

    rows = ["digraph knowledge {", "    rankdir=LR;", "    node [shape=box];"]
    for key, node in nodes.items():
        shape = ", shape=hexagon" if isinstance(node.record, Relationship) else ""
        rows.append(f"    {quoted(key)} [label={quoted(node.label)}{shape}];")
    for line in lines:
        ends, plain = f"{quoted(line.source)} -> {quoted(line.target)}", ", dir=none"
        rows.append(f"    {ends} [label={quoted(line.label)}{'' if line.record else plain}];")
    return "\n".join([*rows, "}\n"])


def _graphml(nodes: dict[str, _Node], lines: list[_Line]) -> str:
    add = ElementTree.SubElement

    def describe(element: ElementTree.Element, scope: str, values: dict[str, str | None]) -> None:
        for key, value in values.items():
            if value is not None:
                text = _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], value)
                add(element, "data", key=f"{scope}_{key}").text = text

    root = ElementTree.Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    for scope in ("node", "edge"):
        for key in _GRAPHML_KEYS:
            kind = "int" if key == "line" else "string"
            declared = {"id": f"{scope}_{key}", "for": scope, "attr.name": key, "attr.type": kind}
            add(root, "key", declared)
    graph = add(root, "graph", edgedefault="directed")
    for key, node in nodes.items():
        kind = "hyperedge" if isinstance(node.record, Relationship) else "entity"
        values = {"label": node.label, "kind": kind, **_attributes(node.record)}
        describe(add(graph, "node", id=key), "node", values)
    for at, line in enumerate(lines):
        key, kind = (line.record.id, "edge") if line.record else (f"member{at}", "member")
        values = {"label": line.label, "kind": kind, **_attributes(line.record)}
        describe(add(graph, "edge", id=key, source=line.source, target=line.target), "edge", values)
    ElementTree.indent(root)
    # ASCII, with references for the rest, reads the same through any pipe or console.
    body = ElementTree.tostring(root, "us-ascii").decode()
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def _attributes(record: Entity | Relationship | None) -> dict[str, str | None]:
    if record is None:
        return {}
    return {
        "type": record.type,
        "project": record.project,
        "visibility": record.visibility,
        "provenance": record.source.provenance,
        "path": record.source.path,
        "line": str(record.source.line) if record.source.line else None,
        "properties": as_json(record.properties) if record.properties else None,
    }


_WRITERS: dict[str, Callable[[dict[str, _Node], list[_Line]], str]] = {
    "mermaid": _mermaid,
    "dot": _dot,
    "graphml": _graphml,
}
