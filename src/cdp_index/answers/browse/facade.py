"""`kb.unstable.browse`: reading by time, folder and link, as a person does who has no query."""

from collections.abc import Sequence
from pathlib import Path

from cdp_index.answers.browse import listing
from cdp_index.answers.browse.choices import Choices, choices
from cdp_index.answers.browse.images import find_image
from cdp_index.answers.browse.responses import Filters, Responses, responses
from cdp_index.answers.browse.tree import Branch, among_files, branch
from cdp_index.answers.search.results import Filters as SearchFilters
from cdp_index.answers.search.show import find_item
from cdp_index.knowledge.graph.derived import links
from cdp_index.knowledge.graph.derived.freshness import with_graph
from cdp_index.knowledge.memory.atoms import Atom, find_atom, read_atoms
from cdp_index.knowledge.memory.disputes import rivals
from cdp_index.knowledge.memory.nearby import Note, Pair, later, unjudged_pairs
from cdp_index.store.index.access import Access
from cdp_index.store.index.kinds import kinds_where
from cdp_index.store.index.view import View
from cdp_index.store.records.moments import Moment, read_moment


class Browse:
    """Lists and links. A `reference` is an id, the start of one, or a path from the root."""

    def __init__(self, access: Access) -> None:
        self._access, self._linked = access, access.deriving(with_graph)

    def recent(
        self,
        kinds: Sequence[str] | None = None,
        type: str | None = None,
        limit: int = 20,
        offset: int = 0,
    ) -> list[listing.Listed]:
        """Return a page of items, the last changed first.

        :param kinds: The kinds to list. By default, notes and responses.
        :param type: Only items of this type, such as `decision`.
        :param limit: The most to return.
        :param offset: How many to pass over first.
        """
        if kinds is None:
            kinds = kinds_where(lambda kind: kind.is_note or kind.is_response)
        return self._access.read(
            lambda view: listing.recent(view, tuple(kinds), type, limit, offset)
        )

    def folder(self, path: str = "", limit: int = 100, offset: int = 0) -> listing.Folder:
        """Return the folders in a folder, and a page of its documents."""
        return self._access.read(lambda view: listing.folder(view, path, limit, offset))

    def tree(self, path: str | None = None) -> Branch:
        """Return the tree of files, opened as far as a file or folder."""
        return self._access.read(lambda view: branch(view, (path or "").strip("/")))

    def files(self, paths: Sequence[str]) -> set[str]:
        """Return those of `paths` that are indexed, and within the audience."""
        return self._access.read(lambda view: among_files(view, paths))

    def choices(self) -> Choices:
        """Return the values that a search's filters can take."""
        return self._access.read(choices)

    def matching(
        self, filters: SearchFilters, limit: int = 20, offset: int = 0
    ) -> tuple[list[listing.Listed], int]:
        """Return a page of the items that pass a search's filters, and their count."""
        return self._access.read(lambda view: listing.matching(view, filters, limit, offset))

    def decisions(self, since: Moment, until: Moment) -> list[listing.Listed]:
        """Return the documents and atoms that record a decision of that time, oldest first."""
        first, last = read_moment(since), read_moment(until)
        # A bare day sorts before each of its times, however finely they are written.
        return self._access.read(lambda view: listing.decisions(view, first[:10], last[:10]))

    def document(self, reference: str) -> links.Linked:
        """Return a document's body and links, each with the document that it leads to."""
        return self._linked.read(lambda view: links.follow_links(view, find_item(view, reference)))

    def backlinks(self, reference: str, limit: int = 50) -> links.Backlinks:
        """Return the items that refer to one."""
        return self._linked.read(
            lambda view: links.backlinks(view, find_item(view, reference), limit)
        )

    def hubs(self, limit: int = 20) -> list[links.Hub]:
        """Return the entities that most relationships lead to."""
        return self._linked.read(lambda view: links.hubs(view, limit))

    def rivals(self, id: str) -> list[Atom]:
        """Return the atoms that dispute one."""

        def read(view: View) -> list[Atom]:
            atom = find_atom(view, id)
            sides = rivals(view, atom.id) if atom.status == "active" else []
            return read_atoms(view, [side.id for side in sides])

        return self._access.read(read)

    def atoms(self, ids: Sequence[str]) -> list[Atom]:
        """Return the atoms that have these ids."""
        return self._access.read(lambda view: read_atoms(view, ids))

    def unjudged(self) -> list[Pair]:
        """Return the pairs of atoms on one subject that nobody has judged, the closest first."""
        return self._access.read(unjudged_pairs)

    def notes(self, ids: Sequence[str]) -> dict[str, tuple[str | None, tuple[Note, ...]]]:
        """Return the key and the later notes of each atom among `ids`."""

        def read(view: View) -> dict[str, tuple[str | None, tuple[Note, ...]]]:
            atoms = read_atoms(view, ids)
            found = later(view, [atom.id for atom in atoms])
            return {atom.id: (atom.key, found.get(atom.id, ())) for atom in atoms}

        return self._access.read(read)

    def responses(self, filters: Filters, limit: int = 20, offset: int = 0) -> Responses:
        """Return a page of responses, and how their ratings and areas are spread."""
        return self._access.read(lambda view: responses(view, filters, limit, offset))

    def image(self, reference: str, target: str) -> Path:
        """Return the image in the repository that a document shows, by its target as written."""
        path = self._access.read(lambda view: _path_of(view, reference))
        return find_image(self._access, path, self.document(reference), target)


def _path_of(view: View, reference: str) -> str:
    sql = "SELECT path FROM knowledge_items WHERE num = :num"
    return str(view.db.execute(sql, {"num": find_item(view, reference)}).get)
