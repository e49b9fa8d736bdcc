"""Which of a collection's items an audience may have: those that `show` would give it."""

import json
from collections.abc import Iterator

from cdp_index.collections.catalog import Declared
from cdp_index.collections.items import Diagnostic, DiagnosticError, Item
from cdp_index.collections.storage import Collection
from cdp_index.documents.fields import Fields
from cdp_index.documents.loader import DocumentLoader
from cdp_index.errors import NotFoundError
from cdp_index.index.access import Access
from cdp_index.index.loader import SourceFile
from cdp_index.records.audiences import readable_by
from cdp_index.repo.sections import Visibility


class Reach:
    """One reading of what an audience may see.

    A document that the index leaves out, as `exclude` does, counts as restricted.
    """

    def __init__(self, access: Access) -> None:
        sql = "SELECT path, visibility FROM knowledge_items WHERE kind = 'document' ORDER BY path"
        self._levels: dict[str, Visibility] = access.read(lambda view: dict(view.db.execute(sql)))
        self._readable = readable_by(access.audience)

    def admits(self, declared: Declared, item: Item) -> bool:
        """Say whether the audience may read `item`, whether it is a file or a row."""
        if _is_document(item.path) and self._levels.get(item.path) not in self._readable:
            return "restricted" in self._readable
        # A row, or a sidecar, states its level in the same way as frontmatter.
        stated = {key: value for key, value in item.metadata.items() if "visib" in key.lower()}
        text = json.dumps(stated) if stated else ""
        level = Fields(SourceFile(item.path, declared.project, text, "")).visibility()
        return level in self._readable

    def admits_file(self, path: str) -> bool:
        """Say whether the audience may be told of a fault in a file. Its owner always may."""
        return self._levels.get(path, "private") in self._readable

    def items(self, collection: Collection) -> Iterator[Item | Diagnostic]:
        """Yield what `collection.items()` does, less all that tells of a hidden item."""
        declared, found = collection.declared, list(collection.items())
        admitted = {
            each.selector: self.admits(declared, each) for each in found if isinstance(each, Item)
        }
        for each in found:
            if isinstance(each, Diagnostic):
                about_settings = each.path == declared.settings_path
                if admitted.get(each.item, about_settings or self.admits_file(each.path)):
                    yield each
            elif self.admits(declared, each):
                yield each
            elif each.path not in self._levels and each.file and "private" in self._readable:
                yield each.finding(
                    "not-indexed",
                    "The index leaves this file out, so it is treated as restricted.",
                    severity="warning",
                    hint="Use --audience restricted, or change `include` and `exclude`.",
                )

    def get(self, collection: Collection, item_id: str, *, partial: bool = False) -> Item:
        """Return one item, with its sidecars. A hidden one fails just as an unknown one does.

        `partial` lets the owner have it without sidecars that are at fault, so as to repair it.
        """
        declared = collection.declared
        try:
            item = collection.backend.get(item_id)
            if self.admits(declared, item):
                try:
                    item = collection.compose(item)
                except DiagnosticError:
                    if not (partial and "private" in self._readable):
                        raise
                if self.admits(declared, item):
                    return item
        except DiagnosticError as error:
            if self.admits_file(error.diagnostic.path):
                raise
        raise NotFoundError(
            f"Collection {declared.name} has no item {item_id[:200]!r}.",
            f"`cdp-index item list {declared.name}` lists them.",
        )


def _is_document(path: str) -> bool:
    return path.lower().endswith(DocumentLoader.suffixes)
