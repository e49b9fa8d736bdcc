"""`analytics`."""

from typing import Annotated

from msgspec import Meta

from cdp_index.api import KnowledgeBase
from cdp_index.interfaces.mcp.tool import Arguments, tool


class Metrics(Arguments, frozen=True):
    metric: Annotated[str | None, Meta(description="Omit to list all")] = None
    since: Annotated[str, Meta(description="Date, or e.g. 30d")] = "7d"
    where: Annotated[dict[str, str] | None, Meta(description='e.g. {"path":"/a"}')] = None


@tool(Metrics)
def analytics(kb: KnowledgeBase, given: Metrics) -> object:
    """Product metrics (visitors, page views, funnels). change is a fraction of the previous
    period; period_end is exclusive.
    """
    if given.metric is None:
        return {"metrics": kb.analytics.list(given.since)}
    return {"metrics": kb.analytics.show(given.metric, given.since, where=given.where)}
