"""What every page needs: the knowledge base for its audience, templates and parameters."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse

from cdp_index.api import KnowledgeBase
from cdp_index.errors import UsageError
from cdp_index.interfaces.viewer.filters import FILTERS, address
from cdp_index.store.index.kinds import KINDS


class Site:
    """`kb` is what pages show. Links and the graph, which a projection lacks, are in `linked`."""

    def __init__(self, kb: KnowledgeBase) -> None:
        self.is_public = kb.audience == "public"
        self.linked = kb.outward() if self.is_public else kb
        self.kb = kb.projected() if self.is_public else kb
        self._templates = Environment(
            loader=PackageLoader(__package__),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.filters |= FILTERS
        self._templates.globals |= {
            "repository": kb.root.name,
            "audience": kb.audience,
            "kinds": KINDS,
        }

    @asynccontextmanager
    async def running(self, _app: Starlette) -> AsyncIterator[None]:
        """Let go of the projection when the server stops."""
        yield
        if self.is_public:
            self.kb.close()

    def render(self, request: Request, template: str, **values: object) -> HTMLResponse:
        """Fill a template. Its `here(name=value)` is this page with other parameters."""

        def here(**changes: object) -> str:
            return address(request.url.path, **{**request.query_params, "page": None, **changes})

        html = self._templates.get_template(f"{template}.html").render(
            values, params=request.query_params, here=here
        )
        return HTMLResponse(html.encode(errors="replace"))


def text(request: Request, name: str) -> str | None:
    """Return a parameter, or None if it is missing or blank."""
    return request.query_params.get(name, "").strip() or None


def number(request: Request, name: str, least: int = 1) -> int | None:
    """Return a parameter that is a whole number, if it was given."""
    if (given := text(request, name)) is None:
        return None
    if not re.fullmatch(r"-?[0-9]{1,6}", given) or int(given) < least:
        raise UsageError(f"{name} cannot be {given[:40]!r}.", f"Give a whole number from {least}.")
    return int(given)
