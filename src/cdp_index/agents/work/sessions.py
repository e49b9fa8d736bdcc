"""Agent sessions: what each was given, its checkpoint, and how it ended."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

import msgspec

from cdp_index.agents.work.handoffs import leave_handoff, withdraw_handoff
from cdp_index.agents.work.journal import Journal
from cdp_index.store.records.times import timestamp

ABANDONED_AFTER = timedelta(hours=2)
EVENTS_LAST = timedelta(hours=48)
CANDIDATES_LAST = timedelta(days=30)
_MOST_FILES = 20


def touch_session(journal: Journal, session: str) -> str:
    """Note that a session is alive on this branch, and return when it started."""
    started: str = journal.db.execute(
        """
        INSERT INTO sessions (id, branch, status, started_at, seen_at)
        VALUES (:session, :branch, 'open', :now, :now)
        ON CONFLICT (id) DO UPDATE SET branch = :branch, seen_at = :now,
            status = iif(status = 'failed', status, 'open')
        RETURNING started_at
        """,
        {"session": session, "branch": journal.branch, "now": journal.now},
    ).get
    return started


def end_turn(journal: Journal, session: str, files: Sequence[str], *, failed: bool) -> None:
    """Record a checkpoint. A failed turn leaves a handoff, which a later good one takes back."""
    files = files[:_MOST_FILES]
    was = _status(journal, session)
    journal.db.execute(
        "UPDATE sessions SET files_json = :files, status = :status WHERE id = :session",
        {
            "session": session,
            "files": msgspec.json.encode(files).decode(),
            "status": "failed" if failed else "open",
        },
    )
    if not failed:
        withdraw_handoff(journal, session)
    elif was != "failed":
        leave_handoff(journal, session, journal.branch, "failed", files)


def end_session(journal: Journal, session: str, *, failed: bool) -> None:
    """Close a session. It runs no git, since hosts allow this event about a second."""
    touch_session(journal, session)
    if _status(journal, session) == "failed":
        return
    files = journal.db.execute(
        "UPDATE sessions SET status = :status WHERE id = :session RETURNING files_json",
        {"session": session, "status": "failed" if failed else "ended"},
    ).get
    if failed:
        leave_handoff(journal, session, journal.branch, "failed", msgspec.json.decode(files))


def recover(journal: Journal) -> None:
    """Hand over for the sessions that fell silent, and delete what has expired."""
    now = datetime.fromisoformat(journal.now)
    silent = journal.db.execute(
        """
        UPDATE sessions SET status = 'abandoned' WHERE status = 'open' AND seen_at < :before
        RETURNING seen_at, id, branch, files_json
        """,
        {"before": timestamp(now - ABANDONED_AFTER)},
    )
    for _, session, branch, files in sorted(silent):
        leave_handoff(journal, session, branch, "abandoned", msgspec.json.decode(files))
    journal.db.execute(
        """
        DELETE FROM sessions WHERE seen_at < :events;
        DELETE FROM session_events WHERE at < :events;
        DELETE FROM candidates WHERE created_at < :candidates;
        """,
        {"events": timestamp(now - EVENTS_LAST), "candidates": timestamp(now - CANDIDATES_LAST)},
    )


def note_events(journal: Journal, session: str, kind: str, subjects: Iterable[str]) -> set[str]:
    """Record events, and return the subjects that are new to this session."""
    rows = journal.db.execute(
        """
        INSERT OR IGNORE INTO session_events (session_id, kind, subject, at)
        SELECT :session, :kind, value, :now FROM json_each(:subjects) RETURNING subject
        """,
        {
            "session": session,
            "kind": kind,
            "now": journal.now,
            "subjects": msgspec.json.encode(list(subjects)).decode(),
        },
    )
    return {subject for (subject,) in rows}


def drop_events(journal: Journal, session: str, kind: str, subject: str | None = None) -> list[str]:
    """Delete a session's events of one kind, or just one of them, and return their times."""
    rows = journal.db.execute(
        """
        DELETE FROM session_events
        WHERE session_id = :session AND kind = :kind AND subject = coalesce(:subject, subject)
        RETURNING at
        """,
        {"session": session, "kind": kind, "subject": subject},
    )
    return sorted(at for (at,) in rows)


def _status(journal: Journal, session: str) -> object:
    return journal.db.execute("SELECT status FROM sessions WHERE id = :id", {"id": session}).get
