"""What one run of `check` was asked about."""

import os
import posixpath
from collections.abc import Sequence

from cdp_index.errors import UsageError
from cdp_index.knowledge.collections.catalog import Declared, select
from cdp_index.store.repo.projects import Project
from cdp_index.store.repo.root import Repository


def within(path: str, folder: str) -> bool:
    """Say whether `path` is `folder` or lies below it. The root is ""."""
    return not folder or path == folder or path.startswith(f"{folder}/")


class Selection:
    """Collections, items and paths. A name that is both a collection and a path is the first."""

    def __init__(
        self,
        selectors: Sequence[str],
        known: list[Declared],
        current: Project,
        repo: Repository,
        folder: str,
    ) -> None:
        self.everything = not selectors
        self.paths: set[str] = set() if selectors else {""}
        # By project and collection. None stands for every item.
        self._ids: dict[tuple[str, str], set[str | None]] = {}
        names = {each.name for each in known}
        for selector in selectors:
            name, _, rest = selector.replace("\\", "/").rstrip("/").partition("/")
            place = os.path.join(repo.root, folder, selector)
            is_file, exists = os.path.isfile(place), os.path.lexists(place)
            has_item = exists and os.path.isfile(f"{place}.md")
            if name in names and (not rest or not exists or (has_item and not is_file)):
                declared, item_id = select(known, selector, current)
                self._ids.setdefault((declared.project.slug, name), set()).add(item_id)
            elif exists and (path := repo.relative(place)) is not None:
                self.paths.add(path)
            else:
                raise UsageError(
                    f"{selector[:200]!r} is no collection, file or folder of this repository.",
                    f"The collections are: {', '.join(sorted(names))}."
                    if names
                    else "Give a path from the working directory, or nothing to check it all.",
                )

    def ids(self, declared: Declared) -> set[str | None]:
        """Return the ids that were named in a collection, with None if it was named whole."""
        return self._ids.get((declared.project.slug, declared.name), set())

    def has(self, path: str) -> bool:
        """Say whether `path` was named, or lies in a folder that was."""
        if "" in self.paths:
            return True
        while path and path not in self.paths:
            path = posixpath.dirname(path.rstrip("/"))
        return bool(path)

    def overlaps(self, folder: str) -> bool:
        """Say whether anything at or below `folder` was named."""
        return self.has(folder) or any(within(path, folder) for path in self.paths)
