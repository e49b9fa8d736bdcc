"""How long recent writes took and waited, in a log that every process adds to."""

import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

TRANSACTION, LOCK_WAIT = "transaction", "lock_wait"
RECENT = 1000
# A table would have each write time itself, and could not record a wait that failed.
_LOG, _OLDER = "timings.log", "timings.log.1"
_MAX_BYTES = 100_000


class Stopwatch:
    """Samples that have not been saved yet."""

    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=2 * RECENT)

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        """Time a block, however it ends."""
        start = time.perf_counter()
        try:
            yield
        finally:
            self._lines.append(f"{name} {(time.perf_counter() - start) * 1e6:.0f}\n")

    def save(self, folder: Path) -> None:
        """Move the samples to the folder's log. Losing them fails nothing."""
        if not self._lines:
            return
        lines, self._lines = self._lines, deque(maxlen=2 * RECENT)
        with suppress(OSError):
            flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0)
            with open(os.open(f"{folder}/{_LOG}", flags, 0o600), "ab", buffering=0) as log:
                log.write("".join(lines).encode())
                size = log.tell()
            if size > _MAX_BYTES:
                os.replace(folder / _LOG, folder / _OLDER)


def recent_seconds(folder: Path, name: str) -> list[float]:
    """Return the newest samples called `name`, passing over any damaged line."""
    lines = []
    for file in (_OLDER, _LOG):
        with suppress(OSError):
            lines += (folder / file).read_bytes().splitlines()
    samples = (line.partition(b" ") for line in lines if len(line) < 40)
    wanted = name.encode()
    return [int(n) / 1e6 for kind, _, n in samples if kind == wanted and n.isdigit()][-RECENT:]
