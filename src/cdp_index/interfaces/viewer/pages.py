"""The overview, lists and single items."""

from typing import get_args

from starlette.requests import Request
from starlette.responses import FileResponse, Response

from cdp_index.answers.search.show import Shown
from cdp_index.errors import NotFoundError
from cdp_index.interfaces.viewer import disputes, document, sources
from cdp_index.interfaces.viewer.filters import is_markdown
from cdp_index.interfaces.viewer.site import Site, number, text
from cdp_index.knowledge.memory.events import AtomType
from cdp_index.store.index.kinds import MEMORY, kind_of

ROWS, PAIRS, SIDES = 50, 20, 12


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
        problems=status.problems if site.is_owner else [],
    )


def folder(site: Site, request: Request) -> Response:
    """Show one folder's files."""
    page = number(request, "page") or 1
    found = site.kb.unstable.browse.folder(
        request.query_params.get("folder", ""), ROWS, (page - 1) * ROWS
    )
    tree, more = site.kb.unstable.browse.tree(found.path), page * ROWS < found.total
    return site.render(request, "folder", folder=found, tree=tree, page=page, more=more)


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
    browse = site.kb.unstable.browse
    found = browse.unjudged()
    shown = [
        (pair, disputes.replacing(browse, pair.older.id, pair.newer.id))
        for pair in found[(page - 1) * PAIRS : page * PAIRS]
    ]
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
            return document.page(site, request, whole)
        return (sources.commit if kind.is_commit else sources.file)(site, request, whole)
    if shown.owner is None and kind.is_response:
        return site.render(request, "response", response=kb.feedback.show(shown.id))
    is_atom = shown.owner is None and kind.is_statement
    # An atom's author, reasoning and evidence are not for the public.
    if is_atom and not site.is_public:
        return _atom(site, request, shown)
    rivals = kb.unstable.browse.rivals(shown.id) if is_atom else []
    return site.render(request, "item", item=shown, rivals=rivals)


def image(site: Site, request: Request) -> Response:
    """Send an image that a document shows."""
    target = request.query_params.get("target", "")
    file = site.linked.unstable.browse.image(request.path_params["id"], target)
    # Opened by itself, an SVG file would be a page of this site.
    return FileResponse(file, filename=file.name)


def _atom(site: Site, request: Request, shown: Shown) -> Response:
    kb = site.kb.scoped(all_projects=True)
    browse, history = kb.unstable.browse, kb.memory.history(shown.id)
    atom = next(atom for atom in history.atoms if atom.id == shown.id)
    rivals = browse.rivals(shown.id)
    later = [note for note in shown.later if all(note.id != each.id for each in rivals)]
    return site.render(
        request,
        "atom",
        atom=atom,
        history=history,
        later=[(note, disputes.replacing(browse, atom.id, note.id)) for note in later],
        rivals=rivals,
        verdicts=disputes.verdicts(browse, [atom, *rivals][:SIDES]),
    )
