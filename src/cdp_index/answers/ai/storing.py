"""Putting what a model found in the graph, and taking out what has lost its source."""

import msgspec

from cdp_index.answers.ai.chat import ChatModel
from cdp_index.answers.ai.extraction import (
    Found,
    FoundEntity,
    FoundRelationship,
    find_graph,
    joined,
)
from cdp_index.answers.ai.quotes import Span, parts
from cdp_index.answers.ai.readings import STREAM
from cdp_index.knowledge.graph.batch import Batch, Recorded
from cdp_index.knowledge.graph.commit import Commit
from cdp_index.knowledge.graph.drafts import NewEntity, NewRelationship, edge_members
from cdp_index.knowledge.graph.events import Citation, Delete
from cdp_index.knowledge.graph.model import name_key
from cdp_index.store.index.access import Access
from cdp_index.store.index.view import View
from cdp_index.store.index.writer import Writer
from cdp_index.store.records.audiences import LEVELS, is_tracked
from cdp_index.store.records.secrets import masked
from cdp_index.store.repo.models import AiSettings
from cdp_index.store.repo.sections import Visibility


class ExtractedText(msgspec.Struct, frozen=True, kw_only=True):
    """What a text came to. `created` has the ids that are new to the graph."""

    entity_count: int
    relationship_count: int
    entities: list[FoundEntity]
    relationships: list[FoundRelationship]
    # The proposals that the text does not back, or that may not be written.
    rejected: int
    created: list[str]
    model: str
    warnings: list[str]


class Stale(msgspec.Struct, frozen=True):
    """An inferred record whose document is gone, is now more guarded, or lost the quote."""

    id: str
    project: str
    visibility: Visibility
    item: str


def extract_string(
    access: Access,
    model: ChatModel,
    settings: AiSettings,
    text: str,
    level: Visibility,
    *,
    dry_run: bool,
) -> ExtractedText:
    """Read every part of `text`, and only then write what it holds, as one batch."""
    each = parts(masked(text), settings.input_characters)
    found = joined([find_graph(model, part, settings, tracked=is_tracked(level)) for part in each])

    def write(writer: Writer) -> Recorded:
        return store_found(Commit(writer, access.current(writer.projects)), found, level, None)

    recorded = None if dry_run else access.write(write)
    return ExtractedText(
        entity_count=len(found.entities),
        relationship_count=len(found.relationships),
        entities=found.entities,
        relationships=found.relationships,
        rejected=found.rejected,
        created=recorded.created if recorded else [],
        model=model.name,
        warnings=recorded.warnings if recorded else [],
    )


def store_found(commit: Commit, found: Found, level: Visibility, item: str | None) -> Recorded:
    """Write `found` as inferred, citing the document `item` if there is one."""
    batch, ids = Batch(commit), {}
    for one in found.entities:
        entity = NewEntity(
            one.name,
            _known_type(commit, one.name, level) or one.type,
            visibility=level,
            provenance="inferred",
            source=Citation(item, one.line, one.name) if item else None,
        )
        ids[name_key(one.name)] = batch.add(entity)
    for link in found.relationships:
        source, target = ids[name_key(link.source)], ids[name_key(link.target)]
        # Two names may be aliases of one entity.
        if source != target:
            relationship = NewRelationship(
                link.type,
                edge_members(source, target),
                {} if item else {"quote": link.quote},
                visibility=level,
                provenance="inferred",
                source=Citation(item, link.line, link.quote) if item else None,
            )
            batch.relate(relationship)
    return batch.write()


def _known_type(commit: Commit, name: str, level: Visibility) -> str | None:
    """A model's other word for the type must not make a twin, and so an ambiguous name."""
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


def stale_records(view: View) -> list[Stale]:
    """Return the extracted records that lost their source, and that nobody has built on."""
    stale = _unbacked(view, "edges")
    leaving = {each.id for each in stale}
    for entity in _unbacked(view, "entities"):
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


def _unbacked(view: View, table: str) -> list[Stale]:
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
        {"stream": STREAM},
    )
    stale, loaded, source, guard = [], None, Span("", 1), 0
    for uuid, project, level, item, quote in list(rows):
        if item != loaded:
            sql = "SELECT body, visibility FROM knowledge_items WHERE id = :id"
            body, visibility = view.db.execute(sql, {"id": item}).get or ("", "public")
            loaded, source, guard = item, Span(masked(body), 1), LEVELS.index(visibility)
        if guard > LEVELS.index(level) or not source.find(quote):
            stale.append(Stale(uuid, project, level, item))
    return stale
