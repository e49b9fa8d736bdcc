"""Finding an item's entry in a sidecar by a frontmatter field, such as `slug`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from cdp_index.knowledge.collections.items import MISSING, Diagnostic, Item, pointer_of, value_at
from cdp_index.knowledge.collections.sidecars.sidecar import MISSING_RULE, REPEATED_RULE
from cdp_index.knowledge.collections.tables import id_of


class Match(msgspec.Struct, frozen=True):
    """The field that one sidecar's rows are found by."""

    sidecar: str
    field: str
    is_required: bool

    def key(self, frontmatter: Mapping[str, Any]) -> str | None:
        """Return the field's value as a row's key, if it is text or a number."""
        value = value_at(frontmatter, self.field)
        return None if isinstance(value, bool) else id_of(value)

    def lacking(self, item: Item) -> Diagnostic:
        """Say why an item has no key."""
        is_absent = value_at(item.metadata, self.field) in (MISSING, None, "")
        return item.finding(
            MISSING_RULE,
            f"The sidecar {self.sidecar} finds its row by `{self.field}`, which"
            f" {'is missing or empty' if is_absent else 'is not text or a number'} here.",
            pointer=() if is_absent else pointer_of(self.field, item.metadata),
            severity="error" if self.is_required else "warning",
            hint=f"Give the frontmatter a `{self.field}` that equals the row's key.",
        )

    def repeats(self, items: Sequence[Item]) -> Iterator[Diagnostic]:
        """Yield a finding for each item that shares its key. None names another, maybe hidden."""
        keys = [self.key(item.metadata) for item in items]
        uses = Counter(keys)
        for item, key in zip(items, keys, strict=True):
            if key is not None and uses[key] > 1:
                yield item.finding(
                    REPEATED_RULE,
                    f"Another item also has the {self.field} {key[:200]!r}, so both get the same"
                    f" row of sidecar {self.sidecar}.",
                    pointer=pointer_of(self.field, item.metadata),
                    hint=f"Give each item its own `{self.field}`.",
                )
