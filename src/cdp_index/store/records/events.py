"""Events: the lines of the tracked and private record files, and their one writer."""

import os
import threading
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from cdp_index.errors import LimitError, RefusedError
from cdp_index.store.records.files import replace_file
from cdp_index.store.records.times import timestamp

FORMAT_VERSION = 1

Id = Annotated[str, Meta(pattern=r"^[0-9a-f]{8,64}\Z")]
Timestamp = Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z\Z")]
# A time and then a count, which sorts as text just after that time.
Turn = Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z\d{9}\Z")]


# A class of its own, so that the one optional field is written after the others.
class _Turned(msgspec.Struct, frozen=True, kw_only=True):
    # Set when the writer had seen a related event that its own clock would have put later.
    turn: Turn | None = None


class Event(_Turned, frozen=True, omit_defaults=True, tag_field="op", tag=str.lower):
    """One act. State is a fold over the set of events, so their order in files never matters."""

    v: int
    id: Id
    at: Timestamp
    by: str

    @property
    def order(self) -> str:
        """What to sort events by. `at` is only what the writer's clock said."""
        return self.turn or self.at

    def subjects(self) -> Sequence[str]:
        """Return the ids of the records whose state this event can change."""
        raise NotImplementedError


class Forget(Event, frozen=True):
    """A tombstone. It beats every other event about `target`, for good."""

    target: Id

    def subjects(self) -> Sequence[str]:
        return (self.target,)


class Clock:
    """Gives times that rise, even within one microsecond."""

    def __init__(self) -> None:
        self._last = datetime.min.replace(tzinfo=UTC)
        self._guard = threading.Lock()

    def now(self) -> str:
        with self._guard:
            self._last = max(datetime.now(UTC), self._last + timedelta.resolution)
            return timestamp(self._last)


def turn_after(order: str) -> str:
    """Return the turn that follows an event's `order`, even if that is no possible time."""
    time, _, count = order.partition("Z")
    return f"{time}Z{min(int(count or 0) + 1, 999_999_999):09d}"


def new_id() -> str:
    """Return a random id."""
    return os.urandom(8).hex()


def write_events(
    folder: Path, content: bytes, *, scratch: Path, durable: bool, max_bytes: int, name: str = ""
) -> Path:
    """Put lines of events in one new file under `folder`, and return it.

    No file is ever appended to or shared between writers, which is why git never sees a conflict.
    """
    if len(content) > max_bytes:
        raise LimitError(f"The batch is over {max_bytes / 1e6:.0f} MB.", "Write it in parts.")
    month = folder / timestamp()[:7]
    if month.is_symlink():
        raise RefusedError(f"{month} is a symbolic link.", "Replace it with a folder.")
    file = month / (name or f"{new_id()}.ndjson")
    replace_file(file, content, scratch=scratch, durable=durable)
    return file
