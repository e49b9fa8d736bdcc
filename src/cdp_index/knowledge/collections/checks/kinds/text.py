"""Checks on a body as plain text."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal

from cdp_index.knowledge.collections.catalog import Declared
from cdp_index.knowledge.collections.checks.kinds.base import (
    MAX_FINDINGS,
    Check,
    Text,
    Texts,
    shown,
)
from cdp_index.knowledge.collections.files import MAX_FILE_BYTES
from cdp_index.knowledge.collections.items import Diagnostic, Item
from cdp_index.knowledge.collections.patterns import compile_pattern

_FIX_ROUNDS = 10
_PLACEHOLDER = re.compile(r"\$(?:\$|\{(\w+)\}|(\w+))")


class TextCheck(Check, frozen=True, kw_only=True):
    """A check on the parts of the body that `target` picks."""

    target: Literal["body", "line", "first-line", "matched-lines"] = "body"
    select: Text | None = None

    def __post_init__(self) -> None:
        if (self.target == "matched-lines") != (self.select is not None):
            raise ValueError("select and the target matched-lines go together")
        if self.select:
            compile_pattern(self.select)

    def spans(self, body: str) -> list[tuple[int, str]]:
        """Return each part, after the number of lines above it."""
        if self.target == "body":
            return [(0, body)]
        lines = list(enumerate(body.removesuffix("\n").split("\n"))) if body else []
        if self.target == "first-line":
            return [line for line in lines if line[1].strip()][:1]
        if self.select:
            return [line for line in lines if compile_pattern(self.select).search(line[1])]
        return lines

    def forbid(self, item: Item, pattern: str) -> Iterator[Diagnostic]:
        """Yield a finding for each match of `pattern`."""
        matches = (
            (above, text, found)
            for above, text in self.spans(item.body)
            for found in compile_pattern(pattern).finditer(text)
        )
        for above, text, found in islice(matches, MAX_FINDINGS):
            yield item.finding(
                self.kind,
                f"The text {shown(found[0])} is not allowed.",
                line=item.body_line + above + text.count("\n", 0, found.start()),
                column=found.start() - text.rfind("\n", 0, found.start()),
            )


class Requires(TextCheck, frozen=True, tag="text_requires"):
    """`pattern` is found in `any` of the target's parts, or in `all` of them."""

    pattern: Text
    match: Literal["any", "all"] = "any"

    def __post_init__(self) -> None:
        super().__post_init__()
        compile_pattern(self.pattern)

    def check_item(self, item: Item, declared: Declared) -> Iterator[Diagnostic]:
        spans, search = self.spans(item.body), compile_pattern(self.pattern).search
        lacking = [above for above, text in spans if not search(text)]
        if self.match == "any":
            lacking = (lacking[:1] or [0]) if len(lacking) == len(spans) else []
        for above in lacking[:MAX_FINDINGS]:
            message = f"The text must match {shown(self.pattern)}."
            yield item.finding(self.kind, message, line=item.body_line + above)


class Forbids(TextCheck, frozen=True, tag="text_forbids"):
    """`pattern` is not found in the target.

    `cdp-index fix` replaces each match with `fix`, in which `$1` and `${name}` stand for groups
    and `$$` for a dollar sign. A replacement that would never settle is not made.
    """

    pattern: Text
    fix: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        pattern = compile_pattern(self.pattern)
        groups = {"", *pattern.groupindex, *map(str, range(pattern.groups + 1))}
        for braced, bare in _PLACEHOLDER.findall(self.fix or ""):
            if braced + bare not in groups:
                raise ValueError(f"its fix names the group {braced + bare}, which pattern lacks")

    def check_item(self, item: Item, declared: Declared) -> Iterator[Diagnostic]:
        return self.forbid(item, self.pattern)

    def fix_body(self, body: str) -> str:
        if self.fix is None:
            return body
        current = body
        # A replacement can make a new match, and a second `fix` must find nothing to do.
        for _ in range(_FIX_ROUNDS):
            parts = [current] if self.target == "body" else current.split("\n")
            for at, text in self.spans(current):
                parts[at] = compile_pattern(self.pattern).sub(self._replacement, text)
            if (fixed := "\n".join(parts)) == current:
                return fixed
            if len(fixed) > min(MAX_FILE_BYTES, 10 * len(body) + 10_000):
                break
            current = fixed
        return body

    def _replacement(self, found: Any) -> str:
        def group(mark: re.Match[str]) -> str:
            name = mark[1] or mark[2]
            return (found[int(name) if name.isdecimal() else name] or "") if name else "$"

        return _PLACEHOLDER.sub(group, self.fix or "")


class Denylist(TextCheck, frozen=True, tag="text_denylist"):
    """None of `values` is found in the target. They are plain text, and case counts."""

    values: Texts

    def check_item(self, item: Item, declared: Declared) -> Iterator[Diagnostic]:
        present = sorted((value for value in self.values if value in item.body), reverse=True)
        if present:
            yield from self.forbid(item, "|".join(map(re.escape, present)))


KINDS = (Requires, Forbids, Denylist)
