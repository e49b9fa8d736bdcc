"""Keeping the index in step with the files: the check before every read."""

import errno
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import apsw

from cdp_index.errors import BusyError
from cdp_index.store.index.catch_up import CatchUp, Outcome, Progress
from cdp_index.store.index.database import (
    MIGRATIONS,
    in_bulk,
    is_cut_short,
    is_damage,
    migrate,
    translating_errors,
)
from cdp_index.store.index.loader import Eager, Loader, Problem, Source, is_late
from cdp_index.store.index.meta import get_meta, set_meta, settings_stamp
from cdp_index.store.index.scan import Changes, Scanner, stored_projects
from cdp_index.store.index.stamps import TICK_NS, moved
from cdp_index.store.index.store import Store
from cdp_index.store.repo.projects import Projects
from cdp_index.store.repo.root import Repository

if TYPE_CHECKING:
    from cdp_index.store.index.watch import Watch

T = TypeVar("T")

# How long a read waits for another process's catch-up, and how long a write does.
READ_WAIT_SECONDS = 5.0
WRITE_WAIT_SECONDS = 30.0
_MAX_UNREPORTED = 1000
# Each process that met the damage resets the index, perhaps under another's second try.
_REPAIRS = 4
# With fewer paths to read, a head start costs more than it saves.
_MANY_PATHS = 200
# Past the system's limit on watches, a try costs several stat walks and starves other programs.
_WATCH_RETRY_SECONDS = 600
_NO_MORE_WATCHES = (errno.ENOSPC, errno.EMFILE, errno.ENFILE, errno.ENOMEM)


class Index:
    """A repository's index, brought up to date on demand. Safe to share between threads."""

    def __init__(
        self,
        repo: Repository,
        loaders: Sequence[Loader],
        sources: Sequence[Source] = (),
        *,
        folder: Path | None = None,
    ) -> None:
        self.repo, self.loaders, self._sources = repo, loaders, sources
        self.store = Store(repo, folder)
        self._scanner = Scanner(repo, loaders)
        # An index that was copied elsewhere, or made by other loaders, needs a whole listing.
        revisions = (f"{loader.name}:{loader.revision}" for loader in loaders)
        self._basis = " ".join([ascii(str(repo.root)), *revisions])
        self._turn = threading.RLock()
        self._watch: Watch | None = None
        self._looked = False
        self._watch_after = 0.0
        # True after a read answered stale: whoever works in the background should finish the job.
        self.behind = False
        self._projects: tuple[str, Projects] | None = None
        self._unreported: list[Problem] = []

    def close(self) -> None:
        """Release the connections and the watch."""
        self._drop_watch()
        self.store.close()

    def use(self, work: Callable[[apsw.Connection], T]) -> T:
        """Run `work` on a connection. If the index proves damaged, rebuild it and run it again."""
        with translating_errors(self.store.folder):
            for repairs_left in reversed(range(_REPAIRS)):
                try:
                    with self.store.connection() as db:
                        return work(db)
                except apsw.Error as error:
                    if not is_damage(error):
                        raise
                    mend = self.store.discard if is_cut_short(error) else self.store.reset
                    # Tables go in another process's reset, and opening again brings them back.
                    # To answer with a reset would take them from that process in turn.
                    if isinstance(error, apsw.SQLError) and repairs_left:
                        mend = self.store.close
                with self.store.lock(WRITE_WAIT_SECONDS):
                    mend()
            with self.store.connection() as db:
                return work(db)

    def reset(self) -> None:
        """Empty the index, so that the next read builds it from nothing."""
        with translating_errors(self.store.folder), self.store.lock(WRITE_WAIT_SECONDS):
            self.store.reset()

    def refresh(self, db: apsw.Connection, patience: float | None = None) -> bool:
        """Catch up for a read, and say whether that was done in time.

        `patience` bounds this process's own work as well as its wait for another's.
        """
        wait = READ_WAIT_SECONDS if patience is None else patience
        deadline = time.monotonic() + wait
        stop = None if patience is None else lambda: time.monotonic() > deadline
        try:
            finished = self.update(db, wait, stop=stop).finished
        except (BusyError, apsw.BusyError):
            finished = False
        self.behind = not finished
        return finished

    def update(
        self,
        db: apsw.Connection,
        wait: float,
        progress: Progress | None = None,
        stop: Callable[[], bool] | None = None,
        *,
        brief: bool = False,
    ) -> Outcome:
        """Catch up, waiting at most `wait` seconds for others. No change takes no lock.

        A `brief` one leaves code and the sources' new items to the next that is not.
        """
        deadline = time.monotonic() + wait
        with self._my_turn(wait):
            version = db.pragma("data_version")
            suspects = self._suspects(db)
            if suspects == [] and (brief or not self._moved_sources(db, self._sources)):
                return Outcome(finished=True)
            with self.store.lock(deadline - time.monotonic()), ExitStack() as stack:
                if db.pragma("data_version") != version:
                    self._drop_watch()
                    suspects = self._suspects(db)
                changes, sources = self._changes(db, suspects), self._sources
                if changes and len(changes.found) >= _MANY_PATHS and not (stop or brief):
                    sources = self._begin_large_job(db, changes, stack)
                outcome = self._catch_up(db, changes, progress, stop, brief=brief)
                if outcome.finished and not brief:
                    outcome.finished = self._follow_sources(db, sources, progress, stop)
                return outcome

    @contextmanager
    def exclusive(self, db: apsw.Connection) -> Iterator[None]:
        """Catch up, and keep other writers out until the block ends."""
        with self._my_turn(WRITE_WAIT_SECONDS), self.store.lock(WRITE_WAIT_SECONDS):
            self._catch_up(db, self._changes(db, self._suspects(db)), None, None, brief=True)
            # Fail now, before any file is written, if something else holds the database.
            db.execute("BEGIN IMMEDIATE; COMMIT")
            yield

    def add(self, db: apsw.Connection, files: dict[str, str]) -> Outcome:
        """Index files, by path and loader, that this process has just written in `exclusive`."""
        # They arrived whole, by a rename, so their stamps need no time to settle.
        changes = Changes(self.projects(db), files, started_ns=sys.maxsize)
        return self._apply(db, changes, None, None)

    def projects(self, db: apsw.Connection) -> Projects:
        """Return the projects as of the last catch-up."""
        layout = _state(db).get("layout", "")
        if self._projects is None or self._projects[0] != layout or not layout:
            self._projects = layout, stored_projects(self.repo, db)
        return self._projects[1]

    def new_problems(self) -> list[Problem]:
        """Return, once, the problems that this process's catch-ups came upon."""
        problems, self._unreported = self._unreported, []
        return problems

    @contextmanager
    def _my_turn(self, wait: float) -> Iterator[None]:
        # Reading the watch empties it, so a second thread must wait until the first has acted.
        if not self._turn.acquire(timeout=wait):
            raise BusyError("The index is still being updated.", "Try again shortly.")
        try:
            yield
        except BaseException:
            self._drop_watch()
            raise
        finally:
            self._turn.release()

    def _suspects(self, db: apsw.Connection) -> list[str] | None:
        """Return the known paths that changed, or None if there must be a whole listing."""
        state = _state(db)
        if state.get("basis") != self._basis:
            self._drop_watch()
            return None
        if self._watch and self._watch.layout == state["layout"]:
            suspects = self._watch.suspects(db)
            if suspects is not None:
                return suspects
        self._drop_watch()
        # A process that reads once should not pay for a watch.
        if self._looked and time.monotonic() >= self._watch_after:
            self._start_watch(db, state["layout"])
        self._looked = True
        return moved(self.repo.root, db.execute("SELECT path, stamp FROM files"))

    def _start_watch(self, db: apsw.Connection, layout: str) -> None:
        from cdp_index.store.index.watch import Watch

        try:
            self._watch = Watch(self.repo.root, db, self._is_claimed, layout)
        except OSError as error:
            if error.errno in _NO_MORE_WATCHES:
                self._watch_after = time.monotonic() + _WATCH_RETRY_SECONDS

    def _is_claimed(self, path: str) -> bool:
        return any(loader.claims(path) for loader in self.loaders)

    def _begin_large_job(
        self, db: apsw.Connection, changes: Changes, stack: ExitStack
    ) -> list[Source]:
        """Return the sources to follow once the files are done."""
        stack.enter_context(in_bulk(db, len(changes.found)))
        return [
            stack.enter_context(each.started(db, self.repo, changes.projects))
            if isinstance(each, Eager)
            else each
            for each in self._sources
        ]

    def _moved_sources(
        self, db: apsw.Connection, sources: Sequence[Source]
    ) -> list[tuple[Source, str]]:
        """Return the sources that must catch up, each with the stamp to store once it has."""
        settings = settings_stamp(db) if sources else ""
        stamps = ((each, f"{each.stamp(self.repo)} {settings}") for each in sources)
        return [(each, now) for each, now in stamps if now != get_meta(db, f"source {each.name}")]

    def _follow_sources(
        self,
        db: apsw.Connection,
        sources: Sequence[Source],
        progress: Progress | None,
        stop: Callable[[], bool] | None,
    ) -> bool:
        for source, now in self._moved_sources(db, sources):
            # A run that is cut short must not pass for finished when the source moves back.
            set_meta(db, f"source {source.name}", "")
            if get_meta(db, f"settings of {source.name}") is None:
                set_meta(db, f"settings of {source.name}", settings_stamp(db))
            known = _problems(db)
            finished = source.catch_up(db, self.repo, self.projects(db), progress, stop)
            self._report([each for each in _problems(db) if each not in known])
            set_meta(db, f"settings of {source.name}", settings_stamp(db))
            if not finished:
                return False
            set_meta(db, f"source {source.name}", now)
        return True

    def _apply_settings(self, db: apsw.Connection) -> None:
        """Have the sources drop what changed settings may hide. The rest is left to a read."""
        settings = settings_stamp(db)
        for source in self._sources:
            is_begun = get_meta(db, f"source {source.name}") is not None
            if is_begun and get_meta(db, f"settings of {source.name}") != settings:
                set_meta(db, f"source {source.name}", "")
                source.catch_up(db, self.repo, self.projects(db), None, lambda: True)
                set_meta(db, f"settings of {source.name}", settings)

    def _changes(self, db: apsw.Connection, suspects: list[str] | None) -> Changes | None:
        if suspects is None:
            # Refuses an index that a newer release has migrated meanwhile.
            migrate(db, MIGRATIONS)
            return self._scanner.everything(db, reread=True)
        return self._scanner.around(db, suspects, self.projects(db)) if suspects else None

    def _catch_up(
        self,
        db: apsw.Connection,
        changes: Changes | None,
        progress: Progress | None,
        stop: Callable[[], bool] | None,
        *,
        brief: bool,
    ) -> Outcome:
        if changes is None:
            return Outcome(finished=True)
        changes.leaves_late = brief
        late = {loader.name for loader in self.loaders if brief and is_late(loader)}
        is_left = not late.isdisjoint(changes.found.values())
        outcome = self._apply(db, changes, progress, stop)
        if outcome.finished and outcome.unsettled:
            # One more look once the clock has ticked spares the next read a write.
            time.sleep(max(0, changes.started_ns + TICK_NS - time.time_ns()) / 1e9)
            changes = self._scanner.around(db, outcome.unsettled, self.projects(db))
            changes.leaves_late = brief
            outcome.unsettled = self._apply(db, changes, None, None).unsettled
        if brief or not outcome.finished:
            self._apply_settings(db)
        # The watch's events for what was left are spent.
        if outcome.unsettled or is_left or not outcome.finished:
            self._drop_watch()
        return outcome

    def _apply(
        self,
        db: apsw.Connection,
        changes: Changes,
        progress: Progress | None,
        stop: Callable[[], bool] | None,
    ) -> Outcome:
        outcome = CatchUp(db, self.repo, self.loaders, changes).run(self._basis, progress, stop)
        self._report(outcome.problems)
        return outcome

    def _report(self, problems: list[Problem]) -> None:
        self._unreported = list(dict.fromkeys(self._unreported + problems))[:_MAX_UNREPORTED]

    def _drop_watch(self) -> None:
        watch, self._watch = self._watch, None
        if watch:
            watch.close()


def _problems(db: apsw.Connection) -> list[Problem]:
    """Return the problems that belong to no file."""
    rows = db.execute(
        "SELECT path, code, severity, message, hint FROM problems"
        " WHERE path NOT IN (SELECT path FROM files)"
    )
    return [
        Problem(path=path, code=code, severity=severity, message=message, hint=hint)
        for path, code, severity, message, hint in rows
    ]


def _state(db: apsw.Connection) -> dict[str, str]:
    return dict(db.execute("SELECT key, value FROM meta WHERE key IN ('basis', 'layout')"))
