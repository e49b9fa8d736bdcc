"""Where hosts state a command's exit status, when they have no field for it. None is unknown."""

import json
import os
import re
from contextlib import suppress

_TAIL_BYTES = 2_000_000
_EDGE = 500


def failure(code: object) -> bool | None:
    """Say whether an exit status, if there is one, is a failure."""
    return code != 0 if isinstance(code, int) else None


def in_rollout(path: str, call: str) -> int | None:
    """Read it from the end of Codex's log, which gets it just before the hook runs."""
    if not (call and os.path.isfile(path)):
        return None
    lines: list[bytes] = []
    with suppress(OSError), open(path, "rb") as log:
        log.seek(max(os.path.getsize(path) - _TAIL_BYTES, 0))
        lines = [line for line in log if call.encode() in line]
    for line in reversed(lines):
        with suppress(ValueError, RecursionError):
            match json.loads(line):
                case {"payload": {"item": {"id": found, "exit_code": int(code)}}} if found == call:
                    return code
    return None


def in_header(output: str) -> int | None:
    """Read it from the first line, where older releases of Codex put it."""
    stated = re.match(r"Exit code: (-?\d{1,10})\b", output)
    return int(stated[1]) if stated else None


def in_trailer(output: str) -> int | None:
    """Read it from the note with which Copilot CLI ends the output of a finished command."""
    stated = re.search(r"with exit code (-?\d{1,10})>\s*\Z", output[-_EDGE:])
    return int(stated[1]) if stated else None


def report_failed(report: str) -> bool | None:
    """Read Gemini CLI's report of a command, which names a status only if it is not 0."""
    if re.search(r"(?m)^Exit Code: -?[1-9]", report[-_EDGE:]):
        return True
    is_killed = re.search(r"(?m)^Signal: (?!\(none\))", report[-_EDGE:])
    is_unfinished = re.match(r"(?:<\w+>\s*)?Command .*(?:cancelled|background)", report[:_EDGE])
    return None if is_killed or is_unfinished else False
