"""Syncing PostHog projects: which days to read, and what a failure stops."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from functools import partial

from cdp_index.errors import CdpIndexError, ServiceError, SettingsError
from cdp_index.knowledge.analytics.intake import Intake
from cdp_index.providers.http import credential
from cdp_index.providers.posthog.client import Client
from cdp_index.providers.posthog.hosts import KEY_VARIABLE, origin, posthog_requests
from cdp_index.providers.posthog.metrics import Metric, check_query, metrics_of
from cdp_index.providers.posthog.rows import readings, time_zone
from cdp_index.store.index.access import Access
from cdp_index.store.index.runs import Synced, recorded
from cdp_index.store.repo.projects import Project
from cdp_index.store.repo.sources import PosthogSettings
from cdp_index.store.repo.trust import Trust

# Every later query would be refused in the same way.
_FINAL = (401, 403, 404, 429)


class _PartlySyncedError(ServiceError):
    """Some metrics failed. `stored` counts the others."""

    stored = 0


def sync_projects(
    access: Access, trust: Trust, projects: Sequence[Project], since: date | None, dry_run: bool
) -> list[Synced]:
    """Sync each project that names a PostHog. Raise only if nothing at all could be read."""
    root = access.projects().root
    # Settings that a project only inherits are the root's, and are stored once, there.
    owners = {
        owner.slug: owner
        for each in projects
        if (settings := each.settings.sources.posthog).project_id
        for owner in [root if settings == root.settings.sources.posthog else each]
    }
    if not owners:
        raise SettingsError(
            "No PostHog project is set.",
            'Add {"sources": {"posthog": {"project_id": 12345}}} to knowledge.json, or use --file.',
        )
    results, errors = [], []
    for project in owners.values():
        source = str(project.settings.sources.posthog.project_id)
        synced = Synced(provider="posthog", source=source, project=project.slug, dry_run=dry_run)
        results.append(synced)
        try:
            recorded(access, synced, partial(_sync_project, access, trust, project, synced, since))
        except CdpIndexError as error:
            if not (isinstance(error, _PartlySyncedError) and error.stored):
                errors.append(error)
    if len(errors) == len(results):
        raise errors[0]
    return results


def _sync_project(
    access: Access, trust: Trust, project: Project, synced: Synced, since: date | None
) -> None:
    settings = project.settings.sources.posthog
    for request in posthog_requests(settings):
        trust.require(request)
    key = credential(KEY_VARIABLE, "a PostHog personal API key with the scope query:read")
    with Client(origin(settings), synced.source, key) as client:
        _sync(client, Intake(access, project, settings.visibility, synced), settings, since)


def _sync(client: Client, intake: Intake, settings: PosthogSettings, since: date | None) -> None:
    """Store every metric that can be read whole, and then raise if any could not."""
    metrics, done = metrics_of(settings), 0
    failures: list[tuple[str, CdpIndexError]] = []
    for metric in metrics:
        try:
            _read(client, intake, metric, settings, since)
            done += 1
        except CdpIndexError as error:
            failures.append((metric.name, error))
            if isinstance(error, ServiceError) and error.status in _FINAL:
                break
    intake.commit()
    if failures:
        names: dict[str, list[str]] = {}
        for name, failure in failures:
            names.setdefault(failure.message, []).append(name)
        causes = " ".join(f"{', '.join(group)}: {cause}" for cause, group in names.items())
        last = failures[-1][1]
        failed = _PartlySyncedError(
            f"{causes} {done} of {len(metrics)} metrics were "
            f"{'read' if intake.synced.dry_run else 'stored'}.",
            " ".join(dict.fromkeys(failure.hint for _, failure in failures if failure.hint)),
            last.status if isinstance(last, ServiceError) else None,
        )
        failed.stored = done
        raise failed


def _read(
    client: Client, intake: Intake, metric: Metric, settings: PosthogSettings, since: date | None
) -> None:
    if metric.is_custom:
        check_query(metric.query)
    today = datetime.now(UTC).date()
    # The project's own today is known only from the answer, and is at most a day from UTC's.
    end = today + timedelta(days=1)
    known, query_hash = intake.known(metric.name), metric.hash
    start = today - timedelta(days=settings.days)
    first = min((seen.period_start for seen in known), default=start)
    if known and all(seen.query_hash == query_hash for seen in known):
        newest = max(seen.period_end for seen in known)
        start = min(newest, today) - timedelta(days=settings.reread_days)
        start = max(start, min(first, today - timedelta(days=settings.days)))
    else:
        start = min(start, first)
    start = min(start, since or start)
    answers = client.answers(metric, start, end)
    zone = time_zone(answers).key
    if first < start and any(seen.time_zone != zone for seen in known):
        answers, start = client.answers(metric, first, start) + answers, first
    intake.add(metric.name, readings(metric, answers, start), whole_from=start)
