"""The records that only a model vouches for, and those of them that lost their source."""

from collections.abc import Callable

import msgspec

from cdp_index.knowledge.graph.commit import Commit
from cdp_index.knowledge.graph.events import Delete
from cdp_index.knowledge.graph.model import name_key
from cdp_index.store.index.view import View
from cdp_index.store.index.writer import Writer
from cdp_index.store.repo.sections import Visibility

# Says whether a document, by its id, still backs a quote in a record of this visibility.
IsBacked = Callable[[str, str, Visibility], bool]


class Stale(msgspec.Struct, frozen=True):
    """An inferred record whose document is gone, is now more guarded, or lost the quote."""

    id: str
    project: str
    visibility: Visibility
    item: str


def is_inferred_record(view: View, uuid: str) -> bool:
    """Say whether `uuid` is an inferred entity or relationship."""
    provenance = view.db.execute(
        """
        SELECT provenance FROM entities WHERE uuid = :id
        UNION ALL SELECT provenance FROM edges WHERE uuid = :id
        UNION ALL SELECT provenance FROM hyperedges WHERE uuid = :id
        """,
        {"id": uuid},
    ).get
    return bool(provenance == "inferred")


def known_type(commit: Commit, name: str, level: Visibility) -> str | None:
    """Return the one type that `name` has, so that a model's other word makes no duplicate."""
    view = msgspec.structs.replace(commit.view, audience=level)
    rows = view.db.execute(
        f"""
        SELECT DISTINCT type FROM entity_names CROSS JOIN entities ON id = entity_id
        WHERE folded = :name AND project_id = :project AND provenance != 'derived'
          AND {view.row_visible("entities")}
        """,
        {"name": name_key(name), "project": commit.project.slug},
    ).fetchall()
    return str(rows[0][0]) if len(rows) == 1 else None


def find_stale(view: View, stream: str, is_backed: IsBacked) -> list[Stale]:
    """Return the unbacked records from documents that `stream` logs, unless one was built on."""
    stale = _unbacked(view, "edges", stream, is_backed)
    leaving = {each.id for each in stale}
    for entity in _unbacked(view, "entities", stream, is_backed):
        held = view.db.execute(
            """
            WITH own (id) AS (SELECT id FROM entities WHERE uuid = :id)
            SELECT uuid FROM edges
            WHERE (source_id IN own OR target_id IN own) AND provenance != 'derived'
            UNION ALL SELECT uuid FROM observations
            WHERE entity_id IN own AND provenance != 'derived'
            UNION ALL SELECT role FROM hyperedge_members WHERE entity_id IN own
            """,
            {"id": entity.id},
        ).fetchall()
        if all(uuid in leaving for (uuid,) in held):
            stale.append(entity)
    return stale


def delete_stale(writer: Writer, stale: list[Stale]) -> None:
    """Delete these records from the graph. Their events stay."""
    commits: dict[tuple[str, Visibility], Commit] = {}
    for each in stale:
        fresh = Commit(writer, writer.projects.named(each.project))
        commit = commits.setdefault((each.project, each.visibility), fresh)
        commit.add(Delete(**writer.header(), target=each.id), each.visibility)
    for commit in commits.values():
        commit.write()


def _unbacked(view: View, table: str, stream: str, is_backed: IsBacked) -> list[Stale]:
    rows = view.db.execute(
        f"""
        SELECT record.uuid, record.project_id, record.visibility, record.item_id, quote
        FROM {table} AS record CROSS JOIN graph_quotes USING (uuid)
        WHERE record.provenance = 'inferred' AND {view.row_in_scope("record")}
          AND EXISTS (SELECT 1 FROM events WHERE subject = record.item_id AND stream = :stream)
          AND NOT EXISTS (
              SELECT 1 FROM events
              WHERE subject = record.uuid AND event_json ->> 'op' IN ('update', 'merge')
          )
        ORDER BY record.item_id, record.uuid
        """,
        {"stream": stream},
    )
    return [
        Stale(uuid, project, level, item)
        for uuid, project, level, item, quote in list(rows)
        if not is_backed(item, quote, level)
    ]
