"""`hook`, as `--help` shows it. A host's own call never gets here: see `cli.main`."""

import os

import click

from cdp_index.interfaces.cli.frame import Invocation, command


@command()
@click.argument("host")
def hook(run: Invocation, host: str) -> None:
    """Answer one event of claude-code, codex, cursor or gemini.

    The host runs this, once `connect` has registered it. It reads the event as JSON on standard
    input, prints one JSON object and always exits with 0. `doctor` reports its failures.
    """
    from cdp_index.interfaces.hooks.main import run_hook

    os.chdir(run.directory)
    run_hook(host)
