"""Ridding an index of the traces of forgotten records, and telling whether one still has any."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

import apsw

from cdp_index.store.index.database import BUSY_MS, transaction
from cdp_index.store.index.items import as_json, rebuild_words
from cdp_index.store.index.meta import set_meta

# With a record's id, a key of `meta`: this index has been scrubbed of that record.
_SCRUBBED = "scrubbed:"


def scrub_index(db: apsw.Connection, ids: Iterable[str]) -> list[str]:
    """Leave no byte of deleted rows. Return the index's file if a reader kept that from it."""
    with transaction(db):
        # FTS5 deletes by adding a note, which holds the words once more.
        rebuild_words(db)
    db.execute("VACUUM")
    if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").get[0]:
        return [db.filename]
    with transaction(db):
        for record_id in ids:
            set_meta(db, _SCRUBBED + record_id)
    return []


def index_holds(file: Path, ids: Sequence[str], lines: re.Pattern[bytes]) -> bool:
    """An index that knows of a record counts until it is scrubbed, as free pages may too."""
    if not os.path.isfile(file):
        return False
    try:
        with closing(apsw.Connection(str(file), flags=apsw.SQLITE_OPEN_READONLY)) as db:
            db.set_busy_timeout(BUSY_MS)
            rows = db.execute(
                """
                SELECT event_json, :scrubbed || subject IN (SELECT key FROM meta) FROM events
                WHERE subject IN (SELECT value FROM json_each(:ids))
                UNION ALL SELECT record_json, 0 FROM snapshot_lines
                WHERE subject IN (SELECT value FROM json_each(:ids))
                """,
                {"ids": as_json(ids), "scrubbed": _SCRUBBED},
            )
            return any(not is_clean or lines.search(line.encode()) for line, is_clean in rows)
    except apsw.Error:
        return True


def roles_of(db: apsw.Connection, paths: Sequence[str]) -> dict[str, str]:
    """Return the name of the loader that read each of these files."""
    rows = db.execute(
        "SELECT path, role FROM files WHERE path IN (SELECT value FROM json_each(:paths))",
        {"paths": as_json(paths)},
    )
    return dict(rows)
