"""Remembering which other paths, such as sidecars, each file's rows depend on."""

from collections.abc import Iterable, Mapping, Sequence

import apsw

from cdp_index.store.index.items import as_json
from cdp_index.store.index.listing import COMPANION
from cdp_index.store.index.meta import set_meta
from cdp_index.store.index.stamps import UNSETTLED


def dependents(db: apsw.Connection, companions: Iterable[str]) -> dict[str, str]:
    """Return the files, with their roles, that must be read again when `companions` change."""
    rows = db.execute(
        """
        SELECT DISTINCT files.path, files.role FROM companions JOIN files USING (path)
        WHERE companion IN (SELECT value FROM json_each(:companions)) ORDER BY files.path
        """,
        {"companions": as_json(list(companions))},
    )
    return dict(rows)


def replace_companions(
    db: apsw.Connection,
    paths: Sequence[str],
    pairs: Sequence[tuple[str, str]],
    stamps: Mapping[str, int],
) -> None:
    """Make `pairs` of file and companion all that `paths` depend on."""
    old = db.execute(
        "DELETE FROM companions WHERE path IN (SELECT value FROM json_each(:paths))"
        " RETURNING companion",
        {"paths": as_json(paths)},
    ).fetchall()
    if not old and not pairs:
        return
    db.executemany("INSERT OR IGNORE INTO companions (path, companion) VALUES (?, ?)", pairs)
    new = {companion for _, companion in pairs}
    # A known companion's stamp may not advance until all of its dependents have been read.
    db.executemany(
        """
        INSERT INTO files (path, role, stamp) VALUES (?1, ?2, ?3)
        ON CONFLICT (path) DO UPDATE SET stamp = ?4 WHERE role = ?2 AND stamp != ?3
        """,
        [(path, COMPANION, stamps[path], UNSETTLED) for path in sorted(new)],
    )
    before = {str(companion) for (companion,) in old}
    db.execute(
        """
        DELETE FROM files WHERE role = :role AND path IN (SELECT value FROM json_each(:paths))
          AND NOT EXISTS (SELECT 1 FROM companions WHERE companion = files.path)
        """,
        {"role": COMPANION, "paths": as_json(sorted(before - new))},
    )
    if new - before:
        # Running watches must learn of the new paths.
        set_meta(db, "layout")
