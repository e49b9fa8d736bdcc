"""Telling from `stat` alone whether a path has changed."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

MISSING = 0
# Stored for a path that could change again without its stat showing it. It equals no stamp.
UNSETTLED = -1
# File times advance in ticks: up to 10 ms on Linux and 16 ms on Windows.
TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000


def stamp(path: str | Path, since_ns: int | None = None) -> int:
    """Summarise `path`. One that changed within a tick of `since_ns` is UNSETTLED."""
    try:
        stat = os.stat(path)
    except OSError:
        return MISSING
    if since_ns is not None:
        changed = stat.st_mtime_ns if os.name == "nt" else stat.st_ctime_ns
        tick = TICK_NS if changed % 1_000_000_000 else _COARSE_TICK_NS
        if since_ns - tick < changed < time.time_ns() + tick:
            return UNSETTLED
    # The hash of a tuple of integers is the same in every process.
    return hash((stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_ino))


def moved(root: Path, stored: Iterable[tuple[str, int]]) -> list[str]:
    """Return the paths whose stamp is not the stored one.

    Every read of a new process runs this over the whole tree, so `stamp` is inlined.
    """
    if os.stat not in os.supports_dir_fd:
        return [path for path, old in stored if stamp(os.path.join(root, path)) != old]
    changed = []
    folder = os.open(root, os.O_RDONLY)
    try:
        for path, old in stored:
            try:
                stat = os.stat(path, dir_fd=folder)
                new = hash((stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_ino))
            except OSError:
                new = MISSING
            if new != old:
                changed.append(path)
    finally:
        os.close(folder)
    return changed
