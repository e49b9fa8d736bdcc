"""The checks that every HTTP request and WebSocket handshake passes: Host, Origin and token."""

import hashlib
import hmac
from collections.abc import Mapping, Sequence

from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from cdp_index.errors import RefusedError
from cdp_index.interfaces.encoding import error_object

_CLIENT = "cdp_index.client"
_REFUSALS = {
    421: RefusedError(
        "This server does not answer to that Host.", "Start it with --allowed-host NAME."
    ),
    403: RefusedError(
        "Pages of that Origin may not call this server.", "Start it with --allowed-host NAME."
    ),
    401: RefusedError(
        "The token was not accepted.",
        "Send the header `Authorization: Bearer TOKEN` with one of the server's tokens, "
        "or send no token to read public records.",
    ),
}


def client_of(scope: Scope) -> str | None:
    """Return the name on the caller's token: "" for the single token, and None without one."""
    client: str | None = scope[_CLIENT]
    return client


def has_token(scope: Scope) -> bool:
    """Say whether the caller gave a right token. If not, they gave none."""
    return client_of(scope) is not None


class Gate:
    """Middleware that turns away a foreign Host or Origin, and a wrong token."""

    def __init__(
        self, app: ASGIApp, hosts: Sequence[str], tokens: Mapping[str, str] | None, hint: str = ""
    ) -> None:
        self._app, self._hint = app, hint
        self._clients = [(_digest(token), name) for token, name in (tokens or {}).items()]
        names = [form for host in hosts for form in (host, f"{host}:*")]
        origins = [f"{scheme}://{name}" for name in names for scheme in ("http", "https")]
        self._headers = TransportSecurityMiddleware(
            TransportSecuritySettings(allowed_hosts=names, allowed_origins=origins)
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass the request on, or refuse it."""
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        # A WebSocket's handshake is an HTTP request too.
        request = Request({**scope, "type": "http"})
        if foreign := await self._headers.validate_request(request):
            return await _refusal(foreign.status_code, self._hint)(scope, receive, send)
        clients = set(map(self._client, request.headers.getlist("authorization")))
        # Proxies log addresses, so a token in one is refused. Ignoring it would hide the mistake.
        misplaced = request.query_params.keys() & {"token", "access_token"}
        if misplaced or None in clients or len(clients) > 1:
            return await _refusal(401, self._hint)(scope, receive, send)
        return await self._app({**scope, _CLIENT: next(iter(clients), None)}, receive, send)

    def _client(self, header: str) -> str | None:
        scheme, _, token = header.partition(" ")
        given = _digest(token.strip())
        # Every token is compared, so the time does not tell which one matched.
        names = [name for digest, name in self._clients if hmac.compare_digest(given, digest)]
        return names[0] if names and scheme.lower() == "bearer" else None


def _digest(token: str) -> bytes:
    # Digests are of one length, so a comparison does not reveal the token's.
    return hashlib.sha256(token.encode()).digest()


def _refusal(status: int, hint: str) -> Response:
    error = RefusedError(_REFUSALS[status].message, hint) if hint else _REFUSALS[status]
    challenge = {"WWW-Authenticate": 'Bearer error="invalid_token"'} if status == 401 else None
    return JSONResponse(error_object(error), status, challenge)
