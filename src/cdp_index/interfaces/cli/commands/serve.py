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
def serve(run: Invocation, tools: tuple[str, ...]) -> None:
    """Give an agent the knowledge base, over MCP.

    Speaks on standard input and output until the client goes away. The audience is internal
    unless --audience says otherwise.
    """
    from cdp_index.interfaces.mcp.tools import select_tools

    kb = run.open(audience="internal", patience=PATIENCE_SECONDS)
    chosen = select_tools(",".join(tools).replace(",", " ").split(), kb.streams())

    from cdp_index.interfaces.mcp.stdio import serve_stdio

    serve_stdio(kb, chosen, lambda error: warn(str(error)))
