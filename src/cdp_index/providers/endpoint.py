"""A model server: where it is, its key, the consent that it needs, and its failures."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from cdp_index.errors import ServiceError
from cdp_index.store.repo.trust import Request

if TYPE_CHECKING:
    from cdp_index.providers.http import Reply

T = TypeVar("T")

_HOMES = {"openai": "https://api.openai.com/v1", "ollama": "http://127.0.0.1:11434"}
# A request that fails in one of these ways may have failed because of a text in it.
BLAMES_TEXT = (400, 413, 422, 500)
_PASSING = frozenset({408, 409, 429, 500, 502, 503, 504})
_BILLING = ("insufficient_quota", "credit_balance_exhausted", "spend_limit", "usage_limit")


class QuotaError(ServiceError):
    """The account is out of credit, which waiting cannot fix."""


class Endpoint(msgspec.Struct, frozen=True):
    """An OpenAI-compatible or Ollama server. Have `request` approved before any `post`."""

    provider: str
    url: str
    key_variable: str | None

    @classmethod
    def of(cls, provider: str, base_url: str | None, api_key_env: str | None) -> Endpoint:
        """Fill in the defaults. OpenAI's key goes to no other host unless it is named."""
        url = (base_url or _HOMES[provider]).rstrip("/")
        usual = "OPENAI_API_KEY" if url == _HOMES["openai"] else None
        return cls(provider, url, api_key_env or usual)

    def request(self, kind: str, model: str, audience: str) -> Request:
        """Return the consent for one `kind` of use. Another model, key or audience asks again."""
        # The model counts, because some of a local Ollama's models run in its cloud.
        subject = f"{self.url} {self.key_variable or '-'} {audience} {model}"
        key = f", with the key in {self.key_variable}" if self.key_variable else ""
        sent = f"your queries, and text up to {audience}"
        return Request(kind, subject, f"send {sent}, to {model} at {self.url}{key} ({kind})")

    def missing_key(self) -> str | None:
        """Say which variable must be set, or return None."""
        if self.key_variable and not os.environ.get(self.key_variable, "").strip():
            return f"Set {self.key_variable} to the key for {self.url}."
        return None

    def post(
        self, path: str, body: Mapping[str, Any], shape: type[T], *, timeout: float, tries: int = 3
    ) -> T:
        """Return the reply as `shape`. Raises `ServiceError`, or `SettingsError` for no key."""
        from cdp_index.providers.http import Service, credential

        key = self.key_variable and credential(self.key_variable, f"the key for {self.url}")
        with Service(
            self.url,
            lambda reply: self._explain(reply, key),
            timeout=timeout,
            passing=_PASSING,
            hopeless=lambda reply: _is_billing(reply) or b"too large" in reply.content,
        ) as service:
            reply = service.request("POST", self.url + path, token=key, json=body, tries=tries)
            return service.decode(reply, shape)

    def _explain(self, reply: Reply, key: str | None) -> ServiceError:
        # Some servers repeat the key that they refuse.
        said = _said(reply).replace(key, "[key]") if key else _said(reply)
        message = f"{self.url} answered HTTP {reply.status}: {said[:300] or 'no reason given'}."
        if _is_billing(reply):
            return QuotaError(message, "Add credit, then run the command again.", reply.status)
        if reply.status in (401, 403):
            hint = f"Check the key in {self.key_variable or 'a variable that `api_key_env` names'}."
        elif reply.status == 404:
            pull = ", and `ollama pull` the model" if self.provider == "ollama" else ""
            hint = f"Check `base_url` and `model`{pull}."
        elif reply.status in _PASSING:
            hint = "Run the command again later."
        else:
            hint = "Check the model's settings."
        return ServiceError(message, hint, reply.status)


class _Details(msgspec.Struct):
    message: str = ""


class _Failure(msgspec.Struct):
    error: str | _Details


def _said(reply: Reply) -> str:
    try:
        error = msgspec.json.decode(reply.content, type=_Failure).error
    except (ValueError, RecursionError):
        return ""
    return " ".join((error if isinstance(error, str) else error.message).split()).rstrip(".")


def _is_billing(reply: Reply) -> bool:
    return reply.status == 429 and any(code.encode() in reply.content for code in _BILLING)
