"""The least that a server on the Python MCP SDK can be: the floor under our start-up."""

import asyncio
import gc

# As cdp-index does, so that this gain is not counted against our own share.
gc.set_threshold(200_000, 20, 20)

from mcp import types  # noqa: E402
from mcp.server import Server  # noqa: E402
from mcp.server.stdio import stdio_server  # noqa: E402


async def list_tools(_context, _params):
    return types.ListToolsResult(tools=[types.Tool(name="none", input_schema={"type": "object"})])


async def main():
    server = Server("bare", on_list_tools=list_tools)
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


asyncio.run(main())
