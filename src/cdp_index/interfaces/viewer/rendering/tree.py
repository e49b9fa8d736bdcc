"""Markdown as a tree, each node of which knows its line."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pyromark

from cdp_index.knowledge.documents.passages import line_starts

# Nodes are written by recursion, so what is nested deeper joins its parent.
_DEEPEST = 40
_OPTIONS = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_WIKILINKS
    | pyromark.Options.ENABLE_MATH
)


@dataclass(slots=True)
class Node:
    """`kind` and `value` are the parser's. Links and formulas also keep how they were `written`."""

    kind: str
    value: Any = None
    line: int = 0
    children: list["Node"] = field(default_factory=list)
    written: str = ""

    @property
    def text(self) -> str:
        """The words, without markup."""
        if self.kind in ("Text", "Code", "InlineMath"):
            return str(self.value)
        return " " if self.kind.endswith("Break") else "".join(n.text for n in self.children)


def parse(body: str, first_line: int) -> list[Node]:
    """Return the blocks of `body`, which starts at `first_line` of its file."""
    source, opened = body.encode(), [Node("Document")]
    starts = line_starts(source)
    events: Iterable[tuple[Any, Any]] = pyromark.events_with_range(body, options=_OPTIONS)
    for event, span in events:
        kind, value = _pair(event)
        if kind == "End":
            opened.pop()
            continue
        start, end = span["start"], span["end"]
        node = Node(*_pair(value)) if kind == "Start" else Node(kind, value)
        node.line = first_line + bisect_right(starts, start) - 1
        if node.kind in ("Link", "Image", "InlineMath", "DisplayMath"):
            node.written = source[start : min(end, start + 2000)].decode(errors="replace")
        # Prices, as in $5-$10, and variables, as in $HOME/$USER.
        if kind == "InlineMath" and source[end : end + 1].isalnum():
            node = Node("Text", f"${value}$", node.line)
        if len(opened) <= _DEEPEST or kind != "Start":
            _append(opened[-1].children, node)
        if kind == "Start":
            opened.append(node if len(opened) <= _DEEPEST else opened[-1])
    return opened[0].children


def _pair(event: Any) -> tuple[str, Any]:
    return (event, None) if isinstance(event, str) else next(iter(event.items()))


def _append(siblings: list[Node], node: Node) -> None:
    """Join the pieces of a text, which the parser cuts at each sign that might have been markup."""
    last = siblings[-1] if siblings else None
    if last and last.kind == node.kind and node.kind in ("Text", "Html"):
        # Taking the string out first lets Python extend it in place.
        joined, last.value = last.value, None
        joined += node.value
        last.value = joined
    else:
        siblings.append(node)
