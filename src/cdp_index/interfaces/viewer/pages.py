"""The overview, search, lists and single items."""

from typing import cast, get_args

from starlette.requests import Request
from starlette.responses import FileResponse, Response

from cdp_index.answers.search.results import Mode
from cdp_index.answers.search.show import Shown
from cdp_index.errors import NotFoundError, UsageError
from cdp_index.interfaces.viewer import markdown
from cdp_index.interfaces.viewer.filters import is_markdown
from cdp_index.interfaces.viewer.site import Site, number, text
from cdp_index.knowledge.memory.events import AtomType
from cdp_index.store.index.kinds import MEMORY, kind_of

HITS, ROWS, PAIRS = 10, 50, 20
# Search has no offset: a page reads all those before it.
LAST_PAGE = 20


def overview(site: Site, request: Request) -> Response:
    """Show what changed, and what needs attention."""
    kb = site.kb
    status, recent = site.linked.status(), kb.unstable.recently_changed(10)
    drift = kb.memory.drift(explain=False) if status.drift and not site.is_public else []
    return site.render(
        request,
        "overview",
        status=status,
        recent=recent,
        notes=kb.unstable.browse.notes([each.id for each in recent]),
        conflicts=site.linked.memory.conflicts() if status.conflicts else [],
        drift=[each for each in drift if each.cause != "changed"],
        # A problem can name a private file.
        problems=status.problems if kb.audience in ("private", "restricted") else [],
    )


def search(site: Site, request: Request) -> Response:
    """Show the passages that answer `q`."""
    query, page, mode = text(request, "q"), _page(request), text(request, "mode") or "auto"
    if mode not in get_args(Mode):
        raise UsageError(f"There is no mode {mode[:40]!r}.", "Use auto, lexical or semantic.")
    project = text(request, "project")
    found = query and (site.kb.scoped(project) if project else site.kb).search(
        query,
        page * HITS + 1,
        cast("Mode", mode),
        kind=text(request, "kind"),
        type=text(request, "type"),
        tag=text(request, "tag"),
        path=text(request, "path"),
        since=text(request, "since"),
        until=text(request, "until"),
    )
    hits = found.hits[(page - 1) * HITS :] if found else []
    more = len(hits) > HITS and page < LAST_PAGE
    return site.render(
        request, "search", query=query, found=found, hits=hits[:HITS], page=page, more=more
    )


def folder(site: Site, request: Request) -> Response:
    """Show one folder's documents."""
    page = number(request, "page") or 1
    found = site.kb.unstable.browse.folder(
        request.query_params.get("folder", ""), ROWS, (page - 1) * ROWS
    )
    return site.render(request, "folder", folder=found, page=page, more=page * ROWS < found.total)


def memory(site: Site, request: Request) -> Response:
    """Show atoms, the newest first."""
    page = number(request, "page") or 1
    atoms = site.kb.unstable.browse.recent(
        [MEMORY.name], text(request, "type"), ROWS + 1, (page - 1) * ROWS
    )
    return site.render(
        request,
        "memory",
        atoms=atoms[:ROWS],
        notes=site.kb.unstable.browse.notes([each.id for each in atoms[:ROWS]]),
        types=get_args(AtomType),
        page=page,
        more=len(atoms) > ROWS,
    )


def pairs(site: Site, request: Request) -> Response:
    """Show the pairs of atoms that nobody has judged."""
    page = number(request, "page") or 1
    found = site.kb.unstable.browse.unjudged()
    shown = found[(page - 1) * PAIRS : page * PAIRS]
    more = page * PAIRS < len(found)
    return site.render(request, "pairs", pairs=shown, total=len(found), page=page, more=more)


def item(site: Site, request: Request) -> Response:
    """Show a file, a commit, an atom, a response or any other item."""
    reference = request.path_params["reference"]
    if reference.startswith(("/", "\\")) or "\0" in reference:
        raise NotFoundError("No item has that path.", "Paths start from the repository's root.")
    kb = site.kb.scoped(all_projects=True)
    shown = kb.show(reference)
    kind = kind_of(shown.kind)
    if kind.is_file or kind.is_commit:
        whole = kb.show(shown.id) if ":" in reference else shown
        if is_markdown(whole):
            return _document(site, request, whole)
        return site.render(request, "commit" if kind.is_commit else "lines", item=whole)
    if shown.owner is None and kind.is_response:
        return site.render(request, "response", response=kb.feedback.show(shown.id))
    # An atom's author, reasoning and evidence are not for the public.
    if shown.owner is None and kind.is_statement and not site.is_public:
        history = kb.memory.history(shown.id)
        return site.render(
            request,
            "atom",
            atom=next(atom for atom in history.atoms if atom.id == shown.id),
            history=history,
            later=shown.later,
            rivals=kb.unstable.browse.rivals(shown.id),
        )
    return site.render(request, "item", item=shown)


def image(site: Site, request: Request) -> Response:
    """Send an image that a document shows."""
    target = request.query_params.get("target", "")
    file = site.linked.unstable.browse.image(request.path_params["id"], target)
    # Opened by itself, an SVG file would be a page of this site.
    return FileResponse(file, filename=file.name)


def _document(site: Site, request: Request, shown: Shown) -> Response:
    browse = site.linked.unstable.browse
    linked = browse.document(shown.id)
    return site.render(
        request,
        "document",
        item=shown,
        rendered=markdown.render(shown.id, shown.title or "", linked.body, linked.links),
        backlinks=browse.backlinks(shown.id),
    )


def _page(request: Request) -> int:
    return min(number(request, "page") or 1, LAST_PAGE)
