"""A collection as others see it: its backend's items, each composed with its sidecars."""

from collections.abc import Iterator

from cdp_index.collections.backends.markdown import MarkdownBackend
from cdp_index.collections.catalog import Declared
from cdp_index.collections.items import Diagnostic, Item


class Collection:
    """One reading of a collection. Open it again to see later changes."""

    def __init__(self, declared: Declared) -> None:
        self.declared = declared
        self.backend = MarkdownBackend(declared)

    def items(self) -> Iterator[Item | Diagnostic]:
        """Yield every item in id order, and whatever is wrong with how they are stored."""
        yield from self.backend.items()

    def get(self, item_id: str) -> Item:
        """Return one item."""
        return self.backend.get(item_id)
