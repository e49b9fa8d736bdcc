"""The HTTP server: its routes, and MCP over Streamable HTTP and WebSocket on one of them."""

import logging
import signal
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import RequestBodyLimitMiddleware
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket

from cdp_index.api import KnowledgeBase
from cdp_index.interfaces.background import Background, Work
from cdp_index.interfaces.failures import explain
from cdp_index.interfaces.http.gate import Gate, has_token
from cdp_index.interfaces.http.listening import PATH
from cdp_index.interfaces.http.monitoring import monitoring_routes
from cdp_index.interfaces.http.webhook import webhook_route
from cdp_index.interfaces.http.websocket import serve_websocket
from cdp_index.interfaces.mcp.server import create_server
from cdp_index.interfaces.mcp.tool import Tool
from cdp_index.interfaces.mcp.tools import reading_tools
from cdp_index.sharing.pushing import Pusher

MAX_MESSAGE_BYTES = 1 << 20
# How long the calls under way may take once the server is told to stop.
DRAIN_SECONDS = 10


def create_http_server(
    kb: KnowledgeBase,
    tools: Sequence[Tool],
    hosts: Sequence[str],
    token: str | None,
    pusher: Pusher | None = None,
    background: Background | None = None,
) -> uvicorn.Server:
    """Return a server that gives `kb` and `tools` to `token`, and the public records to anyone."""
    kb = kb.outward()
    mcp = _Mcp(kb, tools)
    # Every route is behind the gate and the body limit. One that is not for everyone must ask
    # `has_token`.
    routes: list[BaseRoute] = [
        Route(PATH, mcp),
        WebSocketRoute(PATH, mcp),
        webhook_route(kb),
        *monitoring_routes(kb, pusher, background),
    ]
    middleware = [
        Middleware(Gate, hosts, token),
        Middleware(RequestBodyLimitMiddleware, MAX_MESSAGE_BYTES),
    ]
    config = uvicorn.Config(
        Starlette(routes=routes, middleware=middleware, lifespan=mcp.running),
        lifespan="on",
        ws="websockets-sansio",
        ws_max_size=MAX_MESSAGE_BYTES,
        timeout_graceful_shutdown=DRAIN_SECONDS,
        # The lower levels log addresses and headers, which may hold a token.
        log_level="warning",
        log_config=None,
        access_log=False,
        server_header=False,
    )
    return uvicorn.Server(config)


def serve_http(
    server: uvicorn.Server,
    listener: socket.socket,
    background: Background,
    push: Work | None = None,
) -> None:
    """Serve until SIGINT or SIGTERM, then finish the calls under way, and then `push`."""
    # Uvicorn raises the signal again when it is done, which would otherwise kill the process.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    logging.getLogger("uvicorn.error").addFilter(_in_one_line)
    background.start()
    pushing = background.run("push", push) if push else None
    try:
        server.run([listener])
    finally:
        if pushing:
            pushing.finish()
    background.finish()


def _in_one_line(record: logging.LogRecord) -> bool:
    """Log a route's crash as every other one is, without its traceback."""
    if record.exc_info and (error := record.exc_info[1]):
        record.msg, record.args, record.exc_info = str(explain(error)), (), None
    return True


class _Mcp:
    """Two MCP servers that share no database, of which the token picks one."""

    def __init__(self, kb: KnowledgeBase, tools: Sequence[Tool]) -> None:
        self._public = kb.projected()
        anyone = create_server(self._public, reading_tools(), {tool.name for tool in tools})
        # Only clients of the older revisions have sessions. A session grants nothing: each
        # request stands on its own token. An agent may be idle for days, and still be there.
        self._anyone = StreamableHTTPSessionManager(anyone, json_response=True, max_sessions=1000)
        self._team = StreamableHTTPSessionManager(
            create_server(kb, tools), json_response=True, session_idle_timeout=7 * 24 * 3600
        )

    @asynccontextmanager
    async def running(self, _app: Starlette) -> AsyncIterator[None]:
        with self._public:
            async with self._anyone.run(), self._team.run():
                yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        chosen = self._team if has_token(scope) else self._anyone
        if scope["type"] == "websocket":
            await serve_websocket(chosen.app, WebSocket(scope, receive, send))
        else:
            await chosen.handle_request(scope, receive, send)
