"""Reading collections and their items."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, Self

import msgspec

from cdp_index.errors import UsageError
from cdp_index.knowledge.collections.catalog import Declared
from cdp_index.knowledge.collections.checks.rules import Rules
from cdp_index.knowledge.collections.files import read_text
from cdp_index.knowledge.collections.filters import (
    OnMismatch,
    SortMissing,
    TypeMismatchError,
    parse_filters,
    sort_items,
)
from cdp_index.knowledge.collections.items import Diagnostic, Item
from cdp_index.knowledge.collections.patterns import compile_pattern
from cdp_index.knowledge.collections.reach import Reach
from cdp_index.knowledge.collections.storage import Collection
from cdp_index.store.repo.collections import CollectionSettings, Variant

GrepIn = Literal["all", "body", "attributes"]


class CollectionItem(msgspec.Struct, frozen=True, kw_only=True):
    """An item's fields, with its sidecars'. A list leaves `body` out, as None."""

    collection: str
    id: str
    path: str
    attributes: dict[str, Any]
    body: str | None
    # The sidecar that owns each read-only field.
    sidecars: dict[str, str]

    @classmethod
    def of(cls, item: Item, *, body: bool = True) -> Self:
        """Return the public form of a stored item."""
        return cls(
            collection=item.collection,
            id=item.id,
            path=item.path,
            attributes=item.metadata,
            body=item.body if body else None,
            sidecars={field: origin.sidecar or "" for field, origin in item.origins.items()},
        )


class ItemList(msgspec.Struct, frozen=True, kw_only=True):
    """`total` counts the matches before skip and limit. `problems` has what could not be read."""

    items: list[CollectionItem]
    total: int
    problems: list[Diagnostic]


class CollectionSummary(msgspec.Struct, frozen=True, kw_only=True):
    """A collection, with the number of items that the audience may read."""

    name: str
    project: str
    backend: str
    path: str
    items: int
    settings: CollectionSettings


def summarize(reach: Reach, declared: Declared) -> CollectionSummary:
    """Count a collection's items."""
    return CollectionSummary(
        name=declared.name,
        project=declared.project.slug,
        backend="sqlite" if declared.settings.table else "markdown",
        path=declared.path or ".",
        items=sum(isinstance(each, Item) for each in reach.items(Collection(declared))),
        settings=declared.settings,
    )


def read_schemas(declared: Declared) -> dict[str, str]:
    """Return the text of each schema that a collection or its variants name, by path."""
    # This refuses a file that is no schema.
    Rules(declared)
    layers: list[CollectionSettings | Variant] = [declared.settings, *declared.settings.variants]
    paths = [declared.resolve(layer.schema) for layer in layers if layer.schema]
    return {path: read_text(declared.repo, path) for path in paths}


def list_items(
    reach: Reach,
    declared: Declared,
    *,
    filters: str | Sequence[str],
    grep: str | Sequence[str],
    grep_in: GrepIn,
    ignore_case: bool,
    sort: str | None,
    offset: int,
    limit: int | None,
    on_type_mismatch: OnMismatch | None,
    sort_missing: SortMissing | None,
) -> ItemList:
    """Return the items that fit every filter and pattern."""
    if offset < 0 or (limit or 0) < 0:
        raise UsageError("`offset` and `limit` cannot be negative.", "Give 0 or more.")
    settings = declared.settings
    fits = parse_filters(filters, on_type_mismatch or settings.on_type_mismatch)
    holds = _grep([grep] if isinstance(grep, str) else grep, grep_in, ignore_case)
    items, problems = [], []
    for each in reach.items(Collection(declared)):
        try:
            if isinstance(each, Diagnostic):
                problems.append(each)
            elif fits(each.metadata) and holds(each):
                items.append(each)
        except TypeMismatchError as error:
            assert isinstance(each, Item)
            raise TypeMismatchError(f"{each.selector}: {error.message}", error.hint) from None
    if sort:
        items = sort_items(items, sort, sort_missing or settings.sort_missing)
    page = [CollectionItem.of(item, body=False) for item in items[offset:][:limit]]
    return ItemList(items=page, total=len(items), problems=problems)


def _grep(patterns: Sequence[str], where: GrepIn, ignore_case: bool) -> Callable[[Item], bool]:
    # As in grep, ^ and $ mean a line's ends.
    compiled = [compile_pattern(f"(?m){each}", ignore_case=ignore_case) for each in patterns]

    def holds(item: Item) -> bool:
        texts = [] if where == "attributes" else [item.body]
        if compiled and where != "body":
            texts += _texts(item.metadata, "")
        return all(any(map(pattern.search, texts)) for pattern in compiled)

    return holds


def _texts(value: Any, key: str) -> Iterator[str]:
    """Yield each value, alone and as `key: value`."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _texts(inner, name)
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner, key)
    else:
        text = value if isinstance(value, str) else json.dumps(value)
        yield from (text, f"{key}: {text}")
