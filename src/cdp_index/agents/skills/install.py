"""Leading each host to the skills that are kept where it does not look."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from cdp_index.agents.skills.folders import FOLDERS, MAX_TEXT_BYTES, Source, is_linked
from cdp_index.knowledge.documents.skills import as_pointer, is_pointer
from cdp_index.store.records.files import replace_file

# The folders that each host reads. Pointers go in the first.
HOST_FOLDERS: dict[str, tuple[str, ...]] = {
    "claude-code": (".claude/skills",),
    "codex": (".agents/skills",),
    "cursor": (".agents/skills", ".cursor/skills", ".claude/skills", ".codex/skills"),
    "gemini": (".agents/skills", ".gemini/skills"),
    "copilot": (".agents/skills", ".claude/skills"),
    "vscode": (".agents/skills", ".claude/skills"),
    "opencode": (".agents/skills", ".claude/skills"),
    "zed": (".agents/skills",),
    "claude-desktop": (),
}
_POINTER = """
This skill is kept in `{folder}/`, from the repository's root.
Read `{folder}/SKILL.md` and follow it. The files that it names are in that folder.

"""
Action = Literal["created", "changed", "deleted", "unchanged", "kept"]


class SkillChange(msgspec.Struct, frozen=True):
    """What became of one file. `kept` means that the user's own file or link is in the way."""

    path: str
    action: Action


def install(
    root: Path, skills: Sequence[Source], host: str, *, remove: bool, dry_run: bool
) -> list[SkillChange]:
    """Write a pointer for each skill that `host` would miss, and remove those that lead nowhere."""
    if not (folders := HOST_FOLDERS[host]):
        return []
    wanted = {
        f"{folders[0]}/{skill.name}/SKILL.md": as_pointer(
            skill.header.strip() + "\n" + _POINTER.format(folder=skill.folder)
        )
        for skill in skills
        if not remove and skill.folder.rpartition("/")[0] not in folders
    }
    present = {path.relative_to(root).as_posix() for path in root.glob(f"{folders[0]}/*/SKILL.md")}
    changes = []
    for path in sorted(present | wanted.keys()):
        if action := _action(root, path, wanted.get(path), remove):
            changes.append(SkillChange(path, action))
        if action in ("created", "changed") and not dry_run:
            replace_file(root / path, wanted[path].encode())
        elif action == "deleted" and not dry_run:
            (root / path).unlink()
            with suppress(OSError):
                # Only empty folders go.
                for folder in Path(path).parents[:-1]:
                    (root / folder).rmdir()
    return changes


def _action(root: Path, path: str, wanted: str | None, remove: bool) -> Action | None:
    file = root / path
    ours = None if is_linked(root, path) else _pointer_at(file, path)
    if wanted is None:
        # Hosts share a folder, so a pointer that this one does not need may serve another.
        is_stale = ours and not any(
            f"`{place}`" in ours and os.path.isfile(root / place)
            for place in (f"{folder}/{file.parent.name}/SKILL.md" for folder in FOLDERS)
        )
        return "deleted" if ours and (remove or is_stale) else None
    if ours is None and (is_linked(root, path) or os.path.lexists(file)):
        return "kept"
    return "unchanged" if ours == wanted else "changed" if ours else "created"


def _pointer_at(file: Path, path: str) -> str | None:
    if not os.path.isfile(file) or file.stat().st_size > MAX_TEXT_BYTES:
        return None
    text = file.read_text("utf-8-sig", "replace")
    return text if is_pointer(path, text) else None
