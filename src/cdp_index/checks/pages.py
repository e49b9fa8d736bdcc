"""A repository's documents, read straight from its files so that a check needs no index."""

import re
from collections.abc import Sequence

from cdp_index.collections.codecs import frontmatter
from cdp_index.collections.files import parse_item, read_text
from cdp_index.collections.items import Diagnostic, DiagnosticError, Item, Origin
from cdp_index.documents.fields import Fields
from cdp_index.documents.targets import MARKDOWN
from cdp_index.index import listing
from cdp_index.index.loader import Loader, SourceFile
from cdp_index.records.audiences import LEVELS, readable_by
from cdp_index.repo.git import tracked_though_ignored
from cdp_index.repo.projects import Projects
from cdp_index.repo.root import Repository
from cdp_index.repo.sections import Visibility
from cdp_index.repo.settings import SETTINGS_NAME


class Pages:
    """The projects and Markdown files that the index would hold, for one audience."""

    def __init__(self, repo: Repository, loaders: Sequence[Loader], audience: Visibility) -> None:
        forced = [p for p in tracked_though_ignored(repo) if p.endswith((SETTINGS_NAME, *MARKDOWN))]
        lister = listing.Lister(repo, loaders, forced)
        listed = dict(lister.tree(listing.ROOT, listing.FOLDER, deep=True))
        self.projects = Projects(
            repo, (p for p, role in listed.items() if role == listing.SETTINGS)
        )
        self.paths = sorted(path for path, role in listed.items() if role == "document")
        # What is wrong with the files that were read so far.
        self.faults: dict[str, Diagnostic] = {}
        self._repo, self._levels = repo, readable_by(audience)
        self._pages: dict[str, Item | None] = {}
        self._hidden: dict[str, bool] = {}

    def get(self, path: str) -> Item | None:
        """Return a document, or None if it is unreadable or not for this audience."""
        if path not in self._pages:
            self._pages[path] = self._read(path)
        return self._pages[path]

    def admit(self, item: Item) -> bool:
        """Say whether the audience may read a collection's item, and keep it to spare a read."""
        if item.file is None:
            stated = str(item.metadata.get("visibility") or "").strip().lower()
            # A row's doubtful level is private, as a document's is.
            level = stated if stated in LEVELS else "private"
            return level in self._levels if stated else not self.hides(item.path)
        if self._is_plainly_open(item):
            self._hidden[item.path] = False
        if self.hides(item.path):
            return False
        self._pages[item.path] = item
        return True

    def hides(self, path: str) -> bool:
        """Say whether the file at `path` is kept from this audience."""
        if path not in self._hidden:
            self._hidden[path] = self._level(path) not in self._levels
        return self._hidden[path]

    def _is_plainly_open(self, item: Item) -> bool:
        owner = self.projects.owner(item.path)
        return (
            owner is not None
            and owner.settings.visibility in self._levels
            and not re.search(r"(?i)v[-_ ]*i[-_ ]*s", "\n".join(item.metadata))
        )

    def _level(self, path: str) -> Visibility:
        owner = self.projects.owner(path)
        if path.rpartition("/")[2] == SETTINGS_NAME:
            return "internal"
        if owner is None:
            # The settings that cannot be read may have been keeping it private.
            return "private"
        if not path.lower().endswith(MARKDOWN):
            return owner.settings.visibility
        try:
            return Fields(SourceFile(path, owner, read_text(self._repo, path), "")).visibility()
        except DiagnosticError:
            return owner.settings.visibility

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
        return page if self.admit(page) else None
