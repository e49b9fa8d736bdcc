"""`kb.analytics`: reading the metrics that were ingested."""

from collections.abc import Mapping
from difflib import get_close_matches

from msgspec.structs import replace

from cdp_index.errors import NotFoundError, require_within
from cdp_index.knowledge.analytics.trends import Trend, metric_names, trends
from cdp_index.store.index.access import Access
from cdp_index.store.index.view import View
from cdp_index.store.records.moments import Moment, read_moment

Trends = list[Trend]


class Analytics:
    """Metrics, for one audience and project. No read needs a key."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def list(self, since: Moment = "7d", *, detailed: bool = False) -> Trends:
        """Return each metric's value since then and its change.

        :param since: The start of the period: a date, or a span such as `30d`.
        :param detailed: Also give each one's points and all of its slices.
        """
        day = _day(since)
        found = self._access.read(lambda view: trends(view, day))
        return found if detailed else [replace(trend, points=[], slices=[]) for trend in found]

    def show(
        self,
        metric: str,
        since: Moment = "30d",
        *,
        where: Mapping[str, str] | None = None,
        limit: int = 20,
    ) -> Trends:
        """Return a metric's points and its largest slices, for each project that has it.

        :param metric: Its name, in any letter case.
        :param since: The start of the period: a date, or a span such as `30d`.
        :param where: Only observations with these dimensions, as in `{"path": "/pricing"}`.
        :param limit: The most slices to return for each project.

        Example::

            for trend in kb.analytics.show("pageviews", since="90d"):
                print(trend.points)
        """
        require_within("limit", limit, 1)
        day = _day(since)
        found = self._access.read(lambda view: trends(view, day, _named(view, metric), where))
        if not found:
            raise NotFoundError(
                f"No observation of {metric} has those dimensions.",
                f"`cdp-index analytics show {metric}` lists the ones that it has.",
            )
        return [replace(trend, slices=trend.slices[:limit]) for trend in found]


def _day(since: Moment) -> str:
    return max(read_moment(since)[:10], "1970-01-01")


def _named(view: View, metric: str) -> str:
    names = metric_names(view)
    for name in sorted(names, key=lambda name: name != metric):
        if name.casefold() == metric.strip().casefold():
            return name
    close = get_close_matches(metric[:200], names, n=3)
    hint = f"Try {' or '.join(close)}." if close else "`cdp-index analytics list` names them."
    raise NotFoundError(
        f"There is no metric {metric[:100]!r}.",
        hint if names else "`cdp-index ingest posthog` brings metrics in.",
    )
