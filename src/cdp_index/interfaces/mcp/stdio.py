"""Serving one client over standard input and output, for as long as that client lives."""

import asyncio
import signal
import sys
from typing import Any

from mcp.server import Server
from mcp.server.stdio import stdio_server

from cdp_index.interfaces.mcp.background import Background


def serve_stdio(server: Server[Any], background: Background) -> None:
    """Serve until standard input closes."""
    # The SDK reads on a thread that KeyboardInterrupt cannot wake.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    background.start()
    asyncio.run(_serve(server, background))


async def _serve(server: Server[Any], background: Background) -> None:
    try:
        async with stdio_server() as (read, write):
            await server.run(read, write, server.create_initialization_options())
    except* BrokenPipeError:
        sys.stderr.write("The client stopped reading.\n")
    finally:
        background.finish()
