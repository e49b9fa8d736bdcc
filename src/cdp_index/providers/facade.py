"""`kb.ingest`: bringing outside data into the repository."""

import os
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cdp_index.errors import CdpIndexError, UsageError
from cdp_index.store.index.access import Access
from cdp_index.store.index.runs import Synced
from cdp_index.store.records.moments import Moment, read_moment
from cdp_index.store.repo.projects import ROOT_SLUG, Project, root_settings
from cdp_index.store.repo.sources import TableSettings
from cdp_index.store.repo.trust import Trust

if TYPE_CHECKING:
    from cdp_index.providers.typeform.webhooks import Delivered

_TEN_YEARS_DAYS = 3660


class Ingest:
    """Syncs the sources of `knowledge.json`, or reads a downloaded file."""

    def __init__(self, access: Access, trust: Trust) -> None:
        self._access, self._trust = access, trust

    def feedback(
        self,
        file: str | os.PathLike[str],
        *,
        source: str | None = None,
        text: str | Sequence[str] | None = None,
        rating: str | None = None,
        date: str | None = None,
        id: str | None = None,
        keep: str | Sequence[str] | None = None,
        scale: str | None = None,
        date_order: Literal["day-first", "month-first"] | None = None,
        dry_run: bool = False,
    ) -> list[Synced]:
        """Read feedback from any table. The result's `columns` says what was taken for what.

        Raises InputError, which names the candidates, where it cannot tell a column.

        :param file: A CSV, XLSX, JSON or NDJSON file.
        :param source: A name for where it came from, within which ids are unique. By default,
            the source that already holds these responses, or else the file's name.
        :param text: The column, or columns, of the text.
        :param rating: The column of the rating, or `none`.
        :param date: The column of the date, or `none` to date responses by their first import.
        :param id: The column of the id, or `none` to make ids from the content.
        :param keep: Further columns to track.
        :param scale: The lowest and highest rating, such as `0-10`.
        :param date_order: How to read 01/02/2026, if no other date shows it.
        :param dry_run: Count what would change, and store nothing.

        Example::

            for synced in kb.ingest.feedback("responses.csv", source="survey"):
                print(synced.added, synced.columns["text"])
        """
        from cdp_index.providers.tables.files import ingest_table

        if date_order not in (None, "day-first", "month-first"):
            raise UsageError(f"{date_order!r} is no order.", "Use day-first or month-first.")
        flags = TableSettings(
            text=_names(text), rating=rating, date=date, id=id, keep=_names(keep), scale=scale,
            date_order=date_order,
        )  # fmt: skip
        access = self._access
        project = access.current(access.projects())
        return [ingest_table(access, project, Path(file), flags, source=source, dry_run=dry_run)]

    def typeform(
        self,
        file: str | os.PathLike[str] | None = None,
        *,
        form: str | None = None,
        reconcile: bool = False,
        dry_run: bool = False,
    ) -> list[Synced]:
        """Sync the project's forms, or every project's from the root; or read a downloaded `file`.

        A sync also drains the Worker's inbox, if there is one. A form that fails has its `error`
        set, and the rest go on. If all fail, this raises.

        :param file: A CSV or XLSX download, or saved JSON. It needs no token.
        :param form: Sync only the form with this id. With `file`, the form that the file is from.
        :param reconcile: Also read recent responses again, to find those edited or deleted.
        :param dry_run: Count what would change, and store nothing.

        Example::

            for synced in kb.ingest.typeform("responses.csv"):
                print(synced.added, synced.warnings)
        """
        if file is not None:
            if reconcile:
                raise UsageError("A file cannot be reconciled.", "Give --file or --reconcile.")
            from cdp_index.providers.typeform.files import ingest_file

            project = self._access.current(self._access.projects())
            return ingest_file(self._access, project, Path(file), form=form, dry_run=dry_run)
        from cdp_index.providers.typeform.sync import sync_forms

        access, projects = self._access, self._projects()
        try:
            polled = sync_forms(
                access, self._trust, projects, form=form, reconcile=reconcile, dry_run=dry_run
            )
        except CdpIndexError as error:
            drained = self._drain(projects, form, dry_run)
            if not any(each.added or each.changed for each in drained):
                raise
            failed = Synced(
                provider="typeform", source="API", project=projects[0].slug, error=str(error)
            )
            return [*drained, failed]
        return polled + self._drain(projects, form, dry_run)

    def _drain(self, projects: list[Project], form: str | None, dry_run: bool) -> list[Synced]:
        settings = root_settings(self._access.index.repo).publish.d1
        if not settings.inbox_database_id:
            return []
        from cdp_index.providers.typeform.inbox import drain_inbox

        return drain_inbox(self._access, self._trust, settings, projects, form, dry_run=dry_run)

    def webhooks(self, payloads: Iterable[bytes], *, dry_run: bool = False) -> "Delivered":
        """Store the bodies of Typeform webhook deliveries, whose signatures the caller has checked.

        A repeat changes nothing. A body that is unreadable, or of a form that no project lists,
        is named in `refused`, and the rest go on. If this raises, offer them all again.

        :param payloads: The body of each request, unchanged.
        :param dry_run: Count what would change, and store nothing.
        """
        from cdp_index.providers.typeform.webhooks import ingest_deliveries

        return ingest_deliveries(self._access, self._projects(), payloads, dry_run=dry_run)

    def signed_webhook(self, payload: bytes, signature: str) -> "Delivered":
        """Store one delivery, if its signature fits the secret.

        Raises UntrustedError if it does not, or if no secret is set.

        :param payload: The body of the request, unchanged.
        :param signature: Its Typeform-Signature header.
        """
        from cdp_index.providers.typeform.webhooks import ingest_deliveries, signed_for

        projects = signed_for(self._projects(), payload, signature)
        return ingest_deliveries(self._access, projects, [payload], dry_run=False)

    def posthog(
        self,
        file: str | os.PathLike[str] | None = None,
        *,
        since: Moment | None = None,
        dry_run: bool = False,
    ) -> list[Synced]:
        """Sync the project's metrics, or every project's from the root; or read a `file` of them.

        If a metric fails, `error` is set and the rest are stored. If all fail, this raises.

        :param file: A table of daily aggregates. It needs no key.
        :param since: Read again from this day: a date, or a span such as `30d`.
        :param dry_run: Count what would change, and store nothing.

        Example::

            for synced in kb.ingest.posthog(since="30d"):
                print(synced.added, synced.changed, synced.error)
        """
        if file is not None:
            if since is not None:
                raise UsageError("A file is read whole.", "Give --file or --since.")
            from cdp_index.knowledge.analytics.sheet import ingest_sheet

            project = self._access.current(self._access.projects())
            return [ingest_sheet(self._access, project, Path(file), dry_run=dry_run)]
        from cdp_index.providers.posthog.sync import sync_projects

        day = None if since is None else date.fromisoformat(read_moment(since)[:10])
        if day and (date.today() - day).days > _TEN_YEARS_DAYS:
            raise UsageError("A sync reads at most ten years.", "Give a later --since.")
        return sync_projects(self._access, self._trust, self._projects(), day, dry_run)

    def _projects(self) -> list[Project]:
        """Return the projects whose sources a sync covers."""
        access, projects = self._access, self._access.projects()
        current = access.current(projects)
        is_whole = access.all_projects or (current.slug == ROOT_SLUG and not access.project)
        return projects.all if is_whole else [current]


def _names(given: str | Sequence[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())
