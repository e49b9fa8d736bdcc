"""`item` and `collection`: reading and changing what the settings declare."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from cdp_index.interfaces.cli.frame import (
    Invocation,
    allow_sensitive_option,
    group,
    together,
    yes_option,
)
from cdp_index.interfaces.cli.stdin import read_stdin
from cdp_index.interfaces.cli.terminal import count, say, say_table, say_text, styled, warn
from cdp_index.interfaces.encoding import plain

if TYPE_CHECKING:
    from cdp_index import CollectionItem, CollectionSummary, Diagnostic, ItemList, ItemWrite

_writing = together(
    click.argument("selector", metavar="COLLECTION/ID"),
    click.argument("changes", metavar="[KEY=VALUE]...", nargs=-1),
    click.option("--body", metavar="TEXT", help="The Markdown body, or - to read it from stdin."),
    click.option("--no-validate", is_flag=True, help="Write even if the item fails its checks."),
    click.option("-s", "--schema", metavar="FILE", help="Validate with this schema instead."),
    allow_sensitive_option,
)


@group()
def item() -> None:
    """List, read and change the items of a collection.

    A collection is a set of Markdown files or table rows that knowledge.json declares.
    """


@item.command("list", reads=True)
@click.argument("name", metavar="[COLLECTION]", required=False)
@click.option(
    "--filter",
    metavar="TEST",
    multiple=True,
    help="Such as year>=1965, tags=a,b or !draft. Repeat for tests that must all hold.",
)
@click.option("--grep", metavar="PATTERN", multiple=True, help="A regular expression to find.")
@click.option(
    "--grep-in",
    type=click.Choice(["all", "body", "attributes"]),
    default="all",
    help="Where --grep looks.",
)
@click.option("-i", "--ignore-case", is_flag=True, help="Let --grep match either letter case.")
@click.option("--sort", metavar="FIELDS", multiple=True, help="Such as -year,title.")
@click.option("--offset", "--skip", metavar="N", default=0, help="Leave out the first N.")
@click.option("--limit", metavar="N", type=int, help="Only N items.")
@click.option(
    "--on-type-mismatch",
    type=click.Choice(["skip", "error"]),
    help="What a filter does with a value that it cannot compare.",
)
@click.option(
    "--sort-missing",
    type=click.Choice(["last", "lowest"]),
    help="Where items that lack a sort key go.",
)
def list_(run: Invocation, name: str | None, sort: tuple[str, ...], **options: Any) -> None:
    """List a collection's items, or without a name the collections."""
    collections = run.open().collections
    if name is None:
        _emit_collections(run, collections.summaries())
        return
    order = ",".join(sort)
    found = collections.list_items(name, sort=order, **options)
    run.emit(found, lambda _: _say_items(found, order))
    tell_problems(run, found.problems)


@item.command(reads=True)
@click.argument("selector", metavar="COLLECTION/ID")
@click.option("--attributes", "--frontmatter", is_flag=True, help="Print only the fields.")
@click.option("--body", is_flag=True, help="Print only the body.")
def get(run: Invocation, selector: str, attributes: bool, body: bool) -> None:
    """Print an item's fields, with those of its sidecars, and its body."""
    found = run.open().collections.get_item(selector)
    if attributes == body:
        run.emit(found, _say_item)
    elif attributes:
        run.emit({"attributes": found.attributes}, lambda _: _say_fields(found))
    else:
        run.emit({"body": found.body}, lambda _: say_text(found.body or ""))


@item.command(reads=True)
@_writing
def add(run: Invocation, selector: str, changes: tuple[str, ...], **options: Any) -> None:
    """Make an item, if it passes its collection's checks. Values are YAML."""
    _emit_write(run, run.open().collections.add_item(selector, changes, **_given(run, **options)))


@item.command(reads=True)
@_writing
@click.option("--unset", metavar="KEY", multiple=True, help="Remove a field. Repeat for several.")
def update(run: Invocation, selector: str, changes: tuple[str, ...], **options: Any) -> None:
    """Change fields, and leave every other line as it is.

    Values are YAML, and dots reach nested keys. KEY+=VALUE adds to a list, and KEY-=VALUE removes
    from it. A sidecar's fields are read-only.
    """
    wrote = run.open().collections.update_item(selector, changes, **_given(run, **options))
    _emit_write(run, wrote)


@item.command(reads=True)
@click.argument("selector", metavar="COLLECTION/ID")
@yes_option
def delete(run: Invocation, selector: str, yes: bool) -> None:
    """Delete an item's file or row. Its sidecars stay."""
    collections = run.open().collections
    run.confirm(f"Delete {selector}?", yes=yes)
    _emit_write(run, collections.delete_item(selector))


@group()
def collection() -> None:
    """List collections, and print their settings and schemas."""


@collection.command("list", reads=True)
def list_collections(run: Invocation) -> None:
    """List the collections, with their sizes and schemas."""
    _emit_collections(run, run.open().collections.summaries())


@collection.command("get", reads=True)
@click.argument("name")
def get_collection(run: Invocation, name: str) -> None:
    """Print a collection's settings."""
    run.emit(run.open().collections.summaries(name)[0], _say_indented)


@collection.command(reads=True)
@click.argument("name")
def schema(run: Invocation, name: str) -> None:
    """Print the schemas of a collection and its variants."""

    def render(schemas: dict[str, str]) -> None:
        for path, text in schemas.items():
            if len(schemas) > 1:
                say(styled(run.place(path), "place"))
            say_text(text)
        if not schemas:
            say(f"Collection {name} has no schema.")

    schemas = run.open().collections.schemas(name)
    run.emit({"schemas": schemas}, lambda _: render(schemas))


def tell_problems(run: Invocation, problems: Iterable["Diagnostic"]) -> None:
    """Warn of each item that could not be read or changed. JSON has them already."""
    for each in () if run.json else problems:
        run.told.add(f"{each.path}:{each.line}: {each.message}")
        warn(f"{run.place(each.path, each.line)}: {each.message} {each.hint}".rstrip())


def _given(
    run: Invocation, body: str | None, schema: str | None, no_validate: bool, **rest: Any
) -> dict[str, Any]:
    from cdp_index.knowledge.collections.files import MAX_FILE_BYTES

    text = read_stdin(MAX_FILE_BYTES) if body == "-" else body
    file = run.file(schema) if schema else None
    return {"body": text, "schema": file, "validate": not no_validate, **rest}


def _emit_write(run: Invocation, wrote: "ItemWrite") -> None:
    name, place = f"{wrote.item.collection}/{wrote.item.id}", run.place(wrote.item.path)
    verb, shown = wrote.action.capitalize(), styled(place, "place")
    run.emit(wrote, lambda _: say(f"{verb} ", styled(name, "strong"), " (", shown, ")"))
    tell_problems(run, wrote.warnings)


def _emit_collections(run: Invocation, found: "list[CollectionSummary]") -> None:
    def render(_: object) -> None:
        say_table(
            [
                styled(each.name, "strong"),
                count(each.items, "item"),
                styled(run.place(each.path), "place"),
                each.settings.schema or "",
            ]
            for each in found
        )
        if not found:
            say("No collections. `cdp-index inspect --suggest FOLDER` drafts one.")

    run.emit({"collections": found}, render)


def _say_items(found: "ItemList", order: str) -> None:
    fields = dict.fromkeys(["title", *(term.strip("+- ") for term in order.split(","))])
    used = [name for name in fields if any(name in each.attributes for each in found.items)]
    say_table(
        [styled(each.id, "place"), *(_cell(each.attributes.get(name, "")) for name in used)]
        for each in found.items
    )
    if not found.items:
        say("No items.")
    elif len(found.items) < found.total:
        say(styled(f"{len(found.items):,} of {count(found.total, 'item')}.", "faint"))


def _cell(value: object) -> str:
    return " ".join(value.split()) if isinstance(value, str) else _json(value)


def _say_item(found: "CollectionItem") -> None:
    if found.attributes:
        say("---")
        _say_fields(found)
        say("---")
    if found.body:
        say_text(found.body)


def _say_fields(found: "CollectionItem") -> None:
    from cdp_index.knowledge.collections.editing.in_yaml import spell

    for key, value in found.attributes.items():
        owner = f"  # from sidecar {found.sidecars[key]}" if key in found.sidecars else ""
        say(f"{spell(key)}: {spell(value)}", styled(owner, "faint"))


def _say_indented(result: object) -> None:
    say_text(_json(plain(result), indent=2))


def _json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)
