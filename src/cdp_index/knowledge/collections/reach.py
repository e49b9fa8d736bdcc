"""Which files and items an audience may have, for `check`, `inspect`, `item` and `fix` alike."""

import json
import re
from collections.abc import Iterator
from functools import cached_property

from cdp_index.knowledge.collections.files import read_text
from cdp_index.knowledge.collections.items import Diagnostic, DiagnosticError, Item
from cdp_index.knowledge.collections.sidecars.of_documents import DocumentSidecars
from cdp_index.knowledge.collections.storage import Collection
from cdp_index.knowledge.documents.fields import Fields
from cdp_index.knowledge.documents.formats import MARKDOWN_SUFFIXES
from cdp_index.store.index.access import Access
from cdp_index.store.index.kinds import DOCUMENT
from cdp_index.store.index.loader import ExtrasReader, SourceFile
from cdp_index.store.records.audiences import readable_by
from cdp_index.store.repo.projects import Projects
from cdp_index.store.repo.sections import Visibility
from cdp_index.store.repo.settings import SETTINGS_NAME

# Finds every spelling of the key `visibility`, and a few other keys.
_MAY_STATE_LEVEL = re.compile(r"(?i)v[-_ ]*i[-_ ]*s")


class Reach:
    """One reading of what an audience may see.

    A document has the level that the index would give it, read from its file and sidecars. One
    that the index leaves out, as `exclude` does, is at least private. A row has the level that it
    states, and any other file has its project's.
    """

    def __init__(self, access: Access, projects: Projects) -> None:
        self._access, self._repo, self._projects = access, access.index.repo, projects
        self._readable = readable_by(access.audience)
        self.is_owner = "private" in self._readable
        self._files: dict[str, bool] = {}
        # The collections whose sidecars can state a document's level.
        self._stating_levels = [
            name
            for project in projects.all
            for name, each in project.settings.collections.items()
            if any(sidecar.merge == "top-level" for sidecar in each.sidecars.values())
        ]

    def admits(self, item: Item) -> bool:
        """Say whether the audience may read an item, given with its sidecars' fields."""
        if not is_markdown(item.path):
            stated = {k: v for k, v in item.metadata.items() if _MAY_STATE_LEVEL.search(k)}
            return self._level(item.path, json.dumps(stated) if stated else "") in self._readable
        is_doubtful = item.is_partial or _MAY_STATE_LEVEL.search("\n".join(item.metadata))
        if not is_doubtful and self._stating_levels in ([], [item.collection]):
            # Nothing states a level, so the file need not be read again.
            owner = self._projects.owner(item.path)
            self._record_level(item.path, owner.settings.visibility if owner else "private")
        return self.admits_file(item.path)

    def admits_file(self, path: str) -> bool:
        """Say whether the audience may be told of a file, and of what is wrong in it."""
        if path not in self._files:
            try:
                text = read_text(self._repo, path) if is_markdown(path) else ""
            except DiagnosticError:
                text = ""
            self._record_level(path, self._level(path, text))
        return self._files[path]

    def items(self, collection: Collection) -> Iterator[Item | Diagnostic]:
        """Yield what `collection.items()` does, less all that tells of a hidden item."""
        found = list(collection.items())
        hidden = {e.selector for e in found if isinstance(e, Item) and not self.admits(e)}
        for each in found:
            if isinstance(each, Item):
                if each.selector not in hidden or self.admits(each):
                    yield each
            elif each.item not in hidden and self.admits_file(each.path):
                yield each

    def get(self, collection: Collection, item_id: str, *, partial: bool = False) -> Item:
        """Return one item, with its sidecars. A hidden one fails just as an unknown one does.

        `partial` lets the owner have it without sidecars that are at fault, so as to repair it.
        """
        try:
            item = collection.backend.get(item_id)
        except DiagnosticError as error:
            if self.admits_file(error.diagnostic.path):
                raise
        else:
            if self.admits_file(item.path) if is_markdown(item.path) else self.admits(item):
                try:
                    item = collection.compose(item)
                except DiagnosticError:
                    if not (partial and self.is_owner):
                        raise
                if self.admits(item):
                    return item
        raise collection.declared.missing(item_id)

    def _record_level(self, path: str, level: Visibility) -> None:
        is_listed = self.is_owner or not is_markdown(path) or path in self._shown
        self._files.setdefault(path, is_listed and level in self._readable)

    def _level(self, path: str, text: str) -> Visibility:
        if path.rpartition("/")[2] == SETTINGS_NAME:
            return "internal"
        owner = self._projects.owner(path)
        if owner is None:
            # The settings that cannot be read may have been keeping it private.
            return "private"
        extras = self._extras(path) if self._extras and is_markdown(path) else None
        if not (text or extras):
            return owner.settings.visibility
        return Fields(SourceFile(path, owner, text, "", extras=extras)).visibility()

    @cached_property
    def _extras(self) -> ExtrasReader | None:
        return DocumentSidecars(self._repo, self._projects) if self._stating_levels else None

    @cached_property
    def _shown(self) -> set[str]:
        """The documents that the index gives this audience. The owner never pays for it."""
        sql = "SELECT path, visibility FROM knowledge_items WHERE kind = :kind ORDER BY path"
        rows = self._access.read(
            lambda view: view.db.execute(sql, {"kind": DOCUMENT.name}).fetchall()
        )
        return {str(path) for path, level in rows if level in self._readable}


def is_markdown(path: str) -> bool:
    """Say whether a file is Markdown, by its name."""
    return path.lower().endswith(MARKDOWN_SUFFIXES)
