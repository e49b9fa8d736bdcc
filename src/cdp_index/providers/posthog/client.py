"""PostHog's query API: whole answers only, however many requests that takes."""

import time
from datetime import date, timedelta
from typing import Any
from urllib.parse import quote

import msgspec

from cdp_index.errors import LimitError, ServiceError
from cdp_index.providers.http import Reply, Service
from cdp_index.providers.posthog.hosts import KEY_VARIABLE
from cdp_index.providers.posthog.metrics import Metric

# Under the cap of every version of PostHog, so that one row more shows a cut.
MAX_ROWS = 5000
WINDOW_DAYS = 92
POLL_SECONDS = 300
_TOO_HEAVY = (504, 512, 513)
_HINTS = {
    400: "Correct the metric's query in knowledge.json.",
    401: f"Set {KEY_VARIABLE} to a personal API key, and check `sources.posthog.region`.",
    403: "Give the key the scope query:read, for this project.",
    404: "Check `project_id` and `region` in `sources.posthog`.",
    **dict.fromkeys(_TOO_HEAVY, "Even one day is too heavy. Make the query read less."),
}


class _Status(msgspec.Struct):
    id: str = ""
    complete: bool | None = None
    error: bool | None = None
    error_message: str | None = None
    results: Any = None


class Answer(msgspec.Struct, rename={"has_more": "hasMore"}):
    """A reply to a query: rows, the state of a background run, or a refusal."""

    results: list[list[Any]] | None = None
    columns: list[str] | None = None
    timezone: str | None = None
    has_more: bool | None = None
    limit: int | None = None
    query_status: _Status | None = None
    error: str | None = None
    code: str | None = None
    detail: str | None = None


class Client(Service):
    """One PostHog project."""

    def __init__(self, origin: str, project_id: str, key: str) -> None:
        super().__init__("PostHog", _explain, timeout=90)
        self._url, self._key = f"{origin}/api/projects/{project_id}/query/", key

    def answers(self, metric: Metric, start: date, end: date) -> list[Answer]:
        """Return answers that together hold every row from `start` to the day before `end`."""
        days = (end - start).days
        try:
            if days <= WINDOW_DAYS:
                answer = self._query(metric, start, end)
                cap = min(answer.limit or MAX_ROWS + 1, MAX_ROWS + 1)
                if not answer.has_more and len(answer.results or ()) < cap:
                    return [answer]
                if days == 1:
                    raise LimitError(
                        f"PostHog cut the rows of {start} short, so none were stored.",
                        "Group by fewer values.",
                    )
        except ServiceError as error:
            if error.status not in _TOO_HEAVY or days == 1:
                raise
        middle = start + timedelta(days=days // 2)
        return self.answers(metric, start, middle) + self.answers(metric, middle, end)

    def _query(self, metric: Metric, start: date, end: date) -> Answer:
        window = {"start": f"{start} 00:00:00", "end": f"{end} 00:00:00"}
        query = {
            "kind": "HogQLQuery",
            "query": f"SELECT * FROM (\n{metric.query}\n) LIMIT {MAX_ROWS + 1}",
            "values": dict(metric.values) | window,
        }
        # PostHog's cache would answer with counts that are up to six hours old.
        body = {"name": f"cdp_index_{metric.name}", "refresh": "force_blocking", "query": query}
        answer = self.decode(self.request("POST", self._url, token=self._key, json=body), Answer)
        if answer.results is None and answer.query_status:
            answer = self._awaited(answer.query_status)
        if answer.error or answer.results is None or not answer.columns:
            raise ServiceError(f"PostHog sent no table: {(answer.error or 'no cause')[:300]}.")
        return answer

    def _awaited(self, status: _Status) -> Answer:
        url, pause = f"{self._url}{quote(status.id, safe='')}/", self.backoff
        deadline = time.monotonic() + POLL_SECONDS
        while not status.error and status.results is None:
            if time.monotonic() > deadline:
                self.request("DELETE", url, token=self._key, tries=1)
                raise ServiceError("PostHog did not finish the query in time.", "Try again later.")
            time.sleep(pause)
            pause = min(pause * 2, 5)
            polled = self.decode(self.request("GET", url, token=self._key), Answer)
            status = polled.query_status or status
        if status.error:
            cause = (status.error_message or "no cause was given")[:300]
            raise ServiceError(f"The query failed in PostHog: {cause}.", _HINTS[400], 400)
        try:
            return msgspec.convert(status.results, Answer)
        except msgspec.ValidationError as error:
            raise ServiceError(f"PostHog's result cannot be read: {error}.") from None


def _explain(reply: Reply) -> ServiceError:
    try:
        body = msgspec.json.decode(reply.content, type=Answer)
    except (ValueError, RecursionError):
        body = Answer()
    cause = body.detail or (body.query_status and body.query_status.error_message) or body.code
    said = f": {cause[:300].rstrip('.')}" if cause else ""
    wait = reply.headers.get("Retry-After", "")
    later = f"Try again in {wait[:9]} seconds." if wait.isdecimal() else "Try again later."
    hint = _HINTS.get(reply.status, later)
    return ServiceError(f"PostHog answered HTTP {reply.status}{said}.", hint, reply.status)
