"""The real MCP client, for tests that are not themselves asynchronous."""

import asyncio

from mcp import Client

from cdp_index.interfaces.mcp.server import create_server


def talk(server, conversation):
    """Connect to `server`, and return what `conversation` makes of the client."""

    async def connect():
        async with Client(server) as client:
            return await conversation(client)

    return asyncio.run(connect())


def call_tools(kb, tools, *calls):
    """Make each call, a name and its arguments, in turn. Return the replies."""

    async def conversation(client):
        return [await client.call_tool(*call) for call in calls]

    return talk(create_server(kb, tools), conversation)


def results(kb, tools, *calls):
    """Return the structured content of each call's reply."""
    return [reply.structured_content for reply in call_tools(kb, tools, *calls)]
