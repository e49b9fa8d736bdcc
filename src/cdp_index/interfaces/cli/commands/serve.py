"""`serve`."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cdp_index.errors import UsageError
from cdp_index.interfaces.cli.frame import Invocation, command
from cdp_index.interfaces.cli.terminal import note, say, warn

if TYPE_CHECKING:
    from cdp_index.api import KnowledgeBase
    from cdp_index.interfaces.background import Background
    from cdp_index.interfaces.mcp.tool import Tool
    from cdp_index.sharing.pushing import Pusher

# How long a call may spend catching up before it answers with `stale: true`.
PATIENCE_SECONDS = 5.0
HOST, PORT = "127.0.0.1", 8765
REMOTE, PUSH_SECONDS = "origin", 30


@command(reads=True)
@click.option(
    "--tools", metavar="SETS", multiple=True, help="Add these sets of tools, separated by commas."
)
@click.option("--database", metavar="FILE", help="Serve this SQLite export, read-only.")
@click.option("--only-repository", is_flag=True, help="Outside a repository, offer no tools.")
@click.option("--http", is_flag=True, help="Serve Streamable HTTP and WebSocket at /mcp.")
@click.option("--host", metavar="ADDRESS", help=f"Listen on this address, not {HOST}.")
@click.option(
    "--port", type=click.IntRange(0, 65535), help=f"Listen on this port, not {PORT}. 0 picks one."
)
@click.option(
    "--allowed-host", metavar="NAME", multiple=True, help="Also accept this Host and Origin."
)
@click.option(
    "--token-file", metavar="FILE", help="Accept these tokens: a NAME=TOKEN on each line."
)
@click.option(
    "--max-age",
    metavar="SECONDS",
    type=click.IntRange(min=1),
    help="Fail /health once the --database was published longer ago than this.",
)
@click.option(
    "--push", metavar="BRANCH", help="Commit and push new records to this branch, and follow it."
)
@click.option("--remote", metavar="NAME", help=f"Push to this git remote, not {REMOTE}.")
@click.option(
    "--push-every",
    metavar="SECONDS",
    type=click.IntRange(1, 86400),
    help=f"Fetch and push this often, not every {PUSH_SECONDS} seconds.",
)
def serve(
    run: Invocation,
    tools: tuple[str, ...],
    database: str | None,
    only_repository: bool,
    http: bool,
    host: str | None,
    port: int | None,
    allowed_host: tuple[str, ...],
    token_file: str | None,
    max_age: int | None,
    push: str | None,
    remote: str | None,
    push_every: int | None,
) -> None:
    """Give an agent the knowledge base, over MCP.

    Speaks on standard input and output until the client goes away. The audience is internal
    unless --audience says otherwise.

    With --http, anyone who can connect reads the public records. Everything else takes a bearer
    token: the one in CDP_INDEX_TOKEN, or a named one from CDP_INDEX_TOKENS or --token-file, which
    gives its client an author and tasks of its own. Typeform's signed webhook is taken at
    /webhooks/typeform.
    """
    if push is None and (remote is not None or push_every is not None):
        raise UsageError("--remote and --push-every go with --push.", "Add --push BRANCH.")
    if push is not None and (not http or database or run.audience == "public"):
        raise UsageError(
            "--push is for an HTTP server that takes writes.",
            "Give --http, without --database or --audience public.",
        )
    if not http and (host is not None or port is not None or allowed_host):
        raise UsageError("--host, --port and --allowed-host go with --http.", "Add --http.")
    if not http and token_file is not None:
        raise UsageError("--token-file goes with --http.", "Add --http.")
    if max_age is not None and not (http and database):
        raise UsageError("--max-age is for a hosted copy.", "Give --http and --database FILE.")
    if http and run.audience not in (None, "public", "internal"):
        raise UsageError(
            f"Nothing {run.audience} is served over HTTP.", "Leave out --http or --audience."
        )
    if only_repository and (http or database):
        raise UsageError("--only-repository is for a host's own server.", "Leave it out.")
    if only_repository and _served_nothing(run):
        return
    kb, chosen, background = _open(run, ",".join(tools).replace(",", " ").split(), database)
    if http:
        address = HOST if host is None else host, PORT if port is None else port
        pusher = (
            None if push is None else kb.unstable.pusher(push, REMOTE if remote is None else remote)
        )
        seconds = push_every or PUSH_SECONDS
        file = None if token_file is None else run.file(token_file)
        _serve_http(
            run, kb, chosen, background, address, allowed_host, pusher, seconds, file, max_age
        )
    else:
        from cdp_index.interfaces.mcp.server import create_server
        from cdp_index.interfaces.mcp.stdio import serve_stdio

        serve_stdio(create_server(kb, chosen), background)


def _served_nothing(run: Invocation) -> bool:
    """Serve no tools, unless this is a folder in which hooks act too."""
    from cdp_index.agents.hooks.events import hook_repository
    from cdp_index.interfaces.mcp.stdio import serve_nothing

    if hook_repository(run.directory):
        return False
    serve_nothing()
    return True


def _open(
    run: Invocation, sets: list[str], database: str | None
) -> tuple["KnowledgeBase", list["Tool"], "Background"]:
    from cdp_index.api import open_database
    from cdp_index.interfaces.background import Background
    from cdp_index.interfaces.mcp.tools import reading_tools, select_tools

    if database is None:
        kb = run.open(audience="internal", patience=PATIENCE_SECONDS)
    else:
        kb = open_database(run.file(database), run.project, audience=run.audience or "internal")
    background = Background(kb, None if database else lambda error: warn(str(error)))
    if kb.audience == "public":
        return kb.projected(), reading_tools(sets), background
    return (
        kb,
        reading_tools(sets) if database else select_tools(sets, kb.unstable.streams()),
        background,
    )


def _serve_http(
    run: Invocation,
    kb: "KnowledgeBase",
    tools: list["Tool"],
    background: "Background",
    address: tuple[str, int],
    allowed: tuple[str, ...],
    pusher: "Pusher | None",
    seconds: int,
    token_file: Path | None,
    max_age: int | None,
) -> None:
    from cdp_index.interfaces.http import listening
    from cdp_index.interfaces.http.tokens import TOKEN_VARIABLE, read_tokens

    tokens, hosts = read_tokens(token_file, kb.root), listening.host_names(address[0], allowed)
    with listening.listen(*address) as listener:
        from cdp_index.interfaces.http.app import create_http_server, serve_http

        server = create_http_server(kb, tools, hosts, tokens, pusher, background, max_age)
        if not tokens:
            note(f"Only public records are served, since {TOKEN_VARIABLE} is not set.")
        elif not listening.is_loopback(listener):
            warn("The token crosses the network in the clear, unless a proxy adds TLS.")
        url = listening.url_of(listener)
        run.emit({"url": url}, lambda _: say(f"Serving MCP at {url}"))
        sys.stdout.flush()
        push = partial(pusher.run, seconds=seconds, report=warn) if pusher else None
        serve_http(server, listener, background, push)
