"""The HTTP server's `/health` and `/metrics`."""

from collections.abc import Iterator
from datetime import UTC, datetime

from msgspec.structs import asdict
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from cdp_index.api import KnowledgeBase
from cdp_index.errors import RefusedError, StorageError
from cdp_index.interfaces.background import Background
from cdp_index.interfaces.encoding import error_object
from cdp_index.interfaces.failures import explain
from cdp_index.interfaces.http.gate import has_token
from cdp_index.interfaces.http.tokens import TOKEN_VARIABLE
from cdp_index.sharing.pushing import Pusher, PushState
from cdp_index.upkeep.metrics import Metrics

_UNCACHED = {"Cache-Control": "no-store"}
# The version that every Prometheus reads.
_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"
_NO_TOKEN = RefusedError(
    "Metrics need the token.",
    f"Start the server with {TOKEN_VARIABLE}, and send `Authorization: Bearer TOKEN`.",
)


def monitoring_routes(
    kb: KnowledgeBase,
    pusher: Pusher | None = None,
    background: Background | None = None,
    max_age: int | None = None,
) -> list[Route]:
    """Return both routes. Without the token, a caller learns only whether all is well."""

    def health(request: Request) -> Response:
        copy: dict[str, object] = {}
        try:
            found = kb.metrics()
            if found.published_at:
                age = int(_seconds_since(found.published_at))
                copy = {"published_at": found.published_at, "age_seconds": age}
                _check_age(age, max_age)
        except Exception as error:  # noqa: BLE001
            cause = error_object(explain(error)) | copy | _threads(background)
            cause = cause if has_token(request.scope) else {}
            return JSONResponse({"status": "failing", **cause}, 503, _UNCACHED)
        if not has_token(request.scope):
            return JSONResponse({"status": "ok"}, headers=_UNCACHED)
        vectors = found.embedding
        state = "degraded" if found.stale or vectors.dead or vectors.last_error else "ok"
        details = {"stale": found.stale, "pending": vectors.pending, "dead": vectors.dead}
        reply: dict[str, object] = {"status": state, **details, "last_error": vectors.last_error}
        if pusher:
            push = pusher.state
            reply |= {"status": "degraded" if push.error else state, "push": asdict(push)}
        if background and any(worker.is_failing for worker in background.workers):
            reply["status"] = "degraded"
        return JSONResponse(reply | copy | _threads(background), headers=_UNCACHED)

    def metrics(request: Request) -> Response:
        if not has_token(request.scope):
            return JSONResponse(error_object(_NO_TOKEN), 401, {"WWW-Authenticate": "Bearer"})
        registry = CollectorRegistry()
        try:
            registry.register(_Gauges(kb.metrics()))
        except Exception as error:  # noqa: BLE001
            return JSONResponse(error_object(explain(error)), 503, _UNCACHED)
        if pusher:
            registry.register(_PushGauges(pusher.state))
        return Response(generate_latest(registry), headers=_UNCACHED, media_type=_TEXT_FORMAT)

    return [Route("/health", health), Route("/metrics", metrics)]


def _seconds_since(moment: str) -> float:
    return max(0.0, (datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds())


def _check_age(age: int, limit: int | None) -> None:
    if limit is not None and age > limit:
        raise StorageError(
            f"The copy was published {age:,} seconds ago, and --max-age is {limit:,}.",
            "Check the job that publishes it and, on a replica, Litestream's follower.",
        )


def _threads(background: Background | None) -> dict[str, object]:
    if background is None:
        return {}
    states = {
        each.name: {"failing": each.is_failing, "crashes": each.crashes, "error": each.last_error}
        for each in background.workers
    }
    return {"threads": states}


class _PushGauges(Collector):
    def __init__(self, state: PushState) -> None:
        self._state = state

    def collect(self) -> Iterator[GaugeMetricFamily]:
        state = self._state
        synced = datetime.fromisoformat(state.synced_at).timestamp() if state.synced_at else 0
        for name, meaning, value in (
            ("failing", "1 if the last round of fetch and push failed.", bool(state.error)),
            ("pending_files", "Record files that the remote lacked then.", state.pending),
            ("synced_timestamp_seconds", "When a round last succeeded.", synced),
        ):
            yield GaugeMetricFamily(f"cdp_index_push_{name}", meaning, value)


class _Gauges(Collector):
    def __init__(self, found: Metrics) -> None:
        self._found = found

    def collect(self) -> Iterator[GaugeMetricFamily]:
        found, vectors = self._found, self._found.embedding
        age = _seconds_since(vectors.oldest_pending_at) if vectors.oldest_pending_at else 0
        if found.published_at:
            meaning = "How long ago the copy was last known to be up to date."
            since = _seconds_since(found.published_at)
            yield GaugeMetricFamily("cdp_index_copy_age_seconds", meaning, since)
        for name, meaning, value in (
            ("stale", "1 while the index is behind the files.", found.stale),
            ("model_available", "1 if a model is set up for use.", not vectors.unavailable),
            ("embedding_failing", "1 if a failure awaits a retry.", bool(vectors.last_error)),
            ("embedded_items", "Items that are fully embedded.", vectors.embedded),
            ("withheld_items", "Items above the model's audience.", vectors.withheld),
            ("outbox_depth", "Items that wait to be embedded.", vectors.pending),
            ("outbox_age_seconds", "How long the oldest has waited.", age),
            ("dead_letters", "Items that need `build --retry`.", vectors.dead),
        ):
            yield GaugeMetricFamily(f"cdp_index_{name}", meaning, value)
        items = GaugeMetricFamily("cdp_index_items", "Indexed items.", labels=["kind"])
        for kind, number in found.items.items():
            items.add_metric([kind], number)
        yield items
        for name, meaning, timing in (
            ("transaction", "The last 1,000 write transactions.", found.transactions),
            ("lock_wait", "The last 1,000 waits for a lock.", found.lock_waits),
        ):
            family = GaugeMetricFamily(f"cdp_index_{name}_seconds", meaning, labels=["stat"])
            for stat in ("median", "p95", "max") if timing else ():
                family.add_metric([stat], getattr(timing, stat))
            yield family
