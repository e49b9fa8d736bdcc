"""Searching and reading the indexed messages."""

import os

import apsw
import msgspec

from cdp_index.answers.search.highlight import excerpt
from cdp_index.answers.search.query import Query
from cdp_index.errors import AmbiguousError, NotFoundError
from cdp_index.store.index.loader import Problem
from cdp_index.store.records.text import well_formed

_EXCERPT_LINES, _EXCERPT_WIDTH = 3, 300
_COLUMNS = """
    logs.id || ':' || messages.line, logs.host, logs.session, logs.path, messages.line,
    messages.role, messages.said_at, messages.text
"""


class TranscriptMessage(msgspec.Struct, frozen=True):
    """Something said, and where its log has it. In a search, `text` is an excerpt."""

    reference: str
    host: str
    session: str | None
    path: str
    line: int
    role: str
    said_at: str | None
    text: str


class TranscriptMessages(msgspec.Struct, frozen=True):
    """Messages, with the logs and lines that could not be read."""

    messages: list[TranscriptMessage]
    problems: list[Problem]


def search(
    db: apsw.Connection, query: Query, limit: int, host: str | None, role: str | None
) -> list[TranscriptMessage]:
    """Return the best messages. A resumed session repeats its past, which is given once."""
    if not query.terms:
        return []
    match = " AND ".join([f"({' OR '.join(query.terms + query.pairs)})", *query.required])
    if query.excluded:
        match = f"({match}) NOT ({' OR '.join(query.excluded)})"
    ranked = db.execute(
        """
        SELECT messages.num FROM messages_fts
        JOIN messages ON messages.num = messages_fts.rowid
        JOIN logs ON logs.id = messages.log_id
        WHERE messages_fts MATCH :match
          AND logs.host = coalesce(:host, logs.host) AND role = coalesce(:role, role)
        ORDER BY instr(messages.text, :literal) = 0, rank, said_at DESC, logs.id, messages.num
        """,
        {
            "match": match,
            "host": host,
            "role": role,
            "literal": query.literals[0] if query.is_literal else "",
        },
    ).fetchall()
    hits: dict[tuple[str | None, str], TranscriptMessage] = {}
    for (num,) in ranked:
        [row] = db.execute(
            f"SELECT {_COLUMNS} FROM messages JOIN logs ON logs.id = log_id WHERE num = :num",
            {"num": num},
        )
        hit = TranscriptMessage(*row)
        hits.setdefault((hit.said_at, hit.text), hit)
        if len(hits) == limit:
            break
    return [
        msgspec.structs.replace(hit, text=_excerpt(hit.text, query.text)) for hit in hits.values()
    ]


def show(db: apsw.Connection, reference: str, around: int) -> list[TranscriptMessage]:
    """Return the message at `LOG:LINE` with its neighbours, or all of `LOG`."""
    name, _, digits = reference.strip().rpartition(":")
    if not (name and digits.isdecimal() and len(digits) < 10):
        name, digits = reference.strip(), ""
    rows = db.execute(
        f"SELECT {_COLUMNS} FROM messages JOIN logs ON logs.id = log_id"
        " WHERE log_id = :id ORDER BY num",
        {"id": _resolve(db, well_formed(name))},
    )
    messages = [TranscriptMessage(*row) for row in rows]
    if not digits:
        return messages
    found = [at for at, each in enumerate(messages) if each.line == int(digits)]
    if not found:
        raise NotFoundError(
            f"Line {digits} of that log holds no prose.",
            "Search again; it may have been rewritten.",
        )
    return messages[max(found[0] - around, 0) : found[-1] + around + 1]


def _resolve(db: apsw.Connection, name: str) -> str:
    ids: list[str] = [
        log_id
        for (log_id,) in db.execute(
            """
            SELECT id FROM logs
            WHERE :name != ''
              AND (instr(id, :name) = 1 OR instr(session, :name) = 1 OR path = :path)
              AND EXISTS (SELECT 1 FROM messages WHERE log_id = logs.id)
            ORDER BY id LIMIT 5
            """,
            {"name": name, "path": os.path.normpath(name)},
        )
    ]
    if not ids:
        raise NotFoundError(
            f"No transcript of this repository is named {name[:200]!r}.",
            "Use a reference from `cdp-index transcripts search`.",
        )
    if len(ids) > 1:
        raise AmbiguousError(f"Several logs fit {name!r}: {', '.join(ids)}.", "Give one of those.")
    return ids[0]


def _excerpt(text: str, query: str) -> str:
    lines = []
    for _, line, spans in excerpt(text, query, _EXCERPT_LINES):
        first = spans[0][0] if spans else 0
        start = max(min(first - _EXCERPT_WIDTH // 4, len(line) - _EXCERPT_WIDTH), 0)
        end = start + _EXCERPT_WIDTH
        lines.append("…" * (start > 0) + line[start:end] + "…" * (end < len(line)))
    return "\n".join(lines)
