"""`work`: tasks, handoffs and candidates for memory."""

from typing import TYPE_CHECKING, Any

import click

from cdp_index.errors import UsageError
from cdp_index.interfaces.cli.atoms import emit_write, moment
from cdp_index.interfaces.cli.frame import Invocation, group, together
from cdp_index.interfaces.cli.terminal import note, one_line, say, say_table, styled

if TYPE_CHECKING:
    from cdp_index import Candidate, Handoff, Task, TaskList

_note_options = together(
    click.option("--done", metavar="TEXT", help="What is done so far."),
    click.option("--next", metavar="TEXT", help="What to do next."),
    click.option("--blocker", metavar="TEXT", help='What is in the way; "" clears it.'),
)
_goal_option = click.option("--goal", metavar="TEXT", help="What the work is for.")
_key_argument = click.argument("key", required=False)


@group()
def work() -> None:
    """Track tasks, and hand them to the next session."""


@work.group()
def task() -> None:
    """Start, checkpoint, finish and list this branch's tasks."""


@task.command()
@click.argument("words", metavar="GOAL...", nargs=-1)
@_goal_option
@_note_options
def start(run: Invocation, words: tuple[str, ...], goal: str | None, **notes: Any) -> None:
    """Begin a task on this branch."""
    run.emit(run.open().work.start(_goal(words, goal) or "", **notes), _say_task)


@task.command()
@_key_argument
@_goal_option
@_note_options
def checkpoint(run: Invocation, key: str | None, **notes: Any) -> None:
    """Record where a task stands: by default, this branch's latest."""
    run.emit(run.open().work.checkpoint(key, **notes), _say_task)


@task.command()
@_key_argument
@_note_options
def finish(run: Invocation, key: str | None, **notes: Any) -> None:
    """End a task: by default, this branch's latest."""
    run.emit(run.open().work.finish(key, **notes), _say_task)


@task.command("list")
@click.option("--everything", is_flag=True, help="Add finished tasks and other branches'.")
def list_(run: Invocation, everything: bool) -> None:
    """List this branch's active tasks and its open handoff, and all parked tasks."""
    run.emit(run.open().work.list(everything=everything), _say_tasks)


@work.command()
@click.argument("words", metavar="[GOAL]...", nargs=-1)
@_goal_option
@_note_options
@click.option("--take", is_flag=True, help="Receive the open handoff, as a session's start does.")
def handoff(
    run: Invocation, words: tuple[str, ...], goal: str | None, take: bool, **notes: Any
) -> None:
    """Leave word for the next session on this branch.

    The active task fills in what you leave out.
    """
    goal = _goal(words, goal)
    if not take:
        run.emit(run.open().work.handoff(goal, **notes), _say_handoff)
    elif goal or any(notes.values()):
        raise UsageError("--take receives a handoff, so it takes no text.", "Leave one out.")
    else:
        taken = run.open().work.take()
        run.emit({"handoff": taken}, lambda _: _say_handoff(taken))


@work.command()
@_key_argument
@_goal_option
@_note_options
def park(run: Invocation, key: str | None, **notes: Any) -> None:
    """Set a task aside, and print its key.

    By default it is this branch's latest; --goal without a KEY parks a new one.
    """
    parked = run.open().work.park(key, **notes)
    run.emit(parked, _say_task)
    if not run.json:
        note(f"`cdp-index work resume {parked.key}` brings it back.")


@work.command()
@click.argument("key")
def resume(run: Invocation, key: str) -> None:
    """Make a task active on this branch, wherever it was left."""
    run.emit(run.open().work.resume(key), _say_task)


@work.command()
def candidates(run: Invocation) -> None:
    """List what the hooks propose to remember."""
    waiting = run.open().work.candidates()
    run.emit({"candidates": waiting}, lambda _: _say_candidates(waiting))


@work.command()
@click.argument("id")
@click.option("--text", metavar="TEXT", help="Remember it in these words.")
def approve(run: Invocation, id: str, text: str | None) -> None:
    """Remember a candidate."""
    emit_write(run, run.open().work.approve(id, text))


@work.command()
@click.argument("id")
def dismiss(run: Invocation, id: str) -> None:
    """Drop a candidate."""
    run.emit(run.open().work.dismiss(id), lambda gone: say(f"Dismissed {gone.id}."))


def _goal(words: tuple[str, ...], option: str | None) -> str | None:
    if words and option is not None:
        raise UsageError("The goal is given twice.", "Give it as words or with --goal.")
    return " ".join(words) if words else option


def _say_notes(work: "Task | Handoff") -> None:
    fields = {"Goal": work.goal, "Done": work.done, "Next": work.next, "Blocker": work.blocker}
    rows = [(styled(name, "faint"), one_line(text)) for name, text in fields.items() if text]
    say_table(rows, indent="  ")


def _say_task(task: "Task") -> None:
    about = "  ".join(filter(None, [task.status, task.branch, moment(task.updated_at)]))
    say(styled(task.key, "place"), "  ", styled(about, "faint"))
    _say_notes(task)


def _say_handoff(handoff: "Handoff | None") -> None:
    if handoff is None:
        note("This branch has no open handoff.")
        return
    about = "  ".join(filter(None, [handoff.reason, handoff.branch, moment(handoff.created_at)]))
    say(styled("Handoff", "strong"), "  ", styled(about, "faint"))
    _say_notes(handoff)
    if handoff.files:
        say("  ", styled("Not committed: ", "faint"), ", ".join(handoff.files))


def _say_tasks(found: "TaskList") -> None:
    for each in found.tasks:
        _say_task(each)
    if found.handoff:
        _say_handoff(found.handoff)
    elif not found.tasks:
        note("No task is open. `cdp-index work task start GOAL` begins one.")


def _say_candidates(waiting: "list[Candidate]") -> None:
    for each in waiting:
        about = styled(f"  {each.created_at[:10]}  {each.source:<6}  ", "faint")
        say(styled(each.id, "place"), about, one_line(each.text))
    note("Use `work approve ID` or `work dismiss ID`." if waiting else "No candidate is waiting.")
