"""What one reader may see of the index at one moment."""

import apsw
import msgspec

from cdp_index.records.audiences import readable_by
from cdp_index.repo.sections import Visibility


class View(msgspec.Struct, frozen=True):
    """A connection inside one transaction, with the reader's audience and projects."""

    db: apsw.Connection
    audience: Visibility
    # None stands for every project.
    projects: tuple[str, ...] | None = None
    # True when the index could not be brought up to date in time.
    stale: bool = False

    def visible(self, table: str) -> str:
        """Return a SQL condition: this audience may read the row of `table`."""
        return f"{table}.visibility IN ({_literals(readable_by(self.audience))})"

    def in_scope(self, table: str) -> str:
        """Return a SQL condition: the row is visible, and in one of the reader's projects."""
        if self.projects is None:
            return self.visible(table)
        return f"{self.visible(table)} AND {table}.project_id IN ({_literals(self.projects)})"


def _literals(values: tuple[str, ...]) -> str:
    return ", ".join(map(apsw.format_sql_value, values))
