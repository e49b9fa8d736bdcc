"""Reading a point in time from an argument: a date, or how long ago."""

import re
from datetime import UTC, date, datetime, timedelta

from cdp_index.errors import UsageError
from cdp_index.store.records.dates import read_date
from cdp_index.store.records.times import timestamp

Moment = str | date

_AGO = re.compile(r"(\d{1,6}) ?([a-z]+?)s?(?: ago)?")
UNIT_HOURS = {
    **dict.fromkeys(("min", "minute"), 1 / 60),
    **dict.fromkeys(("h", "hr", "hour"), 1),
    **dict.fromkeys(("d", "day"), 24),
    **dict.fromkeys(("w", "week"), 24 * 7),
    **dict.fromkeys(("mo", "month"), 24 * 30),
    **dict.fromkeys(("y", "year"), 24 * 365),
}
_HINT = "Give a date such as 2026-03-01, a time such as 2026-03-01T14:00Z, or 12h, 30d, 6w or 3mo."


def read_moment(value: Moment, *, end_of_day: bool = False) -> str:
    """Return `value` as a timestamp. A bare date is that UTC day's first moment, or its last."""
    if isinstance(value, datetime):
        return timestamp(value)
    text, now = str(value).strip(), datetime.now(UTC)
    lower = text.lower()
    if lower == "now":
        return timestamp(now)
    if lower in ("today", "yesterday"):
        text = str(now.date() - timedelta(days=lower == "yesterday"))
    try:
        if ago := _AGO.fullmatch(lower[:40]):
            if ago[2] not in UNIT_HOURS:
                raise ValueError("has no known unit (min, h, d, w, mo or y)")
            return timestamp(now - timedelta(hours=int(ago[1]) * UNIT_HOURS[ago[2]]))
        moment = read_date(text)
    except OverflowError:
        raise UsageError(f"{text[:60]!r} is too long ago.", _HINT) from None
    except ValueError as error:
        raise UsageError(f"{text[:60]!r} {error}.", _HINT) from None
    if end_of_day and moment.endswith("T00:00:00.000000Z") and not re.search(r"\d:\d|^\d{9}", text):
        return f"{moment[:10]}T23:59:59.999999Z"
    return moment
