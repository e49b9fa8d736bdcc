"""A Markdown document's page."""

import re

from starlette.requests import Request
from starlette.responses import Response

from cdp_index.answers.search.show import Shown
from cdp_index.errors import UsageError
from cdp_index.interfaces.viewer.rendering.page import render
from cdp_index.interfaces.viewer.site import Site, text


def page(site: Site, request: Request, shown: Shown) -> Response:
    """Show a document, with the `lines` of its file marked."""
    browse = site.linked.unstable.browse
    return site.render(
        request,
        "document",
        item=shown,
        rendered=render(browse, shown, _lines(request)),
        backlinks=browse.backlinks(shown.id),
    )


def _lines(request: Request) -> range:
    if (given := text(request, "lines")) is None:
        return range(0)
    if not (found := re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", given)):
        raise UsageError(f"lines cannot be {given[:40]!r}.", "Give a line, or a range like 12-20.")
    return range(int(found[1]), int(found[2] or found[1]) + 1)
