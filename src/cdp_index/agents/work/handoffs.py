"""Handoffs: where work stands, left for the next session on a branch and spent once.

A session that is given one only holds it, until a turn of its own ends well. Hosts do not reliably
report a failure, so the hold lapses by itself: when the session is no longer open, or falls silent.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

import msgspec

from cdp_index.agents.work.journal import Journal
from cdp_index.agents.work.tasks import Notes, active_tasks, update_task
from cdp_index.errors import UsageError
from cdp_index.store.records.times import timestamp

HELD_FOR = timedelta(minutes=15)
Reason = Literal["stated", "failed", "abandoned"]


class Handoff(msgspec.Struct, frozen=True):
    """`reason` says if someone stated it, or a session failed or was abandoned."""

    branch: str
    reason: Reason
    created_at: str
    goal: str | None = None
    done: str | None = None
    next: str | None = None
    blocker: str | None = None
    # What a session that ended badly had not committed.
    files: tuple[str, ...] = ()


def state_handoff(journal: Journal, notes: Notes) -> Handoff:
    """Leave a handoff in place of the open one. It is a checkpoint of the active task too."""
    fields = notes.checked()
    handoff = _from_task(journal, journal.branch, "stated")
    if fields.get("goal", handoff.goal) != handoff.goal:
        # It is about other work than the task's.
        handoff = Handoff(journal.branch, "stated", journal.now)
    elif handoff.goal:
        # A handoff is spent once, so only the task can outlast a compaction.
        update_task(journal, None, notes, None)
    handoff = msgspec.structs.replace(handoff, **fields)
    if not (handoff.goal or handoff.done or handoff.next or handoff.blocker):
        raise UsageError("There is nothing to hand off.", "Give a goal, or start a task first.")
    _save(journal, handoff, None)
    return handoff


def leave_handoff(
    journal: Journal, session: str, branch: str, reason: Reason, files: Sequence[str]
) -> None:
    """Hand over for a session that could not. What someone stated is never replaced."""
    waiting = _unspent(journal, branch)
    if waiting and not files:
        # A session that failed before its first checkpoint knows of no files itself.
        files = waiting.files
    handoff = msgspec.structs.replace(_from_task(journal, branch, reason), files=tuple(files))
    # Some hosts never report a clean end, so silence matters only if work was left.
    is_worth_telling = reason == "failed" or handoff.goal or files
    if is_worth_telling and not (waiting and waiting.reason == "stated"):
        _save(journal, handoff, session)


def withdraw_handoff(journal: Journal, session: str) -> None:
    """Take back what was left for a session that has carried on after all."""
    journal.db.execute("DELETE FROM handoffs WHERE session_id = :session", {"session": session})


def open_handoff(journal: Journal, session: str | None = None) -> Handoff | None:
    """Return this branch's handoff and leave it open, unless one other than `session` holds it."""
    is_held = journal.db.execute(
        """
        SELECT 1 FROM sessions CROSS JOIN handoffs CROSS JOIN session_events AS hold
        WHERE sessions.id IS NOT :session AND status = 'open' AND seen_at >= :since
          AND handoffs.branch = :branch AND client = :client AND hold.session_id = sessions.id
          AND hold.kind = 'holds' AND hold.subject = handoffs.created_at || handoffs.branch
        """,
        {
            "session": session,
            "branch": journal.branch,
            "client": journal.client,
            "since": timestamp(datetime.fromisoformat(journal.now) - HELD_FOR),
        },
    ).fetchall()
    return None if is_held else _unspent(journal, journal.branch)


def hold_handoff(journal: Journal, session: str) -> Handoff | None:
    """Return this branch's handoff, and keep it from other sessions while this one is at work."""
    if handoff := open_handoff(journal, session):
        journal.db.execute(
            """
            INSERT OR REPLACE INTO session_events (session_id, kind, subject, at)
            VALUES (:session, 'holds', :subject, :now)
            """,
            {
                "session": session,
                "subject": handoff.created_at + handoff.branch,
                "now": journal.now,
            },
        )
    return handoff


def spend_handoff(journal: Journal, session: str) -> None:
    """Delete the handoff that a session was given, but not one that has replaced it."""
    journal.db.execute(
        """
        DELETE FROM handoffs WHERE client = :client AND created_at || branch IN (
            SELECT subject FROM session_events WHERE session_id = :session AND kind = 'holds'
        )
        """,
        {"session": session, "client": journal.client},
    )


def take_handoff(journal: Journal) -> Handoff | None:
    """Return this branch's handoff. No one else gets it."""
    if handoff := open_handoff(journal):
        journal.db.execute(
            "DELETE FROM handoffs WHERE branch = :branch AND client = :client",
            {"branch": journal.branch, "client": journal.client},
        )
    return handoff


def _unspent(journal: Journal, branch: str) -> Handoff | None:
    row = journal.db.execute(
        """
        SELECT branch, reason, created_at, goal, done, next, blocker, files_json
        FROM handoffs WHERE branch = :branch AND client = :client
        """,
        {"branch": branch, "client": journal.client},
    ).get
    if row is None:
        return None
    return msgspec.structs.replace(Handoff(*row[:-1]), files=tuple(msgspec.json.decode(row[-1])))


def _from_task(journal: Journal, branch: str, reason: Reason) -> Handoff:
    for task in active_tasks(journal, branch):
        return Handoff(branch, reason, journal.now, task.goal, task.done, task.next, task.blocker)
    return Handoff(branch, reason, journal.now)


def _save(journal: Journal, handoff: Handoff, session: str | None) -> None:
    files = msgspec.json.encode(handoff.files).decode()
    journal.db.execute(
        """
        INSERT OR REPLACE INTO handoffs
            (branch, reason, goal, done, next, blocker, files_json, created_at, session_id, client)
        VALUES (
            :branch, :reason, :goal, :done, :next, :blocker, :files, :created_at, :session, :client
        )
        """,
        msgspec.structs.asdict(handoff)
        | {"files": files, "session": session, "client": journal.client},
    )
