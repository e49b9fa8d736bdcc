"""A model that follows a script, in the four protocols that the hosts speak."""

import json
import time
from http.server import ThreadingHTTPServer
from typing import NamedTuple

from loopback.server import Handler

# Each session has a network of its own, so the port is always free.
PORT = 8642
URL = f"http://127.0.0.1:{PORT}"
ANSWER = "The script has ended."
REFUSAL = "The script refuses this request."


class Call(NamedTuple):
    """A tool call. A host may still be starting its servers, so it repeats `until` a text comes."""

    name: str
    arguments: dict | str
    until: str = ""
    namespace: str | None = None


class Model(ThreadingHTTPServer):
    """Makes `calls` and then answers, or refuses everything. `turns` has the agent's requests."""

    def __init__(self, calls, refuses):
        super().__init__(("127.0.0.1", PORT), Endpoint)
        self.calls, self.refuses = list(calls), refuses
        self.turns, self.last = [], None

    def next_call(self, request):
        self.turns.append(request)
        if self.last and self.last.until not in request:
            time.sleep(1)
        else:
            self.last = self.calls.pop(0) if self.calls else None
        return self.last


class Endpoint(Handler):
    def do_GET(self):
        self.reply(404, {}, b"")

    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        path = self.path.partition("?")[0]
        speak = next((speak for end, speak in PROTOCOLS.items() if path.endswith(end)), None)
        if not speak:
            return self.reply(404, {}, b"")
        # A request without tools is a side job, such as naming the session.
        call = self.server.next_call(text) if json.loads(text).get("tools") else None
        if self.server.refuses:
            error = {"error": {"code": 400, "type": "invalid_request_error", "message": REFUSAL}}
            return self.reply(400, {"Content-Type": "application/json"}, json.dumps(error).encode())
        stream = "".join(map(frame, speak(call, f"turn{len(self.server.turns)}")))
        return self.reply(200, {"Content-Type": "text/event-stream"}, stream.encode())


def frame(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def anthropic(call, id):
    usage = {"input_tokens": 1, "output_tokens": 1}
    opening = {"id": id, "type": "message", "role": "assistant", "model": "scripted"}
    yield {"type": "message_start", "message": {**opening, "content": [], "usage": usage}}
    if call:
        empty = {"type": "tool_use", "id": id, "name": call.name, "input": {}}
        filling = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    else:
        empty, filling = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
    yield {"type": "content_block_start", "index": 0, "content_block": empty}
    yield {"type": "content_block_delta", "index": 0, "delta": filling}
    yield {"type": "content_block_stop", "index": 0}
    reason = "tool_use" if call else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def openai_responses(call, id):
    if not call:
        words = [{"type": "output_text", "text": ANSWER}]
        output = {"type": "message", "role": "assistant", "content": words}
    elif isinstance(call.arguments, str):
        output = {"type": "custom_tool_call", "input": call.arguments}
    else:
        output = {"type": "function_call", "arguments": json.dumps(call.arguments)}
    if call:
        output |= {"call_id": id, "name": call.name, "namespace": call.namespace}
    yield {"type": "response.output_item.done", "item": output}
    yield {"type": "response.completed", "response": {"id": id}}


def openai_chat(call, id):
    said, reason = {"content": ANSWER}, "stop"
    if call:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        said = {"tool_calls": [{"index": 0, "id": id, "type": "function", "function": function}]}
        reason = "tool_calls"
    choice = {"index": 0, "delta": {"role": "assistant", **said}, "finish_reason": reason}
    chunk = {"id": id, "object": "chat.completion.chunk", "created": 0, "model": "scripted"}
    yield {**chunk, "choices": [choice]}


def gemini(call, _):
    said = {"text": ANSWER}
    if call:
        said = {"functionCall": {"name": call.name, "args": call.arguments}}
    yield {"candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [said]}}]}


PROTOCOLS = {
    "/messages": anthropic,
    "/responses": openai_responses,
    "/chat/completions": openai_chat,
    ":streamGenerateContent": gemini,
}
