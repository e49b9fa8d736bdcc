"""A theme's id: a digest of its members, and then the filters that found it, if any.

Themes are never stored, so an id must say how to find its theme again.
"""

import base64
import hashlib
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec

from cdp_index.errors import UsageError
from cdp_index.knowledge.feedback.reading import Selection, select

# An id gives each filter by its place here.
_FILTERS = (
    "since", "until", "rating", "area", "type", "triage", "sentiment", "severity", "tag", "note",
)  # fmt: skip


def theme_id(members: Sequence[str], code: str) -> str:
    """Return the id of the theme with these members, given its `filters_code`."""
    digest = hashlib.sha256("".join(sorted(members)).encode()).hexdigest()[:8]
    return f"{digest}-{code}" if code else digest


def filters_code(selection: Selection, times: Sequence[str]) -> str:
    """Spell the filters in letters and digits. `times` are those of what passed, in order."""
    given = {name: value for name, value in selection.params.items() if name in _FILTERS}
    if not given or not times:
        return ""
    # A span such as `30d` moves with the clock, but the responses at its ends do not.
    ends = {"since": datetime.fromisoformat(times[0]), "until": datetime.fromisoformat(times[-1])}
    packed = {_FILTERS.index(name): ends.get(name, value) for name, value in given.items()}
    return base64.b32encode(msgspec.msgpack.encode(packed)).decode().rstrip("=").lower()


def selection_of(given: str) -> Selection:
    """Return the filters in an id. One that is mistyped has none, and then matches no theme."""
    code = given.strip().partition("-")[2].upper()
    try:
        packed = base64.b32decode(code + "=" * (-len(code) % 8))
        filters: dict[str, Any] = {
            _FILTERS[place]: value if place < 2 else str(value)
            for place, value in msgspec.msgpack.decode(packed, type=dict[int, Any]).items()
        }
        filters["rating"] = msgspec.json.decode(filters.get("rating", "[]"), type=list[int])
        return select(**filters)
    except (ValueError, IndexError, msgspec.DecodeError, UsageError):
        return select()
