"""Copying the index and the local folder to a checksummed folder, and back."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import apsw
import msgspec

from cdp_index.errors import InputError, RefusedError, StorageError, TooNewError
from cdp_index.store.index import copies
from cdp_index.store.index.access import Access
from cdp_index.store.index.database import (
    BUSY_MS,
    DAMAGE,
    MIGRATIONS,
    connect,
    reset,
    translating_errors,
)
from cdp_index.store.index.fresh import WRITE_WAIT_SECONDS, Index
from cdp_index.store.records.times import timestamp
from cdp_index.store.repo.root import APP, INDEX_NAME, Repository, private_folder

FORMAT_VERSION = 1
MANIFEST_NAME = "manifest.json"

_LOCAL = "local/"
# In the local folder: a note of each backup, and what each restore replaced. Never copied.
_BACKUPS = "backups"
# Turning transcripts off must leave no copy of their index.
_TRANSIENT = (".sqlite-wal", ".sqlite-shm", ".sqlite-journal", ".lock", "transcripts.sqlite")
_OTHER_BACKUP = "Nothing was changed. Restore from another backup."


class Backup(msgspec.Struct, frozen=True):
    """A finished backup: its folder, and how many files and bytes it holds."""

    path: str
    files: int
    bytes: int


class Restored(msgspec.Struct, frozen=True):
    """A finished restore. `previous` is a backup of what it replaced, if there was anything."""

    path: str
    files: int
    bytes: int
    created_at: str
    previous: str | None


class KnownBackup(msgspec.Struct, frozen=True):
    """Where and when a backup was made. It may have been moved or deleted since."""

    path: str
    created_at: str


class _Entry(msgspec.Struct, frozen=True):
    path: str
    bytes: int
    sha256: str


class _Versioned(msgspec.Struct, frozen=True):
    version: int


class _Manifest(_Versioned, frozen=True):
    created_at: str
    files: list[_Entry]


def back_up(access: Access, destination: Path | None) -> Backup:
    """Catch up, and copy the index and the local folder."""
    repo, path = access.index.repo, access.index.store.path
    target = destination or _default_destination(repo)
    return access.read(lambda _: _save(path, repo.local_dir, target))


def restore(index: Index, source: Path) -> Restored:
    """Put a backup in place while no other process writes, and catch up from it."""
    with translating_errors(index.repo.root), index.store.lock(WRITE_WAIT_SECONDS):
        restored = _put_back(index.store.path, index.repo.local_dir, source)
    index.use(lambda db: index.update(db, WRITE_WAIT_SECONDS))
    return restored


def known_backups(local_dir: Path) -> list[KnownBackup]:
    """Return every backup made or restored here, oldest first."""
    found = []
    for note in (local_dir / _BACKUPS).glob("*.json"):
        # A note cut short by a crash must not hide the others.
        with suppress(msgspec.DecodeError):
            found.append(msgspec.json.decode(note.read_bytes(), type=KnownBackup))
    return sorted(found, key=lambda known: (known.created_at, known.path))


def _save(index_path: Path, local_dir: Path, destination: Path) -> Backup:
    """Copy the index and the local folder to `destination`, a new or empty folder."""
    destination = destination.resolve()
    with translating_errors(destination):
        if any(destination.is_relative_to(own.resolve()) for own in (local_dir, index_path.parent)):
            raise RefusedError(
                f"{destination} is inside a folder that is being backed up.", "Choose another."
            )
        if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
            raise RefusedError(f"{destination} already exists.", "Give the name of a new folder.")
        files = {INDEX_NAME: index_path} if index_path.exists() else {}
        files |= {
            _LOCAL + file.relative_to(local_dir).as_posix(): file
            for file in _local_files(local_dir)
        }
        return _write(files, destination, local_dir, keep_damaged=False)


def _put_back(index_path: Path, local_dir: Path, source: Path) -> Restored:
    """Put a backup's files back, keeping local files that it lacks."""
    source = source.resolve()
    with translating_errors(source):
        manifest = _read_manifest(source)
        targets = {
            entry.path: _target(entry.path, index_path, local_dir) for entry in manifest.files
        }
        for entry in manifest.files:
            _verify(source, entry)
        previous = None
        if replaced := {name: file for name, file in targets.items() if file.exists()}:
            name = f"before-restore-{timestamp().replace(':', '')}"
            folder = private_folder(local_dir).resolve() / _BACKUPS / name
            previous = _write(replaced, folder, local_dir, keep_damaged=True).path
        _note(local_dir, KnownBackup(str(source), manifest.created_at))
    for name, target in targets.items():
        with translating_errors(target):
            private_folder(target.parent)
            (_restore_database if name.endswith(".sqlite") else _replace)(source / name, target)
    size = sum(entry.bytes for entry in manifest.files)
    return Restored(str(source), len(targets), size, manifest.created_at, previous)


def _default_destination(repo: Repository) -> Path:
    """Name a new folder in the user's data directory, where it outlives the clone."""
    import platformdirs

    folder = platformdirs.user_data_path(APP, appauthor=False) / "backups"
    return folder / f"{repo.name[:40]}-{timestamp().replace(':', '')}"


def _local_files(folder: Path, *, top: bool = True) -> Iterator[Path]:
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if path.name.endswith(_TRANSIENT) or (top and path.name in (_BACKUPS, copies.FOLDER)):
            continue
        if path.is_symlink():
            raise RefusedError(f"{path} is a symbolic link.", "Replace it with what it links to.")
        if path.is_dir():
            yield from _local_files(path, top=False)
        elif path.is_file():
            yield path


def _write(files: dict[str, Path], folder: Path, local_dir: Path, *, keep_damaged: bool) -> Backup:
    """Fill `folder`. The manifest comes last, so an interrupted backup is never restored."""
    private_folder(folder).chmod(0o700)
    try:
        (folder / ".gitignore").write_bytes(b"*\n")
        entries = []
        for name, file in files.items():
            copy = folder / name
            private_folder(copy.parent)
            if _copy(file, copy, keep_damaged):
                entries.append(_Entry(name, copy.stat().st_size, _sha256(copy)))
        manifest = _Manifest(FORMAT_VERSION, timestamp(), entries)
        (folder / MANIFEST_NAME).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))
        _settle(folder / MANIFEST_NAME)
        _note(local_dir, KnownBackup(str(folder), manifest.created_at))
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return Backup(str(folder), len(entries), sum(entry.bytes for entry in entries))


def _copy(file: Path, copy: Path, keep_damaged: bool) -> bool:
    """Copy one file, and say whether the copy can be restored."""
    if not file.name.endswith(".sqlite"):
        shutil.copyfile(file, copy)
    else:
        with translating_errors(file):
            try:
                _vacuum(file, copy)
            except DAMAGE:
                if not keep_damaged:
                    raise
                copy.unlink(missing_ok=True)
                for ending in ("", "-wal"):
                    with suppress(FileNotFoundError):
                        shutil.copyfile(f"{file}{ending}", f"{copy}.damaged{ending}")
                return False
    _settle(copy)
    return True


def _vacuum(file: Path, copy: Path) -> None:
    # Unlike a copy of the pages, this leaves out deleted text that lingers in free ones.
    with closing(apsw.Connection(str(file), flags=apsw.SQLITE_OPEN_READWRITE)) as db:
        db.set_busy_timeout(BUSY_MS)
        db.execute("VACUUM INTO :copy", {"copy": str(copy)})


def _settle(file: Path) -> None:
    """Make `file` private, and put it on the disk."""
    file.chmod(0o600)
    with file.open("rb+") as stream:
        os.fsync(stream.fileno())


def _sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _note(local_dir: Path, known: KnownBackup) -> None:
    text = msgspec.json.encode(known)
    folder = private_folder(private_folder(local_dir) / _BACKUPS)
    (folder / f"{hashlib.sha256(text).hexdigest()[:16]}.json").write_bytes(text)


def _read_manifest(source: Path) -> _Manifest:
    file = source / MANIFEST_NAME
    if not file.is_file():
        raise InputError(
            f"{source} is not a finished backup: it has no {MANIFEST_NAME}.",
            "Give a folder that `cdp-index backup` made.",
        )
    text = file.read_bytes()
    try:
        if msgspec.json.decode(text, type=_Versioned).version > FORMAT_VERSION:
            raise _too_new(source)
        return msgspec.json.decode(text, type=_Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{file} is damaged: {error}.", _OTHER_BACKUP) from None


def _target(name: str, index_path: Path, local_dir: Path) -> Path:
    """Return the live file that the manifest's `name` stands for."""
    if name == INDEX_NAME:
        return index_path
    parts = name.replace("\\", "/").split("/")
    if name.startswith(_LOCAL) and "\0" not in name and not {"", ".", ".."} & set(parts):
        target = local_dir / name.removeprefix(_LOCAL)
        own = parts[1].lower() == _BACKUPS or name.lower().endswith(_TRANSIENT)
        if not own and target.resolve().is_relative_to(local_dir.resolve()):
            return target
    raise RefusedError(f"The manifest names {name!r}, which no backup may hold.", _OTHER_BACKUP)


def _verify(source: Path, entry: _Entry) -> None:
    file = source / entry.path
    if not file.resolve().is_relative_to(source):
        raise RefusedError(f"{file} is a link that leaves the backup.", _OTHER_BACKUP)
    if not file.is_file():
        raise InputError(f"{file} is missing.", _OTHER_BACKUP)
    if file.stat().st_size != entry.bytes or _sha256(file) != entry.sha256:
        raise InputError(f"{file} does not match its checksum.", _OTHER_BACKUP)
    if not entry.path.endswith(".sqlite"):
        return
    try:
        with closing(_open_copy(file)) as db:
            sound = db.execute("PRAGMA quick_check(1)").get == "ok"
            if sound and entry.path == INDEX_NAME:
                newest = max(MIGRATIONS.glob("*.sql"))
                if db.execute("SELECT max(version) FROM migrations").get > int(newest.name[:4]):
                    raise _too_new(source)
    except (*DAMAGE, apsw.SQLError):
        sound = False
    if not sound:
        raise InputError(f"{file} is not a sound database.", _OTHER_BACKUP)


def _open_copy(file: Path) -> apsw.Connection:
    # Immutable, so that SQLite reads just the bytes that were verified, and writes nothing.
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    return apsw.Connection(f"{file.as_uri()}?immutable=1", flags=flags)


def _restore_database(copy: Path, target: Path) -> None:
    """Write through SQLite, since a renamed file would be paired with the old one's WAL."""

    def write() -> None:
        with (
            closing(_open_copy(copy)) as saved,
            closing(connect(target, durable=True)) as live,
            live.backup("main", saved, "main") as copying,
        ):
            copying.step()

    try:
        write()
    except DAMAGE:
        reset(target)
        write()


def _replace(copy: Path, target: Path) -> None:
    partial = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        shutil.copyfile(copy, partial)
        _settle(partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _too_new(source: Path) -> StorageError:
    return TooNewError(
        f"{source} was made by a newer release of cdp-index.",
        "Upgrade cdp-index; nothing was changed.",
    )
