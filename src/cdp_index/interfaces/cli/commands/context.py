"""`context`."""

from typing import TYPE_CHECKING

import click

from cdp_index.interfaces.cli.frame import Invocation, WordsCommand, command
from cdp_index.interfaces.cli.stdin import read_stdin
from cdp_index.interfaces.cli.terminal import count, note, say_text

if TYPE_CHECKING:
    from cdp_index import Pack

# Room for the longest task in any script.
_MAX_STDIN_BYTES = 1_000_000


@command(reads=True, cls=WordsCommand)
@click.argument("words", metavar="[TASK]...", nargs=-1)
@click.option("--budget", metavar="TOKENS", type=int, default=1500, help="At most this (1500).")
def context(run: Invocation, words: tuple[str, ...], budget: int) -> None:
    """Print what to know before a task, ready for a prompt.

    Constraints come first, then the files to start from and what matches the task. TASK may be a
    whole issue, or - to read one from stdin. With no task: goals, state and recent decisions, or
    else the main documents.

    \b
      cdp-index context add a CSV export --budget 800
      cdp-index context - < issue.md
    """
    task = read_stdin(_MAX_STDIN_BYTES) if words == ("-",) else " ".join(words)
    run.emit(run.open().context(task, budget), _render)


def _render(pack: "Pack") -> None:
    if pack.text:
        say_text(pack.text)
    if pack.notice:
        note(pack.notice)
    if pack.omitted and not pack.items:
        note(f"The budget is too small for any of {count(pack.omitted, 'item')}.")
    elif pack.files and not pack.text:
        note(f"The budget is too small for any of {count(len(pack.files), 'file')}.")
    elif not pack.text:
        note("Nothing recorded applies. `cdp-index remember` adds a constraint, goal or decision.")
