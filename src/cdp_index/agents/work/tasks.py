"""Tasks: a goal, what is done, what comes next and what blocks it."""

import os
from typing import Literal

import msgspec

from cdp_index.agents.work.journal import Journal
from cdp_index.errors import AmbiguousError, LimitError, NotFoundError, UsageError

MAX_NOTE = 2000
Status = Literal["active", "parked", "finished"]
_COLUMNS = "key, branch, status, goal, done, next, blocker, created_at, updated_at"


class Notes(msgspec.Struct, frozen=True):
    """A change to where work stands. None keeps a field, and "" clears it."""

    goal: str | None = None
    done: str | None = None
    next: str | None = None
    blocker: str | None = None

    def checked(self) -> dict[str, str | None]:
        """Return the fields that were given, once they have passed the write checks."""
        from cdp_index.store.records.checks import check_record

        given = {k: v.strip() for k, v in msgspec.structs.asdict(self).items() if v is not None}
        for name, text in given.items():
            if len(text) > MAX_NOTE:
                raise LimitError(
                    f"`{name}` has {len(text):,} characters; the limit is {MAX_NOTE:,}.",
                    "Shorten it, or put the detail in a file and name that.",
                )
        if given.get("goal") == "":
            raise UsageError("The goal is empty.", "Say what the work is for.")
        check_record(given, tracked=False)
        return {name: text or None for name, text in given.items()}


class Task(msgspec.Struct, frozen=True):
    """A piece of work on a branch. `key` names it from any branch or worktree."""

    key: str
    branch: str
    status: Status
    goal: str
    done: str | None
    next: str | None
    blocker: str | None
    created_at: str
    updated_at: str


def start_task(journal: Journal, notes: Notes) -> Task:
    """Begin a task on this branch. Starting an active task's goal again continues that task."""
    fields = notes.checked()
    if not (goal := fields.get("goal")):
        raise UsageError("A task needs a goal.", "Say what the work is for.")
    now = journal.now
    new = Task(os.urandom(4).hex(), journal.branch, "active", goal, None, None, None, now, now)
    task = next((each for each in active_tasks(journal) if each.goal == goal), new)
    return _save(journal, task, **fields)


def update_task(journal: Journal, key: str | None, notes: Notes, status: Status | None) -> Task:
    """Change the task with `key`, else this branch's latest active one."""
    task = find_task(journal, key)
    fields = notes.checked()
    if status == "finished":
        fields = {"next": None, "blocker": None} | fields
    return _save(journal, task, status=status or task.status, **fields)


def park_task(journal: Journal, key: str | None, notes: Notes) -> Task:
    """Set a task aside. A goal without a key parks work that had no task yet."""
    if key is None and notes.goal is not None:
        key = start_task(journal, notes).key
    return update_task(journal, key, notes, "parked")


def resume_task(journal: Journal, key: str) -> Task:
    """Make a task active on this branch."""
    return _save(journal, find_task(journal, key), status="active", branch=journal.branch)


def active_tasks(journal: Journal, branch: str | None = None) -> list[Task]:
    """Return a branch's active tasks, the latest first."""
    branch = journal.branch if branch is None else branch
    return _select(journal, "status = 'active' AND branch = :branch", branch=branch)


def list_tasks(journal: Journal, *, everything: bool) -> list[Task]:
    """Return this branch's active tasks and all parked ones, or else every task."""
    where = ":everything OR status = 'parked' OR (status = 'active' AND branch = :branch)"
    return _select(journal, where, everything=everything, branch=journal.branch)


def find_task(journal: Journal, key: str | None) -> Task:
    """Return a task by its key or an unambiguous prefix, else this branch's latest."""
    if key is None:
        if active := active_tasks(journal):
            return active[0]
        raise NotFoundError("This branch has no active task.", "Start one, or give a task's key.")
    prefix = key.strip().lower() if key.isascii() else ""
    found = _select(journal, ":key != '' AND substr(key, 1, length(:key)) = :key", key=prefix)
    if not found:
        raise NotFoundError(f"There is no task {key[:40]!a}.", "List the tasks to see their keys.")
    if len(found) > 1:
        raise AmbiguousError(f"{prefix!r} fits {len(found)} tasks.", "Give more of the key.")
    return found[0]


def _select(journal: Journal, where: str, **params: str | bool) -> list[Task]:
    rows = journal.db.execute(
        f"SELECT {_COLUMNS} FROM tasks WHERE client = :client AND ({where})"
        " ORDER BY updated_at DESC, key",
        params | {"client": journal.client},
    )
    return [Task(*row) for row in rows]


def _save(journal: Journal, task: Task, /, **changes: str | None) -> Task:
    task = msgspec.structs.replace(task, updated_at=journal.now, **changes)
    journal.db.execute(
        f"""
        INSERT OR REPLACE INTO tasks ({_COLUMNS}, client) VALUES (
            :key, :branch, :status, :goal, :done, :next, :blocker, :created_at, :updated_at, :client
        )
        """,
        msgspec.structs.asdict(task) | {"client": journal.client},
    )
    return task
