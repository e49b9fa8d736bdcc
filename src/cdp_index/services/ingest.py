"""`kb.ingest`: bringing outside data into the repository."""

import os
from pathlib import Path

from cdp_index.errors import UsageError
from cdp_index.index.access import Access
from cdp_index.index.runs import Synced
from cdp_index.repo.projects import ROOT_SLUG, Project
from cdp_index.repo.trust import Trust


class Ingest:
    """Syncs the sources of `knowledge.json`, or reads a downloaded file."""

    def __init__(self, access: Access, trust: Trust) -> None:
        self._access, self._trust = access, trust

    def typeform(
        self,
        file: str | os.PathLike[str] | None = None,
        *,
        form: str | None = None,
        reconcile: bool = False,
        dry_run: bool = False,
    ) -> list[Synced]:
        """Sync the project's forms, or every project's from the root; or read a downloaded `file`.

        A form that fails has its `error` set, and the rest go on. If all fail, this raises.
        """
        if file is not None:
            if reconcile:
                raise UsageError("A file cannot be reconciled.", "Give --file or --reconcile.")
            from cdp_index.providers.typeform.files import ingest_file

            project = self._access.current(self._access.projects())
            return ingest_file(self._access, project, Path(file), form=form, dry_run=dry_run)
        from cdp_index.providers.typeform.sync import sync_forms

        access, projects = self._access, self._projects()
        return sync_forms(
            access, self._trust, projects, form=form, reconcile=reconcile, dry_run=dry_run
        )

    def _projects(self) -> list[Project]:
        """Return the projects whose sources a sync covers."""
        access, projects = self._access, self._access.projects()
        current = access.current(projects)
        is_whole = access.all_projects or (current.slug == ROOT_SLUG and not access.project)
        return projects.all if is_whole else [current]
