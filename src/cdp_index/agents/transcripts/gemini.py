"""Gemini CLI's chats. A later record can undo earlier ones, so each is read from its top."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from cdp_index.agents.transcripts.reading import (
    LogFile,
    Message,
    Places,
    Record,
    decode,
    message,
    text_of,
    texts,
)
from cdp_index.errors import InputError

MAX_WHOLE_BYTES = 100_000_000
_ROLES = {"user": "user", "gemini": "assistant"}
# The files that a prompt names with @ follow this.
_FILES = "--- Content from referenced files ---"


class _Turn(NamedTuple):
    line: int
    role: str | None
    time: object
    parts: list[str]


def find(places: Places) -> Iterator[Path]:
    """Yield every chat, since only its metadata says where it ran."""
    home = Path(os.environ.get("GEMINI_CLI_HOME") or "~").expanduser()
    for path in home.glob(".gemini/tmp/*/chats/session-*"):
        is_only_copy = path.suffix == ".json" and not path.with_suffix(".jsonl").exists()
        if path.suffix == ".jsonl" or is_only_copy:
            yield path


def read(log: LogFile, places: Places) -> Iterator[Message]:
    """Replay the log, and yield the turns that stand at its end."""
    cursor = log.cursor
    turns: dict[str, _Turn] = {}
    for line, record in _whole(log) if log.path.suffix == ".json" else _lines(log):
        if cursor.is_ours is None and "projectHash" in record:
            cursor.is_ours = _is_ours(log.path, record["projectHash"], places)
            if not cursor.is_ours:
                return
            cursor.session = text_of(record.get("sessionId"))
        if cursor.is_ours:
            _replay(turns, line, record)
    for line, role, time, parts in turns.values():
        if role:
            yield from message(line, role, time, parts)


def _replay(turns: dict[str, _Turn], line: int, record: Record) -> None:
    if isinstance(patch := record.get("$patch"), dict):
        _patch(turns, line, patch)
        return
    if isinstance(target := record.get("$rewindTo"), str):
        while target in turns:
            turns.popitem()
    update = record.get("$set", record)
    entries = update.get("messages") if isinstance(update, dict) else None
    if isinstance(entries, list):
        turns.clear()
    for entry in entries if isinstance(entries, list) else [record]:
        if isinstance(entry, dict) and isinstance(entry.get("id"), str):
            role = _ROLES.get(str(entry.get("type")))
            turns[entry["id"]] = _Turn(line, role, entry.get("timestamp"), _prose(entry))


def _patch(turns: dict[str, _Turn], line: int, patch: Record) -> None:
    """Rewrite some turns, remove some, and move some to the end, in that order."""
    for update in (patch, *_listed(patch, "updates")):
        is_rewrite = isinstance(update, dict) and "content" in update
        if is_rewrite and (turn := turns.get(key := str(update.get("id")))):
            parts = _prose(update)
            turns[key] = turn if parts == turn.parts else turn._replace(line=line, parts=parts)
    for key in map(str, _listed(patch, "removeIds")):
        turns.pop(key, None)
    for key in map(str, _listed(patch, "orderIds")):
        if key in turns:
            turns[key] = turns.pop(key)


def _listed(record: Record, name: str) -> list[Any]:
    return found if isinstance(found := record.get(name), list) else []


def _prose(entry: Record) -> list[str]:
    parts = texts(entry.get("content"), None, "text")
    return list(takewhile(lambda part: not part.lstrip().startswith(_FILES), parts))


def _lines(log: LogFile) -> Iterator[tuple[int, Record]]:
    for record in log.records():
        yield log.cursor.line, record


def _whole(log: LogFile) -> Iterator[tuple[int, Record]]:
    """Yield an older chat, which is one object, as if it were a log."""
    data = log.file.read(MAX_WHOLE_BYTES)
    if (chat := decode(data)) is None:
        raise InputError("It is not one JSON object of at most 100 MB.", "Restore or delete it.")
    entries = chat.pop("messages", None)
    yield 1, chat
    line, done = 1, 0
    for entry in entries if isinstance(entries, list) else ():
        if isinstance(entry, dict):
            at = max(data.find(json.dumps(entry.get("id")).encode(), done), done)
            line, done = line + data.count(b"\n", done, at), at
            yield line, entry


def _is_ours(path: Path, project_hash: object, places: Places) -> bool:
    folders = [str(root) for root in places.roots]
    # A hash cannot be reversed, so a chat begun in a subfolder is known only by this note.
    with suppress(OSError):
        noted = (path.parents[1] / ".project_root").read_text("utf-8", "replace").strip()
        if "\0" not in noted and places.holds(noted):
            folders.append(noted)
    return any(project_hash == hashlib.sha256(os.fsencode(each)).hexdigest() for each in folders)
