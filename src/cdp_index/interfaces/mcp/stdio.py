"""Serving one client over standard input and output, for as long as that client lives."""

import asyncio
import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any

from mcp.server import Server
from mcp.server.stdio import stdio_server

from cdp_index.api import KnowledgeBase
from cdp_index.errors import CdpIndexError
from cdp_index.interfaces.mcp.server import create_server
from cdp_index.interfaces.mcp.tool import Tool

# Indexing competes for the interpreter, so the client's opening messages get a head start.
HEAD_START_SECONDS = 0.5
GRACE_SECONDS = 1.0


def serve_stdio(
    kb: KnowledgeBase, tools: Sequence[Tool], report: Callable[[CdpIndexError], None] | None
) -> None:
    """Serve until standard input closes. With a `report` for its failures, upkeep runs too."""
    stop = threading.Event()

    def maintain() -> None:
        if report and not stop.wait(HEAD_START_SECONDS):
            kb.maintain(stop, report)

    # The SDK reads on a thread that KeyboardInterrupt cannot wake.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    server = create_server(kb, tools)
    # The SDK's objects last as long as the process; scanning them again would stall calls.
    gc.freeze()
    upkeep = threading.Thread(target=maintain, name="maintain", daemon=True)
    upkeep.start()
    asyncio.run(_serve(server, stop))
    upkeep.join()


async def _serve(server: Server[Any], stop: threading.Event) -> None:
    try:
        async with stdio_server() as (read, write):
            await server.run(read, write, server.create_initialization_options())
    except* BrokenPipeError:
        sys.stderr.write("The client stopped reading.\n")
    finally:
        stop.set()
        # A download or a batch of embeddings cannot be cancelled. Every write is atomic, so
        # leaving in the middle of one loses nothing that was acknowledged.
        deadline = threading.Timer(GRACE_SECONDS, os._exit, (0,))
        deadline.daemon = True
        deadline.start()
