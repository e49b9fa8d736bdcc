"""Bringing the transcript index level with the hosts' logs."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import apsw
import msgspec

from cdp_index.agents.transcripts import claude_code, codex, gemini
from cdp_index.agents.transcripts.reading import Cursor, LogFile, Message, Places, open_log
from cdp_index.errors import InputError
from cdp_index.store.index.database import transaction
from cdp_index.store.index.items import stable_id
from cdp_index.store.index.loader import Problem
from cdp_index.store.index.terms import helper_terms

# Raised when the same log would now give other rows, as after a change to redaction.
_REVISION = "2"
# A file this new could change again without its stamp moving.
_SETTLED_NS = 2_000_000_000


class Host(NamedTuple):
    """Where a host's logs are and how they are read. `appends` if earlier lines always stand."""

    name: str
    find: Callable[[Places], Iterator[Path]]
    read: Callable[[LogFile, Places], Iterator[Message]]
    appends: bool


HOSTS = (
    Host("claude-code", claude_code.find, claude_code.read, appends=True),
    Host("codex", codex.find, codex.read, appends=True),
    Host("gemini", gemini.find, gemini.read, appends=False),
)


def catch_up(db: apsw.Connection, places: Places) -> list[Problem]:
    """Read what is new, drop what is gone, and return the logs that could not be read."""
    basis = stable_id(_REVISION, ascii(places.roots))
    rows = db.execute("SELECT id, iif(basis = :basis, stamp, '') FROM logs", {"basis": basis})
    gone: dict[str, str] = dict(rows)
    problems = []
    with transaction(db):
        for host in HOSTS:
            for path in sorted(filter(os.path.isfile, host.find(places))):
                log_id = stable_id(_spelled(path))[:12]
                try:
                    stamp = _stamp(path)
                    if not stamp or gone.get(log_id) != stamp:
                        row = {"id": log_id, "stamp": stamp, "basis": basis}
                        _load(db, host, path, places, row)
                    gone.pop(log_id, None)
                except InputError as error:
                    problems.append(_unread(path, error.message, error.hint))
                except OSError as error:
                    problems.append(_unread(path, f"{error.strerror}.", "Check its permissions."))
        for log_id in gone:
            _drop(db, log_id)
    return problems


def _load(db: apsw.Connection, host: Host, path: Path, places: Places, row: dict[str, str]) -> None:
    known = db.execute(
        "SELECT position, line, digest, session, is_ours, skipped, first_skipped FROM logs"
        " WHERE id = :id AND basis = :basis",
        row,
    ).fetchone()
    with open_log(path) as log:
        resumed = bool(known and host.appends and log.resume(Cursor(*known)))
        messages = list(host.read(log, places))
    if not resumed:
        _drop(db, row["id"])
    db.execute(
        """
        INSERT OR REPLACE INTO logs (
            id, path, host, stamp, basis, position, line, digest, session, is_ours, skipped,
            first_skipped
        ) VALUES (
            :id, :path, :host, :stamp, :basis, :position, :line, :digest, :session, :is_ours,
            :skipped, :first_skipped
        )
        """,
        msgspec.structs.asdict(log.cursor) | row | {"path": _spelled(path), "host": host.name},
    )
    last = db.execute("SELECT coalesce(max(num), 0) FROM messages").get
    db.executemany(
        "INSERT INTO messages (log_id, line, role, said_at, text, terms) VALUES (?, ?, ?, ?, ?, ?)",
        ((row["id"], m.line, m.role, m.said_at, m.text, helper_terms(m.text)) for m in messages),
    )
    db.execute(
        "INSERT INTO messages_fts (rowid, text, terms)"
        " SELECT num, text, terms FROM messages WHERE num > :last",
        {"last": last},
    )


def _drop(db: apsw.Connection, log_id: str) -> None:
    db.execute(
        """
        INSERT INTO messages_fts (messages_fts, rowid, text, terms)
        SELECT 'delete', num, text, terms FROM messages WHERE log_id = :id;
        DELETE FROM messages WHERE log_id = :id;
        DELETE FROM logs WHERE id = :id;
        """,
        {"id": log_id},
    )


def _stamp(path: Path) -> str:
    found = path.stat()
    if 0 <= time.time_ns() - found.st_mtime_ns < _SETTLED_NS:
        return ""
    return f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns} {found.st_ino}"


def _spelled(path: Path) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def _unread(path: Path, cause: str, hint: str) -> Problem:
    message = f"This log was not read. {cause}"
    return Problem(
        path=_spelled(path), severity="error", code="unread_log", message=message, hint=hint
    )
