"""The index's own bookkeeping."""

import os

import apsw

# Stamps are reduced by this prime, so that their sum is exact as a float.
_STAMP_MODULUS = 1_000_000_007


def get_meta(db: apsw.Connection, key: str) -> str | None:
    """Return a bookkeeping value, if it is set."""
    value: str | None = db.execute("SELECT value FROM meta WHERE key = :key", {"key": key}).get
    return value


def set_meta(db: apsw.Connection, key: str, value: str | None = None) -> None:
    """Set a bookkeeping value. Without one, set a token that no one has seen."""
    db.execute(
        "INSERT OR REPLACE INTO meta (key, value) VALUES (:key, :value)",
        {"key": key, "value": os.urandom(8).hex() if value is None else value},
    )


def drop_meta(db: apsw.Connection, key: str) -> None:
    """Remove a bookkeeping value."""
    db.execute("DELETE FROM meta WHERE key = :key", {"key": key})


def settings_stamp(db: apsw.Connection) -> str:
    """Return what changes whenever the indexed settings do."""
    rows = db.execute("SELECT path || hex(digest) FROM files WHERE role = 'settings' ORDER BY path")
    return ",".join(row for (row,) in rows)


def layout_stamp(db: apsw.Connection) -> str:
    """Return a value that changes with any folder, ignore rule or settings file."""
    stamp: str = db.execute(
        "SELECT count(*) || ' ' || total(stamp % :modulus) FROM files"
        " WHERE role IN ('folder', 'rules', 'git rules', 'git index', 'settings')",
        {"modulus": _STAMP_MODULUS},
    ).get
    return stamp


def listed_folders(db: apsw.Connection) -> list[str]:
    """Return the working tree's folders that git does not ignore, each ending in a slash."""
    return [path for (path,) in db.execute("SELECT path FROM files WHERE role = 'folder'")]
