"""What one reader may see of the index at one moment."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, TypeVar, TypeVarTuple

import apsw
import msgspec

from cdp_index.store.index.kinds import kind_of
from cdp_index.store.records.audiences import readable_by
from cdp_index.store.repo.projects import Project, Projects
from cdp_index.store.repo.sections import Visibility

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class View(msgspec.Struct, frozen=True):
    """A connection inside one transaction, with the reader's audience and projects.

    Each method that takes an alias returns a SQL condition. `item` is an alias of
    `knowledge_items`, and `table` of any other table that has a visibility.
    """

    db: apsw.Connection
    audience: Visibility
    # None stands for every project.
    projects: tuple[str, ...] | None = None
    # True when the index could not be brought up to date in time.
    stale: bool = False
    # True when what is read leaves this machine.
    is_outward: bool = False
    # Which tracked records this checkout lacks, and how to get them.
    missing: str = ""
    # True for a write that copies or checks a record, and must not lose a field of it.
    is_editing: bool = False
    # What `once` has read, under the connection's count of changes at the time.
    _answers: dict[int, dict[Hashable, Any]] = {}

    def once(self, read: Callable[["View", *Arguments], T], *arguments: *Arguments) -> T:
        """Return `read(view, *arguments)`, which runs again only after a write. Do not alter it."""
        changes = self.db.total_changes()
        if changes not in self._answers:
            self._answers.clear()
        answers = self._answers.setdefault(changes, {})
        # A copy of this view for another reader shares its answers.
        key = (read, arguments, self.audience, self.projects, self.is_outward, self.is_editing)
        if key not in answers:
            answers[key] = read(self, *arguments)
        answer: T = answers[key]
        return answer

    @property
    def is_team(self) -> bool:
        """Whether this reader may have a public record's other fields, such as its author."""
        return self.audience != "public" or self.is_editing

    def reads_tags(self, kind: str) -> bool:
        """Whether this reader may have the tags of a kind of item. A response's are its triage."""
        return self.is_team or not kind_of(kind).is_response

    def visible(self, item: str) -> str:
        """This reader may have the item."""
        level = self.row_visible(item)
        return f"{level} AND {may_leave(item)}" if self.is_outward else level

    def in_scope(self, item: str) -> str:
        """The item is visible, and in one of the reader's projects."""
        return self.visible(item) + self._in_projects(item)

    def row_visible(self, table: str) -> str:
        """This audience may read the row."""
        return f"{table}.visibility IN ({_literals(readable_by(self.audience))})"

    def row_in_scope(self, table: str) -> str:
        """The row is visible, and in one of the reader's projects."""
        return self.row_visible(table) + self._in_projects(table)

    def known_projects(self, projects: Projects) -> list[Project]:
        """Return the projects that this reader may be told of: those meant for them, or in use."""
        levels = readable_by(self.audience)
        if "private" in levels:
            return projects.all
        has_item = f"""
            SELECT 1 FROM knowledge_items AS item
            WHERE project_id = :slug AND {self.visible("item")} LIMIT 1
        """
        return [
            each
            for each in projects.all
            if each is projects.root
            or each.settings.visibility in levels
            or self.db.execute(has_item, {"slug": each.slug}).get
        ]

    def _in_projects(self, table: str) -> str:
        if self.projects is None:
            return ""
        return f" AND {table}.project_id IN ({_literals(self.projects)})"


def may_leave(item: str) -> str:
    """Return a SQL condition: the setting `share` does not keep the item on this machine."""
    return f"{item}.num NOT IN (SELECT item_num FROM held_back_items)"


@lru_cache(maxsize=64)
def _literals(values: tuple[str, ...]) -> str:
    return ", ".join(map(apsw.format_sql_value, values))
