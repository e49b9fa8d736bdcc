"""Running one approved script, within limits of time and output."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import msgspec

from cdp_index.agents.skills.folders import Contents
from cdp_index.errors import RefusedError

MAX_OUTPUT_BYTES = 64_000
_INTERPRETERS = {".py": sys.executable, ".sh": "bash", ".js": "node", ".mjs": "node"}


class SkillRun(msgspec.Struct, frozen=True):
    """How a script ended. `exit_code` is None if it was stopped at the time limit."""

    script: str
    exit_code: int | None
    stdout: str
    stderr: str
    timed_out: bool
    truncated: bool


def run_script(
    root: Path, contents: Contents, script: str, arguments: Sequence[str], timeout: float
) -> SkillRun:
    """Run a copy of the bytes that were approved, so that no edit can slip in after the check."""
    interpreter = _interpreter(script, contents[script][1])
    with tempfile.TemporaryDirectory(prefix="cdp-index-", ignore_cleanup_errors=True) as copy:
        for name, (is_executable, data) in contents.items():
            file = Path(copy, name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
            file.chmod(0o700 if is_executable else 0o600)
        process = subprocess.Popen(
            [*interpreter, str(Path(copy, script)), *arguments],
            cwd=root,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        outputs = bytearray(), bytearray()
        readers = [
            threading.Thread(target=_drain, args=pair, daemon=True)
            for pair in zip((process.stdout, process.stderr), outputs, strict=True)
        ]
        exit_code = None
        try:
            for reader in readers:
                reader.start()
            with suppress(subprocess.TimeoutExpired):
                exit_code = process.wait(timeout)
        finally:
            _stop(process)
        for reader in readers:
            # A child that left the process group may hold the pipe open for ever.
            reader.join(1)
    stdout, stderr = (each[:MAX_OUTPUT_BYTES].decode(errors="replace") for each in outputs)
    truncated = any(len(each) > MAX_OUTPUT_BYTES for each in outputs)
    return SkillRun(script, exit_code, stdout, stderr, exit_code is None, truncated)


def _interpreter(script: str, data: bytes) -> list[str]:
    command = []
    if data.startswith(b"#!") and os.name != "nt" and b"\0" not in data[:256]:
        command = os.fsdecode(data[2:256].partition(b"\n")[0]).strip().split(None, 1)
    elif known := _INTERPRETERS.get(os.path.splitext(script)[1].lower()):
        command = [known]
    if not command:
        raise RefusedError(
            f"Nothing says how to run {script}.",
            f"Start it with a #! line, or end its name in {', '.join(_INTERPRETERS)}.",
        )
    program = shutil.which(command[0])
    # Windows runs a batch file through a shell, which would read the arguments.
    if program is None or program.lower().endswith((".bat", ".cmd")):
        raise RefusedError(f"{script} needs {command[0]}.", "Install it and put it on PATH.")
    return [program, *command[1:]]


def _drain(pipe: IO[bytes], kept: bytearray) -> None:
    with pipe:
        while block := pipe.read(MAX_OUTPUT_BYTES):
            kept += block[: MAX_OUTPUT_BYTES + 1 - len(kept)]


def _stop(process: subprocess.Popen[bytes]) -> None:
    """End the script and whatever it started."""
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
