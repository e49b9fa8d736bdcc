"""The one stored spelling of a time: UTC ISO 8601 to the microsecond, which sorts as text."""

from datetime import UTC, datetime


def timestamp(moment: datetime | None = None) -> str:
    """Spell `moment`, or the present. A time without a zone is taken as UTC."""
    moment = moment or datetime.now(UTC)
    if moment.tzinfo is not None:
        moment = moment.astimezone(UTC)
    return moment.isoformat("T", "microseconds").removesuffix("+00:00") + "Z"
