"""Calling an outside service: at its pace, with retries, and with errors that name the cause."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, Self, TypeVar

import httpx2
import msgspec

from cdp_index import __version__
from cdp_index.errors import LimitError, ServiceError, SettingsError

T = TypeVar("T")

TRIES = 5
MAX_WAIT_SECONDS = 120
MAX_REPLY_BYTES = 200_000_000
# The statuses that are worth another try.
PASSING = frozenset({408, 429, 500, 502, 503})


class Reply(msgspec.Struct, frozen=True):
    """A whole HTTP response."""

    status: int
    headers: httpx2.Headers
    content: bytes


class Service:
    """One service's connection. `explain` gives the error for a reply that will not improve.

    Requests average one each `interval`, and `burst` of them may leave together. A status in
    `passing` is tried again, unless the reply is `hopeless`.
    """

    # The wait before the first retry, which then doubles.
    backoff = 0.5

    def __init__(
        self,
        name: str,
        explain: Callable[[Reply], ServiceError],
        *,
        interval: float = 0,
        burst: int = 1,
        timeout: float = 60,
        passing: frozenset[int] = PASSING,
        hopeless: Callable[[Reply], bool] = lambda _: False,
    ) -> None:
        self._name, self._explain, self._interval = name, explain, interval
        self._passing, self._hopeless = passing, hopeless
        # When each of the next requests may leave.
        self._turns, self._guard = deque([0.0] * burst), threading.Lock()
        agent = {"User-Agent": f"cdp-index/{__version__}"}
        self._client = httpx2.Client(timeout=timeout, headers=agent)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def request(
        self,
        method: str,
        url: str,
        *,
        token: str | None = None,
        params: Mapping[str, str | int] | None = None,
        json: Any = None,
        max_bytes: int = MAX_REPLY_BYTES,
        tries: int = TRIES,
    ) -> Reply:
        """Return a reply below 400. A redirect is not followed, so `token` goes to `url` alone."""
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        wait = 0.0
        for attempt in range(tries):
            self._take_turn(wait)
            wait = self.backoff * 2**attempt
            try:
                with self._client.stream(
                    method, url, params=params, json=json, headers=headers
                ) as response:
                    reply = self._whole(response, max_bytes)
            except (httpx2.InvalidURL, httpx2.UnsupportedProtocol):
                raise ServiceError(
                    f"The address for {self._name} is not an HTTP URL.", "Check the settings."
                ) from None
            except httpx2.RequestError as error:
                failure = ServiceError(
                    f"The connection to {self._name} failed: {error or type(error).__name__}.",
                    "Check the network, then run the command again.",
                )
            else:
                if reply.status < 400:
                    return reply
                failure, asked = self._explain(reply), reply.headers.get("Retry-After", "")
                wait = max(wait, int(asked[:9])) if asked.isdecimal() else wait
                passing = reply.status in self._passing and not self._hopeless(reply)
                if not passing or wait > MAX_WAIT_SECONDS:
                    break
        raise failure

    def decode(self, reply: Reply, shape: type[T]) -> T:
        """Return the reply's JSON as `shape`."""
        try:
            return msgspec.json.decode(reply.content, type=shape)
        except (ValueError, RecursionError) as error:
            raise ServiceError(
                f"{self._name} sent a reply that cannot be read (HTTP {reply.status}): {error}.",
                "Check the host in the settings, and try again.",
                reply.status,
            ) from None

    def _take_turn(self, wait: float) -> None:
        with self._guard:
            time.sleep(max(wait, self._turns[0] - time.monotonic()))
            self._turns.append(time.monotonic() + self._interval * len(self._turns))
            self._turns.popleft()

    def _whole(self, response: httpx2.Response, max_bytes: int) -> Reply:
        parts, size = [], 0
        for part in response.iter_bytes():
            size += len(part)
            if (size > max_bytes and response.is_success) or size > MAX_REPLY_BYTES + max_bytes:
                raise LimitError(f"{self._name} sent more than {max_bytes / 1e6:g} MB.")
            parts.append(part)
        return Reply(response.status_code, response.headers, b"".join(parts))


def credential(variable: str, what: str) -> str:
    """Return the secret in an environment variable. `what` says which one it should hold."""
    value = os.environ.get(variable, "").strip()
    if not (value and value.isascii() and value.isprintable()):
        state = "holds characters that no key has" if value else "is not set"
        raise SettingsError(f"The environment variable {variable} {state}.", f"Set it to {what}.")
    return value
