"""Snapshots: sorted, byte-stable files of what an outside source holds, one record a line."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Container, Iterable, Mapping

import msgspec

from cdp_index.records.events import FORMAT_VERSION, Id, Timestamp
from cdp_index.repo.sections import Visibility

_CONFLICT_MARKS = (b"<<<<<<<", b"=======", b">>>>>>>", b"|||||||")
_WIDE = re.compile(rb"[\xf0-\xf4][\x80-\xbf]{3}")


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """What every line of a snapshot starts with. A subclass declares `kw_only=True`."""

    v: int
    id: Id
    # When it happened. Lines are sorted by this, so that a sync mostly adds to the end.
    at: Timestamp
    # When its content last changed. Of two lines with one id, the later wins.
    updated_at: Timestamp
    provider: str
    # The provider's name for the form or project that it came from.
    source: str
    visibility: Visibility

    def cursor(self) -> str | None:
        """Return the time up to which this record shows its source to be synced, if any."""
        return None


class _Head(msgspec.Struct, gc=False):
    v: int
    id: Id
    at: Timestamp
    updated_at: Timestamp


_HEADS = msgspec.json.Decoder(_Head)


def merged(
    content: bytes, changes: Mapping[str, bytes | None], forgotten: Container[str]
) -> list[bytes]:
    """Return the lines of a snapshot after `changes`: by id, a new line, or None to remove it.

    Both sides of a git conflict are joined. A line that cannot be read is kept, at the end.
    """
    best: dict[str, tuple[str, bytes, str]] = {}
    unread: dict[bytes, None] = {}

    def add(lines: Iterable[bytes], outdated: Container[str]) -> None:
        for line in lines:
            try:
                head = _HEADS.decode(line)
            except (ValueError, RecursionError):
                if line.strip() and not line.startswith(_CONFLICT_MARKS):
                    unread[line] = None
                continue
            if head.id in forgotten:
                continue
            if head.v != FORMAT_VERSION:
                unread[line] = None
            elif head.id not in outdated:
                entry = (head.updated_at, line, head.at)
                best[head.id] = max(entry, best.get(head.id, entry))

    add(content.removeprefix(BOM_UTF8).splitlines(), changes)
    add(map(_narrowed, filter(None, changes.values())), ())
    order = sorted(best, key=lambda record_id: (best[record_id][2], record_id))
    return [*(best[record_id][1] for record_id in order), *unread]


def _narrowed(line: bytes) -> bytes:
    """Escape emoji, since one of them makes Python hold the whole file at four bytes a letter."""
    if line.isascii():
        return line
    return _WIDE.sub(lambda found: json.dumps(found[0].decode())[1:-1].encode(), line)
