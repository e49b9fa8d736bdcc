"""What a sidecar must do. README.md, one folder up, has the conventions."""

from collections.abc import Iterator, Set
from typing import Any, Protocol

from cdp_index.knowledge.collections.items import Diagnostic, Pointer

MISSING_RULE = "sidecar-missing"
REPEATED_RULE = "sidecar-repeated"


class Sidecar(Protocol):
    """Finds and decodes the fields that belong to an item. It neither merges nor writes.

    A sidecar that matches by a frontmatter field is given that field's value as the id.
    """

    def open(self) -> None:
        """Do what all items share. Raise DiagnosticError if the whole sidecar is unusable."""

    def path_of(self, item_id: str) -> str:
        """Return the file that holds, or would hold, an item's fields."""

    def read(self, item_id: str) -> dict[str, Any] | None:
        """Return an item's fields, or None if it has none. Raise DiagnosticError for bad ones."""

    def may_hold(self, item_id: str, field: str) -> bool:
        """Say whether an entry that could not be read might have `field`, in any letter case."""

    def position(self, item_id: str, pointer: Pointer) -> tuple[int, int]:
        """Return the line and column of one of an item's values."""

    def orphans(self, item_ids: Set[str]) -> Iterator[Diagnostic]:
        """Yield a warning for each entry that belongs to none of the items."""

    def files(self, item_id: str) -> tuple[str, ...]:
        """Return every path whose change, creation or removal can change what `read` gives."""
