"""Syncing PostHog projects: which days to read, and what a failure stops."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from cdp_index.errors import CdpIndexError, RefusedError, ServiceError, SettingsError
from cdp_index.knowledge.analytics.intake import Intake, Reading, is_an_id
from cdp_index.knowledge.analytics.observations import MAX_VALUE, canonical
from cdp_index.providers.http import credential
from cdp_index.providers.posthog.client import Answer, Client
from cdp_index.providers.posthog.hosts import KEY_VARIABLE, origin, posthog_requests
from cdp_index.providers.posthog.metrics import Metric, check_query, identifying_column, metrics_of
from cdp_index.store.index.access import Access
from cdp_index.store.index.runs import Synced, recorded
from cdp_index.store.repo.projects import Project
from cdp_index.store.repo.sources import PosthogSettings
from cdp_index.store.repo.trust import Trust

# Every later query would be refused in the same way.
_FINAL = (401, 403, 404, 429)
MAX_DIMENSIONS = 3
MAX_ROWS_A_DAY = 200
_DAY = timedelta(days=1)
_AGGREGATES = "Only aggregates are stored. Group by `day` and by a few broad properties."
_Cell = tuple[date, dict[str, str], float | None]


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


def time_zone(answers: Sequence[Answer]) -> ZoneInfo:
    """Return the zone in which PostHog counted its days."""
    names = {answer.timezone or "" for answer in answers}
    try:
        (name,) = names
        return ZoneInfo(name)
    except (ValueError, LookupError, OSError):
        raise ServiceError(
            f"PostHog named no single known time zone: {', '.join(sorted(names))[:100]!r}.",
            "Check the project's time zone in PostHog, and that this system has zone data.",
        ) from None


def readings(metric: Metric, answers: Sequence[Answer], start: date) -> list[Reading]:
    """Return the readings from `start` to yesterday. Today's totals are still growing."""
    zone = time_zone(answers)
    today = datetime.now(zone).date()
    cells = [cell for answer in answers for cell in _cells(metric, answer)]
    if len({(day, canonical(labels)) for day, labels, _ in cells}) < len(cells):
        raise RefusedError("The query gives a day and its dimensions twice.", _AGGREGATES)
    rows_a_day = Counter(day for day, _, _ in cells)
    if max(rows_a_day.values(), default=0) > MAX_ROWS_A_DAY:
        raise RefusedError(f"The query gives over {MAX_ROWS_A_DAY} rows for a day.", _AGGREGATES)
    if metric.fill_zeros and (metric.steps or len(answers[0].columns or ()) == 2):
        series = [{"step": step} for step in metric.steps] or [{}]
        days = (start + _DAY * number for number in range((today - start).days))
        cells += [(day, labels, 0.0) for day in days if day not in rows_a_day for labels in series]
    query_hash = metric.hash
    return [
        Reading(
            period_start=day,
            period_end=day + _DAY,
            value=value,
            unit=metric.unit,
            dimensions=labels,
            additive=metric.additive,
            time_zone=zone.key,
            query_hash=query_hash,
        )
        for day, labels, value in cells
        if start <= day < today and value is not None
    ]


def _cells(metric: Metric, answer: Answer) -> Iterator[_Cell]:
    columns = answer.columns or []
    steps = {f"step{number}": {"step": step} for number, step in enumerate(metric.steps, 1)}
    values = steps or {"value": {}}
    if not {"day", *values} <= set(columns):
        raise SettingsError("The query does not return `day` and `value`.", "Name them with AS.")
    dimensions = [name for name in columns if name != "day" and name not in values]
    if len(dimensions) > MAX_DIMENSIONS:
        raise RefusedError(f"The query has over {MAX_DIMENSIONS} dimensions.", _AGGREGATES)
    if name := identifying_column(metric.query, dimensions):
        raise RefusedError(f"`{name}` tells people or events apart.", _AGGREGATES)
    for row in answer.results or ():
        try:
            named = dict(zip(columns, row, strict=True))
            day = datetime.fromisoformat(named["day"]).date()
            numbers = [_number(named[column]) for column in values]
        except (ValueError, TypeError, OverflowError):
            raise ServiceError(
                "PostHog sent a row whose `day` is not a date or whose `value` is not a number.",
                "Select toDate(timestamp) AS day, and a number AS value.",
            ) from None
        labels = {name: _label(name, named[name], metric) for name in dimensions}
        for own, number in zip(values.values(), numbers, strict=True):
            yield day, labels | own, number


def _number(value: float | str | None) -> float | None:
    if value is None or math.isnan(number := float(value)) or abs(number) > MAX_VALUE:
        return None
    # The last digits of a mean or a percentile vary with the order of the server's threads.
    return number if number.is_integer() else float(f"{number:.10g}")


def _label(name: str, value: object, metric: Metric) -> str:
    if isinstance(value, list | dict) or (metric.is_custom and is_an_id(str(value))):
        raise RefusedError(f"`{name}` holds ids or lists.", _AGGREGATES)
    return "(none)" if value is None else str(value)
