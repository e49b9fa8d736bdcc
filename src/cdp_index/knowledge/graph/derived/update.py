"""Following the index's changes, in short transactions that are safe to interrupt.

Every entity is placed before any edge is drawn, so the order of the files never matters.
"""

import time
from collections.abc import Sequence

import apsw

from cdp_index.knowledge.graph.derived.dropped import SEEN
from cdp_index.knowledge.graph.derived.mentions import any_names, update_names
from cdp_index.knowledge.graph.derived.sources import in_graph, read_facts, read_nodes
from cdp_index.knowledge.graph.derived.store import put_facts, put_nodes
from cdp_index.store.index.database import transaction
from cdp_index.store.index.items import as_json
from cdp_index.store.index.meta import get_meta, set_meta

# Sources in one transaction: few enough that other writers barely wait.
_BATCH = 5000


def update(db: apsw.Connection, deadline: float | None) -> bool:
    """Derive whatever is due, and say whether that was done by `deadline`.

    What has gone or become more guarded is always dealt with, so a late graph only lacks things.
    """
    while True:
        with transaction(db):
            if _follow_dropped(db):
                continue
            done = _follow_added(db) or _follow_due(db)
        if not done:
            return True
        if done == _BATCH and deadline is not None and time.monotonic() > deadline:
            return False


def _follow_dropped(db: apsw.Connection) -> int:
    rows = db.execute(
        "DELETE FROM dropped_items WHERE id IN (SELECT id FROM dropped_items LIMIT ?) RETURNING id",
        (_BATCH,),
    )
    if ids := [uuid for (uuid,) in rows]:
        # What they said goes now, with the links into any that changed its level.
        db.execute(
            """
            DELETE FROM edges WHERE provenance = 'derived' AND target_id IN (
                SELECT entities.id FROM json_each(:ids) CROSS JOIN entities ON uuid = value
                CROSS JOIN knowledge_items AS item ON item.id = value
                WHERE item.visibility != entities.visibility
            )
            """,
            {"ids": as_json(ids)},
        )
        put_facts(db, ids, [])
        _place(db, ids)
    return len(ids)


def _follow_added(db: apsw.Connection) -> int:
    seen = int(get_meta(db, SEEN) or 0)
    newest = db.execute("SELECT max(num) FROM knowledge_items").get or 0
    if newest <= seen:
        return 0
    found = db.execute(
        f"SELECT num, id FROM knowledge_items AS item WHERE num > ? AND {in_graph()}"
        " ORDER BY num LIMIT ?",
        (seen, _BATCH),
    )
    rows = list(found)
    set_meta(db, SEEN, str(rows[-1][0] if len(rows) == _BATCH else newest))
    if rows:
        _place(db, [uuid for _, uuid in rows])
    return len(rows)


def _follow_due(db: apsw.Connection) -> int:
    rows = db.execute(
        "DELETE FROM graph_due WHERE source IN (SELECT source FROM graph_due LIMIT ?)"
        " RETURNING source",
        (_BATCH,),
    )
    if sources := [source for (source,) in rows]:
        put_facts(db, sources, list(read_facts(db, sources)))
    return len(sources)


def _place(db: apsw.Connection, ids: Sequence[str]) -> None:
    """Bring these items' entities in line, and mark the sources that must be derived again."""
    found = list(read_nodes(db, ids))
    nodes = [node for node, _ in found]
    others = list(set(ids).difference(node.uuid for node in nodes))
    keys = put_nodes(db, ids, nodes)
    keys.update(f"item:{uuid}" for uuid in others)
    if others:
        update_names(db, others)
    has_names = any_names(db)
    db.execute(
        "INSERT OR IGNORE INTO graph_due SELECT value FROM json_each(?)",
        (as_json([node.uuid for node, may_say in found if may_say or has_names]),),
    )
    if db.execute("SELECT 1 FROM graph_wants LIMIT 1").get:
        db.execute(
            "INSERT OR IGNORE INTO graph_due SELECT source FROM graph_wants"
            " WHERE key IN (SELECT value FROM json_each(?))",
            (as_json(list(keys)),),
        )
