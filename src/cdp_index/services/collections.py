"""`kb.collections`: checking, inspecting and editing the items that the settings declare."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cdp_index.collections.catalog import Declared, declared, select
from cdp_index.index.access import Access

if TYPE_CHECKING:
    from cdp_index.checks.inspectors.inspection import Inspection
    from cdp_index.services.checking import Checked
    from cdp_index.services.drafting import Draft
    from cdp_index.services.katalyst.convert import Converted


class Collections:
    """The collections of the current project and the root project, or of every project."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def inspect(
        self, target: str = ".", *, inspectors: Sequence[str] = (), select: str | None = None
    ) -> "Inspection":
        """Count the fields, headings and names in a collection, or at a path."""
        from cdp_index.services.samples import find_target, inspect

        found = find_target(self._access, self._declared(), target)
        return inspect(self._access, found, inspectors, select)

    def suggest(self, target: str = ".", *, write: bool = False) -> "Draft":
        """Draft a schema and a collection that a folder's files pass. `write` saves both."""
        from cdp_index.services.drafting import suggest
        from cdp_index.services.samples import find_target

        found = find_target(self._access, self._declared(), target)
        return suggest(self._access, found, write=write)

    def from_katalyst(self, *, dry_run: bool = False) -> "Converted":
        """Add what the nearest `.katalyst/` folder declares to the `knowledge.json` beside it."""
        from cdp_index.services.katalyst.convert import convert

        access = self._access
        start = access.current(access.projects()).path if access.project else access.folder
        return convert(access.index.repo, start, dry_run=dry_run)

    def check(
        self,
        selectors: str | Sequence[str] = (),
        *,
        schema: str | os.PathLike[str] | None = None,
        changed: str | None = None,
        conflicts: bool = False,
        ignore: str | Sequence[str] = (),
    ) -> "Checked":
        """Check collections, items or paths; by default, every link, rule and record.

        `changed` is a git ref, and limits the findings to the work done since leaving it.
        """
        from cdp_index.services.checking import Checker

        named = [selectors] if isinstance(selectors, str) else selectors
        checker = Checker(self._access, named, Path(schema).absolute() if schema else None, changed)
        return checker.run(
            conflicts=conflicts, ignore=[ignore] if isinstance(ignore, str) else ignore
        )

    def _declared(self) -> list[Declared]:
        index = self._access.index
        return self._access.read(
            lambda view: declared(
                index.repo,
                (p for p in index.projects(view.db).all if p.slug in (view.projects or [p.slug])),
            )
        )

    def _select(self, selector: str) -> tuple[Declared, str | None]:
        return select(self._declared(), selector, self._access.current(self._access.projects()))
