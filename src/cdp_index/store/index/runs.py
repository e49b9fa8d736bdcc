"""What each sync did. The log is local, so that an idle sync changes no tracked byte."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

import apsw
import msgspec

from cdp_index.errors import CdpIndexError
from cdp_index.store.index.access import Access
from cdp_index.store.index.items import as_json
from cdp_index.store.index.snapshots import SnapshotLoader, Stored
from cdp_index.store.index.view import View
from cdp_index.store.records.events import FORMAT_VERSION, new_id
from cdp_index.store.records.snapshots import Record
from cdp_index.store.records.times import timestamp

if TYPE_CHECKING:
    from cdp_index.store.index.writer import Writer

KEPT_RUNS = 1000
Mode = Literal["poll", "reconcile", "file", "webhook"]


class Synced(msgspec.Struct, kw_only=True):
    """What a sync of one source changed, or with `dry_run` would change."""

    provider: str
    source: str
    project: str
    mode: Mode = "poll"
    dry_run: bool = False
    added: int = 0
    changed: int = 0
    deleted: int = 0
    unchanged: int = 0
    # Of the added and changed: how many wait for `feedback review` in the local folder.
    withheld: int = 0
    # Passed over, because they were forgotten.
    forgotten: int = 0
    changed_ids: list[str] = []
    deleted_ids: list[str] = []
    # The tracked files that changed, to commit.
    paths: list[str] = []
    warnings: list[str] = []
    # Why this source failed, where others succeeded.
    error: str | None = None
    # Of a table of feedback: the columns taken as text, rating, date, id, kept and author, and
    # those left_out; and the lowest and highest rating.
    columns: dict[str, list[str]] = {}
    scale: tuple[int, int] | None = None


class SourceStatus(msgspec.Struct, frozen=True):
    """How far a source is synced, and when and how this machine's last run of it ended."""

    project: str
    provider: str
    source: str
    cursor: str | None
    last_run: str | None
    error: str | None


class Run(Record, frozen=True, kw_only=True):
    """One line of the log. It began `at`, and ended at `updated_at`."""

    mode: str
    counts: tuple[int, int, int, int]
    error: str | None = None


def recorded(access: Access, synced: Synced, sync: Callable[[], None]) -> Synced:
    """Run `sync`, which fills in `synced`, and log how it ended. A dry run leaves no trace."""
    started = timestamp()

    def log(error: str | None) -> None:
        run = Run(
            FORMAT_VERSION, new_id(), started, timestamp(), synced.provider, synced.source,
            "private", mode=synced.mode, error=error,
            counts=(synced.added, synced.changed, synced.deleted, synced.unchanged),
        )  # fmt: skip
        if not synced.dry_run:
            access.write(lambda writer: _append(writer, synced.project, run))

    try:
        sync()
    except CdpIndexError as error:
        synced.error = str(error)
        if not synced.paths:
            synced.added = synced.changed = synced.deleted = synced.withheld = 0
            synced.changed_ids, synced.deleted_ids = [], []
        # The sync's own failure is the one to report.
        with suppress(CdpIndexError):
            log(error.message)
        raise
    log(None)
    return synced


def source_states(view: View) -> list[SourceStatus]:
    """Return each source that has records or runs in the reader's projects."""
    rows = view.db.execute(
        f"""
        WITH known AS (
            SELECT id, project_id, provider, external_id FROM sources
            WHERE {view.row_in_scope("sources")}
            UNION
            SELECT source_id, project_id, provider, external_id
            FROM (SELECT *, 'private' AS visibility FROM ingestion_runs) AS run
            WHERE {view.row_in_scope("run")}
        )
        SELECT known.project_id, known.provider, known.external_id, cursor, finished_at, error
        FROM known
        LEFT JOIN sync_cursors ON sync_cursors.source_id = known.id
        LEFT JOIN ingestion_runs AS run ON run.id = (
            SELECT id FROM ingestion_runs WHERE source_id = known.id
            ORDER BY started_at DESC, id LIMIT 1
        )
        ORDER BY 1, 2, 3
        """
    )
    return [SourceStatus(*row) for row in rows]


def _append(writer: "Writer", slug: str, run: Run) -> None:
    old = writer.view.db.execute(
        """
        SELECT id FROM ingestion_runs AS run
        -- A source's last reconciliation stays, since it says when the next is due.
        WHERE project_id = :project AND started_at IS NOT (
            SELECT max(started_at) FROM ingestion_runs
            WHERE source_id = run.source_id AND mode = 'reconcile' AND outcome = 'ok'
        )
        ORDER BY started_at DESC, id LIMIT -1 OFFSET :kept
        """,
        {"project": slug, "kept": KEPT_RUNS - 1},
    )
    changes: dict[str, bytes | None] = {run_id: None for (run_id,) in old}
    changes[run.id] = msgspec.json.encode(run)
    writer.rewrite(LOADER, writer.projects.named(slug), "private", changes)


def _store(db: apsw.Connection, runs: dict[str, list[Stored[Run]]]) -> None:
    db.execute(
        "DELETE FROM ingestion_runs WHERE id IN (SELECT value FROM json_each(:ids))",
        {"ids": as_json(list(runs))},
    )
    for stored in (copies[-1] for copies in runs.values() if copies):
        run = stored.record
        db.execute(
            "INSERT INTO ingestion_runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                run.id, stored.project, stored.source_id, run.provider, run.source, run.mode,
                run.at, run.updated_at, "failed" if run.error else "ok", *run.counts, run.error,
            ),
        )  # fmt: skip


LOADER = SnapshotLoader("runs", "runs.ndjson", Run, _store)


def sync_times(db: apsw.Connection, source: str) -> tuple[str | None, str | None]:
    """Return when this machine first synced the source, and when it last reconciled it."""
    times: tuple[str | None, str | None] = db.execute(
        """
        SELECT min(started_at), max(started_at) FILTER (WHERE mode = 'reconcile')
        FROM ingestion_runs
        WHERE source_id = :source AND outcome = 'ok' AND mode IN ('poll', 'reconcile')
        """,
        {"source": source},
    ).get
    return times
