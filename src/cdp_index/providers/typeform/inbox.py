"""Draining the Worker's inbox: a delivery leaves D1 only after it is in a snapshot."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from cdp_index.errors import CdpIndexError
from cdp_index.knowledge.feedback.records import TRIAGE_STREAM
from cdp_index.providers.d1.client import Client, Statement
from cdp_index.providers.d1.hosts import connect
from cdp_index.providers.typeform.payloads import PROVIDER
from cdp_index.providers.typeform.webhooks import ingest_deliveries
from cdp_index.sharing.worker.constants import INBOX_SCHEMA
from cdp_index.store.index.access import Access
from cdp_index.store.index.events import forgotten_ids
from cdp_index.store.index.items import as_json
from cdp_index.store.index.runs import Synced
from cdp_index.store.repo.hosting import D1Settings
from cdp_index.store.repo.projects import Project
from cdp_index.store.repo.trust import Trust

PAGE = 100
_RECEIPTS_PER_REQUEST = 10_000
_COUNTS = ("added", "changed", "unchanged", "withheld", "forgotten")


def drain_inbox(
    access: Access,
    trust: Trust,
    settings: D1Settings,
    projects: Sequence[Project],
    form: str | None,
    *,
    dry_run: bool,
) -> list[Synced]:
    """Store what waits for the projects' forms, or only for `form`, and report on each form.

    What concerns the inbox itself, a failure included, is reported under the source `inbox`.
    """
    totals: dict[str, Synced] = {}
    inbox = Synced(
        provider=PROVIDER, source="inbox", project=projects[0].slug, mode="webhook", dry_run=dry_run
    )
    if not os.environ.get(settings.token_env):
        # Not everyone who may poll Typeform has a key to Cloudflare.
        inbox.warnings.append(f"The inbox was not drained: {settings.token_env} is not set.")
        return [inbox]
    try:
        with connect(settings, trust, "inbox") as client:
            for synced in _drain(access, client, projects, form, inbox):
                _add(totals, synced)
    except CdpIndexError as error:
        inbox.error = str(error)
    return [*totals.values(), *([inbox] if inbox.error or inbox.warnings else [])]


def _drain(
    access: Access, client: Client, projects: Sequence[Project], form: str | None, inbox: Synced
) -> Iterator[Synced]:
    if not inbox.dry_run:
        client.batch([Statement(sql) for sql in INBOX_SCHEMA])
    elif not client.query("SELECT 1 FROM sqlite_master WHERE name = 'inbox'"):
        return
    inbox.warnings += _strays(client, access.projects().all)
    for rows in _pages(client, [each for each in _forms(projects) if form in (None, each)]):
        payloads = [row["payload"].encode() for row in rows]
        done = ingest_deliveries(access, projects, payloads, dry_run=inbox.dry_run)
        yield from done.synced
        refused = {rows[each.position]["key"]: each.message for each in done.refused}
        inbox.warnings += [f"Delivery {key} stays here. {why}" for key, why in refused.items()]
        if not inbox.dry_run:
            _settle(client, [row["key"] for row in rows if row["key"] not in refused])
    if not inbox.dry_run:
        # A response may be forgotten before its delivery arrives, or arrives again.
        _settle(client, sorted(access.read(lambda view: forgotten_ids(view.db, TRIAGE_STREAM))))


def _forms(projects: Sequence[Project]) -> list[str]:
    return [form for project in projects for form in project.settings.sources.typeform.forms]


def _strays(client: Client, projects: Sequence[Project]) -> list[str]:
    sql = """SELECT form_id, count(*) AS count FROM inbox
        WHERE form_id NOT IN (SELECT value FROM json_each(?)) GROUP BY form_id"""
    return [
        f"The inbox holds {row['count']:,} for form {row['form_id']}, which no project lists."
        " Add it to `sources.typeform.forms`."
        for row in client.query(sql, as_json(_forms(projects)))
    ]


def _pages(client: Client, forms: Sequence[str]) -> Iterator[list[dict[str, Any]]]:
    sql = f"""SELECT key, payload FROM inbox
        WHERE key > ? AND form_id IN (SELECT value FROM json_each(?)) ORDER BY key LIMIT {PAGE}"""
    after = ""
    while rows := client.query(sql, after, as_json(forms)):
        yield rows
        after = rows[-1]["key"]


def _settle(client: Client, ids: Sequence[str]) -> None:
    """Note that these responses need no delivery, and then delete those that wait."""
    for start in range(0, len(ids), _RECEIPTS_PER_REQUEST):
        some = (as_json(ids[start : start + _RECEIPTS_PER_REQUEST]),)
        listed = "SELECT value FROM json_each(?1)"
        client.batch([
            Statement(f"INSERT OR IGNORE INTO receipts {listed}", some),
            Statement(f"DELETE FROM inbox WHERE key IN ({listed}) OR id IN ({listed})", some),
        ])  # fmt: skip


def _add(totals: dict[str, Synced], synced: Synced) -> None:
    total = totals.setdefault(synced.source, synced)
    if total is not synced:
        for name in _COUNTS:
            setattr(total, name, getattr(total, name) + getattr(synced, name))
        for name in ("changed_ids", "paths", "warnings"):
            setattr(total, name, list(dict.fromkeys(getattr(total, name) + getattr(synced, name))))
