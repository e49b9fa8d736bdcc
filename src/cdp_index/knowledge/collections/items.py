"""What storage hands to checks and inspectors: metadata, a body, and where each came from."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import msgspec

from cdp_index.errors import CdpIndexError

Severity = Literal["error", "warning"]
# The keys and indexes that lead to a value. Empty stands for the whole item.
Pointer = Sequence[str | int]


class Diagnostic(msgspec.Struct, frozen=True, kw_only=True, order=True):
    """One finding. `path` is from the repository's root; lines and columns count from 1."""

    path: str
    line: int = 1
    column: int = 1
    severity: Severity = "error"
    message: str
    rule: str
    hint: str = ""
    # The selector of the item, if it is about one.
    item: str = ""


class DiagnosticError(CdpIndexError):
    """A fault that ends the work on one item, sidecar or collection, and no other."""

    code = "bad_input"

    def __init__(self, diagnostic: Diagnostic) -> None:
        where = f"{diagnostic.path}:{diagnostic.line}"
        super().__init__(f"{where}: {diagnostic.message}", diagnostic.hint)
        self.diagnostic = diagnostic


def _first_line(_pointer: Pointer) -> tuple[int, int]:
    return 1, 1


class Origin(msgspec.Struct, frozen=True):
    """The file that a field came from."""

    path: str
    # The name of the sidecar that owns the field, which makes it read-only.
    sidecar: str | None = None
    # Gives the line and column of a value, by its pointer in the item. Only a finding pays.
    position: Callable[[Pointer], tuple[int, int]] = _first_line


class Item(msgspec.Struct, frozen=True, kw_only=True):
    """One member of a collection. A file's id is its path below the folder, less the extension."""

    collection: str
    id: str
    metadata: dict[str, Any]
    # With LF line ends.
    body: str
    body_line: int = 1
    origin: Origin
    # The top-level fields that come from elsewhere than `origin`.
    origins: Mapping[str, Origin] = {}
    # The file's path below the collection's folder. None for a row of a table.
    file: str | None = None
    # A sidecar could not be read, and storage has said so. An absent field proves nothing.
    is_partial: bool = False

    @property
    def path(self) -> str:
        """The item's file or database, from the repository's root."""
        return self.origin.path

    @property
    def selector(self) -> str:
        """The name that commands take, such as notes/dune."""
        return f"{self.collection}/{self.id}"

    def origin_of(self, pointer: Pointer) -> Origin:
        """Return the source of the value at `pointer`."""
        return self.origins.get(str(pointer[0]), self.origin) if pointer else self.origin

    def finding(
        self,
        rule: str,
        message: str,
        *,
        pointer: Pointer = (),
        line: int | None = None,
        column: int = 1,
        severity: Severity = "error",
        hint: str = "",
    ) -> Diagnostic:
        """Return a diagnostic about the value at `pointer`, or about a `line` of the file."""
        origin = self.origin_of(pointer)
        if line is None:
            line, column = origin.position(pointer)
        return Diagnostic(
            path=origin.path, line=line, column=column, severity=severity, message=message,
            rule=rule, hint=hint, item=self.selector,
        )  # fmt: skip


MISSING: Any = object()


def pointer_of(field: str, metadata: Mapping[str, Any]) -> list[str]:
    """Split a dotted field name, unless the item has a key of exactly that spelling."""
    return [field] if field in metadata else field.split(".")


def value_at(metadata: Mapping[str, Any], field: str) -> Any:
    """Return the value of a dotted field, or MISSING."""
    value: Any = metadata
    for key in pointer_of(field, metadata):
        if isinstance(value, Mapping) and key in value:
            value = value[key]
        elif isinstance(value, list) and key.isdecimal() and int(key[:9]) < len(value):
            value = value[int(key[:9])]
        else:
            return MISSING
    return value
