"""HEAD's ancestors as a source of items."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import apsw

from cdp_index.knowledge.history.head import head_stamp
from cdp_index.store.index.loader import Progress
from cdp_index.store.repo.projects import Projects
from cdp_index.store.repo.root import Repository

if TYPE_CHECKING:
    from cdp_index.knowledge.history.ahead import Delivery

# Raised when the same commit would now give other rows. Every commit is then read again.
_REVISION = 1


class HistorySource:
    """Makes one item of each commit."""

    name: str = "history"

    def __init__(self, ahead: Iterable["Delivery"] = ()) -> None:
        self._ahead = ahead

    @contextmanager
    def started(
        self, db: apsw.Connection, repo: Repository, projects: Projects
    ) -> Iterator["HistorySource"]:
        """Lend a source that is already reading."""
        from cdp_index.knowledge.history.update import head_start

        with head_start(db, repo, projects, _REVISION) as ahead:
            yield HistorySource(ahead)

    def stamp(self, repo: Repository) -> str:
        """Return what changes whenever HEAD's ancestors do."""
        return f"{_REVISION}:{head_stamp(repo)}"

    def catch_up(
        self,
        db: apsw.Connection,
        repo: Repository,
        projects: Projects,
        progress: Progress | None,
        stop: Callable[[], bool] | None,
    ) -> bool:
        """Read the new commits and drop the lost ones. False means that `stop` ended it early."""
        # Most reads need only the stamp.
        from cdp_index.knowledge.history.update import Update

        return Update(db, repo, projects, progress, stop).run(_REVISION, self._ahead)
