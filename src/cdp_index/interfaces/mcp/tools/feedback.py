"""`feedback`."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from cdp_index.api import KnowledgeBase
from cdp_index.errors import UsageError
from cdp_index.interfaces.mcp.tool import Arguments, tool


class Feedback(Arguments, frozen=True):
    action: Literal["list", "search", "show", "themes"] = "list"
    query: str | None = None
    id: str | None = None
    since: Annotated[str | None, Meta(description="30d or a date")] = None
    rating: Annotated[int, Meta(ge=1, le=5)] | None = None
    area: str | None = None
    type: str | None = None
    triage: str | None = None
    limit: Annotated[int, Meta(ge=1, le=50)] = 10


@tool(Feedback)
def feedback(kb: KnowledgeBase, given: Feedback) -> object:
    """Read what users said: list the newest, search by `query`, show one `id`, or group into
    themes with counts and trends.
    """
    names = ("limit", "since", "rating", "area", "type", "triage")
    filters: dict[str, Any] = {name: getattr(given, name) for name in names}
    if given.action == "themes":
        return kb.feedback.themes(**filters)
    if given.id:
        return kb.feedback.show(given.id)
    if given.query:
        return kb.feedback.search(given.query, **filters)
    if given.action != "list":
        needed = "id" if given.action == "show" else "query"
        raise UsageError(f"feedback: {given.action} needs `{needed}`.", "Give it, or use list.")
    return kb.feedback.list(**filters)
