"""One D1 database, through Cloudflare's REST API."""

from collections.abc import Sequence
from typing import Any, Self

import msgspec

from cdp_index.errors import ServiceError
from cdp_index.providers.http import Reply, Service

# Cloudflare blocks a user for five minutes after 1,200 calls in five. This pace makes 1,100.
INTERVAL, BURST = 0.3, 100


class Statement(msgspec.Struct, frozen=True, omit_defaults=True):
    """One SQL statement. The API promises only text parameters, so other values go inside JSON."""

    sql: str
    params: tuple[str, ...] = ()


class Meta(msgspec.Struct, frozen=True):
    """What a statement cost."""

    rows_written: int = 0


class Result(msgspec.Struct, frozen=True):
    """A statement's rows. Integers past 2^53 come back rounded, unless cast to text."""

    results: list[dict[str, Any]] = []
    meta: Meta = Meta()
    success: bool = True


class _Error(msgspec.Struct):
    message: str = ""


class _Envelope(msgspec.Struct):
    success: bool
    errors: list[_Error] = []
    result: list[Result] | None = None


class Client:
    """Runs SQL. A request whose reply is lost is sent again, so each must be safe to repeat."""

    def __init__(self, base_url: str, account: str, database: str, token: str) -> None:
        self.database, self._token = database, token
        self._url = f"{base_url}/accounts/{account}/d1/database/{database}/query"
        self._service = Service("Cloudflare D1", self._explain, interval=INTERVAL, burst=BURST)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._service.__exit__()

    def query(self, sql: str, *params: str) -> list[dict[str, Any]]:
        """Return the rows of one statement."""
        return self._post(Statement(sql, params), 1)[0].results

    def batch(self, statements: Sequence[Statement]) -> list[Result]:
        """Run statements in order, in one request. Cloudflare does not promise one transaction."""
        return self._post({"batch": statements}, len(statements))

    def _post(self, body: object, expected: int) -> list[Result]:
        json = msgspec.to_builtins(body)
        reply = self._service.request("POST", self._url, token=self._token, json=json)
        envelope = self._service.decode(reply, _Envelope)
        results = envelope.result or []
        if not envelope.success or sum(result.success for result in results) < expected:
            raise self._explain(reply)
        return results

    def _explain(self, reply: Reply) -> ServiceError:
        try:
            errors = msgspec.json.decode(reply.content, type=_Envelope).errors
        except (ValueError, RecursionError):
            errors = []
        said = "; ".join(error.message for error in errors).replace(self._token, "[token]")
        said = " ".join(said.split())[:300].rstrip(".") or "no reason given"
        if reply.status in (401, 403):
            hint = (
                "Check the token in the variable that `publish.d1.token_env` names"
                " (CLOUDFLARE_API_TOKEN by default): it needs D1 Write on `publish.d1.account_id`."
            )
        elif reply.status == 404:
            hint = "Check the ids under `publish.d1` against `wrangler d1 list`."
        elif reply.status == 429:
            hint = "Run the command again in five minutes; it goes on where it stopped."
        else:
            hint = "Run the command again; it goes on where it stopped."
        message = f"Cloudflare D1 answered HTTP {reply.status} for {self.database}: {said}."
        return ServiceError(message, hint, reply.status)
