"""Snapshots: sorted, byte-stable files of what an outside source holds, one record a line."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Container, Iterator, Mapping
from typing import BinaryIO

import msgspec

from cdp_index.store.records.events import FORMAT_VERSION, Id, Timestamp
from cdp_index.store.repo.sections import Visibility

_CONFLICT_MARKS = (b"<<<<<<<", b"=======", b">>>>>>>", b"|||||||")
_BLOCK_BYTES = 1 << 20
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


class Merged:
    """The lines of the snapshot `old` after `changes`: by id, a new line, or None to remove it.

    Both sides of a git conflict are joined. A line that cannot be read is kept, at the end.
    Only each line's place is held in memory, so `old` must stay open while they are read.
    """

    def __init__(
        self,
        old: BinaryIO,
        changes: Mapping[str, bytes | None],
        forgotten: Container[str],
        record: type[Record] = Record,
    ) -> None:
        self._records = msgspec.json.Decoder(record)
        self._old, self._changes, self._forgotten = old, changes, forgotten
        # By id: "<at><id> <length> <offset in old>", or the change's key in place of an offset.
        # As one string, it sorts as its line does and takes a third of a tuple's memory.
        self._best: dict[str, str] = {}
        self._unread: dict[bytes, None] = {}
        # In bytes, with a line feed after each line.
        self.size = self._old_size = 0
        for offset, line in _placed_lines(old):
            self._old_size += len(line) + 1
            self._add(line, str(offset), changes)
        for key, change in changes.items():
            if change:
                self._add(_narrowed(change), f"+{key}", ())
        self._order = sorted(self._best.values())
        self._best.clear()

    def __iter__(self) -> Iterator[bytes]:
        yield from map(self._line, self._order)
        yield from self._unread

    def is_unchanged(self) -> bool:
        """Say whether `old` has these lines already, whatever git did to their ends."""
        if self.size != self._old_size:
            return False
        lines = (line for _, line in _placed_lines(self._old))
        return all(new == next(lines, None) for new in self)

    def _add(self, line: bytes, place: str, outdated: Container[str]) -> None:
        try:
            head = _HEADS.decode(line)
        except (ValueError, RecursionError):
            if line.strip() and not line.startswith(_CONFLICT_MARKS):
                self._keep_unread(line)
            return
        if head.id in self._forgotten:
            return
        if head.v != FORMAT_VERSION:
            self._keep_unread(line)
        elif head.id not in outdated:
            if entry := self._best.get(head.id):
                rival = self._line(entry)
                ours, theirs = self._standing(line), self._standing(rival)
                is_valid, _, loser = min(ours, theirs)
                if not is_valid:
                    self._keep_unread(loser)
                if theirs >= ours:
                    return
                self.size -= len(rival) + 1
            self._best[head.id] = f"{head.at}{head.id} {len(line)} {place}"
            self.size += len(line) + 1

    def _standing(self, line: bytes) -> tuple[bool, str, bytes]:
        """Rank two lines with one id. A broken one must not push out the one that readers use."""
        try:
            return True, self._records.decode(line).updated_at, line
        except (ValueError, RecursionError):
            return False, "", line

    def _keep_unread(self, line: bytes) -> None:
        if line not in self._unread:
            self._unread[line] = None
            self.size += len(line) + 1

    def _line(self, entry: str) -> bytes:
        _, length, place = entry.split(" ", 2)
        if place.startswith("+"):
            return _narrowed(self._changes[place[1:]] or b"")
        self._old.seek(int(place))
        return self._old.read(int(length))


def _placed_lines(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Yield each line's offset and bytes. The caller may seek between lines."""
    file.seek(0)
    offset = len(BOM_UTF8) if file.read(len(BOM_UTF8)) == BOM_UTF8 else 0
    file.seek(offset)
    while block := file.read(_BLOCK_BYTES) + file.readline():
        for line in block.splitlines(keepends=True):
            yield offset, line.rstrip(b"\r\n")
            offset += len(line)
        file.seek(offset)


def _narrowed(line: bytes) -> bytes:
    """Escape emoji, since one of them makes Python hold a whole file at four bytes a letter."""
    if line.isascii():
        return line
    return _WIDE.sub(lambda found: json.dumps(found[0].decode())[1:-1].encode(), line)
