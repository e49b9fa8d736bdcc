"""The part of a note that an embed names: a section, a block, or one of Dendron's ranges."""

import re

from cdp_index.interfaces.viewer.rendering.tree import Node
from cdp_index.knowledge.documents.dialects import github_slug

# Obsidian and Dendron name a block by ending it with ^name.
BLOCK_ID = re.compile(r"(?:\A| )(\^[\w-]+)\Z")


def part(blocks: list[Node], fragment: str) -> list[Node]:
    """Return the blocks that `fragment` names, which is none if it names no place."""
    if not fragment:
        return blocks
    first, _, last = fragment.partition(":#")
    # Dendron's offset, as in #usage,1, leaves the heading out.
    name, has_offset = re.subn(r",\d+\Z", "", first.rpartition("#")[2])
    if name == "^begin":
        return blocks[: _end(blocks, -1, last or "*")]
    if (start := _find(blocks, name, 0)) is None:
        return []
    block = blocks[start]
    if last or block.kind == "Heading":
        return blocks[start + has_offset : _end(blocks, start, last)]
    if block.text.strip().lower() == name.lower():
        return blocks[start - 1 : start]
    if block.kind == "List":
        items = [item for item in block.children if _has_id(item, name)]
        return [Node("List", block.value, block.line, items)]
    return [block]


def _end(blocks: list[Node], start: int, name: str) -> int | None:
    if name in ("", "*"):
        level = "H6" if name else blocks[start].value["level"]
        headings = (n for n in range(start + 1, len(blocks)) if blocks[n].kind == "Heading")
        return next((n for n in headings if blocks[n].value["level"] <= level), None)
    end = _find(blocks, name, start + 1)
    return end if end is None or blocks[end].kind == "Heading" else end + 1


def _find(blocks: list[Node], name: str, start: int) -> int | None:
    def is_named(block: Node) -> bool:
        if name.startswith("^"):
            return _has_id(block, name)
        return block.kind == "Heading" and github_slug(BLOCK_ID.sub("", block.text)) == github_slug(
            name.strip()
        )

    return next((n for n in range(start, len(blocks)) if is_named(blocks[n])), None)


def _has_id(node: Node, name: str) -> bool:
    found = BLOCK_ID.search(node.value) if node.kind == "Text" else None
    return (
        found[1].lower() == name.lower() if found else any(_has_id(n, name) for n in node.children)
    )
