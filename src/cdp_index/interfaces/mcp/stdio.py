"""Serving one client over standard input and output, for as long as that client lives."""

import asyncio
import io
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from cdp_index import __version__
from cdp_index.agents.hosts.variables import drop_empty
from cdp_index.interfaces.background import Background

MAX_LINE_CHARACTERS = 20_000_000


class _Requests(io.TextIOWrapper):
    """The client's lines. One that is too long is dropped, as one that is not JSON is."""

    def readline(self, _size: int = -1, /) -> str:  # type: ignore[override]
        line = super().readline(MAX_LINE_CHARACTERS + 1)
        if len(line) <= MAX_LINE_CHARACTERS:
            return line
        sys.stderr.write(f"A message of over {MAX_LINE_CHARACTERS:,} characters was dropped.\n")
        while line and not line.endswith("\n"):
            line = super().readline(MAX_LINE_CHARACTERS)
        return "\n"


def serve_stdio(server: Server[Any], background: Background) -> None:
    """Serve until standard input closes."""
    drop_empty()
    background.start()
    _run(server, background.finish)


def serve_nothing() -> None:
    """Offer no tools or instructions. A host would show a server that exits as a fault."""

    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[])

    _run(Server("cdp-index", version=__version__, on_list_tools=list_tools), lambda: None)


def _run(server: Server[Any], finish: Callable[[], None]) -> None:
    # The SDK reads on a thread that KeyboardInterrupt cannot wake.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(_serve(server, finish))


async def _serve(server: Server[Any], finish: Callable[[], None]) -> None:
    try:
        async with stdio_server(anyio.wrap_file(_take_stdin())) as (read, write):
            await server.run(read, write, server.create_initialization_options())
    except* BrokenPipeError:
        sys.stderr.write("The client stopped reading.\n")
    finally:
        finish()


def _take_stdin() -> _Requests:
    """Take standard input for the protocol alone, so that no child process can read from it."""
    own = os.fdopen(os.dup(0), "rb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return _Requests(own, encoding="utf-8", errors="replace")
