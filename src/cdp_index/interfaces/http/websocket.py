"""MCP over a WebSocket: one JSON-RPC 2.0 message in each frame."""

from contextlib import suppress
from typing import Any

import anyio
import msgspec
from anyio.streams.memory import MemoryObjectReceiveStream
from mcp import types
from mcp.server import Server
from mcp.shared.message import SessionMessage
from starlette.websockets import WebSocket, WebSocketDisconnect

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
