"""The `collections` set: `items`, `edit_item`, `fix`, `check` and `inspect`."""

from typing import Annotated, Literal

from msgspec import Meta

from cdp_index.api import KnowledgeBase
from cdp_index.errors import UsageError
from cdp_index.interfaces.mcp.tool import Arguments, tool

_Selectors = Annotated[tuple[str, ...], Meta(description="Such as notes or notes/dune")]


class Items(Arguments, frozen=True):
    selector: Annotated[str | None, Meta(description="notes, or notes/dune")] = None
    filter: Annotated[str | tuple[str, ...], Meta(description="year>=1965, tags=a,b, !draft")] = ()
    grep: Annotated[str | None, Meta(description="A regular expression")] = None
    sort: Annotated[str | None, Meta(description="-year,title")] = None
    offset: Annotated[int, Meta(ge=0)] = 0
    limit: Annotated[int, Meta(ge=1, le=200)] = 20


@tool(Items)
def items(kb: KnowledgeBase, given: Items) -> object:
    """List a collection's items with their fields, or read one with its body. Without `selector`,
    list the collections and their rules.
    """
    selector = (given.selector or "").strip("/")
    if not selector:
        return {"collections": kb.collections.summaries()}
    if "/" in selector:
        return kb.collections.get_item(selector)
    return kb.collections.list_items(
        selector,
        filter=given.filter,
        grep=given.grep or (),
        sort=given.sort,
        offset=given.offset,
        limit=given.limit,
    )


class EditItem(Arguments, frozen=True, kw_only=True):
    action: Literal["add", "update", "delete"]
    selector: Annotated[str, Meta(description="notes/dune")]
    changes: Annotated[
        tuple[str, ...], Meta(description="year=1966, by.name=Ann, tags+=a, tags-=b; YAML values")
    ] = ()
    unset: tuple[str, ...] = ()
    body: Annotated[str | None, Meta(description="Replaces the whole body")] = None


@tool(EditItem, destructive=True)
def edit_item(kb: KnowledgeBase, given: EditItem) -> object:
    """Add, update or delete an item. A write must pass the collection's checks, and changes only
    the named fields' lines. Sidecar fields are read-only.
    """
    if given.action == "update":
        return kb.collections.update_item(
            given.selector, given.changes, unset=given.unset, body=given.body
        )
    if given.unset or (given.action == "delete" and (given.changes or given.body)):
        raise UsageError(
            f"edit_item: {given.action} acts on a whole item.", "To remove a field, use update."
        )
    if given.action == "add":
        return kb.collections.add_item(given.selector, given.changes, body=given.body)
    return kb.collections.delete_item(given.selector)


class Fix(Arguments, frozen=True):
    selectors: _Selectors = ()
    check: Annotated[bool, Meta(description="Only list what would change")] = False


@tool(Fix, destructive=True)
def fix(kb: KnowledgeBase, given: Fix) -> object:
    """Apply the collections' own fixes: final newline, text replacements and key order."""
    return kb.collections.fix(given.selectors, check=given.check)


class Check(Arguments, frozen=True):
    selectors: _Selectors = ()
    changed: Annotated[str | None, Meta(description="Only work since this git ref")] = None


@tool(Check)
def check(kb: KnowledgeBase, given: Check) -> object:
    """Check Markdown against its schemas and rules, and find broken links. Run after editing."""
    return kb.collections.check(given.selectors, changed=given.changed)


class Inspect(Arguments, frozen=True):
    target: Annotated[str, Meta(description="A collection or a folder")] = "."
    inspectors: tuple[str, ...] = ()


@tool(Inspect)
def inspect(kb: KnowledgeBase, given: Inspect) -> object:
    """Count the fields, types, common values, headings and file names in a collection or folder."""
    return kb.collections.inspect(given.target, inspectors=given.inspectors)
