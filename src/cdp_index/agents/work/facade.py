"""`kb.work`: each call is one transaction on `sessions.sqlite`."""

import builtins
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import msgspec

from cdp_index.agents.work import handoffs, tasks
from cdp_index.agents.work.candidates import Candidate, find_candidate, settle, waiting_candidates
from cdp_index.agents.work.handoffs import Handoff
from cdp_index.agents.work.journal import Journal, open_journal
from cdp_index.agents.work.sessions import recover
from cdp_index.agents.work.tasks import Notes, Task
from cdp_index.errors import RefusedError
from cdp_index.store.index.access import Access
from cdp_index.store.index.database import translating_errors
from cdp_index.store.index.exported import ExportedIndex

if TYPE_CHECKING:
    from cdp_index.knowledge.memory.facade import Memory
    from cdp_index.knowledge.memory.remember import Remembered


class TaskList(msgspec.Struct, frozen=True):
    """Tasks, the latest first, and the handoff that is open on `branch`."""

    branch: str
    tasks: list[Task]
    handoff: Handoff | None


class Work:
    """Tasks, handoffs and candidates. Where a field is optional, "" clears it."""

    def __init__(self, access: Access, memory: "Memory") -> None:
        self._access, self._memory = access, memory

    def start(
        self,
        goal: str,
        *,
        done: str | None = None,
        next: str | None = None,
        blocker: str | None = None,
    ) -> Task:
        """Begin a task on this branch.

        :param goal: What the work is for.
        :param done: What has been done so far.
        :param next: The next step.
        :param blocker: What stands in the way.

        Example::

            task = kb.work.start("Move uploads to S3", next="Write the migration")
            kb.work.checkpoint(task.key, done="Migration written")
        """
        with self._journal() as journal:
            return tasks.start_task(journal, Notes(goal, done, next, blocker))

    def checkpoint(
        self,
        key: str | None = None,
        *,
        goal: str | None = None,
        done: str | None = None,
        next: str | None = None,
        blocker: str | None = None,
    ) -> Task:
        """Change the fields of a task that are given.

        :param key: The task's key. By default, the latest active task on this branch.
        :param goal: What the work is for.
        :param done: What has been done so far.
        :param next: The next step.
        :param blocker: What stands in the way.
        """
        with self._journal() as journal:
            return tasks.update_task(journal, key, Notes(goal, done, next, blocker), None)

    def finish(
        self,
        key: str | None = None,
        *,
        goal: str | None = None,
        done: str | None = None,
        next: str | None = None,
        blocker: str | None = None,
    ) -> Task:
        """End a task.

        :param key: The task's key. By default, the latest active task on this branch.
        :param goal: What the work is for.
        :param done: What has been done so far.
        :param next: The next step.
        :param blocker: What stands in the way.
        """
        with self._journal() as journal:
            return tasks.update_task(journal, key, Notes(goal, done, next, blocker), "finished")

    def park(
        self,
        key: str | None = None,
        *,
        goal: str | None = None,
        done: str | None = None,
        next: str | None = None,
        blocker: str | None = None,
    ) -> Task:
        """Set a task aside until it is resumed by its key.

        :param key: The task's key. By default, the latest active task on this branch.
        :param goal: What the work is for.
        :param done: What has been done so far.
        :param next: The next step.
        :param blocker: What stands in the way.
        """
        with self._journal() as journal:
            return tasks.park_task(journal, key, Notes(goal, done, next, blocker))

    def resume(self, key: str) -> Task:
        """Make a task active on this branch, wherever it was left.

        :param key: The task's key.
        """
        with self._journal() as journal:
            return tasks.resume_task(journal, key)

    def list(self, *, everything: bool = False) -> TaskList:
        """Return this branch's active tasks and all parked ones, or with `everything` all.

        :param everything: Return every task, whatever its branch or status.
        """
        with self._journal() as journal:
            found = tasks.list_tasks(journal, everything=everything)
            return TaskList(journal.branch, found, handoffs.open_handoff(journal))

    def handoff(
        self,
        goal: str | None = None,
        *,
        done: str | None = None,
        next: str | None = None,
        blocker: str | None = None,
    ) -> Handoff:
        """Leave word for the next session on this branch, in place of any that is open.

        :param goal: What the work is for.
        :param done: What has been done so far.
        :param next: The next step.
        :param blocker: What stands in the way.
        """
        with self._journal() as journal:
            return handoffs.state_handoff(journal, Notes(goal, done, next, blocker))

    def take(self) -> Handoff | None:
        """Receive this branch's handoff, which spends it at once."""
        with self._journal() as journal:
            return handoffs.take_handoff(journal)

    def candidates(self) -> builtins.list[Candidate]:
        """Return what the hooks propose to remember."""
        with self._journal() as journal:
            return waiting_candidates(journal)

    def approve(self, id: str, text: str | None = None) -> "Remembered":
        """Remember a candidate, in its own words or as `text`.

        :param id: The candidate's id.
        :param text: Words to remember in place of the candidate's own.
        """
        with self._journal() as journal:
            found = find_candidate(journal, id)
        root = self._access.index.repo.root
        evidence = found.evidence
        if found.source == "fix":
            evidence = tuple(str(root / path) for path in evidence if (root / path).exists())
        wrote = self._memory.remember(
            found.text if text is None else text,
            type="decision" if found.source == "commit" else "fact",
            provenance="observed",
            evidence=evidence,
        )
        with self._journal() as journal:
            settle(journal, found)
        return wrote

    def dismiss(self, id: str) -> Candidate:
        """Drop a candidate.

        :param id: The candidate's id.
        """
        with self._journal() as journal:
            found = find_candidate(journal, id)
            settle(journal, found)
            return found

    @contextmanager
    def _journal(self) -> Iterator[Journal]:
        if self._access.audience == "public" or isinstance(self._access.index, ExportedIndex):
            raise RefusedError(
                "Tasks and handoffs are neither public nor exported.",
                "Open the repository itself, for the audience `internal`.",
            )
        if self._access.index.repo.git_dir is None:
            # A plain folder is known again by its index folder.
            with translating_errors(self._access.index.repo.root):
                self._access.index.store.make_folder()
        with open_journal(self._access.index.repo, self._access.client) as journal:
            # The sessions that hooks record are this user's, so no client gets their handoffs.
            if not journal.client:
                recover(journal)
            yield journal
