"""A repository's documents, read straight from its files. Its owner's check needs no index."""

from functools import lru_cache

from cdp_index.knowledge.collections.files import parse_item, read_text
from cdp_index.knowledge.collections.items import Diagnostic, DiagnosticError, Item, Origin
from cdp_index.knowledge.collections.reach import Reach, is_document
from cdp_index.knowledge.documents.codecs import frontmatter
from cdp_index.knowledge.documents.targets import MARKDOWN
from cdp_index.store.index import listing
from cdp_index.store.index.access import Access
from cdp_index.store.repo.git import tracked_though_ignored
from cdp_index.store.repo.projects import Projects
from cdp_index.store.repo.settings import SETTINGS_NAME

# Past this many, a document that is needed again is read again.
_HELD = 20_000


class Pages:
    """The projects and Markdown files that the index would hold, for one audience."""

    def __init__(self, access: Access) -> None:
        repo, loaders = access.index.repo, access.index.loaders
        forced = [p for p in tracked_though_ignored(repo) if p.endswith((SETTINGS_NAME, *MARKDOWN))]
        lister = listing.Lister(repo, loaders, forced)
        listed = dict(lister.tree(listing.ROOT, listing.FOLDER, deep=True))
        self.projects = Projects(
            repo, (p for p, role in listed.items() if role == listing.SETTINGS)
        )
        self.paths = sorted(
            p for p, role in listed.items() if role == "document" and is_document(p)
        )
        # What is wrong with the files that were read so far.
        self.faults: dict[str, Diagnostic] = {}
        self._repo, self._reach = repo, Reach(access, self.projects)
        self._items: dict[str, Item] = {}
        self._held = lru_cache(_HELD)(self._read)

    def get(self, path: str) -> Item | None:
        """Return a document, or None if it is unreadable or not for this audience."""
        return self._items.get(path) or self._held(path)

    def admit(self, item: Item) -> bool:
        """Say whether the audience may read a collection's item, and keep it to spare a read."""
        is_admitted = self._reach.admits(item)
        if is_admitted and item.file is not None:
            self._items[item.path] = item
        return is_admitted

    def hides(self, path: str) -> bool:
        """Say whether the file at `path` is kept from this audience."""
        return not self._reach.admits_file(path)

    def _read(self, path: str) -> Item | None:
        text = None
        try:
            text = read_text(self._repo, path)
            page = parse_item(text, collection="", item_id=path, path=path, file=path)
        except DiagnosticError as error:
            self.faults[path] = error.diagnostic
            if text is None or self.hides(path):
                return None
            # Broken frontmatter does not stop the body's links from being checked.
            header = found.header if (found := frontmatter.split(text)) else ""
            return Item(
                collection="", id=path, metadata={}, body=text[len(header) :],
                body_line=header.count("\n") + 1, origin=Origin(path), file=path,
            )  # fmt: skip
        return page if self._reach.admits(page) else None
