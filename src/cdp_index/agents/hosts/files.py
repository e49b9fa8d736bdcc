"""Reading a host's file safely, and remembering what removing our entries would not restore."""

import hashlib
import json
from pathlib import Path

import msgspec

from cdp_index.agents.hosts.entries import Entry, Instructions, JsonServer
from cdp_index.store.records.files import replace_file
from cdp_index.store.repo.root import Repository, private_folder

MAX_BYTES = 1_000_000
# Claude Code keeps its history of projects beside the user's servers.
MAX_USER_BYTES = 20_000_000
# What reading or editing a file that cannot be used raises.
FAULTS = (ValueError, OSError, RecursionError)


class _Undo(msgspec.Struct, frozen=True):
    """The splice that gives the earlier text, from the text with this digest."""

    digest: str
    start: int
    end: int
    text: str


def read_text(repo: Repository, entry: Entry, *, user: bool = False) -> str | None:
    """Return the text of an entry's file, BOM and line ends included, or None if there is none."""
    is_users_own = user or (isinstance(entry, JsonServer) and entry.own)
    limit = MAX_USER_BYTES if user else MAX_BYTES
    if not is_users_own and not repo.holds(entry.file):
        raise ValueError("a symbolic link leads out of the repository")
    if not entry.file.exists():
        if entry.file.is_symlink():
            raise ValueError("it is a symbolic link to nothing")
        return None
    if not entry.file.is_file() or entry.file.stat().st_size > limit:
        raise ValueError(f"it is not a regular file of at most {limit:,} bytes")
    text = entry.file.read_bytes().decode()
    if isinstance(entry, Instructions) and "\0" in text:
        raise ValueError("it is not UTF-8 text")
    return text


def reason(error: BaseException) -> str:
    """Word one of `FAULTS`."""
    if isinstance(error, UnicodeError):
        return "it is not UTF-8 text"
    if isinstance(error, json.JSONDecodeError):
        return f"it is not valid JSON at line {error.lineno}, column {error.colno} ({error.msg})"
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    return (error.strerror if isinstance(error, OSError) else None) or str(error)


def keep_undo(folder: Path, file: Path, before: str | None, stripped: str) -> None:
    """Note how `before` differs from `stripped`, as an empty `"hooks": {}` or file would."""
    record = _record(folder, file)
    if before is None or before == (stripped or None):
        record.unlink(missing_ok=True)
        return
    start = _shared_start(before, stripped)
    tail = _shared_start(before[start:][::-1], stripped[start:][::-1])
    undo = _Undo(_digest(stripped), start, len(stripped) - tail, before[start : len(before) - tail])
    private_folder(folder)
    replace_file(record, msgspec.json.encode(undo))


def restored(folder: Path, file: Path, stripped: str) -> str | None:
    """Return what a file held before our entries, or None if it is to go."""
    try:
        undo = msgspec.json.decode(_record(folder, file).read_bytes(), type=_Undo)
    except (OSError, msgspec.DecodeError):
        return stripped or None
    if undo.digest != _digest(stripped):
        return stripped or None
    return stripped[: undo.start] + undo.text + stripped[undo.end :]


def _shared_start(one: str, other: str) -> int:
    shorter = min(len(one), len(other))
    return next((at for at in range(shorter) if one[at] != other[at]), shorter)


def _record(folder: Path, file: Path) -> Path:
    return folder / "connect" / f"{_digest(str(file))[:32]}.json"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
