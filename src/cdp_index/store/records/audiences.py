"""Visibility levels. An audience reads its own level and every more open one."""

from cdp_index.errors import UsageError
from cdp_index.store.repo.sections import Visibility

LEVELS: tuple[Visibility, ...] = ("public", "internal", "private", "restricted")


def parse_level(name: str) -> Visibility:
    """Return the level that `name` spells, in any letter case."""
    for level in LEVELS:
        if level == name.strip().lower():
            return level
    raise UsageError(f"{name!r} is not a visibility.", f"Use one of: {', '.join(LEVELS)}.")


def readable_by(audience: Visibility) -> tuple[Visibility, ...]:
    """Return the levels that `audience` may read."""
    return LEVELS[: LEVELS.index(audience) + 1]


def is_tracked(level: Visibility) -> bool:
    """Say whether records at this level go in tracked files, not in the local folder."""
    return level in ("public", "internal")


def strictest(*levels: Visibility) -> Visibility:
    """Return the level of something derived from inputs at `levels`."""
    return max(levels, key=LEVELS.index)
