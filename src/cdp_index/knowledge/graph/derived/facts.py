"""What one source says: a document, an atom or a source file."""

from typing import NamedTuple

import msgspec

from cdp_index.store.index.items import stable_id
from cdp_index.store.records.audiences import strictest
from cdp_index.store.repo.sections import Visibility


class Node(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A derived entity. `item`, `path` and `line` say where it came from."""

    uuid: str
    project: str
    name: str
    type: str
    visibility: Visibility
    item: str | None
    path: str | None
    line: int | None
    at: str = ""
    properties: str = "{}"
    aliases: tuple[str, ...] = ()
    # What references can call it, as in `knowledge/documents/targets.py`.
    keys: tuple[str, ...] = ()


class Target(NamedTuple):
    """An entity that is there already."""

    uuid: str
    visibility: Visibility
    path: str = ""


class Facts:
    """The edges and observations that start at `node`, and what they depend on."""

    def __init__(self, source: str, node: Node) -> None:
        self.source, self.node = source, node
        # The level and the first line of each type and target.
        self.edges: dict[tuple[str, str], tuple[Visibility, int | None]] = {}
        # Category, content and line.
        self.observations: list[tuple[str, str, int]] = []
        # The keys that were looked up. If one's item changes, this source is derived again.
        self.wants: set[str] = set()
        # Entities such as tags, which last as long as any source names them.
        self.claims: dict[str, Node] = {}

    def relate(
        self, type: str, target: Target, line: int | None, floor: Visibility = "public"
    ) -> None:
        """Add an edge, as guarded as both its ends and at least as `floor`."""
        if target.uuid != self.node.uuid and (type, target.uuid) not in self.edges:
            level = strictest(self.node.visibility, target.visibility, floor)
            self.edges[type, target.uuid] = level, line

    def shared(
        self, type: str, name: str, line: int | None, floor: Visibility = "public"
    ) -> Target:
        """Claim the entity that all sources mean by this type and name."""
        own, uuid = self.node, stable_id(type, name)
        level = strictest(own.visibility, floor)
        return self.claim(Node(uuid, own.project, name, type, level, own.item, own.path, line))

    def claim(self, node: Node) -> Target:
        """Keep `node` in the graph for as long as this source says so."""
        self.claims.setdefault(node.uuid, node)
        return Target(node.uuid, node.visibility)
