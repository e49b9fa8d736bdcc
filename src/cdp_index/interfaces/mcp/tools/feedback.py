"""`feedback`."""

from typing import Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import replace

from cdp_index.api import KnowledgeBase
from cdp_index.errors import UsageError
from cdp_index.interfaces.mcp.tool import Arguments, tool

# More ids would crowd the quotes out of a reply. `theme` pages through them all.
_MEMBERS = 20


class Feedback(Arguments, frozen=True):
    action: Literal["list", "search", "show", "themes", "areas"] = "list"
    query: str | None = None
    id: str | None = None
    since: Annotated[str | None, Meta(description="30d or a date")] = None
    rating: Annotated[int, Meta(ge=1, le=5)] | None = None
    area: str | None = None
    type: str | None = None
    triage: str | None = None
    limit: Annotated[int, Meta(ge=1, le=50)] = 10
    sentiment: str | None = None
    severity: str | None = None
    tag: str | None = None
    note: str | None = None
    theme: str | None = None
    offset: Annotated[int, Meta(ge=0, le=1_000_000_000)] = 0


@tool(Feedback)
def feedback(kb: KnowledgeBase, given: Feedback) -> object:
    """Read what users said: list the newest, search by `query`, show one `id`, or group into
    themes with counts and trends. `theme` lists one's members.
    """
    names = ("since", "rating", "area", "type", "triage", "sentiment", "severity", "tag", "note")
    filters: dict[str, Any] = {name: getattr(given, name) for name in names}
    if given.action == "themes":
        found = kb.feedback.themes(given.limit, **filters)
        themes = [replace(each, members=each.members[:_MEMBERS]) for each in found.themes]
        return replace(found, themes=themes)
    if given.action == "areas":
        return {"areas": kb.feedback.areas(**filters)}
    if given.id:
        return kb.feedback.show(given.id)
    if given.query and (given.theme or given.offset):
        raise UsageError("feedback: `theme` and `offset` are for list.", "Leave out `query`.")
    if given.query:
        return kb.feedback.search(given.query, given.limit, **filters)
    if given.action != "list":
        needed = "id" if given.action == "show" else "query"
        raise UsageError(f"feedback: {given.action} needs `{needed}`.", "Give it, or use list.")
    return kb.feedback.list(given.limit, theme=given.theme or None, offset=given.offset, **filters)
