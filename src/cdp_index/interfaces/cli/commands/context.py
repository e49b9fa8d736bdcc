"""`context`."""

from typing import TYPE_CHECKING

import click

from cdp_index.interfaces.cli.frame import Invocation, WordsCommand, command
from cdp_index.interfaces.cli.terminal import count, note, say_text

if TYPE_CHECKING:
    from cdp_index import Pack


@command(reads=True, cls=WordsCommand)
@click.argument("words", metavar="[TASK]...", nargs=-1)
@click.option("--budget", metavar="TOKENS", type=int, default=1500, help="At most this (1500).")
def context(run: Invocation, words: tuple[str, ...], budget: int) -> None:
    """Print what to know before a task, ready for a prompt.

    Constraints come first, then what matches the task. With no task: goals, state and recent
    decisions.

    \b
      cdp-index context add a CSV export --budget 800
    """
    run.emit(run.open().context(" ".join(words), budget), _render)


def _render(pack: "Pack") -> None:
    if pack.text:
        say_text(pack.text)
    if pack.notice:
        note(pack.notice)
    if pack.omitted and not pack.items:
        note(f"The budget is too small for any of {count(pack.omitted, 'item')}.")
    elif not pack.items:
        note("Nothing recorded applies. `cdp-index remember` adds a constraint, goal or decision.")
