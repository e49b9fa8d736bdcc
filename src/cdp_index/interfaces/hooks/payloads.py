"""Reading what a host sends. Unknown fields, and fields of the wrong type, are passed over."""

import json
import os
import re
from typing import Any

from cdp_index.errors import InputError, LimitError
from cdp_index.store.records.text import well_formed

MAX_INPUT_BYTES = 20_000_000
_MOST_PATHS = 20
_PATH_FIELDS = ("file_path", "notebook_path", "absolute_path", "path")
_PATCHED = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$"
_EXIT_CODE = r"(?im)^(?:exit code:|process exited with code) *(-?\d+)"


class Payload:
    """One event's input."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields
        self._input = _object(fields.get("tool_input"))
        self.event = self.text("hook_event_name")
        self.session = (self.text("conversation_id") or self.text("session_id"))[:200] or "unknown"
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
    def interrupted(self) -> bool:
        """Whether the person stopped the tool, which then neither passed nor failed."""
        return self._fields.get("is_interrupt") is True

    @property
    def command_failed(self) -> bool:
        """Whether a command's result shows an error, for hosts that have no event for one."""
        given = self._fields.get("tool_response", self._fields.get("tool_output"))
        result = _object(given)
        code = result.get("exit_code", result.get("exitCode"))
        if code is None:
            output = _text(result.get("llmContent") if result else given)
            stated = re.search(_EXIT_CODE, f"{output[:500]}\n{output[-500:]}")
            code = stated and int(stated[1])
        return bool(code or result.get("error"))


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
