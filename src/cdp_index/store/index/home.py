"""Keeping a plain folder's private data with it when it moves or becomes a git repository.

That data is filed under the folder's path. A note in the user's data directory says which folder
was at that path: its inode, which a copy does not share, and, since inodes are reused, its time
of birth or a random token in its index folder. Nothing in a folder names a path to take from.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from cdp_index.store.index.lock import file_lock
from cdp_index.store.repo.root import INDEX_FOLDER, Repository, data_folder, private_folder

_TOKEN_NAME = "home"
_TOKEN_BYTES = 16


class _Note(msgspec.Struct, frozen=True):
    """Which folder the data that is filed under `root` belongs to."""

    # Bytes, since a path need not be valid text.
    root: bytes
    inode: int
    # 0 where the file system does not say.
    born: int
    token: str
    # The tokens of the folder that this one was copied from, and of the one whose path it took.
    related: tuple[str, ...] = ()

    @property
    def repo(self) -> Repository:
        return Repository(Path(os.fsdecode(self.root)))


def settle(repo: Repository) -> None:
    """Bring along the private data that this very folder had elsewhere, and nobody else's."""
    if repo.git_dir:
        if os.path.lexists(_token_file(repo)) or not repo.local_dir.exists():
            _settle_in_git(repo)
        return
    note = _read(_note_file(repo))
    if note and note.token == _token(repo) and note.inode == repo.root.stat().st_ino:
        return
    try:
        private_folder(_notes_folder())
    except OSError:
        # A user without a data directory can still read.
        return
    with file_lock(_notes_folder() / "homes.lock", 30):
        _settle_plain(repo)


def left_behind(repo: Repository) -> list[Path]:
    """Return the local folders that may be this folder's, but could not be proved or merged."""
    own = _read(_note_file(repo))
    related = own.related if own and not repo.git_dir else ()
    others = [note.repo for note in _notes() if note.token in related]
    folders = [other.local_dir for other in others if not other.root.exists()]
    folders += [Repository(repo.root).local_dir] if repo.git_dir else []
    return [
        folder
        for folder in folders
        if any(folder.glob("private/**/*.ndjson")) or (folder / "sessions.sqlite").exists()
    ]


def _settle_plain(repo: Repository) -> None:
    inode, born, token = repo.root.stat().st_ino, _born(repo.root), _token(repo)
    note, related = _read(_note_file(repo)), [token]
    # The token alone will do in place: a folder that was restored or mounted again has new inodes.
    if note and note.token != token and (note.inode, note.born) != (inode, born):
        aside = Repository(repo.root.with_name(f"{repo.root.name}.{note.token[:8]}"))
        _move(note.repo, aside)
        _write(msgspec.structs.replace(note, root=os.fsencode(aside.root)))
        related.append(note.token)
        note = None
    if note is None and (note := _earlier(repo)):
        _move(note.repo, repo)
    note = note or _Note(b"", 0, 0, os.urandom(_TOKEN_BYTES).hex(), tuple(filter(None, related)))
    _write(msgspec.structs.replace(note, root=os.fsencode(repo.root), inode=inode, born=born))
    # A read-only folder, or one that was never indexed, has no place for it.
    with suppress(OSError):
        if not _token_file(repo).parent.is_symlink():
            _token_file(repo).unlink(missing_ok=True)
            _token_file(repo).write_text(note.token)


def _settle_in_git(repo: Repository) -> None:
    assert repo.common_dir is not None
    if not _notes_folder().parent.is_dir() or not os.access(repo.common_dir, os.W_OK):
        return
    if not (_earlier(repo) or _predates_notes(repo)):
        return
    with file_lock(private_folder(_notes_folder()) / "homes.lock", 30):
        if note := _earlier(repo):
            _move(note.repo, repo)
        elif _predates_notes(repo):
            _move(Repository(repo.root), repo)
        if _token(repo):
            _token_file(repo).unlink()


def _earlier(repo: Repository) -> _Note | None:
    """Return the note of this very folder, under whatever path."""
    inode, token = repo.root.stat().st_ino, _token(repo)
    for note in _notes():
        is_same = note.inode == inode and (
            note.token == token or (note.born and note.born == _born(repo.root))
        )
        # One folder can be mounted at two paths, and a snapshot of a disk repeats its inodes.
        if is_same and (note.repo.root == repo.root or _inode(note.repo.root) != inode):
            return note
    return None


def _predates_notes(repo: Repository) -> bool:
    """Say whether a release that kept no notes indexed this folder before it had git."""
    plain = Repository(repo.root)
    try:
        # A clone that took over the path was first indexed after the data was last written.
        indexed = (repo.root / INDEX_FOLDER / ".gitignore").stat().st_mtime
        return indexed <= plain.local_dir.stat().st_mtime and not _note_file(plain).exists()
    except OSError:
        return False


def _move(old: Repository, new: Repository) -> None:
    """Refile everything. The note goes last, so that a run that was killed is finished later."""
    for source, target in zip(_belongings(old), _belongings(new), strict=True):
        if source.exists():
            private_folder(target.parent)
            _merge(source, target)
    _note_file(old).unlink(missing_ok=True)


def _belongings(repo: Repository) -> list[Path]:
    from cdp_index.store.repo.trust import approvals_folder, transcripts_consent
    from cdp_index.store.repo.workspace import manifest_path

    return [repo.local_dir, approvals_folder(repo), manifest_path(repo), transcripts_consent(repo)]


def _merge(source: Path, target: Path) -> None:
    """Move what `target` lacks, and leave the rest where it is."""
    import shutil

    if not target.exists():
        # Between disks a move is a copy, which must not be taken for whole if it is cut short.
        draft = target.with_name(f"{target.name}.arriving")
        try:
            source.rename(target)
        except OSError:
            if source.is_dir():
                shutil.copytree(source, draft, dirs_exist_ok=True)
                draft.rename(target)
                shutil.rmtree(source)
            else:
                shutil.move(source, target)
    elif source.is_dir():
        # A database's log must never be paired with another database.
        taken = {each.name for each in target.iterdir() if each.is_file()}
        for each in list(source.iterdir()):
            if each.name.removesuffix("-wal").removesuffix("-shm") not in taken:
                _merge(each, target / each.name)
        with suppress(OSError):
            source.rmdir()


def _notes_folder() -> Path:
    return data_folder() / "homes"


def _note_file(repo: Repository) -> Path:
    return _notes_folder() / f"{Repository(repo.root).identity[:32]}.json"


def _notes() -> Iterator[_Note]:
    return filter(None, map(_read, sorted(_notes_folder().glob("*.json"))))


def _read(file: Path) -> _Note | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=_Note)
    except (OSError, msgspec.DecodeError):
        return None


def _write(note: _Note) -> None:
    file = _note_file(note.repo)
    draft = file.with_suffix(".draft")
    draft.write_bytes(msgspec.json.encode(note))
    draft.replace(file)


def _token_file(repo: Repository) -> Path:
    return repo.root / INDEX_FOLDER / _TOKEN_NAME


def _token(repo: Repository) -> str:
    file = _token_file(repo)
    with suppress(OSError):
        if not file.is_symlink() and file.is_file() and file.stat().st_size == 2 * _TOKEN_BYTES:
            return file.read_text("ascii", "replace")
    return ""


def _inode(folder: Path) -> int | None:
    try:
        return folder.stat().st_ino
    except OSError:
        return None


def _born(folder: Path) -> int:
    """Return when a folder was made, in nanoseconds. A rename keeps that, and a copy cannot."""
    if seconds := getattr(folder.stat(), "st_birthtime", 0):
        return int(seconds * 1e9)
    import ctypes
    import struct

    # Linux tells it only through statx(2), which Python does not wrap.
    cwd, wants_birth, birth_offset = -100, 0x800, 80
    found = ctypes.create_string_buffer(256)
    with suppress(AttributeError, OSError, TypeError):
        failed = ctypes.CDLL(None).statx(cwd, os.fsencode(folder), 0, wants_birth, found)
        if not failed and struct.unpack_from("I", found)[0] & wants_birth:
            whole, nanoseconds = struct.unpack_from("qI", found, birth_offset)
            return int(whole * 10**9 + nanoseconds)
    return 0
