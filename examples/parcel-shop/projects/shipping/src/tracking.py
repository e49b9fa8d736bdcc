"""Asking carriers where each parcel is."""

POLL_MINUTES = 60


def is_due(minutes_since_poll: int) -> bool:
    return minutes_since_poll >= POLL_MINUTES
