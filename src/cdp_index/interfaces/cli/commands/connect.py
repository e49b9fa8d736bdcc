"""`connect`."""

import os
from typing import TYPE_CHECKING

import click

from cdp_index.interfaces.cli.frame import Invocation, command
from cdp_index.interfaces.cli.terminal import say, say_text, styled

if TYPE_CHECKING:
    from cdp_index import Connected


@command()
@click.argument("host")
@click.option("--dry-run", is_flag=True, help="Print a diff, and change nothing.")
@click.option("--remove", is_flag=True, help="Take out what connect put in.")
@click.option("--user", is_flag=True, help="Use your own settings, for every repository.")
def connect(run: Invocation, host: str, dry_run: bool, remove: bool, user: bool) -> int:
    """Set up an agent host: MCP server, hooks, instructions and skills.

    HOST is claude-code, codex, copilot, cursor, gemini, opencode, vscode, zed or claude-desktop.
    The rest of each file stays as it is. Exits with 1 if a file had to be skipped.
    """
    connected = run.open().connect(host, remove=remove, dry_run=dry_run, user=user)
    run.emit(connected, lambda _: _render(run, connected))
    return 0 if connected.ok else 1


def _render(run: Invocation, connected: "Connected") -> None:
    for file in connected.files:
        is_planned = connected.dry_run and file.action not in ("unchanged", "skipped")
        action = f"would be {file.action}" if is_planned else file.action
        place = file.path if os.path.isabs(file.path) else run.place(file.path)
        verdict = styled(action, "bad" if file.action == "skipped" else "strong")
        say(styled(place, "place"), ": ", verdict, f". {file.note or ''}".rstrip())
        if connected.dry_run and file.diff:
            say_text(file.diff)
    if connected.steps and not connected.dry_run:
        say()
        say(styled("Next", "strong"))
        for number, step in enumerate(connected.steps, 1):
            say(f"  {number}. {step}")
