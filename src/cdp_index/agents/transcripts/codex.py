"""Codex's rollouts."""

import os
from collections.abc import Iterator
from pathlib import Path

from cdp_index.agents.transcripts.reading import LogFile, Message, Places, message, text_of, texts

# How the instructions, and a summary that is handed on after compaction, begin.
_NOT_SAID = ("# AGENTS.md instructions", "Another language model started to solve this problem")


def find(places: Places) -> Iterator[Path]:
    """Yield every rollout, since only its first record says where it ran."""
    home = Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()
    for folder in ("sessions", "archived_sessions"):
        for path in (home / folder).rglob("rollout-*"):
            is_only_copy = path.name.endswith(".jsonl.zst") and not path.with_suffix("").exists()
            if path.suffix == ".jsonl" or is_only_copy:
                yield path


def read(log: LogFile, places: Places) -> Iterator[Message]:
    """Yield what was said. Another repository's rollout is read no further than its first line."""
    cursor = log.cursor
    if cursor.is_ours is not None and cursor.session is None:
        return
    for record in log.records():
        kind, payload = record.get("type"), record.get("payload")
        if not isinstance(payload, dict):
            continue
        if kind in ("session_meta", "turn_context") and (folder := text_of(payload.get("cwd"))):
            cursor.is_ours = places.holds(folder)
            if cursor.session is None:
                if not cursor.is_ours:
                    return
                cursor.session = text_of(payload.get("id")) or ""
        role = payload.get("role")
        is_turn = kind == "response_item" and payload.get("type") == "message"
        about = record.get("metadata")
        is_summary = isinstance(about, dict) and about.get("compaction_output")
        if cursor.is_ours and is_turn and not is_summary and role in ("user", "assistant"):
            parts = texts(payload.get("content"), "input_text", "output_text")
            parts = [part for part in parts if not part.startswith(_NOT_SAID)]
            yield from message(cursor.line, role, record.get("timestamp"), parts)
