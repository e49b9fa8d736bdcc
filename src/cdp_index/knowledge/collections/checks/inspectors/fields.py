"""`object_fields`: which fields items have, of what types, with what values and from where."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from cdp_index.knowledge.collections.checks.inspectors.counts import tally
from cdp_index.knowledge.collections.items import Item

COMMON_VALUES = 10
MAX_DEPTH = 4
_TYPES = {
    str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object",
}  # fmt: skip


class CommonValue(msgspec.Struct, frozen=True):
    """A value, and how many items have it."""

    value: Any
    count: int


class FieldProfile(msgspec.Struct, frozen=True):
    """One field, by its dotted name. The entries of a list count as its values."""

    field: str
    present: int
    types: dict[str, int]
    distinct: int
    common: list[CommonValue]
    # `frontmatter`, `table` or `sidecar NAME`.
    origins: dict[str, int]


def type_of(value: object) -> str:
    """Return JSON Schema's name for the type of `value`."""
    return "null" if value is None else _TYPES.get(type(value), "string")


def object_fields(items: Sequence[Item]) -> list[FieldProfile]:
    """Profile every field, commonest first."""
    found: defaultdict[tuple[str, ...], list[tuple[Any, str]]] = defaultdict(list)
    for item in items:
        own = "table" if item.file is None else "frontmatter"
        for pointer, value in _walk(item.metadata, ()):
            sidecar = item.origin_of(pointer).sidecar
            found[pointer].append((value, f"sidecar {sidecar}" if sidecar else own))
    order = sorted(found, key=lambda pointer: (-len(found[pointer]), pointer))
    return [_profile(".".join(pointer), found[pointer]) for pointer in order]


def _walk(
    fields: Mapping[str, Any], above: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in fields.items():
        yield (*above, key), value
        if isinstance(value, dict) and len(above) + 1 < MAX_DEPTH:
            yield from _walk(value, (*above, key))


def _profile(field: str, uses: list[tuple[Any, str]]) -> FieldProfile:
    # Counted as JSON, since Python holds 1 and True to be the same key.
    values = Counter(
        spelling
        for value, _ in uses
        if not isinstance(value, dict)
        for spelling in {
            json.dumps(entry, sort_keys=True, default=str)
            for entry in (value if isinstance(value, list) else [value])
        }
    )
    common = sorted(values.items(), key=lambda pair: (-pair[1], pair[0]))[:COMMON_VALUES]
    return FieldProfile(
        field=field,
        present=len(uses),
        types=tally(type_of(value) for value, _ in uses),
        distinct=len(values),
        common=[CommonValue(json.loads(spelling), count) for spelling, count in common],
        origins=tally(origin for _, origin in uses),
    )
