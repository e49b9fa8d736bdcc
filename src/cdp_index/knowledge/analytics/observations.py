"""The lines of `analytics/observations.ndjson`, and their rows in `metric_observations`."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated

import apsw
import msgspec
from msgspec import Meta

from cdp_index.store.index.items import as_json
from cdp_index.store.index.snapshots import SnapshotLoader, Stored
from cdp_index.store.records.snapshots import Record

# Bounded, so that no sum overflows.
MAX_VALUE = 1e18


class Observation(Record, frozen=True, kw_only=True):
    """One metric's value over whole days of `time_zone`. `period_end` is the day after them."""

    metric: str
    period_start: date
    period_end: date
    value: Annotated[float, Meta(ge=-MAX_VALUE, le=MAX_VALUE)] | None = None
    text: str | None = None
    unit: str | None = None
    dimensions: dict[str, str] = msgspec.field(default_factory=dict)
    # Whether values add up, as counts do. Unique people, rates and percentiles do not.
    additive: bool = False
    time_zone: str
    query_hash: str | None = None

    def __post_init__(self) -> None:
        if not date(1970, 1, 1) <= self.period_start < self.period_end < date(3000, 1, 1):
            raise ValueError("the period must end after it starts, and lie between 1970 and 2999")


def canonical(dimensions: Mapping[str, str]) -> str:
    """Return the one spelling of `dimensions`, as `dimensions_json` holds it."""
    return as_json(dict(sorted(dimensions.items())))


def _store(db: apsw.Connection, found: dict[str, list[Stored[Observation]]]) -> None:
    db.execute(
        "DELETE FROM metric_observations WHERE id IN (SELECT value FROM json_each(:ids))",
        {"ids": as_json(list(found))},
    )
    db.executemany(
        """
        INSERT OR REPLACE INTO metric_observations (
            id, project_id, source_id, metric_name, period_start, period_end, numeric_value,
            text_value, unit, dimensions_json, additive, time_zone, query_hash, observed_at,
            visibility
        ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
        """,
        [_row(copies[-1]) for copies in found.values() if copies],
    )


def _row(stored: Stored[Observation]) -> tuple[str | float | None, ...]:
    seen = stored.record
    return (
        seen.id, stored.project, stored.source_id, seen.metric, str(seen.period_start),
        str(seen.period_end), seen.value, seen.text, seen.unit, canonical(seen.dimensions),
        seen.additive, seen.time_zone, seen.query_hash, seen.updated_at, stored.visibility,
    )  # fmt: skip


OBSERVATIONS = SnapshotLoader("analytics", "observations.ndjson", Observation, _store, "metric")
