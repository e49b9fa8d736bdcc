"""Loading source, build and settings files into the index."""

from collections.abc import Callable, Sequence

import apsw

from cdp_index.knowledge.code.names import MAX_SOURCE_BYTES, may_be_code
from cdp_index.store.index.items import drop_items, put_items, stable_id
from cdp_index.store.index.kinds import CODE
from cdp_index.store.index.loader import Problem, Reading, SourceFile
from cdp_index.store.repo.projects import Project, Projects
from cdp_index.store.repo.root import Repository

# No one asked for this file to be read, so its faults are counted by `status` and never warned of.
_READING = Reading(max_bytes=MAX_SOURCE_BYTES, on_fault="silent")


class CodeLoader:
    """Makes one item of each source, build or settings file that a person wrote."""

    name: str = CODE.name
    data_folder: str | None = None
    revision: int = 3
    # Some tenths of a second's work.
    batch_characters: int = 500_000

    def claims(self, path: str) -> bool:
        """Say whether `path` is named like code."""
        return may_be_code(path)

    def admits(self, path: str, project: Project) -> bool:
        """Say whether the project's settings let code in."""
        return project.settings.index.code

    def screen(self, repo: Repository, projects: Projects) -> Callable[[str], str | None]:
        """Return a judge of paths, for one listing."""
        # Most reads find nothing changed, and need neither this nor the parsers.
        from cdp_index.knowledge.code.screen import Screen

        return Screen(repo, projects)

    def reading(self, path: str) -> Reading:
        """Say how the file is read."""
        return _READING

    def load(self, db: apsw.Connection, files: Sequence[SourceFile]) -> list[Problem]:
        """Index `files`, replacing whatever an earlier version of each gave."""
        from cdp_index.knowledge.code.item import item_of, unfit

        skipped = {file.path for file in files if unfit(file.path, file.text)}
        self.unload(db, list(skipped))
        put_items(db, [item_of(file) for file in files if file.path not in skipped])
        return []

    def unload(self, db: apsw.Connection, paths: Sequence[str]) -> None:
        """Remove the items of the files at `paths`."""
        drop_items(db, (stable_id(CODE.name, path) for path in paths))
