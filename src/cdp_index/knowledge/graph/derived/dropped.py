"""The graph's note of the items and source files that changed since it was last derived."""

from collections.abc import Iterable, Sequence

import apsw

from cdp_index.store.index.items import as_json

# A key of `meta`: the num of the last item that the graph has seen.
SEEN = "graph_seen"
# How the id of a source file starts in `graph_due`.
CODE_PREFIX = "code:"


def note_dropped(db: apsw.Connection, ids: Sequence[str]) -> None:
    """Queue the items with these ids for the next derivation."""
    db.execute(
        "INSERT OR IGNORE INTO dropped_items SELECT value FROM json_each(:ids)",
        {"ids": as_json(ids)},
    )


def note_changed_code(db: apsw.Connection, paths: Iterable[str]) -> None:
    """Queue the source files whose imports may have changed."""
    db.executemany(
        "INSERT OR IGNORE INTO graph_due VALUES (:source)",
        [{"source": CODE_PREFIX + path} for path in paths],
    )
