"""The lines and files that hold a response, whether it is listed, withheld or forgotten."""

import posixpath
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import apsw

from cdp_index.knowledge.feedback.fold import RESPONSES
from cdp_index.knowledge.feedback.records import TRIAGE_STREAM
from cdp_index.store.index.items import as_json
from cdp_index.store.index.snapshots import STORED_LINES
from cdp_index.store.index.view import View
from cdp_index.store.records.audiences import readable_by
from cdp_index.store.records.text import well_formed
from cdp_index.store.records.times import timestamp
from cdp_index.store.repo.projects import Project

# In the local folder: copies of attachments, for a reviewer to open.
PREVIEW_FOLDER = "review"
# A project's slug, and whether the place is its private folder.
Home = tuple[str, bool]


class ResponseLine(NamedTuple):
    """A snapshot line of a response, or an event about it other than its tombstone."""

    subject: str
    path: str
    number: int
    text: str


def matching(view: View, reference: str) -> dict[str, bool]:
    """Return the ids that `reference` could mean, stubs included, and whether each is exact."""
    rows = view.db.execute(
        f"""
        SELECT subject, record_json ->> 'external_id' = :given FROM {STORED_LINES}
        WHERE stream = :stream AND :given != '' AND (
            substr(subject, 1, length(:given)) = lower(:given)
            OR instr(record_json, :given) AND record_json ->> 'external_id' = :given
        ) AND record_json ->> 'visibility' IN (SELECT value FROM json_each(:levels))
        ORDER BY 2 DESC, subject LIMIT 10
        """,
        {
            "given": well_formed(reference.strip()),
            "stream": RESPONSES.name,
            "levels": as_json(readable_by(view.audience)),
        },
    )
    return dict(rows)


def reviewed_ids(db: apsw.Connection, ids: Iterable[str]) -> set[str]:
    """Return those of these responses whose present wording a person has approved."""
    rows = db.execute(
        "SELECT id FROM knowledge_items"
        " WHERE id IN (SELECT value FROM json_each(:ids)) AND +redaction_state = 'reviewed'",
        {"ids": as_json(list(ids))},
    )
    return {item_id for (item_id,) in rows}


def stored_sources(db: apsw.Connection) -> Iterable[tuple[str, str, str, str]]:
    """Return each response's id, project, provider and form."""
    return db.execute(
        "SELECT subject, project_id, record_json ->> 'provider', record_json ->> 'source'"
        f" FROM {STORED_LINES} WHERE stream = :stream ORDER BY num",
        {"stream": RESPONSES.name},
    )


def response_lines(db: apsw.Connection, ids: Iterable[str]) -> list[ResponseLine]:
    """Return every line that says anything of these responses."""
    rows = db.execute(
        f"""
        SELECT subject, path, line, record_json FROM {STORED_LINES}
        WHERE subject IN (SELECT value FROM json_each(:ids)) AND +stream = :snapshots
        UNION ALL
        SELECT subject, path, line, event_json FROM events
        WHERE subject IN (SELECT value FROM json_each(:ids)) AND stream = :events
          AND event_json ->> 'op' != 'forget'
        ORDER BY path, line
        """,
        {"ids": as_json(list(ids)), "snapshots": RESPONSES.name, "events": TRIAGE_STREAM},
    )
    return [ResponseLine(*row) for row in rows]


def asset_folder(project: Project) -> str:
    """Return where a project keeps the attachments that passed review."""
    # One folder serves every source. Approvals in users' files hold this name.
    return posixpath.join(project.path, "assets", "typeform-feedback")


def synced_ids(
    db: apsw.Connection, source: str, since: datetime, until: datetime | None, *, delivered: bool
) -> dict[str, str]:
    """Return our id, by the provider's, of each synced response of this period that it had.

    With `delivered`, those that only a webhook has told of count too.
    """
    rows = db.execute(
        f"""
        SELECT record_json ->> 'external_id', subject FROM {STORED_LINES}
        WHERE source_id = :source AND record_json ->> 'deleted_at' IS NULL AND (
            cursor BETWEEN :since AND :until
            OR :delivered AND record_json ->> 'origin' = 'webhook'
                AND record_json ->> 'at' BETWEEN :since AND :until
        )
        ORDER BY cursor, subject
        """,
        {
            "source": source,
            "since": timestamp(since),
            "until": timestamp(until or datetime.max),
            "delivered": delivered,
        },
    )
    return dict(rows)
