"""The HTTP server: its routes, and MCP over Streamable HTTP and WebSocket on one of them."""

import logging
import signal
import socket
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

import anyio
import msgspec
import uvicorn
from anyio.streams.memory import MemoryObjectReceiveStream
from mcp import types
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import RequestBodyLimitMiddleware
from mcp.shared.message import SessionMessage
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from cdp_index.api import KnowledgeBase
from cdp_index.errors import CdpIndexError, StorageError, UntrustedError
from cdp_index.interfaces.background import Background, Work
from cdp_index.interfaces.encoding import error_object
from cdp_index.interfaces.failures import explain
from cdp_index.interfaces.http.gate import Gate, client_of
from cdp_index.interfaces.http.listening import PATH
from cdp_index.interfaces.http.monitoring import monitoring_routes
from cdp_index.interfaces.mcp.server import create_server
from cdp_index.interfaces.mcp.tool import Tool
from cdp_index.interfaces.mcp.tools import reading_tools
from cdp_index.sharing.pushing import Pusher

MAX_MESSAGE_BYTES = 1 << 20
# How long the calls under way may take once the server is told to stop.
DRAIN_SECONDS = 10
WEBHOOK_PATH = "/webhooks/typeform"
# Typeform turns a webhook off at a 404 or 410, retries a 503 for ten hours, and the rest briefly.
_STATUSES = {"bad_input": 400, "refused": 403, "limit": 413}
# The cause may name paths and settings, and the caller may be anyone.
_LATER = StorageError("The delivery was not stored.", "Send it again later.")
SUBPROTOCOL = "mcp"


async def serve_websocket(server: Server[Any], socket: WebSocket) -> None:
    """Answer one client until it goes away."""
    await socket.accept(SUBPROTOCOL if SUBPROTOCOL in socket.scope["subprotocols"] else None)
    requests, read = anyio.create_memory_object_stream[SessionMessage | Exception]()
    write, replies = anyio.create_memory_object_stream[SessionMessage]()
    with requests, read, write, replies:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(server.run, read, write, server.create_initialization_options())
            tasks.start_soon(_send, replies, socket)
            while (event := await socket.receive())["type"] == "websocket.receive":
                message, valid = _parse(event.get("text") or event.get("bytes") or "")
                await (requests.send if valid else write.send)(SessionMessage(message))
            tasks.cancel_scope.cancel()


async def _send(replies: MemoryObjectReceiveStream[SessionMessage], socket: WebSocket) -> None:
    with suppress(WebSocketDisconnect):
        async for reply in replies:
            await socket.send_text(reply.message.model_dump_json(by_alias=True, exclude_unset=True))
    # The client has gone. The reader finds that out only if nothing holds it up.
    async for _ in replies:
        pass


def create_http_server(
    kb: KnowledgeBase,
    tools: Sequence[Tool],
    hosts: Sequence[str],
    tokens: Mapping[str, str] | None,
    pusher: Pusher | None = None,
    background: Background | None = None,
    max_age: int | None = None,
) -> uvicorn.Server:
    """Return a server that gives `kb` and `tools` to `tokens`, and the public records to anyone.

    `tokens` has each token's client. Past `max_age` seconds, a hosted copy's `/health` fails.
    """
    kb = kb.outward()
    mcp = _Mcp(kb, tools, set((tokens or {}).values()))
    # Every route is behind the gate and the body limit. One that is not for everyone must ask
    # `has_token`.
    routes: list[BaseRoute] = [
        Route(PATH, mcp),
        WebSocketRoute(PATH, mcp),
        webhook_route(kb),
        *monitoring_routes(kb, pusher, background, max_age),
    ]
    middleware = [
        Middleware(Gate, hosts, tokens),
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
    """An MCP server for each client, and one with a database of its own for the anonymous."""

    def __init__(self, kb: KnowledgeBase, tools: Sequence[Tool], clients: Iterable[str]) -> None:
        self._public = kb.projected()
        anyone = create_server(self._public, reading_tools(), {tool.name for tool in tools})
        # Only clients of the older revisions have sessions. A session grants nothing: each
        # request stands on its own token. An agent may be idle for days, and still be there.
        self._anyone = StreamableHTTPSessionManager(anyone, json_response=True, max_sessions=1000)
        self._team = {
            client: StreamableHTTPSessionManager(
                create_server(kb.outward(client), tools),
                json_response=True,
                session_idle_timeout=7 * 24 * 3600,
            )
            for client in clients
        }

    @asynccontextmanager
    async def running(self, _app: Starlette) -> AsyncIterator[None]:
        with self._public:
            async with AsyncExitStack() as running:
                for manager in (self._anyone, *self._team.values()):
                    await running.enter_async_context(manager.run())
                yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        client = client_of(scope)
        chosen = self._anyone if client is None else self._team[client]
        if scope["type"] == "websocket":
            await serve_websocket(chosen.app, WebSocket(scope, receive, send))
        else:
            await chosen.handle_request(scope, receive, send)


def webhook_route(kb: KnowledgeBase) -> Route:
    """Return the route. It answers 200 only once the response is on disk."""

    async def receive(request: Request) -> Response:
        body, signature = await request.body(), request.headers.get("typeform-signature", "")
        try:
            done = await run_in_threadpool(kb.ingest.signed_webhook, body, signature)
        except UntrustedError as error:
            return JSONResponse(error_object(error), 401)
        except CdpIndexError as error:
            logging.getLogger(__name__).warning("A webhook delivery was not stored. %s", error)
            return JSONResponse(error_object(_LATER), 503, {"Retry-After": "120"})
        for refused in done.refused:
            cause = {"code": refused.code, "message": refused.message, "hint": refused.hint}
            return JSONResponse({"error": cause}, _STATUSES.get(refused.code, 400))
        return JSONResponse({"added": sum(each.added for each in done.synced)})

    return Route(WEBHOOK_PATH, receive, methods=["POST"])


def _parse(frame: str | bytes) -> tuple[types.JSONRPCMessage, bool]:
    """Return the frame's message and True, or the error to answer with and False."""
    try:
        value = msgspec.json.decode(frame)
    except (ValueError, RecursionError):
        return _error(None, types.PARSE_ERROR, "A frame must hold JSON."), False
    fields = value if isinstance(value, dict) else {}
    id = fields.get("id") if type(fields.get("id")) in (int, str) else None
    # With an id of another type, a request would pass for a notification and get no answer.
    if id is not None or not fields.keys() >= {"id", "method"}:
        with suppress(ValueError):
            return types.jsonrpc_message_adapter.validate_json(frame, by_name=False), True
    message = "A frame must hold one JSON-RPC 2.0 message, with a string or an integer as its id."
    return _error(id, types.INVALID_REQUEST, message), False


def _error(id: int | str | None, code: int, message: str) -> types.JSONRPCError:
    error = types.ErrorData(code=code, message=message)
    return types.JSONRPCError(jsonrpc="2.0", id=id, error=error)
