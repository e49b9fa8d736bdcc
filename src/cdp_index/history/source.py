"""HEAD's ancestors as a source of items."""

from collections.abc import Callable

import apsw

from cdp_index.index.loader import Progress
from cdp_index.repo.projects import Projects
from cdp_index.repo.root import Repository


class HistorySource:
    """Makes one item of each commit."""

    name: str = "history"

    def stamp(self, repo: Repository) -> str:
        """Return what changes whenever HEAD's ancestors do."""
        return ""

    def catch_up(
        self,
        db: apsw.Connection,
        repo: Repository,
        projects: Projects,
        progress: Progress | None,
        stop: Callable[[], bool] | None,
    ) -> bool:
        """Read the new commits and drop the lost ones. False means that `stop` ended it early."""
        return True
