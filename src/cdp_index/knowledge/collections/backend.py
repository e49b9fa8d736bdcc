"""What a store of items must do. README.md, beside this file, has the conventions."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

from cdp_index.knowledge.collections.items import Diagnostic, Item


class Backend(Protocol):
    """Owns the identity and the bytes of one collection's items. It validates nothing.

    Methods other than `items` raise DiagnosticError, or NotFoundError for an unknown id.
    """

    def items(self) -> Iterator[Item | Diagnostic]:
        """Yield every item in id order, or in its place the reason why it cannot be read."""

    def get(self, item_id: str) -> Item:
        """Return one item."""

    def draft(self, item_id: str, metadata: Mapping[str, Any], body: str) -> Item:
        """Return the item that `add` would make, or raise if the id is taken or unusable."""

    def add(self, item: Item) -> None:
        """Store a draft."""

    def update(
        self,
        item_id: str,
        values: Mapping[tuple[str, ...], Any],
        unset: Sequence[tuple[str, ...]],
        body: str | None,
    ) -> None:
        """Set and remove fields by pointer, and replace the body if given. All else is kept."""

    def delete(self, item_id: str) -> None:
        """Remove an item."""
