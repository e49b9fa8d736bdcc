"""The check before a read of the graph. With nothing changed it imports and writes nothing."""

import time

import apsw

from cdp_index.errors import BusyError
from cdp_index.knowledge.code.for_graph import any_source_moved
from cdp_index.knowledge.graph.derived.dropped import SEEN
from cdp_index.knowledge.graph.derived.sites import follow_sites
from cdp_index.knowledge.memory.freshness import refresh_evidence
from cdp_index.store.index.catch_up import Progress
from cdp_index.store.index.fresh import Index
from cdp_index.store.index.meta import get_meta, layout_stamp, set_meta
from cdp_index.store.repo.root import Repository


def refresh_graph(db: apsw.Connection, patience: float | None = None) -> bool:
    """Bring the derived rows in step with the index, and say whether that was done in time."""
    is_due = db.execute(
        """
        SELECT EXISTS (SELECT 1 FROM dropped_items) OR EXISTS (SELECT 1 FROM graph_due)
            OR (SELECT max(num) FROM knowledge_items) > :seen
        """,
        {"seen": int(get_meta(db, SEEN) or 0)},
    ).get
    if not is_due:
        return True
    from cdp_index.knowledge.graph.derived.update import update

    try:
        return update(db, None if patience is None else time.monotonic() + patience)
    except apsw.BusyError:
        return False


def for_any_read(repo: Repository, db: apsw.Connection, patience: float | None) -> bool:
    """Refresh what search depends on: evidence, and the graph once any of it is recorded."""
    is_recorded = db.execute(
        """
        SELECT EXISTS (SELECT 1 FROM entity_dependents) OR EXISTS (
            SELECT 1 FROM projects CROSS JOIN knowledge_items
            ON project_id = projects.id AND kind = 'entity'
        )
        """
    ).get
    if is_recorded:
        return with_graph(repo, db, patience)
    return refresh_evidence(repo, db, patience)


def with_graph(repo: Repository, db: apsw.Connection, patience: float | None) -> bool:
    """Refresh evidence and the graph, taking the code index as it stands."""
    is_fresh = refresh_evidence(repo, db, patience) & follow_sites(repo, db)
    return is_fresh & refresh_graph(db, patience)


def with_code(
    index: Index,
    repo: Repository,
    db: apsw.Connection,
    patience: float | None,
    progress: Progress | None = None,
) -> bool:
    """Refresh the code index too, if a source file, a folder or an ignore rule has changed."""
    # A new file shows in its folder's stamp, which the catch-up has just taken.
    layout = layout_stamp(db)
    is_fresh = True
    if any_source_moved(repo, db) or layout != get_meta(db, "graph_layout"):
        from cdp_index.knowledge.code.indexing import update

        try:
            update(index, db, progress)
            set_meta(db, "graph_layout", layout)
        except (BusyError, apsw.BusyError):
            is_fresh = False
    return with_graph(repo, db, patience) and is_fresh
