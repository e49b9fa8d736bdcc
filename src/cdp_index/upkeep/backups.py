"""Backing up and restoring an index that is in use."""

from pathlib import Path

from cdp_index.store.index import backup
from cdp_index.store.index.access import Access
from cdp_index.store.index.database import translating_errors
from cdp_index.store.index.fresh import WRITE_WAIT_SECONDS, Index


def back_up(access: Access, destination: Path | None) -> backup.Backup:
    """Catch up, and copy the index and the local folder."""
    repo, path = access.index.repo, access.index.store.path
    target = destination or backup.default_destination(repo)
    return access.read(lambda _: backup.backup(path, repo.local_dir, target))


def restore(index: Index, source: Path) -> backup.Restored:
    """Put a backup in place while no other process writes, and catch up from it."""
    with translating_errors(index.repo.root), index.store.lock(WRITE_WAIT_SECONDS):
        restored = backup.restore(index.store.path, index.repo.local_dir, source)
    index.use(lambda db: index.update(db, WRITE_WAIT_SECONDS))
    return restored
