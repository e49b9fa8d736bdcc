"""`fix`."""

from typing import TYPE_CHECKING

import click

from cdp_index.interfaces.cli.commands.item import tell_problems
from cdp_index.interfaces.cli.frame import Invocation, command
from cdp_index.interfaces.cli.terminal import count, say, styled

if TYPE_CHECKING:
    from cdp_index import FixReport


@command(reads=True)
@click.argument("selectors", metavar="[SELECTOR]...", nargs=-1)
@click.option("--check", is_flag=True, help="Write nothing, and exit with 1 if a fix is pending.")
def fix(run: Invocation, selectors: tuple[str, ...], check: bool) -> int:
    """Tidy the items of collections, such as notes or notes/dune.

    Ends each file with one newline, applies the replacements of text_forbids checks, and orders
    keys where key_order is set. Sidecars are never changed.
    """

    def render(report: "FixReport") -> None:
        for each in report.fixes:
            place = styled(run.place(each.path), "place")
            say(place, f": {', '.join(each.changes)} ", styled(f"({each.item})", "faint"))
        done = f"{'Would fix' if check else 'Fixed'} {count(len(report.fixes), 'item')}."
        say(done if report.fixes else "Nothing to fix.")

    report = run.open().collections.fix(selectors, check=check)
    run.emit(report, render)
    tell_problems(run, report.problems)
    failed = any(problem.severity == "error" for problem in report.problems)
    return int(failed or (check and bool(report.fixes)))
