"""The dates that a report covers, and as long a stretch before them."""

from datetime import UTC, datetime, time, timedelta

import msgspec

from cdp_index.errors import UsageError
from cdp_index.store.records.moments import Moment, read_moment
from cdp_index.store.records.times import timestamp

_TICK = timedelta(microseconds=1)
# Days alone would not tell two shorter periods apart.
_TOLD_BY_DAYS = timedelta(days=2)
_EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)


class Dates(msgspec.Struct, frozen=True):
    """Timestamps, both included. An end that is None is open."""

    since: str | None
    until: str | None

    def before(self) -> "Dates | None":
        """Return the equal period that ends where this one starts, if there can be one."""
        if not (self.since and self.until):
            return None
        start, end = map(datetime.fromisoformat, (self.since, self.until))
        length = end + _TICK - start if end.year < datetime.max.year else timedelta.max
        if length > start - _EARLIEST:
            return None
        return Dates(timestamp(start - length), timestamp(start - _TICK))

    def __str__(self) -> str:
        if self.since and self.until:
            start, end = map(datetime.fromisoformat, (self.since, self.until))
            is_whole_days = start.time() == time.min and end.time() == time.max
            by_day = is_whole_days or end - start > _TOLD_BY_DAYS
            return " to ".join(
                at[:10] if by_day else f"{at[:10]} {at[11:16]}Z" for at in (self.since, self.until)
            )
        return f"Up to {self.until[:10]}" if self.until else "All dates"


def read_dates(since: Moment | None, until: Moment | None) -> Dates:
    """Read a caller's dates. A span such as `7d` runs to now, and a day to the end of today."""
    start = None if since is None else read_moment(since)
    if start and until is None:
        # Whole days keep the file the same from one run to the next.
        until = "today" if datetime.fromisoformat(start).time() == time.min else "now"
    end = None if until is None else read_moment(until, end_of_day=True)
    if start and end and start > end:
        raise UsageError("The period ends before it starts.", "Give `since` an earlier time.")
    return Dates(start, end)
