"""The log of hooks that failed. A hook must stay silent, so `doctor` reports them."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_NAME = "hook-failures.ndjson"
_MAX_BYTES = 64_000


class HookFailure(NamedTuple):
    """One failure. It holds nothing of the hook's input."""

    at: str
    host: str
    event: str
    message: str


def log_failure(local_dir: Path, host: str, event: str, message: str) -> None:
    """Add a failure to the log, which starts again once it is full."""
    at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    line = json.dumps(HookFailure(at, host[:40], event[:40], message[:400])._asdict())
    local_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = local_dir / _NAME
    is_full = path.exists() and os.path.getsize(path) > _MAX_BYTES
    with path.open("w" if is_full else "a", encoding="utf-8") as file:
        file.write(line + "\n")


def read_failures(local_dir: Path) -> list[HookFailure]:
    """Return the logged failures, oldest first."""
    failures = []
    with suppress(FileNotFoundError):
        for line in (local_dir / _NAME).read_bytes().splitlines():
            with suppress(ValueError, TypeError):
                failures.append(HookFailure(**json.loads(line)))
    return failures


def clear_failures(local_dir: Path) -> None:
    """Empty the log."""
    (local_dir / _NAME).unlink(missing_ok=True)
