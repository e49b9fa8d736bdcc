"""Bounding the work that `$ref`s ask for. The validator has no limit, and lets a loop pass all."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

MAX_CHAIN = 64
MAX_TARGETS = 1000
MAX_SUBSCHEMAS = 10_000
MAX_REPEATS = 100_000

# Keywords whose schemas apply to the same value, and to a part of it. Recursion through a part
# ends where the value does.
_SAME = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies")
_NAMED = ("properties", "prefixItems")
_REST = ("additionalProperties", "unevaluatedProperties", "additionalItems", "unevaluatedItems")
_EVERY = ("patternProperties", "propertyNames", "items", "contains")
_MAPS = ("dependentSchemas", "dependencies", "properties", "patternProperties")

_Key = tuple[str, str]


class _Node(msgspec.Struct, eq=False):
    """A subschema, with those that it applies to the same value and to that value's parts."""

    same: list["_Node"] = []
    named: dict[str | int, "_Node"] = {}
    rest: list["_Node"] = []
    every: list["_Node"] = []
    size: int = 1


class References:
    """The graph below `root`, a resolved reference. Raises ValueError for a loop or explosion."""

    def __init__(self, root: Any) -> None:
        self._root = _Node()
        self._targets: dict[_Key, _Node] = {}
        self._pending = [(self._root, root.contents, root.resolver)]
        while self._pending:
            self._fill(*self._pending.pop(), (), 0)

    def runs_away(self, value: Any) -> bool:
        """Say whether alternatives that recurse would multiply, level by level, in `value`."""
        if not self._targets or not _is_deeper(value, 2):
            return False
        totals: dict[tuple[_Node, int], int] = {}

        def steps(node: _Node, value: Any) -> int:
            if not isinstance(value, dict | list):
                return 0
            if (node, id(value)) not in totals:
                total = 1 + sum(steps(each, value) for each in node.same)
                for key, part in _entries(value):
                    own = [node.named[key]] if key in node.named else node.rest
                    total += sum(steps(each, part) for each in (*own, *node.every))
                totals[node, id(value)] = total
            return totals[node, id(value)]

        try:
            return steps(self._root, value) - len(totals) > MAX_REPEATS
        except RecursionError:
            return True

    def _fill(
        self, node: _Node, schema: Any, resolver: Any, trail: tuple[_Key, ...], depth: int
    ) -> _Node:
        if not isinstance(schema, dict):
            return node
        if depth > MAX_CHAIN:
            raise ValueError(f"its `$ref`s nest more than {MAX_CHAIN} deep")
        for keyword, key, child, inner in _children(schema, resolver):
            if keyword in _SAME:
                node.same.append(self._fill(_Node(), child, inner, trail, depth + 1))
                continue
            self._pending.append((part := _Node(), child, inner))
            if keyword in _NAMED:
                node.named[key] = part
            else:
                (node.rest if keyword in _REST else node.every).append(part)
        for keyword in ("$ref", "$dynamicRef"):
            if isinstance(reference := schema.get(keyword), str):
                node.same.append(self._follow(reference, resolver, trail, depth + 1))
        node.size += sum(each.size for each in node.same)
        if node.size > MAX_SUBSCHEMAS:
            raise ValueError(f"it applies more than {MAX_SUBSCHEMAS:,} subschemas to one value")
        return node

    def _follow(self, reference: str, resolver: Any, trail: tuple[_Key, ...], depth: int) -> _Node:
        key = resolver.base_uri, reference
        if key in trail:
            raise ValueError(f"the `$ref` {reference[:80]!r} leads back to itself")
        if key not in self._targets:
            if len(self._targets) >= MAX_TARGETS:
                raise ValueError(f"it has more than {MAX_TARGETS:,} different `$ref`s")
            to = resolver.lookup(reference)
            self._targets[key] = self._fill(_Node(), to.contents, to.resolver, (*trail, key), depth)
        return self._targets[key]


def _children(schema: dict[str, Any], resolver: Any) -> Iterator[tuple[str, Any, Any, Any]]:
    """Yield each subschema after its keyword and key, with the resolver of its references."""
    for keyword, value in schema.items():
        if keyword in (*_SAME, *_NAMED, *_REST, *_EVERY):
            is_several = keyword in _MAPS or isinstance(value, list)
            for key, child in _entries(value if is_several else [value]):
                if isinstance(child, dict):
                    base = child.get("$id")
                    inner = resolver.lookup(base).resolver if isinstance(base, str) else resolver
                    yield keyword, key, child, inner


def _entries(value: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(value, dict):
        return value.items()
    return enumerate(value) if isinstance(value, list) else ()


def _is_deeper(value: Any, levels: int) -> bool:
    parts = (part for _, part in _entries(value) if isinstance(part, dict | list))
    return any(levels == 1 or _is_deeper(part, levels - 1) for part in parts)
