"""Telling this repository's sessions from those of the user's other work."""

import os
from contextlib import suppress
from pathlib import Path

from cdp_index.store.repo.root import Repository


class Places:
    """The repository's worktrees, and the folders inside them."""

    def __init__(self, repo: Repository) -> None:
        roots = {repo.root}
        if common := repo.common_dir:
            if common.name == ".git":
                roots.add(common.parent)
            for link in common.glob("worktrees/*/gitdir"):
                with suppress(OSError):
                    marker = link.parent / os.fsdecode(link.read_bytes()).strip()
                    roots.add(marker.parent.resolve())
        self.roots = sorted(roots)
        self._known: dict[str, bool] = {}

    def holds(self, folder: str) -> bool:
        """Say whether a session in `folder`, which may be gone by now, worked here."""
        if folder not in self._known:
            self._known[folder] = os.path.isabs(folder) and self._is_inside(folder)
        return self._known[folder]

    def _is_inside(self, folder: str) -> bool:
        real = Path(os.path.realpath(folder))
        for place in (real, *real.parents):
            if place in self.roots:
                return True
            if os.path.lexists(place / ".git"):
                return False
        return False
