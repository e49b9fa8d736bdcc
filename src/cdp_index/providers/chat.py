"""Chat models on an OpenAI-compatible or an Ollama server."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

import msgspec

from cdp_index.answers.ai.chat import ChatModel
from cdp_index.errors import ModelError, ModelOutageError, ServiceError
from cdp_index.providers.endpoint import BLAMES_TEXT, Endpoint
from cdp_index.store.repo.models import AiSettings
from cdp_index.store.repo.trust import Request, Trust

T = TypeVar("T")

# Ollama loads the model again whenever the context's size changes.
_CONTEXT_STEP = 8192
# Reasoning models refuse these, under whatever name a proxy gives the model.
_REFUSABLE = ("max_tokens", "temperature")


class _Message(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]


class _OllamaReply(msgspec.Struct):
    message: _Message
    done_reason: str | None = None


class _Chat:
    def __init__(self, settings: AiSettings) -> None:
        self.name, self._settings, self._endpoint = settings.model, settings, _endpoint(settings)

    def _post(
        self, path: str, instructions: str, data: str, options: dict[str, Any], shape: type[T]
    ) -> T:
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": data}]
        body = {"model": self.name, "messages": messages} | options
        try:
            return self._endpoint.post(path, body, shape, timeout=self._settings.timeout_seconds)
        except ServiceError as error:
            kind = ModelError if error.status in BLAMES_TEXT else ModelOutageError
            raise kind(error.message, error.hint) from None

    def _content(self, message: _Message, ending: str | None) -> str:
        if ending == "length":
            raise ModelError(
                f"The reply of {self.name} was cut off.",
                "Raise `ai.output_tokens`, or lower `ai.input_characters`.",
            )
        if message.refusal or ending == "content_filter" or not message.content:
            raise ModelError(f"{self.name} refused, or gave an empty reply.", "Try another model.")
        return message.content


class OpenAIChat(_Chat):
    """A model behind `/chat/completions`."""

    def __init__(self, settings: AiSettings) -> None:
        super().__init__(settings)
        # Some servers ignore `max_completion_tokens`, so the older name goes until it is refused.
        is_openai = self._endpoint.url == Endpoint.of("openai", None, None).url
        self._refused = set(_REFUSABLE if is_openai else ())

    def complete(self, instructions: str, data: str, schema: Mapping[str, Any]) -> str:
        """Return the reply's text. An option that the server refuses is not sent again."""
        form = {"name": "reply", "strict": True, "schema": schema}
        while True:
            limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
            options: dict[str, Any] = {
                limit: self._settings.output_tokens,
                "response_format": {"type": "json_schema", "json_schema": form},
            }
            if "temperature" not in self._refused:
                options["temperature"] = 0
            try:
                reply = self._post("/chat/completions", instructions, data, options, _Completion)
            except ModelError as error:
                named = {name for name in _REFUSABLE if name in options and name in error.message}
                if not named or isinstance(error, ModelOutageError):
                    raise
                self._refused |= named
            else:
                return self._content(reply.choices[0].message, reply.choices[0].finish_reason)


class OllamaChat(_Chat):
    """A model behind `/api/chat`."""

    def complete(self, instructions: str, data: str, schema: Mapping[str, Any]) -> str:
        """Return the reply's text."""
        longest = self._settings.output_tokens
        # Ollama drops what overflows its context, and says nothing.
        tokens = len(f"{instructions}{data}".encode()) // 2 + longest
        context = _CONTEXT_STEP * (1 + tokens // _CONTEXT_STEP)
        tuning = {"temperature": 0, "num_predict": longest, "num_ctx": context}
        options = {"stream": False, "format": schema, "options": tuning}
        reply = self._post("/api/chat", instructions, data, options, _OllamaReply)
        return self._content(reply.message, reply.done_reason)


def chat_request(settings: AiSettings) -> Request:
    """Return the consent that these settings need."""
    return _endpoint(settings).request("ai", settings.model, settings.audience)


def make_chat_model(settings: AiSettings, trust: Trust) -> ChatModel:
    """Return the configured model, if this user has approved it."""
    trust.require(chat_request(settings))
    return OpenAIChat(settings) if settings.provider == "openai" else OllamaChat(settings)


def _endpoint(settings: AiSettings) -> Endpoint:
    return Endpoint.of(settings.provider, settings.base_url, settings.api_key_env)
