"""Claude Code's logs."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from cdp_index.agents.transcripts.reading import LogFile, Message, Places, message, text_of, texts

# A longer folder name is cut here and ends in a hash.
_LONGEST_NAME = 200
_NOT_SAID = ("isMeta", "isCompactSummary", "isApiErrorMessage")


def find(places: Places) -> Iterator[Path]:
    """Yield the logs that may be ours. Folder names are lossy, so each record's `cwd` decides."""
    home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()
    names = tuple(re.sub(r"[^A-Za-z0-9]", "-", str(root))[:_LONGEST_NAME] for root in places.roots)
    for folder in home.glob("projects/*"):
        # JavaScript writes two hyphens for an emoji, where Python writes one.
        if _squeezed(folder.name).startswith(tuple(map(_squeezed, names))):
            yield from folder.rglob("*.jsonl")


def read(log: LogFile, places: Places) -> Iterator[Message]:
    """Yield what the user and the assistant said while in this repository."""
    cursor = log.cursor
    for record in log.records():
        if folder := text_of(record.get("cwd")):
            cursor.is_ours = places.holds(folder)
        cursor.session = text_of(record.get("sessionId")) or cursor.session
        role, turn = record.get("type"), record.get("message")
        is_turn = role in ("user", "assistant") and not any(map(record.get, _NOT_SAID))
        if cursor.is_ours and is_turn and isinstance(turn, dict):
            parts = texts(turn.get("content"), "text")
            yield from message(cursor.line, str(role), record.get("timestamp"), parts)


def _squeezed(name: str) -> str:
    return re.sub("-+", "-", name)
