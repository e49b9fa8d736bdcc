"""The real HTTP server on a free loopback port, and clients for it."""

import asyncio
import json
import threading
from contextlib import asynccontextmanager, contextmanager

import anyio
import httpx2
from mcp import Client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from websockets.asyncio.client import connect

from cdp_index.interfaces.http.app import create_http_server
from cdp_index.interfaces.http.listening import host_names, listen, url_of
from cdp_index.interfaces.mcp.tools import select_tools

TOKEN = "a-token-for-the-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
PUBLIC = "---\nvisibility: public\n---\n"
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}


def request(method, params=None, id=1):
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params or {}})


@contextmanager
def serving(kb, tools=None, token=TOKEN, allowed=(), background=None, named=None, **options):
    """Serve `kb` on a thread, and give the URL."""
    tokens = ({token: ""} if token else {}) | (named or {})
    hosts = host_names("127.0.0.1", allowed)
    server = create_http_server(
        kb, tools or select_tools(), hosts, tokens, None, background, **options
    )
    with listen("127.0.0.1", 0) as listener:
        url = url_of(listener)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


@asynccontextmanager
async def over_http(url, headers=None):
    """A transport for `mcp.Client`."""
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False, verify=False) as http,
        streamable_http_client(url, http_client=http) as streams,
    ):
        yield streams


@asynccontextmanager
async def over_websocket(url, headers=None):
    """A transport for `mcp.Client`."""
    incoming, read = anyio.create_memory_object_stream()
    write, outgoing = anyio.create_memory_object_stream()

    async def receive(socket):
        async for frame in socket:
            await incoming.send(SessionMessage(types.jsonrpc_message_adapter.validate_json(frame)))

    async def send(socket):
        async for item in outgoing:
            await socket.send(item.message.model_dump_json(by_alias=True, exclude_unset=True))

    options = {"additional_headers": headers, "subprotocols": ["mcp"], "proxy": None}
    with incoming, read, write, outgoing:
        async with (
            connect(url.replace("http", "ws", 1), open_timeout=60, **options) as socket,
            anyio.create_task_group() as tasks,
        ):
            tasks.start_soon(receive, socket)
            tasks.start_soon(send, socket)
            yield read, write
            tasks.cancel_scope.cancel()


def call(transport, name, **arguments):
    """Connect, call one tool, and return its structured content."""

    async def ask():
        async with Client(transport) as client:
            return (await client.call_tool(name, arguments)).structured_content

    return asyncio.run(ask())


def found(transport, query="zebra"):
    return sorted(hit["path"] for hit in call(transport, "search", query=query)["hits"])


def write_zebras(repo):
    repo.write("open.md", f"{PUBLIC}# Open\n\nA zebra has stripes.\n")
    repo.write("team.md", "# Team\n\nOur zebra is called in on Fridays.\n")
    repo.write("mine.md", "---\nvisibility: private\n---\n# Mine\n\nMy zebra.\n")
