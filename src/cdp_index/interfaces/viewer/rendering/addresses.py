"""Where in the viewer a document's links and images lead."""

from collections.abc import Callable, Sequence
from urllib.parse import unquote

from cdp_index.interfaces.viewer.filters import address, anchor, item_address
from cdp_index.interfaces.viewer.rendering.safety import OUTSIDE
from cdp_index.knowledge.documents.dialects import github_slug
from cdp_index.knowledge.graph.derived.links import Followed


class Addresses:
    """One document's links, found by how they were written. Each answer is noted in `given`."""

    def __init__(
        self,
        document: str,
        links: Sequence[Followed],
        is_folder: Callable[[str], bool],
        given: set[str],
    ) -> None:
        self._document, self._is_folder, self._given = document, is_folder, given
        self._plain = {unquote(e.link.target): e for e in links if e.link.kind != "wikilink"}
        self._wiki = {(e.link.target, e.link.label): e for e in links if e.link.kind == "wikilink"}

    def wikilink(self, target: str, label: str) -> Followed | None:
        """Return what a wikilink leads to."""
        return self._wiki.get((target, label))

    def href(self, target: str) -> str:
        """Return the address of a plain link, which is empty if there is nothing to show."""
        if OUTSIDE.match(target):
            return target
        if target.startswith("#"):
            return self._give(anchor(unquote(target[1:])))
        return self.page(self._plain.get(unquote(target)))

    def src(self, target: str) -> str:
        """Return the address of a plain image."""
        return self.image(self._plain.get(unquote(target)))

    def page(self, followed: Followed | None) -> str:
        """Return the page of the item or the folder that a link leads to."""
        if followed is None:
            return ""
        if followed.path:
            place = followed.fragment
            if followed.link.kind == "wikilink" and not place.startswith("^"):
                place = github_slug(place.partition(":#")[0].rpartition("#")[2].strip())
            return self._give(item_address(followed.path) + anchor(place))
        folder = next(filter(self._is_folder, followed.files), None)
        return "" if folder is None else self._give(address("/documents", folder=folder))

    def image(self, followed: Followed | None) -> str:
        """Return the address of an image in the repository."""
        if followed is None or not (followed.files or followed.link.kind == "wikilink"):
            return ""
        return self._give(address(f"/images/{self._document}", target=followed.link.target))

    def _give(self, found: str) -> str:
        self._given.add(found)
        return found
