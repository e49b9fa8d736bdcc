"""The `collections` part of `knowledge.json`. Paths start from that file's folder."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from cdp_index.store.repo.sections import Section

Name = Annotated[str, Meta(pattern=r"^[\w][\w.-]{0,99}$")]
_Schema = Annotated[str | None, Meta(description="A JSON Schema file, in JSON or YAML.")]
# Each check's own parameters are read by the registry, so that settings load quickly.
_Checks = Annotated[
    tuple[dict[str, Any], ...], Meta(description="Checks, each a `kind` with its parameters.")
]


class _Sidecar(Section, frozen=True, tag_field="type"):
    merge: Annotated[
        Literal["namespace", "top-level"],
        Meta(description="Put its fields under the sidecar's name, or beside the frontmatter's."),
    ] = "namespace"
    required: Annotated[bool, Meta(description="Whether every item must have one.")] = False


class JsonSidecarSettings(_Sidecar, frozen=True, tag="json"):
    """A JSON file for each item."""

    path: Annotated[
        str | None, Meta(description="A folder that mirrors the collection; else beside each item.")
    ] = None


class SqliteSidecarSettings(_Sidecar, frozen=True, kw_only=True, tag="sqlite"):
    """A row of a SQLite table for each item."""

    path: Annotated[str, Meta(description="The database file.")]
    table: Annotated[str, Meta(description="The table or view.")]
    key: Annotated[str, Meta(description="The column that holds the item's id, or its `match`.")]
    match: Annotated[
        Annotated[str, Meta(min_length=1)] | None,
        Meta(description="The frontmatter field that `key` is compared with. Default: the id."),
    ] = None
    attributes: Annotated[
        dict[str, str] | None,
        Meta(description="A map of field to column. Default: every column but `key`."),
    ] = None


class Variant(Section, frozen=True, kw_only=True):
    """More rules for some of a collection's items. The first variant that matches applies."""

    when: Annotated[
        str | tuple[str, ...], Meta(description="Filters that must all hold, such as kind=book.")
    ]
    schema: _Schema = None
    checks: _Checks = ()


class CollectionSettings(Section, frozen=True):
    """Items that share rules: Markdown files, or the rows of a SQLite table."""

    path: Annotated[
        str | None, Meta(description="A folder, or with `table` a database. Defaults to the name.")
    ] = None
    pattern: Annotated[
        str, Meta(description="Which files below `path` are items, in .gitignore's syntax.")
    ] = "*.md"
    exclude: Annotated[
        tuple[str, ...], Meta(description="Files below `path` that are not items after all.")
    ] = ()
    table: Annotated[str | None, Meta(description="The SQLite table that holds the items.")] = None
    id: Annotated[str, Meta(description="The table's id column.")] = "id"
    attributes: Annotated[
        tuple[str, ...] | dict[str, str] | None,
        Meta(description="The table's field columns, or a map of field to column. Default: all."),
    ] = None
    content: Annotated[str | None, Meta(description="The table's column for the body.")] = None
    schema: _Schema = None
    checks: _Checks = ()
    variants: tuple[Variant, ...] = ()
    exhaustive_variants: Annotated[
        bool, Meta(description="An item that matches no variant is an error.")
    ] = False
    sidecars: dict[Name, JsonSidecarSettings | SqliteSidecarSettings] = {}
    key_order: Annotated[
        Literal["sorted"] | tuple[str, ...] | None,
        Meta(description="How `fix` orders keys: sorted, or these first. Default: left alone."),
    ] = None
    on_type_mismatch: Annotated[
        Literal["skip", "error"],
        Meta(description="What a filter does with a value that it cannot compare."),
    ] = "skip"
    sort_missing: Annotated[
        Literal["last", "lowest"], Meta(description="Where items that lack a sort key go.")
    ] = "last"


class Scope(Section, frozen=True):
    """Checks on a folder's files, of any type, that need no collection."""

    path: Annotated[str, Meta(description="The folder.")] = "."
    include: Annotated[tuple[str, ...], Meta(description="The files to check.")] = ("*",)
    exclude: Annotated[tuple[str, ...], Meta(description="Files that are let be.")] = ()
    parse_failures: Annotated[
        Literal["error", "warning"], Meta(description="The severity of broken frontmatter.")
    ] = "error"
    checks: _Checks = ()


class CheckSettings(Section, frozen=True):
    """What `check` lets be."""

    rules: Annotated[
        dict[str, Literal["off", "warning", "error"]],
        Meta(description="Another severity for a rule, by the name that its findings show."),
    ] = msgspec.field(default_factory=dict)
    ignore_links: Annotated[
        tuple[str, ...],
        Meta(description="Link targets, as written, that are not checked. * stands for any text."),
    ] = ()
