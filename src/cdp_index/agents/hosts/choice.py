"""Choosing among the files that a host reads, so that ours neither hides nor repeats the team's."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_SCANNED_BYTES = 1_000_000

COPILOT_RULES = ("AGENTS.md", ".github/copilot-instructions.md", "CLAUDE.md")
# The instruction files of the hosts that know several. Zed and OpenCode read only the first found.
RULES: dict[str, tuple[str, ...]] = {
    "copilot": COPILOT_RULES,
    "vscode": COPILOT_RULES,
    "opencode": ("AGENTS.md", "CLAUDE.md"),
    "zed": (
        ".rules", ".cursorrules", ".windsurfrules", ".clinerules",
        ".github/copilot-instructions.md", "AGENT.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md",
    ),
}  # fmt: skip


def opencode_settings(folder: Path) -> Path:
    """Return OpenCode's settings file in a folder, under whichever name it has."""
    return first_present(folder, ("opencode.json", "opencode.jsonc"), "opencode.json")


def first_present(folder: Path, names: Sequence[str], default: str) -> Path:
    """Return the first of these files that exists. A new file could hide it from a host."""
    return folder / next((name for name in names if (folder / name).is_file()), default)


def holds(file: Path, mark: str) -> bool:
    """Say whether a file can be read and has this text in it."""
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as opened:
                return mark.encode() in opened.read(_SCANNED_BYTES)
    return False
