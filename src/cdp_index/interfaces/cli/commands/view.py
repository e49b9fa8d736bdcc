"""`view`."""

import sys

import click

from cdp_index.errors import RefusedError
from cdp_index.interfaces.cli.frame import Invocation, command
from cdp_index.interfaces.cli.terminal import note, say

PORT = 8766
# How long a page may spend catching up before it shows what is indexed so far.
PATIENCE_SECONDS = 5.0


@command(reads=True)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=PORT,
    help=f"Listen on this port, not {PORT}. 0 picks one.",
)
@click.option("--no-browser", is_flag=True, help="Print the address without opening it.")
def view(run: Invocation, port: int, no_browser: bool) -> None:
    """Browse the knowledge base in a web browser.

    Only this machine can connect, and nothing can be changed. Your private records are shown too,
    unless --audience is internal or public.
    """
    if run.audience == "restricted":
        raise RefusedError(
            "The viewer shows nothing restricted.", "Use `cdp-index show --audience restricted`."
        )
    import threading
    import webbrowser

    from cdp_index.interfaces.background import Background
    from cdp_index.interfaces.http.app import serve_http
    from cdp_index.interfaces.http.listening import listen
    from cdp_index.interfaces.viewer.app import HOST, create_server

    kb = run.open(patience=PATIENCE_SECONDS)
    # A wrong project or broken settings fail here, not in the browser.
    kb.status()
    with listen(HOST, port) as listener:
        server = create_server(kb)
        url = f"http://{HOST}:{listener.getsockname()[1]}/"
        run.emit({"url": url}, lambda _: say(f"Viewing {kb.root.name} at {url}"))
        sys.stdout.flush()
        note("Press Ctrl+C to stop.")
        if not no_browser:
            # Opening a terminal's browser does not return until it is closed.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        serve_http(server, listener, Background(kb, None))
