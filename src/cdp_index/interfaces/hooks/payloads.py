"""Reading what a host sends. Unknown fields, and fields of the wrong type, are passed over."""

import json
import os
import re
from typing import Any

from cdp_index.errors import InputError, LimitError
from cdp_index.interfaces.hooks import exits
from cdp_index.store.records.text import well_formed

MAX_INPUT_BYTES = 20_000_000
_MOST_PATHS = 20
_PATH_FIELDS = ("file_path", "filePath", "notebook_path", "absolute_path", "path")
_RESULT_FIELDS = ("tool_response", "tool_output", "tool_result")
# Any of these marks a command that was stopped, or that is still running.
_UNFINISHED = (
    "is_interrupt", "interrupted", "run_in_background", "is_background", "backgroundTaskId",
)  # fmt: skip
_PATCHED = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$"
# Blocks that hosts put before the user's words, or send as if the user had.
_ADDED = r"(?s)\A(?:\s*<(hook_context|task-notification|system_notification)>.*?</\1>)+"


class Payload:
    """One event's input."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields
        self._input = _object(fields.get("tool_input"))
        self.event = self.text("hook_event_name") or self.text("hookEventName")
        session = self.text("conversation_id") or self.text("session_id") or self.text("sessionId")
        self.session = session[:200] or "unknown"
        self.command = _text(self._input.get("command"))

    def text(self, name: str) -> str:
        """Return a field's text, or ""."""
        return _text(self._fields.get(name))

    @property
    def folder(self) -> str:
        """Where the agent works. Cursor runs a user's hooks from another folder."""
        roots = self._fields.get("workspace_roots")
        root = _text(roots[0]) if isinstance(roots, list) and roots else ""
        return self.text("cwd") or root or os.environ.get("CURSOR_PROJECT_DIR") or "."

    @property
    def paths(self) -> list[str]:
        """The files that a tool names, or that its patch does."""
        named = [_text(self._input.get(name)) for name in _PATH_FIELDS]
        if "*** Begin Patch" in self.command:
            named += re.findall(_PATCHED, self.command)
        return [path for path in dict.fromkeys(named) if path and path.isprintable()][:_MOST_PATHS]

    @property
    def ended_badly(self) -> bool:
        """Whether a turn or a session says that it ended in an error."""
        return "error" in (self.text("status"), self.text("reason"))

    @property
    def cut_short(self) -> bool:
        """Whether a turn was stopped, or ended without an answer."""
        return (
            self.text("status") == "aborted" or self.text("prompt_response") == "[no response text]"
        )

    @property
    def prompt(self) -> str:
        """The user's own words. Gemini CLI puts the context of the session's start before them."""
        return re.sub(_ADDED, "", self.text("prompt"))

    def command_failed(self, *, presumed: bool | None) -> bool | None:
        """Say whether a command failed, or None if that is unknown.

        `presumed` is what the event alone means, for a command that finished and states no status.
        """
        fields = self._fields
        given = next((fields[name] for name in _RESULT_FIELDS if name in fields), None)
        result = _object(given)
        if any(each.get(name) for each in (fields, self._input, result) for name in _UNFINISHED):
            return None
        if presumed is None and not isinstance(given, dict):
            # The result is the command's own output, so nothing in it can be taken for a field.
            code = exits.in_rollout(self.text("transcript_path"), self.text("tool_use_id"))
            return exits.failure(exits.in_header(_text(given)) if code is None else code)
        if "text_result_for_llm" in result:
            return presumed or exits.failure(exits.in_trailer(_text(result["text_result_for_llm"])))
        if presumed or result.get("error"):
            return True
        for name in ("exit_code", "exitCode"):
            if name in result:
                return exits.failure(result[name])
        if "llmContent" in result:
            return exits.report_failed(_text(result["llmContent"]))
        return presumed


def read_payload(descriptor: int) -> Payload:
    """Read one JSON object, without waiting for the end of an input that is left open."""
    data = bytearray()
    while chunk := os.read(descriptor, 1 << 20):
        data += chunk
        if len(data) > MAX_INPUT_BYTES:
            raise LimitError(f"The input has over {MAX_INPUT_BYTES:,} bytes.")
        if chunk.rstrip().endswith(b"}") and (fields := _object(data)):
            return Payload(fields)
    raise InputError("The input is not a JSON object that names an event.")


def _object(value: object) -> dict[str, Any]:
    # Cursor sends some objects as JSON text.
    if isinstance(value, bytearray):
        value = value.decode("utf-8-sig", "replace")
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return {}
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    return well_formed(value) if isinstance(value, str) else ""
