"""Refusing `$ref`s that would never end. The validator would let a loop pass every item."""

from collections.abc import Iterator
from typing import Any

MAX_CHAIN = 64
MAX_TARGETS = 1000
MAX_SUBSCHEMAS = 10_000

# Keywords whose schemas apply to the same value, and to a part of it. Recursion through a part
# ends where the value does.
_SAME = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies")
_PART = (
    "properties", "patternProperties", "additionalProperties", "unevaluatedProperties",
    "propertyNames", "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains",
)  # fmt: skip
_MAPS = ("dependentSchemas", "dependencies", "properties", "patternProperties")


def refuse_runaways(root: Any) -> None:
    """Raise ValueError for a loop or an explosion below `root`, a resolved reference."""
    sizes: dict[tuple[str, str], int] = {}
    pending = [(root.contents, root.resolver)]

    def size(schema: Any, resolver: Any, trail: tuple[tuple[str, str], ...], depth: int) -> int:
        """Count the subschemas that apply to one value."""
        if not isinstance(schema, dict):
            return 1
        if depth > MAX_CHAIN:
            raise ValueError(f"its `$ref`s nest more than {MAX_CHAIN} deep")
        pending.extend(_children(schema, resolver, _PART))
        total = 1 + sum(
            size(*each, trail, depth + 1) for each in _children(schema, resolver, _SAME)
        )
        for keyword in ("$ref", "$dynamicRef"):
            if isinstance(reference := schema.get(keyword), str):
                total += follow(reference, resolver, trail, depth + 1)
        if total > MAX_SUBSCHEMAS:
            raise ValueError(f"it applies more than {MAX_SUBSCHEMAS:,} subschemas to one value")
        return total

    def follow(
        reference: str, resolver: Any, trail: tuple[tuple[str, str], ...], depth: int
    ) -> int:
        key = resolver.base_uri, reference
        if key in trail:
            raise ValueError(f"the `$ref` {reference[:80]!r} leads back to itself")
        if key not in sizes:
            if len(sizes) > MAX_TARGETS:
                raise ValueError(f"it has more than {MAX_TARGETS:,} different `$ref`s")
            target = resolver.lookup(reference)
            sizes[key] = size(target.contents, target.resolver, (*trail, key), depth)
        return sizes[key]

    while pending:
        size(*pending.pop(), (), 0)


def _children(
    schema: dict[str, Any], resolver: Any, keywords: tuple[str, ...]
) -> Iterator[tuple[Any, Any]]:
    for keyword in keywords:
        value = schema.get(keyword)
        if keyword in _MAPS and isinstance(value, dict):
            value = list(value.values())
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, dict):
                base = child.get("$id")
                yield child, resolver.lookup(base).resolver if isinstance(base, str) else resolver
