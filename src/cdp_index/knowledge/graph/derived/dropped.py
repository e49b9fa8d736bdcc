"""The graph's note of the items that went, or were replaced, since it was last derived."""

from collections.abc import Sequence

import apsw

from cdp_index.store.index.items import as_json


def note_dropped(db: apsw.Connection, ids: Sequence[str]) -> None:
    """Queue the items with these ids for the next derivation."""
    db.execute(
        "INSERT OR IGNORE INTO dropped_items SELECT value FROM json_each(:ids)",
        {"ids": as_json(ids)},
    )
