"""Loading Markdown files into the index."""

from collections.abc import Sequence

import apsw

from cdp_index.index.items import as_json, drop_items, put_items, stable_id
from cdp_index.index.loader import Problem, SourceFile


class DocumentLoader:
    """Makes one item of each Markdown or MDX file in the working tree."""

    name: str = "document"
    suffixes: tuple[str, ...] = (".md", ".markdown", ".mdx")
    data_folder: str | None = None
    max_bytes: int = 2_000_000
    revision: int = 1

    def load(self, db: apsw.Connection, files: Sequence[SourceFile]) -> list[Problem]:
        """Index `files`, replacing whatever an earlier version of each gave."""
        # Most reads find nothing changed, and never need the parsers.
        from cdp_index.documents.document import read_document

        documents = [read_document(file) for file in files]
        nums = put_items(db, [document.item for document in documents])
        db.executemany(
            "INSERT INTO documents (item_id, superseded_by, header, frontmatter_json)"
            " VALUES (?, ?, ?, ?)",
            (
                (each.item.id, each.superseded_by, each.fields.header, as_json(each.fields.values))
                for each in documents
            ),
        )
        db.executemany(
            "INSERT INTO links (item_num, ordinal, kind, target, label, line)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            (
                (num, ordinal, link.kind, link.target, link.label, link.line)
                for num, document in zip(nums, documents, strict=True)
                for ordinal, link in enumerate(document.outline.links)
            ),
        )
        return [problem for document in documents for problem in document.fields.problems]

    def unload(self, db: apsw.Connection, paths: Sequence[str]) -> None:
        """Remove the items of the files at `paths`."""
        drop_items(db, (stable_id("document", path) for path in paths))
