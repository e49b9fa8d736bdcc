"""Reading what a collection's sidecars add to the documents that are its items."""

import posixpath
from contextlib import suppress
from typing import Any

from cdp_index.errors import SettingsError
from cdp_index.knowledge.collections.catalog import declared
from cdp_index.knowledge.collections.files import parse_item, read_text
from cdp_index.knowledge.collections.items import DiagnosticError, Item, Origin
from cdp_index.knowledge.collections.sidecars.merging import Sidecars
from cdp_index.knowledge.collections.sidecars.sidecar import MISSING_RULE
from cdp_index.knowledge.collections.tables import LOCKED_RULE
from cdp_index.store.index.loader import Extras, Problem
from cdp_index.store.repo.projects import Projects, patterns
from cdp_index.store.repo.root import Repository


class DocumentSidecars:
    """One catch-up's reading of every collection that has sidecars."""

    def __init__(self, repo: Repository, projects: Projects) -> None:
        self._repo = repo
        self._collections = []
        for each in declared(repo, projects.all):
            settings = each.settings
            if settings.sidecars and settings.table is None:
                wanted = patterns((settings.pattern,), settings.exclude)
                # `check` names a collection whose path cannot be used.
                with suppress(SettingsError):
                    prefix = posixpath.join(each.path, "")
                    self._collections.append((each, prefix, wanted, Sidecars(each)))

    def __call__(self, path: str) -> Extras | None:
        """Return what the sidecars hold for the document at `path`, if it is an item."""
        extras = None
        for each, prefix, wanted, sidecars in self._collections:
            if path.startswith(prefix) and wanted.match_file(path[len(prefix) :]):
                extras = extras or Extras()
                item = Item(
                    collection=each.name,
                    id=posixpath.splitext(path[len(prefix) :])[0],
                    metadata=extras.fields,
                    body="",
                    origin=Origin(path),
                    origins={f: Origin(at, each.name) for f, at in extras.sources.items()},
                )
                _add(extras, item, self._frontmatter(item) if sidecars.matches else {}, sidecars)
        return extras

    def _frontmatter(self, item: Item) -> dict[str, Any] | None:
        """Return the file's own fields, or None if they cannot be read."""
        try:
            text = read_text(self._repo, item.path)
            return parse_item(
                text, collection=item.collection, item_id=item.id, path=item.path, file=item.path
            ).metadata
        except DiagnosticError:
            return None


def _add(
    extras: Extras, item: Item, frontmatter: dict[str, Any] | None, sidecars: Sidecars
) -> None:
    merged, faults = sidecars.merge(item, frontmatter or {})
    extras.paths += sidecars.files(item.id)
    extras.fields = merged.metadata
    extras.sources = {field: origin.path for field, origin in merged.origins.items()}
    extras.visibilities += sidecars.claims(item.id, frontmatter, "visibility")
    for fault in (*sidecars.faults, *faults):
        extras.retry |= fault.rule == LOCKED_RULE
        if fault.rule != MISSING_RULE:
            extras.problems.append(
                Problem(
                    path=item.path,
                    severity="warning",
                    code="bad_sidecar",
                    message=f"{fault.path}:{fault.line}: {fault.message}",
                    hint=fault.hint,
                )
            )
