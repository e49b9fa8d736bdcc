"""The pages of a source file and of a commit, with what `why` knows beside them."""

from collections.abc import Sequence
from contextlib import suppress

from markupsafe import Markup, escape
from pygments.lexers import get_lexer_for_filename
from pygments.token import STANDARD_TYPES
from pygments.util import ClassNotFound
from starlette.requests import Request
from starlette.responses import Response

from cdp_index.answers.search.show import Shown
from cdp_index.answers.why.results import Why, WhyItem
from cdp_index.errors import NotFoundError, UsageError
from cdp_index.interfaces.viewer.site import Site, lines
from cdp_index.store.index.kinds import kind_of

# Colouring more than this would hold the page up for seconds.
_COLOURED_CHARS = 300_000
_FILES_EXPLAINED = 5
_TOKEN = Markup('<span class="{}">{}</span>')


def file(site: Site, request: Request, shown: Shown) -> Response:
    """Show a file's lines."""
    path, browse = shown.path or "", site.kb.unstable.browse
    found = _why(site, [path])
    companions = [each.path for why in found for each in why.changes_with]
    return site.render(
        request,
        "lines",
        item=shown,
        lines=coloured(shown.text, path),
        marked=lines(request),
        tree=browse.tree(path),
        known=_known(found, shown),
        companions=sorted(browse.files(companions), key=companions.index),
    )


def commit(site: Site, request: Request, shown: Shown) -> Response:
    """Show a commit's message and files. One that cannot be opened may be private."""
    paths = shown.details.get("paths") or []
    openable = site.kb.unstable.browse.files(paths)
    explained = [path for path in paths if path in openable][:_FILES_EXPLAINED]
    return site.render(
        request,
        "commit",
        item=shown,
        changed={path: path in openable for path in paths if site.is_owner or path in openable},
        known=_known(_why(site, explained), shown),
    )


def coloured(text: str, path: str) -> list[Markup]:
    """Return each line of a file, with its tokens in Pygments' classes."""
    plain = [escape(line) for line in text.split("\n")]
    if len(text) > _COLOURED_CHARS:
        return plain
    try:
        lexer = get_lexer_for_filename(path)
    except ClassNotFound:
        return plain
    rows: list[list[str]] = [[]]
    for _, token, value in lexer.get_tokens_unprocessed(f"{text}\n"):
        while token not in STANDARD_TYPES:
            token = token.parent
        name = STANDARD_TYPES[token]
        for n, part in enumerate(value.split("\n")):
            rows += [[]] if n else []
            is_bare = not name or not part.strip()
            rows[-1].append(part if is_bare else _TOKEN.format(name, part))
    return [Markup().join(row) for row in rows[: len(plain)]]


def _why(site: Site, paths: Sequence[str]) -> list[Why]:
    found = []
    for path in paths:
        # A name that `why` cannot read as a place still has its page.
        with suppress(NotFoundError, UsageError):
            found.append(site.kb.scoped(all_projects=True).why(path))
    return found


def _known(found: Sequence[Why], shown: Shown) -> dict[str, list[WhyItem]]:
    """Group the items by heading, each once, without the one that the page shows."""
    groups: dict[str, dict[tuple[str, int | None], WhyItem]] = {}
    for each in (each for why in found for each in (*why.items, *why.history)):
        if each.id != shown.id:
            groups.setdefault(kind_of(each.kind).label, {})[each.id, each.line] = each
    return {label: list(items.values()) for label, items in groups.items()}
