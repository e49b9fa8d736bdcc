"""OpenAI's and Ollama's APIs on one loopback port: embeddings, and scripted chat."""

import base64
import json
import struct
import threading
from typing import NamedTuple

from loopback.server import Handler, Loopback

import cdp_index

KEY = "test-model-key"
KEY_VARIABLE = "TEST_MODEL_KEY"
_ROUTES = ("/v1/embeddings", "/v1/chat/completions", "/api/embed", "/api/chat")


class Call(NamedTuple):
    path: str
    body: dict
    authorization: str | None


class Chat(NamedTuple):
    """A scripted reply. `content` that is not a string is sent as JSON text."""

    content: object = None
    finish: str = "stop"
    refusal: str | None = None


class Models(Loopback):
    """`replies` is a list of chat replies to use up, or a function from a request's body to one.

    `fault` is given each `Call`, and returns None, a status, (status, headers), "quota",
    "too large" or "silence". `spoil` may change each batch of vectors. Chat refuses the options in
    `unsupported`, one at a time as Azure does, and `omits` leaves an `index` out as Gemini does.
    """

    def __init__(self, width=64):
        self.width, self.calls, self.replies = width, [], []
        self.fault = lambda call: None
        self.spoil = lambda vectors: vectors
        self.unsupported, self.omits = (), ()
        self.closing = threading.Event()
        super().__init__(_Handler)

    def __exit__(self, *_):
        self.closing.set()
        super().__exit__()

    def settings(self, provider="openai", **more):
        """Return a section of knowledge.json that names this server."""
        where = {"base_url": self.url}
        if provider == "openai":
            where = {"base_url": f"{self.url}/v1", "api_key_env": KEY_VARIABLE}
        return {"provider": provider, "model": "test-model"} | where | more

    def configure(self, repo, provider="openai", section="embedding", trust=True, **more):
        """Name this server in `repo`'s settings, and approve it."""
        file = repo.path / "knowledge.json"
        known = json.loads(file.read_text()) if file.exists() else {}
        fresh = repo.write(".next", json.dumps(known | {section: self.settings(provider, **more)}))
        fresh.replace(file)
        if trust:
            with cdp_index.open(repo.path) as kb:
                kb.trust.approve(kb.trust.pending())

    def sent(self):
        """Return every request's body, as one text."""
        return json.dumps([call.body for call in self.calls], ensure_ascii=False)

    def answer(self, call):
        self.calls.append(call)
        if call.path not in _ROUTES:
            return _error(call, 404, "Unknown route")
        if call.path.startswith("/v1") and call.authorization != f"Bearer {KEY}":
            return _error(call, 401, f"Incorrect API key provided: {call.authorization}")
        match self.fault(call):
            case "silence":
                self.closing.wait()
                return None
            case "quota":
                return _error(call, 429, "You exceeded your quota", "insufficient_quota")
            case "too large":
                return _error(call, 500, "input is too large to process", 500)
            case int(status):
                return _error(call, status, f"Fault {status}")
            case (status, headers):
                return (*_error(call, status, f"Fault {status}")[:2], headers)
        return self._embed(call) if "embed" in call.path else self._chat(call)

    def _embed(self, call):
        body, model = call.body, call.body["model"]
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        width = min(body.get("dimensions") or self.width, self.width)
        rows = cdp_index.HashEmbedder(width, seed=model).embed(texts).tolist()
        vectors = self.spoil(rows)
        if call.path == "/api/embed":
            return 200, {"model": model, "embeddings": vectors, "prompt_eval_count": 1}, {}
        if not (0 < len(texts) <= 2048 and all(0 < len(text) <= 4 * 8192 for text in texts)):
            return _error(call, 400, "'$.input' is invalid")
        if body.get("encoding_format") == "base64":
            vectors = [base64.b64encode(struct.pack(f"<{len(v)}f", *v)).decode() for v in vectors]
        data = [{"object": "embedding", "index": i, "embedding": v} for i, v in enumerate(vectors)]
        for index in self.omits:
            del data[index]["index"]
        # Only `index` says which input a vector is for.
        usage = {"prompt_tokens": 1, "total_tokens": 1}
        return 200, {"object": "list", "model": model, "data": data[::-1], "usage": usage}, {}

    def _chat(self, call):
        for name in self.unsupported:
            if name in call.body:
                said = f"Unsupported parameter: '{name}' is not supported with this model."
                return _error(call, 400, said, "unsupported_parameter")
        if not self.replies:
            return _error(call, 400, "No reply is scripted")
        reply = self.replies(call.body) if callable(self.replies) else self.replies.pop(0)
        content, finish, refusal = reply if isinstance(reply, Chat) else Chat(reply)
        if not isinstance(content, str | None):
            content = json.dumps(content)
        message, about = {"role": "assistant", "content": content}, {"model": call.body["model"]}
        if call.path.startswith("/v1"):
            choice = {"index": 0, "message": message | {"refusal": refusal}}
            choices = [choice | {"finish_reason": finish}]
            return 200, about | {"object": "chat.completion", "choices": choices}, {}
        message["content"] = content or refusal or ""
        end = about | {"message": message, "done": True, "done_reason": finish}
        if call.body.get("stream") is False:
            return 200, end, {}
        first = about | {"message": message, "done": False}
        last = end | {"message": message | {"content": ""}}
        return 200, f"{json.dumps(first)}\n{json.dumps(last)}\n", {}


def _error(call, status, message, code=None):
    details = {"message": message, "type": str(code or "error"), "param": None, "code": code}
    return status, {"error": details if call.path.startswith("/v1") else message}, {}


class _Handler(Handler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.service.answer(Call(self.path, body, self.headers["Authorization"]))
        if answer is None:
            return
        status, content, headers = answer
        is_stream = isinstance(content, str)
        data = (content if is_stream else json.dumps(content)).encode()
        kind = "application/x-ndjson" if is_stream else "application/json"
        self.reply(status, {"Content-Type": kind, "Content-Length": len(data), **headers}, data)
