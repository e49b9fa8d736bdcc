"""`serve`."""

import sys
from typing import TYPE_CHECKING

import click

from cdp_index.errors import UsageError
from cdp_index.interfaces.cli.frame import Invocation, command
from cdp_index.interfaces.cli.terminal import note, say, warn

if TYPE_CHECKING:
    from cdp_index.api import KnowledgeBase
    from cdp_index.interfaces.mcp.background import Background
    from cdp_index.interfaces.mcp.tool import Tool

# How long a call may spend catching up before it answers with `stale: true`.
PATIENCE_SECONDS = 5.0
HOST, PORT = "127.0.0.1", 8765


@command(reads=True)
@click.option(
    "--tools", metavar="SETS", multiple=True, help="Add these sets of tools, separated by commas."
)
@click.option("--database", metavar="FILE", help="Serve this SQLite export, read-only.")
@click.option("--http", is_flag=True, help="Serve Streamable HTTP and WebSocket at /mcp.")
@click.option("--host", metavar="ADDRESS", help=f"Listen on this address, not {HOST}.")
@click.option(
    "--port", type=click.IntRange(0, 65535), help=f"Listen on this port, not {PORT}. 0 picks one."
)
@click.option(
    "--allowed-host", metavar="NAME", multiple=True, help="Also accept this Host and Origin."
)
def serve(
    run: Invocation,
    tools: tuple[str, ...],
    database: str | None,
    http: bool,
    host: str | None,
    port: int | None,
    allowed_host: tuple[str, ...],
) -> None:
    """Give an agent the knowledge base, over MCP.

    Speaks on standard input and output until the client goes away. The audience is internal
    unless --audience says otherwise.

    With --http, anyone who can connect reads the public records. Everything else takes the bearer
    token in CDP_INDEX_TOKEN.
    """
    if not http and (host is not None or port is not None or allowed_host):
        raise UsageError("--host, --port and --allowed-host go with --http.", "Add --http.")
    if http and run.audience not in (None, "public", "internal"):
        raise UsageError(
            f"Nothing {run.audience} is served over HTTP.", "Leave out --http or --audience."
        )
    kb, chosen, background = _open(run, ",".join(tools).replace(",", " ").split(), database)
    if http:
        address = HOST if host is None else host, PORT if port is None else port
        _serve_http(run, kb, chosen, background, address, allowed_host)
    else:
        from cdp_index.interfaces.mcp.server import create_server
        from cdp_index.interfaces.mcp.stdio import serve_stdio

        serve_stdio(create_server(kb, chosen), background)


def _open(
    run: Invocation, sets: list[str], database: str | None
) -> tuple["KnowledgeBase", list["Tool"], "Background"]:
    from cdp_index.api import open_database
    from cdp_index.interfaces.mcp.background import Background
    from cdp_index.interfaces.mcp.tools import reading_tools, select_tools

    if database is None:
        kb = run.open(audience="internal", patience=PATIENCE_SECONDS)
    else:
        kb = open_database(run.file(database), run.project, audience=run.audience or "internal")
    background = Background(kb, None if database else lambda error: warn(str(error)))
    if kb.audience == "public":
        return kb.projected(), reading_tools(sets), background
    return kb, reading_tools(sets) if database else select_tools(sets, kb.streams()), background


def _serve_http(
    run: Invocation,
    kb: "KnowledgeBase",
    tools: list["Tool"],
    background: "Background",
    address: tuple[str, int],
    allowed: tuple[str, ...],
) -> None:
    from cdp_index.interfaces.mcp import listening

    token, hosts = listening.read_token(), listening.host_names(address[0], allowed)
    with listening.listen(*address) as listener:
        from cdp_index.interfaces.mcp.http import create_http_server, serve_http

        server = create_http_server(kb, tools, hosts, token)
        if not token:
            note(f"Only public records are served, since {listening.TOKEN_VARIABLE} is not set.")
        elif not listening.is_loopback(listener):
            warn("The token crosses the network in the clear, unless a proxy adds TLS.")
        url = listening.url_of(listener)
        run.emit({"url": url}, lambda _: say(f"Serving MCP at {url}"))
        sys.stdout.flush()
        serve_http(server, listener, background)
