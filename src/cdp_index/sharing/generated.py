"""The files that `export` and `report` wrote, noted in the local folder for `forget` to find."""

import hashlib
import mmap
import os
import re
from collections.abc import Collection
from pathlib import Path

from cdp_index.store.index.database import translating_errors
from cdp_index.store.records.files import replace_file
from cdp_index.store.repo.root import Repository, private_folder

DRAFT_PREFIX = "draft-"
_FOLDER = "generated"


def note_generated(repo: Repository, file: Path, digest: str) -> None:
    """Note that `file` is about to get content with this SHA-256."""
    private_folder(repo.local_dir)
    # The whole path finds another worktree's file, and the short one survives a moved checkout.
    fields = digest, str(file), repo.key_of(file)
    replace_file(_note_of(repo, file), b"\0".join(map(os.fsencode, fields)))


def noted_digest(repo: Repository, file: Path) -> str | None:
    """Return the SHA-256 of what was last generated at `file`, if anything was."""
    note = _note_of(repo, file)
    return note.read_bytes()[:64].decode(errors="replace") if note.exists() else None


def remove_holding(repo: Repository, ids: Collection[str]) -> list[str]:
    """Delete the generated files that hold any of these records, and return their paths.

    Every export and report prints a record's whole id beside its text, so the bytes decide.
    A path is from the repository's root, or absolute if it is outside.
    """
    if not ids:
        return []
    wanted = re.compile(b"|".join(re.escape(each.encode()) for each in ids))
    removed = set()
    with translating_errors(repo.local_dir):
        for note in (repo.local_dir / _FOLDER).glob("*.note"):
            for path in note.read_bytes().split(b"\0")[1:]:
                file = repo.root / os.fsdecode(path)
                if _holds(file, wanted):
                    file.unlink()
                    removed.add(repo.key_of(file))
        # A run that was killed leaves its draft behind.
        for draft in repo.local_dir.glob(f"{DRAFT_PREFIX}*/*"):
            if _holds(draft, wanted):
                draft.unlink()
    return sorted(removed)


def _holds(file: Path, wanted: re.Pattern[bytes]) -> bool:
    if not file.is_file() or not file.stat().st_size:
        return False
    with file.open("rb") as handle, mmap.mmap(handle.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return wanted.search(data) is not None


def _note_of(repo: Repository, file: Path) -> Path:
    name = hashlib.sha256(os.fsencode(file)).hexdigest()[:32]
    return repo.local_dir / _FOLDER / f"{name}.note"
