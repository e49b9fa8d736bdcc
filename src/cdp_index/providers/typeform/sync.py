"""Syncing forms: what to ask Typeform for, and what its answer proves."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import chain

from msgspec.structs import replace

from cdp_index.errors import CdpIndexError, InputError, LimitError, ServiceError, SettingsError
from cdp_index.knowledge.feedback.intake import Intake
from cdp_index.knowledge.feedback.mapping import roles
from cdp_index.knowledge.feedback.raw import raw_store
from cdp_index.knowledge.feedback.stored import synced_ids
from cdp_index.knowledge.feedback.submissions import Reply, Submission
from cdp_index.providers.typeform.client import Page, Typeform, names_of
from cdp_index.providers.typeform.payloads import PROVIDER, read_submission
from cdp_index.store.index.access import Access
from cdp_index.store.index.runs import Synced, recorded, sync_times
from cdp_index.store.index.snapshots import source_id, sync_cursor
from cdp_index.store.records.times import timestamp
from cdp_index.store.repo.projects import Project
from cdp_index.store.repo.sources import FieldMapping, TypeformSettings
from cdp_index.store.repo.trust import Trust

# Typeform may leave the last half hour out of a listing.
LAG = timedelta(minutes=30)
# A poll starts this long before the cursor, well past the lag.
OVERLAP = timedelta(hours=2)
# A much longer interval would reach back before the first date that Python has.
_CENTURY_DAYS = 36500


def sync_forms(
    access: Access,
    trust: Trust,
    projects: Sequence[Project],
    *,
    form: str | None,
    reconcile: bool,
    dry_run: bool,
) -> list[Synced]:
    """Sync the projects' forms, or only `form`. A failure is raised only if every form failed."""
    results: list[Synced] = []
    failures: list[CdpIndexError] = []
    clients: dict[TypeformSettings, Typeform] = {}
    with ExitStack() as stack:

        def sync(project: Project, synced: Synced) -> None:
            # Projects that share an account share a client, and so its pace.
            account = replace(project.settings.sources.typeform, forms=(), fields=FieldMapping())
            if account not in clients:
                clients[account] = stack.enter_context(Typeform(account, trust))
            _sync_form(access, project, clients[account], synced)

        for project, form_id in _forms(projects, form):
            synced = Synced(
                provider=PROVIDER, source=form_id, project=project.slug,
                mode="reconcile" if reconcile else "poll", dry_run=dry_run,
            )  # fmt: skip
            results.append(synced)
            try:
                recorded(access, synced, partial(sync, project, synced))
            except CdpIndexError as error:
                failures.append(error)
    if len(failures) == len(results):
        failures[0].message = " ".join(dict.fromkeys(each.message for each in failures))
        raise failures[0]
    return results


def _forms(projects: Sequence[Project], only: str | None) -> list[tuple[Project, str]]:
    forms = [
        (project, form)
        for project in projects
        for form in dict.fromkeys(project.settings.sources.typeform.forms)
        if only in (None, form)
    ]
    if not forms:
        raise SettingsError(
            f"Form {only} is not configured here." if only else "No Typeform form is configured.",
            "List the form's id under `sources.typeform.forms` in knowledge.json, or pass --file.",
        )
    return forms


def _sync_form(access: Access, project: Project, client: Typeform, synced: Synced) -> None:
    settings = project.settings.sources.typeform
    with raw_store(access.index.repo, durable=project.settings.durability == "full") as raw:
        intake = Intake(access, project, settings, raw, synced)
        _FormSync(access, project, client, intake).run()
        intake.commit()


class _FormSync:
    """One form's listing, handed to an intake."""

    def __init__(self, access: Access, project: Project, client: Typeform, intake: Intake) -> None:
        self._access, self._client, self._intake = access, client, intake
        self._settings, self._synced = project.settings.sources.typeform, intake.synced
        self._source = source_id(project.slug, PROVIDER, self._synced.source)
        self._definition = client.definition(self._synced.source)
        self._form = self._definition.form()
        self._now = datetime.now(UTC)
        # Typeform's ids of all that it listed, readable or not, and the latest time among them.
        self._listed: set[str] = set()
        self._newest = ""

    def run(self) -> None:
        for warning in roles(self._form, self._settings.fields).warnings:
            self._intake.warn(warning)
        stored = self._access.read(lambda view: sync_cursor(view.db, self._source))
        if stored is None:
            self._take(self._client.pages(self._synced.source))
            return
        cursor = min(datetime.fromisoformat(stored), self._now)
        first, reconciled = self._access.read(lambda view: sync_times(view.db, self._source))
        interval = timedelta(days=min(self._settings.reconcile_days, _CENTURY_DAYS))
        start = reconciled or first
        is_due = bool(interval and start and start <= timestamp(self._now - interval))
        if self._synced.mode != "reconcile" and not is_due:
            self._poll(cursor - OVERLAP)
            if reconciled or not self._crossed(cursor, interval):
                return
        self._synced.mode = "reconcile"
        self._reconcile(cursor - timedelta(days=self._settings.reconcile_window_days))

    def _crossed(self, cursor: datetime, interval: timedelta) -> bool:
        """Say whether new responses reach a later interval. A fresh clone has no other clock."""
        if not (interval and self._newest):
            return False
        newest, length = datetime.fromisoformat(self._newest), interval.total_seconds()
        return min(newest, self._now).timestamp() // length > cursor.timestamp() // length

    def _poll(self, since: datetime) -> None:
        pages = self._client.pages(self._synced.source, since=timestamp(since)[:19])
        first = next(pages)
        if first.total_items > len(first.items):
            # A busy form's overlap fills many pages, which an equal count makes needless.
            held = self._held(since)
            if len(held) == first.total_items and all(names_of(i).id in held for i in first.items):
                pages = iter(())
        self._take(chain([first], pages))

    def _reconcile(self, since: datetime) -> None:
        self._take(self._client.pages(self._synced.source, since=timestamp(since)[:19]))
        held = self._held(since, until=self._now - LAG, delivered=True)
        missing = [each for each in held if each not in self._listed]
        if missing and not self._listed:
            self._intake.warn("Typeform listed no responses, so none was marked as deleted.")
        elif missing:
            # A listing can skip a response while others come and go, so ask for each by its id.
            kept = self._client.responses(self._synced.source, missing)
            self._intake.mark_deleted([held[each] for each in missing if each not in kept])

    def _take(self, pages: Iterator[Page]) -> None:
        download = self._download if self._settings.max_attachment_mb else None
        with closing(_read_ahead(pages)) as ahead:
            for page in ahead:
                submissions = [each for item in page.items if (each := self._read(bytes(item)))]
                self._intake.add(submissions, download)
        if not self._listed:
            self._client.check_region(self._definition)

    def _read(self, item: bytes) -> Submission | None:
        try:
            submission = read_submission(item, self._form, "api")
        except (ValueError, RecursionError, InputError) as error:
            name = names_of(item).id
            if name not in self._listed:
                self._intake.warn(f"Response {name or 'without an id'} was skipped: {error}")
            self._listed.add(name)
            return None
        if submission:
            self._listed.add(submission.external_id)
            self._newest = max(self._newest, submission.submitted_at)
        return submission

    def _download(self, reply: Reply) -> tuple[bytes, str | None] | None:
        try:
            return self._client.download(reply.text or "")
        except (LimitError, ServiceError) as error:
            self._intake.warn(f"An upload was not downloaded. {error}")
            return None

    def _held(
        self, since: datetime, until: datetime | None = None, *, delivered: bool = False
    ) -> dict[str, str]:
        return self._access.read(
            lambda view: synced_ids(view.db, self._source, since, until, delivered=delivered)
        )


def _read_ahead(pages: Iterator[Page]) -> Generator[Page, None, None]:
    """Fetch each page while the one before it is being redacted."""
    pool = ThreadPoolExecutor(1)
    try:
        coming = pool.submit(next, pages, None)
        while page := coming.result():
            coming = pool.submit(next, pages, None)
            yield page
    finally:
        pool.shutdown(wait=False)
