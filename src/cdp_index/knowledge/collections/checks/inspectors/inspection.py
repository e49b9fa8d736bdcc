"""Running the inspectors over a set of items and files, and `file_tree`, which needs only paths."""

import posixpath
import re
from collections.abc import Callable, Sequence

import msgspec

from cdp_index.errors import UsageError
from cdp_index.knowledge.collections.checks.inspectors.bodies import BodyProfile, markdown_body
from cdp_index.knowledge.collections.checks.inspectors.counts import tally
from cdp_index.knowledge.collections.checks.inspectors.fields import FieldProfile, object_fields
from cdp_index.knowledge.collections.checks.inspectors.shapes import (
    ContentProfile,
    DataShape,
    markdown_shape,
)
from cdp_index.knowledge.collections.items import Diagnostic, Item
from cdp_index.knowledge.documents.outline import outline
from cdp_index.store.repo.projects import patterns

# Each wildcard multiplies the time that a failing match takes.
_MAX_WILDCARDS = 6
# The first that fits. A single lower-case word fits several styles, so it has its own name.
_STYLES = {
    "one word": re.compile(r"[a-z0-9]+"),
    "kebab": re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)+"),
    "snake": re.compile(r"[a-z0-9]+(?:_[a-z0-9]+)+"),
    "point": re.compile(r"[a-z0-9]+(?:\.[a-z0-9]+)+"),
    "screaming-snake": re.compile(r"[A-Z0-9]+(?:_[A-Z0-9]+)*"),
    "camel": re.compile(r"[a-z][a-zA-Z0-9]*"),
    "pascal": re.compile(r"[A-Z][a-zA-Z0-9]*"),
    "with spaces": re.compile(r".*\s.*", re.S),
}


class TreeProfile(msgspec.Struct, frozen=True):
    """Each tally counts files. A `depth` of 0 is flat."""

    depth: int
    folders: dict[str, int]
    extensions: dict[str, int]
    naming: dict[str, int]


def extension(file: str) -> str:
    """Return the extension with its dot, in lower case."""
    return posixpath.splitext(file)[1].lower()


def file_tree(files: Sequence[str]) -> TreeProfile:
    """Profile paths below one folder."""
    return TreeProfile(
        depth=max((file.count("/") for file in files), default=0),
        folders=tally(posixpath.dirname(file) or "." for file in files),
        extensions=tally(extension(file) or "none" for file in files),
        naming=tally(map(_style, files)),
    )


def selection(text: str) -> Callable[[str], bool]:
    """Read a folder, a glob, `ext = ".csv"` or `path under "dir"` as a test of a path."""
    text = text.strip().replace("\\", "/")
    if named := re.fullmatch(r"""ext\s*==?\s*["']?\.?([^"']+)["']?""", text):
        return lambda file: file.lower().endswith(f".{named[1].lower()}")
    if under := re.fullmatch(r"""path\s+under\s+["']?([^"']+)["']?""", text):
        text = under[1]
    elif re.search(r"[*?\[]", text):
        if len(re.findall(r"\*+", text)) > _MAX_WILDCARDS:
            raise UsageError(
                f"The selection has more than {_MAX_WILDCARDS} wildcards.", "Simplify it."
            )
        try:
            return patterns((text,)).match_file
        except (ValueError, re.error):
            raise UsageError(
                f"The selection {text[:80]!r} is not a glob.", "Globs follow .gitignore."
            ) from None
    folder = posixpath.normpath(text).strip("/")
    return lambda file: folder in (".", file) or file.startswith(f"{folder}/")


def _style(file: str) -> str:
    stem = posixpath.splitext(posixpath.basename(file))[0]
    other = "lower" if stem == stem.lower() else "mixed"
    return next((name for name, rule in _STYLES.items() if rule.fullmatch(stem)), other)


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
