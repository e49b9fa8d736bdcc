"""`serve`."""

import click

from cdp_index.interfaces.cli.frame import Invocation, command
from cdp_index.interfaces.cli.terminal import warn

# How long a call may spend catching up before it answers with `stale: true`.
PATIENCE_SECONDS = 5.0


@command(reads=True)
@click.option(
    "--tools", metavar="SETS", multiple=True, help="Add these sets of tools, separated by commas."
)
@click.option("--database", metavar="FILE", help="Serve this SQLite export, read-only.")
def serve(run: Invocation, tools: tuple[str, ...], database: str | None) -> None:
    """Give an agent the knowledge base, over MCP.

    Speaks on standard input and output until the client goes away. The audience is internal
    unless --audience says otherwise.
    """
    from cdp_index.interfaces.mcp.tools import reading_tools, select_tools

    sets = ",".join(tools).replace(",", " ").split()
    if database is None:
        kb = run.open(audience="internal", patience=PATIENCE_SECONDS)
        chosen = select_tools(sets, kb.streams())
    else:
        from cdp_index.api import open_database

        kb = open_database(run.file(database), run.project, audience=run.audience or "internal")
        chosen = reading_tools(sets)

    from cdp_index.interfaces.mcp.stdio import serve_stdio

    serve_stdio(kb, chosen, None if database else lambda error: warn(str(error)))
