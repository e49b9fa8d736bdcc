"""What the hosts' readers share: which sessions are ours, a log's records, and their prose."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from io import BufferedIOBase
from pathlib import Path
from typing import Any

import msgspec

from cdp_index.errors import InputError
from cdp_index.store.records.secrets import masked
from cdp_index.store.records.text import well_formed
from cdp_index.store.repo.root import Repository

MAX_LINE_BYTES = 16_000_000
MAX_MESSAGE_CHARACTERS = 100_000

Record = dict[str, Any]

# Hosts wrap what they add to a user's turn in these.
_INJECTED = re.compile(
    r"<(system[-_]reminder|(?:local-)?command-[a-z]+|bash-(?:input|stdout|stderr)|ide_[a-z_]+"
    r"|task-notification|[a-z-]+-hook|(?:environment|session|hook)_context|user_instructions"
    r"|user_shell_command|turn_aborted|subagent_notification|skill|state_snapshot|INSTRUCTIONS)"
    r"(?: [^<>]{0,200})?>"
)


class Places:
    """The repository's worktrees, and the folders inside them."""

    def __init__(self, repo: Repository) -> None:
        roots = {repo.root}
        if common := repo.common_dir:
            if common.name == ".git":
                roots.add(common.parent)
            for link in common.glob("worktrees/*/gitdir"):
                with suppress(OSError):
                    marker = link.parent / os.fsdecode(link.read_bytes()).strip()
                    roots.add(marker.parent.resolve())
        self.roots = sorted(roots)
        self._known: dict[str, bool] = {}

    def holds(self, folder: str) -> bool:
        """Say whether a session in `folder`, which may be gone by now, worked here."""
        if folder not in self._known:
            self._known[folder] = os.path.isabs(folder) and self._is_inside(folder)
        return self._known[folder]

    def _is_inside(self, folder: str) -> bool:
        real = Path(os.path.realpath(folder))
        for place in (real, *real.parents):
            if place in self.roots:
                return True
            if os.path.lexists(place / ".git"):
                return False
        return False


class Message(msgspec.Struct, frozen=True):
    """One turn's prose, redacted, with its line in the log."""

    line: int
    role: str
    said_at: str | None
    text: str


class Cursor(msgspec.Struct):
    """How far a log has been read, and what its earlier records said."""

    position: int = 0
    line: int = 0
    digest: str = ""
    session: str | None = None
    # Whether the session was last in this repository; None until a record says.
    is_ours: bool | None = None
    skipped: int = 0
    first_skipped: int | None = None


class LogFile:
    """An open log. `cursor` moves only past complete lines."""

    def __init__(self, path: Path, file: BufferedIOBase) -> None:
        self.path, self.file, self.cursor = path, file, Cursor()
        self._hash = hashlib.sha256()

    def resume(self, cursor: Cursor) -> bool:
        """Go on from `cursor` if the bytes before it are unchanged, and say if they were."""
        seen, left = hashlib.sha256(), cursor.position
        while left and (block := self.file.read(min(left, 1 << 20))):
            seen.update(block)
            left -= len(block)
        if seen.hexdigest() != cursor.digest:
            self.file.seek(0)
            return False
        self.cursor, self._hash = cursor, seen
        return True

    def records(self) -> Iterator[Record]:
        """Yield each line's object. A line that is too long or not JSON is counted instead."""
        cursor = self.cursor
        while data := self.file.readline(MAX_LINE_BYTES):
            size, tail = len(data), data
            self._hash.update(data)
            while not tail.endswith(b"\n"):
                if not (tail := self.file.readline(MAX_LINE_BYTES)):
                    return  # The host is still writing this line.
                self._hash.update(tail)
                size += len(tail)
            cursor.position, cursor.line = cursor.position + size, cursor.line + 1
            cursor.digest = self._hash.hexdigest()
            if (record := decode(data) if size <= MAX_LINE_BYTES else None) is not None:
                yield record
            elif not data.isspace():
                cursor.skipped += 1
                cursor.first_skipped = cursor.first_skipped or cursor.line


def decode(data: bytes) -> Record | None:
    """Return the JSON object in `data`, if it is one."""
    try:
        # Not msgspec, which refuses the half of a surrogate pair that a cut string ends in.
        record = json.loads(data.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


@contextmanager
def open_log(path: Path) -> Iterator[LogFile]:
    """Open a log, which may be compressed."""
    if path.suffix != ".zst":
        with path.open("rb") as plain:
            yield LogFile(path, plain)
        return
    try:
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
    except ImportError:
        raise InputError("It is compressed.", "Install `cdp-index[zstd]` to read it.") from None
    try:
        with zstd.ZstdFile(path) as file:
            yield LogFile(path, file)
    except (zstd.ZstdError, EOFError):
        raise InputError("It is not a whole Zstandard file.", "Restore or delete it.") from None


def text_of(value: object) -> str | None:
    """Return a field that should be text, in a form that can be stored."""
    if not isinstance(value, str):
        return None
    return well_formed(value).replace("\0", " ")


def texts(content: object, *types: str | None) -> list[str]:
    """Return a turn's text, given as a string or as parts of which only `types` are prose."""
    parts = content if isinstance(content, list) else [content]
    found = (
        part.get("text")
        if isinstance(part, dict) and part.get("type") in types and not part.get("thought")
        else part
        for part in parts
    )
    return [text for each in found if (text := text_of(each))]


def message(line: int, role: str, time: object, parts: list[str]) -> Iterator[Message]:
    """Yield the turn if it has any prose. Every stored word passes through here."""
    if role == "user":
        parts = [_without_injected(part) for part in parts]
    if text := "\n".join(parts).replace("\r\n", "\n").strip():
        # Cut last, or half of a secret could go unrecognised.
        yield Message(
            line, role, _moment(time), masked(text, keep_lines=False)[:MAX_MESSAGE_CHARACTERS]
        )


def _without_injected(text: str) -> str:
    kept, done = [], 0
    unclosed: set[str] = set()
    for tag in _INJECTED.finditer(text):
        if tag.start() < done:
            continue
        closing = f"</{tag[1]}>"
        end = -1 if closing in unclosed else text.find(closing, tag.end())
        if end < 0 and tag.start() and text[tag.start() - 1] != "\n":
            # Within a sentence, it is a person naming the tag.
            unclosed.add(closing)
            continue
        kept.append(text[done : tag.start()])
        done = len(text) if end < 0 else end + len(closing)
    return "".join([*kept, text[done:]])


def _moment(value: object) -> str | None:
    try:
        moment = datetime.fromisoformat(value) if isinstance(value, str) else None
        return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if moment else None
    except (ValueError, OverflowError):
        return None
