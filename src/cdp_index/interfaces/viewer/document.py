"""A Markdown document's page."""

from starlette.requests import Request
from starlette.responses import Response

from cdp_index.answers.search.highlight import excerpt
from cdp_index.answers.search.show import Shown
from cdp_index.interfaces.viewer.rendering.page import render
from cdp_index.interfaces.viewer.rendering.writer import Passage
from cdp_index.interfaces.viewer.site import Site, lines, text


def page(site: Site, request: Request, shown: Shown) -> Response:
    """Show a document, with the `lines` of its file marked."""
    browse = site.linked.unstable.browse
    return site.render(
        request,
        "document",
        item=shown,
        rendered=render(browse, shown, _passage(shown, request)),
        tree=site.kb.unstable.browse.tree(shown.path),
        backlinks=browse.backlinks(shown.id),
    )


def _passage(shown: Shown, request: Request) -> Passage:
    """A passage can be taller than the screen, so it opens at the line that shows most of `q`."""
    marked, query = lines(request), text(request, "q")
    words = "\n".join(shown.text.split("\n")[max(marked.start - 1, 0) : marked.stop - 1])
    best = excerpt(words, query, 1) if marked and query else []
    return Passage(marked, marked.start + (best[0][0] if best else 0))
