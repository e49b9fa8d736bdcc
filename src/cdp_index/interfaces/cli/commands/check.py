"""`check`."""

from functools import partial
from typing import TYPE_CHECKING

import click

from cdp_index.errors import UsageError
from cdp_index.interfaces.cli import terminal
from cdp_index.interfaces.cli.diagnostics import annotation, sarif
from cdp_index.interfaces.cli.frame import Invocation, command
from cdp_index.interfaces.cli.terminal import count, styled

if TYPE_CHECKING:
    from cdp_index.knowledge.collections.checking import Checked


@command(reads=True)
@click.argument("selectors", nargs=-1)
@click.option("-s", "--schema", metavar="FILE", help="Validate with this JSON Schema instead.")
@click.option("--changed", metavar="REF", help="Report only on the work done since leaving REF.")
@click.option("--conflicts", is_flag=True, help="Also fail on open conflicts in memory.")
@click.option("--ignore", metavar="RULE", multiple=True, help="Drop this rule's findings.")
@click.option(
    "--format",
    type=click.Choice(["text", "json", "sarif", "github"], case_sensitive=False),
    help="How to print the findings.",
)
def check(
    run: Invocation,
    selectors: tuple[str, ...],
    schema: str | None,
    changed: str | None,
    conflicts: bool,
    ignore: tuple[str, ...],
    format: str | None,
) -> int:
    """Check links, frontmatter, collections and records.

    SELECTORS are collections (notes), items (notes/dune), files or folders. Without any,
    everything is checked. Exits 1 if there is an error; warnings never fail.
    """
    if run.json and format not in (None, "json"):
        raise UsageError("Give --json or --format, not both.", "Drop one.")
    run.json = run.json or format == "json"
    checked = run.open().collections.check(
        selectors,
        schema=run.file(schema) if schema else None,
        changed=changed,
        conflicts=conflicts,
        ignore=ignore,
    )
    run.emit(checked, partial(_render, run, format))
    return 0 if checked.ok else 1


def _render(run: Invocation, format: str | None, checked: "Checked") -> None:
    if format == "sarif":
        terminal.say_json(sarif(checked.diagnostics))
        return
    hints: dict[str, str] = {}
    for found in checked.diagnostics:
        if format == "github":
            terminal.say(annotation(found))
            continue
        terminal.say(
            styled(f"{run.place(found.path, found.line)}:{found.column}: ", "place"),
            styled(found.severity, "bad" if found.severity == "error" else "warning"),
            f": {found.message} ",
            styled(f"[{found.rule}]", "faint"),
        )
        if found.hint and found.rule not in hints:
            hints[found.rule] = f"{run.place(found.path, found.line)}: {found.hint}"
    # One remedy for each rule keeps a long list readable. The other formats carry them all.
    for hint in hints.values():
        terminal.tell(styled("hint: ", "faint"), hint)
    faults = f"{count(checked.errors, 'error')}, {count(checked.warnings, 'warning')}"
    terminal.tell(f"Checked {count(checked.items, 'item')}: {faults}.")
