"""The checks that every HTTP request and WebSocket handshake passes: Host, Origin and token."""

import hashlib
import hmac
from collections.abc import Sequence

from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from cdp_index.errors import RefusedError
from cdp_index.interfaces.encoding import error_object
from cdp_index.interfaces.http.listening import TOKEN_VARIABLE

_HAS_TOKEN = "cdp_index.has_token"
_REFUSALS = {
    421: RefusedError(
        "This server does not answer to that Host.", "Start it with --allowed-host NAME."
    ),
    403: RefusedError(
        "Pages of that Origin may not call this server.", "Start it with --allowed-host NAME."
    ),
    401: RefusedError(
        "The token was not accepted.",
        f"Send the header `Authorization: Bearer TOKEN` with the server's {TOKEN_VARIABLE}, "
        "or send no token to read public records.",
    ),
}


def has_token(scope: Scope) -> bool:
    """Say whether the caller gave the right token. If not, they gave none."""
    return bool(scope[_HAS_TOKEN])


class Gate:
    """Middleware that turns away a foreign Host or Origin, and a wrong token."""

    def __init__(
        self, app: ASGIApp, hosts: Sequence[str], token: str | None, hint: str = ""
    ) -> None:
        self._app, self._hint = app, hint
        self._digest = _digest(token) if token else None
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
        given = request.headers.getlist("authorization")
        # Proxies log addresses, so a token in one is refused. Ignoring it would hide the mistake.
        misplaced = request.query_params.keys() & {"token", "access_token"}
        if misplaced or not all(map(self._accepts, given)):
            return await _refusal(401, self._hint)(scope, receive, send)
        return await self._app({**scope, _HAS_TOKEN: bool(given)}, receive, send)

    def _accepts(self, header: str) -> bool:
        scheme, _, token = header.partition(" ")
        if self._digest is None or scheme.lower() != "bearer":
            return False
        return hmac.compare_digest(_digest(token.strip()), self._digest)


def _digest(token: str) -> bytes:
    # Digests are of one length, so a comparison does not reveal the token's.
    return hashlib.sha256(token.encode()).digest()


def _refusal(status: int, hint: str) -> Response:
    error = RefusedError(_REFUSALS[status].message, hint) if hint else _REFUSALS[status]
    challenge = {"WWW-Authenticate": 'Bearer error="invalid_token"'} if status == 401 else None
    return JSONResponse(error_object(error), status, challenge)
