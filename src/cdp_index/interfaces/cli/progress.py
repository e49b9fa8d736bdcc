"""Progress bars, drawn on stderr and only at a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from cdp_index.interfaces.cli.terminal import clean, is_terminal


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None] | None]:
    """Give a `progress(stage, done, total)` that draws one bar a stage, or None in a pipe."""
    if not is_terminal(sys.stderr):
        yield None
        return
    from rich import progress as rich
    from rich.console import Console

    bars = rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=5,
    )
    tasks: dict[str, rich.TaskID] = {}

    def advance(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(clean(stage.capitalize()), total=total or None)
        bars.update(tasks[stage], completed=done, total=total or None)

    with bars:
        yield advance


@contextmanager
def bars_if_needed() -> Iterator[Callable[[str, int, int], None]]:
    """Like `progress_bars`, for work that is seldom due: rich loads only once there is some."""
    with ExitStack() as stack:
        bars = cache(lambda: stack.enter_context(progress_bars()))

        def advance(stage: str, done: int, total: int) -> None:
            if draw := bars():
                draw(stage, done, total)

        yield advance
