"""`file_content_shape`: how Markdown, CSV and JSON files are built."""

import json
from collections.abc import Sequence

import msgspec

from cdp_index.knowledge.collections.checks.inspectors.counts import tally
from cdp_index.knowledge.collections.checks.inspectors.fields import type_of
from cdp_index.knowledge.collections.items import Diagnostic, DiagnosticError, Item
from cdp_index.knowledge.documents.outline import Outline
from cdp_index.store.records.text import well_formed


class MarkdownShape(msgspec.Struct, frozen=True):
    """How many files have each thing. `key_sets` tallies whole sets of top-level fields."""

    files: int
    with_fields: int
    with_headings: int
    with_links: int
    empty: int
    key_sets: dict[str, int]


class DataShape(msgspec.Struct, frozen=True):
    """A CSV file's columns and rows, or a JSON file's keys and entries."""

    path: str
    # `table` for CSV; for JSON, the type of the whole.
    type: str
    keys: list[str]
    # None unless it is a table or an array.
    rows: int | None


class ContentProfile(msgspec.Struct, frozen=True):
    """The shapes of the files that could be read."""

    markdown: MarkdownShape
    csv: list[DataShape]
    json: list[DataShape]


def markdown_shape(items: Sequence[Item], outlines: Sequence[Outline]) -> MarkdownShape:
    """Sum up items, each with its outline."""
    return MarkdownShape(
        files=len(items),
        with_fields=sum(bool(item.metadata) for item in items),
        with_headings=sum(bool(each.headings) for each in outlines),
        with_links=sum(bool(each.links) for each in outlines),
        empty=sum(not item.body.strip() for item in items),
        key_sets=tally(", ".join(sorted(item.metadata)) for item in items if item.metadata),
    )


def json_shape(path: str, text: str) -> DataShape:
    """Describe a JSON file. The keys of an array are those of the objects in it."""
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        raise _fault(path, f"The file is not valid JSON: {error.msg}.", error.lineno) from None
    except (RecursionError, ValueError):
        raise _fault(path, "The file nests too deeply or has a huge number.", 1) from None
    entries = value if isinstance(value, list) else [value]
    keys = {key: None for entry in entries if isinstance(entry, dict) for key in entry}
    names = [well_formed(key) for key in keys]
    return DataShape(path, type_of(value), names, len(value) if value is entries else None)


def _fault(path: str, message: str, line: int) -> DiagnosticError:
    return DiagnosticError(Diagnostic(path=path, line=line, message=message, rule="unreadable"))
