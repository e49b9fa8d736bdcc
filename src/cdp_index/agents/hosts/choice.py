"""Choosing among the files that a host reads, so that ours neither hides nor repeats the team's."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_MARK = b"<!-- cdp-index:start -->"
_SCANNED_BYTES = 1_000_000

# Zed and OpenCode read only the first of theirs that exists.
ZED_RULES = (
    ".rules", ".cursorrules", ".windsurfrules", ".clinerules", ".github/copilot-instructions.md",
    "AGENT.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md",
)  # fmt: skip
OPENCODE_RULES = ("AGENTS.md", "CLAUDE.md")
# Copilot CLI and VS Code read all of these.
COPILOT_RULES = ("AGENTS.md", ".github/copilot-instructions.md", "CLAUDE.md")


def first_present(folder: Path, names: Sequence[str], default: str) -> Path:
    """Return the first of these files that exists. A new file could hide it from a host."""
    return folder / next((name for name in names if (folder / name).is_file()), default)


def with_block(folder: Path, names: Sequence[str]) -> list[str]:
    """Return those of these files that hold our instructions."""
    return [name for name in names if _has_block(folder / name)]


def _has_block(file: Path) -> bool:
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as opened:
                return _MARK in opened.read(_SCANNED_BYTES)
    return False
