"""Telling from git's own files, without starting git, whether HEAD's history has moved."""

import hashlib
import os
from pathlib import Path

from cdp_index.store.index.stamps import stamp
from cdp_index.store.repo.root import Repository

# As in git.
_MOST_SYMBOLIC_REFS = 5


def head_stamp(repo: Repository) -> str:
    """Summarise all that decides which commits are HEAD's ancestors, and if they can be read."""
    if repo.git_dir is None or repo.common_dir is None:
        return ""
    refs = [_content(repo.git_dir / "HEAD")]
    while refs[-1].startswith(b"ref: refs/") and len(refs) <= _MOST_SYMBOLIC_REFS:
        name = os.fsdecode(refs[-1].removeprefix(b"ref: ").strip())
        refs.append(b"" if ".." in name or "\0" in name else _content(repo.common_dir / name))
    packed = None if refs[-1] else stamp(repo.common_dir / "packed-refs")
    tables = [_content(each / "reftable/tables.list") for each in (repo.git_dir, repo.common_dir)]
    parts = refs, packed, tables, stamp(repo.common_dir / "shallow"), _has_git()
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def shallow_commits(repo: Repository) -> list[str]:
    """Return the commits whose parents a shallow clone lacks."""
    listed = _content(repo.common_dir / "shallow") if repo.common_dir else b""
    return sorted(listed.decode(errors="replace").split())


def is_partial(repo: Repository) -> bool:
    """Say whether this is a partial clone, which may lack the contents of old files."""
    return bool(repo.common_dir and any(repo.common_dir.glob("objects/pack/*.promisor")))


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes() if file.is_file() else b""
    except OSError:
        return b""


def _has_git() -> bool:
    name = "git.exe" if os.name == "nt" else "git"
    return any(os.access(os.path.join(folder, name), os.X_OK) for folder in os.get_exec_path())
