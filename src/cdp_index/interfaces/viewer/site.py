"""What every page needs: the knowledge base for its audience, templates and parameters."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse

from cdp_index.api import KnowledgeBase
from cdp_index.errors import (
    AmbiguousError,
    CdpIndexError,
    ModelError,
    NotFoundError,
    RefusedError,
    UsageError,
)
from cdp_index.interfaces.viewer.filters import FILTERS, address
from cdp_index.store.index.kinds import KINDS

_STATUSES = {NotFoundError: 404, UsageError: 400, AmbiguousError: 400, RefusedError: 403}
_LOCAL_PATH = re.compile(r"""(?<![^\s(`'"])(?:~|[A-Za-z]:)?[/\\][^\s`'"]+""")


class Failure(NamedTuple):
    """An error as a page tells it."""

    status: int
    message: str
    hint: str


class Site:
    """`kb` is what pages show. Links and the graph, which a projection lacks, are in `linked`."""

    def __init__(self, kb: KnowledgeBase) -> None:
        self.is_public = kb.audience == "public"
        self.is_owner = kb.audience in ("private", "restricted")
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
        self._templates.filters |= FILTERS | {"told": self.told}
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

    def told(self, message: str) -> str:
        """Return a message, without this machine's paths unless its owner is the audience."""
        return message if self.is_owner else _LOCAL_PATH.sub("…", message)

    def failure(self, error: CdpIndexError) -> Failure:
        """Word an error. One that is not about the request may name private files."""
        status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 500)
        if isinstance(error, ModelError):
            cause = f" {error}" if self.is_owner else ""
            return Failure(400, "Search by meaning is not available.", f"Match by words.{cause}")
        if status == 500 and not self.is_owner:
            return Failure(status, "This cannot be read now.", "`cdp-index doctor` says why.")
        return Failure(status, self.told(error.message), self.told(error.hint or ""))

    def render(self, request: Request, template: str, **values: object) -> HTMLResponse:
        """Fill a template. Its `here(name=value)` is this page with other parameters."""

        def here(**changes: object) -> str:
            params = request.query_params
            given = {name: list(filter(None, params.getlist(name))) for name in params}
            return address(request.url.path, **{**given, "page": None, **changes})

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


def lines(request: Request) -> range:
    """Return the lines that `lines=12-40` asks to have marked."""
    found = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", text(request, "lines") or "")
    return range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
