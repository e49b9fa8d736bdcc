"""The viewer's routes, the headers on every reply, and its server."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cdp_index.api import KnowledgeBase
from cdp_index.errors import CdpIndexError
from cdp_index.interfaces.http.gate import Gate
from cdp_index.interfaces.http.listening import host_names
from cdp_index.interfaces.viewer import feedback, graph, metrics, pages, search
from cdp_index.interfaces.viewer.site import Site

HOST = "127.0.0.1"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "frame-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    # Private text, and text since forgotten, must not stay in the browser's cache.
    "Cache-Control": "no-store",
}
# Mermaid needs inline styles. The frame that it draws in can load nothing but our scripts.
DRAWING_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
)
PAGES: dict[str, Callable[[Site, Request], Response]] = {
    "/": pages.overview,
    "/search": search.page,
    "/documents": pages.folder,
    "/memory": pages.memory,
    "/memory/pairs": pages.pairs,
    "/feedback": feedback.page,
    "/metrics": metrics.page,
    "/graph": graph.page,
    "/items/{reference:path}": pages.item,
    "/images/{id}": pages.image,
}
_HINT = "Open the address that `cdp-index view` printed."


def create_server(kb: KnowledgeBase) -> uvicorn.Server:
    """Return a server that shows `kb` to this machine's browsers."""
    site = Site(kb)
    app = Starlette(
        routes=[
            *(Route(path, partial(page, site)) for path, page in PAGES.items()),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        ],
        middleware=[Middleware(_with_headers), Middleware(Gate, host_names(HOST, ()), None, _HINT)],
        exception_handlers=dict.fromkeys((CdpIndexError, HTTPException), partial(_failed, site)),
        lifespan=site.running,
    )
    return uvicorn.Server(
        uvicorn.Config(
            app,
            lifespan="on",
            ws="none",
            timeout_graceful_shutdown=2,
            log_level="warning",
            log_config=None,
            access_log=False,
            server_header=False,
        )
    )


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def add(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS)
                if scope["path"] == "/static/drawing.html":
                    headers["Content-Security-Policy"] = DRAWING_POLICY
            await send(message)

        await app(scope, receive, add)

    return guarded


def _failed(site: Site, request: Request, error: Exception) -> Response:
    if isinstance(error, CdpIndexError):
        status, message, hint = site.failure(error)
    elif isinstance(error, HTTPException) and error.status_code == 405:
        status, message, hint = 405, "The viewer only reads.", "Make changes with `cdp-index`."
    else:
        status, message, hint = 404, "There is no such page.", "Search, or start from the overview."
    response = site.render(request, "error", message=message, hint=hint, status=status)
    response.status_code = status
    if status == 405:
        response.headers["Allow"] = "GET, HEAD"
    return response
