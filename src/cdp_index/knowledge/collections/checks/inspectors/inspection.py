"""Running the inspectors over a set of items and files."""

from collections.abc import Sequence

import msgspec

from cdp_index.knowledge.collections.checks.inspectors.bodies import BodyProfile, markdown_body
from cdp_index.knowledge.collections.checks.inspectors.fields import FieldProfile, object_fields
from cdp_index.knowledge.collections.checks.inspectors.shapes import (
    ContentProfile,
    DataShape,
    markdown_shape,
)
from cdp_index.knowledge.collections.checks.inspectors.tree import TreeProfile, file_tree
from cdp_index.knowledge.collections.items import Diagnostic, Item
from cdp_index.knowledge.documents.outline import outline


class Inspection(msgspec.Struct, frozen=True, kw_only=True):
    """What the inspectors counted. One that was not asked for is None."""

    # The folder or database, from the repository's root.
    path: str
    collection: str | None
    files: int
    items: int
    file_tree: TreeProfile | None
    file_content_shape: ContentProfile | None
    object_fields: list[FieldProfile] | None
    markdown_body: BodyProfile | None
    # The files that could not be read, and so were not counted beyond the tree.
    problems: list[Diagnostic]


class Sample(msgspec.Struct, kw_only=True):
    """What there is to inspect. `files` are paths below `path`."""

    path: str
    collection: str | None = None
    files: list[str] = []
    items: list[Item] = []
    csv: list[DataShape] = []
    json: list[DataShape] = []
    problems: list[Diagnostic] = []


def run_inspectors(sample: Sample, names: Sequence[str]) -> Inspection:
    """Run the inspectors that `names` lists."""
    items = sample.items
    needs_bodies = "markdown_body" in names or "file_content_shape" in names
    outlines = [outline(item.body, item.body_line, None) for item in items if needs_bodies]
    content = ContentProfile(markdown_shape(items, outlines), sample.csv, sample.json)
    bodies = markdown_body([each.headings for each in outlines])
    return Inspection(
        path=sample.path or ".",
        collection=sample.collection,
        files=len(sample.files),
        items=len(items),
        file_tree=file_tree(sample.files) if "file_tree" in names else None,
        file_content_shape=content if "file_content_shape" in names else None,
        object_fields=object_fields(items) if "object_fields" in names else None,
        markdown_body=bodies if "markdown_body" in names else None,
        problems=sorted(sample.problems),
    )
