"""Putting a generated file in place: whole or not at all, and never over a user's own."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from cdp_index.errors import RefusedError, UsageError
from cdp_index.knowledge.documents.loader import GENERATED_MARK
from cdp_index.sharing.generated import DRAFT_PREFIX, note_generated, noted_digest
from cdp_index.store.index.access import Access
from cdp_index.store.index.database import translating_errors
from cdp_index.store.index.exported import APPLICATION_ID
from cdp_index.store.index.scan import record_roots
from cdp_index.store.records.files import replace_file
from cdp_index.store.repo.root import Repository


def generate(access: Access, file: Path, write: Callable[[Path], None], *, force: bool) -> bool:
    """Give `file` what `write` puts at the path that it is handed. Say whether it changed."""
    repo, scratch = access.index.repo, access.index.store.cache_folder
    require_safe_place(access, file)
    if os.path.exists(f"{file}-wal"):
        raise RefusedError(
            f"{file} has a write-ahead log, so replacing it could damage it.",
            "Close the programs that have it open, or name another file.",
        )
    with translating_errors(file), TemporaryDirectory(dir=scratch, prefix=DRAFT_PREFIX) as folder:
        draft = Path(folder, "draft")
        write(draft)
        digest, old = _digest(draft), _digest(file) if file.exists() else None
        if old not in (None, digest) and not (force or _is_ours(repo, file, old)):
            raise RefusedError(
                f"{file} exists, and is not as cdp-index wrote it.",
                "Name another file, or pass --force to replace it.",
            )
        # The note goes first, so that no crash leaves a file that `forget` cannot find.
        note_generated(repo, file, digest)
        if old != digest:
            with draft.open("rb") as content:
                replace_file(file, iter(lambda: content.read(1 << 20), b""), scratch=scratch)
    return old != digest


def require_safe_place(access: Access, file: Path) -> None:
    """Refuse what is no file, and the folders where git and cdp-index keep their data."""
    repo = access.index.repo
    if os.path.exists(file) and not file.is_file():
        raise UsageError(f"{file} is not an ordinary file.", "Give the name of a file to write.")
    roots = record_roots(repo, access.index.loaders, access.projects())
    if (
        repo.key_of(file).startswith(tuple(root.prefix for root in roots))
        or file.is_relative_to(repo.local_dir)
        or (file.is_relative_to(repo.root) and not repo.holds(file))
    ):
        raise RefusedError(
            f"{file} is in a folder where git or cdp-index keeps its own data.",
            "Write it somewhere else.",
        )


def _is_ours(repo: Repository, file: Path, digest: str | None) -> bool:
    """Reports and databases say so themselves, so any clone can renew a committed one."""
    with file.open("rb") as content:
        head = content.read(100)
    return (
        digest == noted_digest(repo, file)
        or head.startswith(GENERATED_MARK.encode())
        or (head.startswith(b"SQLite format 3") and head[68:72] == APPLICATION_ID.to_bytes(4))
    )


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
