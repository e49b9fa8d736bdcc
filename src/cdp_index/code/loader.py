"""Loading source and settings files into the index."""

from collections.abc import Sequence

import apsw

from cdp_index.index.items import Item, drop_items, put_items, stable_id
from cdp_index.index.kinds import CODE
from cdp_index.index.loader import Problem, Reading, SourceFile
from cdp_index.repo.projects import Project


class CodeLoader:
    """Makes one item of each source or settings file in the working tree."""

    name: str = CODE.name
    data_folder: str | None = None
    revision: int = 1

    def claims(self, path: str) -> bool:
        """Say whether `path` is named like source code."""
        return path.endswith((".py", ".js", ".ts", ".c", ".h", ".rb", ".yml", ".toml"))

    def admits(self, path: str, project: Project) -> bool:
        """Say whether the project's settings let this file in."""
        return project.settings.index.code

    def reading(self, path: str) -> Reading:
        """Say how the file is read."""
        return Reading(max_bytes=1_000_000, on_fault="silent")

    def load(self, db: apsw.Connection, files: Sequence[SourceFile]) -> list[Problem]:
        """Index `files`, replacing whatever an earlier version of each gave."""
        put_items(db, [_item(file) for file in files])
        return []

    def unload(self, db: apsw.Connection, paths: Sequence[str]) -> None:
        """Remove the items of the files at `paths`."""
        drop_items(db, (stable_id(CODE.name, path) for path in paths))


def _item(file: SourceFile) -> Item:
    return Item(
        id=stable_id(CODE.name, file.path),
        project=file.project.slug,
        kind=CODE.name,
        title=file.path.rpartition("/")[2],
        body=file.text,
        visibility=file.project.settings.visibility,
        updated_at=file.modified_at,
        path=file.path,
        line=1,
        is_held_back="code" not in file.project.settings.share,
    )
