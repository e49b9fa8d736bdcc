"""Snapshot lines that wait for a commit, on disk, so that a large sync stays small in memory."""

import os
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import SpooledTemporaryFile

_IN_MEMORY_BYTES = 1_000_000
_LENGTHS = 2**32


class Spool(Mapping[str, bytes | None]):
    """Lines by id. Past a megabyte they move to a nameless file in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=os.fspath(folder))  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        # A line's offset and length as one number, which takes a fifth of a tuple's room.
        self._places: dict[str, int | None] = {}
        self._end = 0

    def __setitem__(self, record_id: str, line: bytes | None) -> None:
        self._places[record_id] = None if line is None else self._end * _LENGTHS + len(line)
        if line is not None:
            self._file.seek(self._end)
            self._end += self._file.write(line)

    def __getitem__(self, record_id: str) -> bytes | None:
        if (place := self._places[record_id]) is None:
            return None
        self._file.seek(place // _LENGTHS)
        return self._file.read(place % _LENGTHS)

    def __contains__(self, record_id: object) -> bool:
        return record_id in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)
