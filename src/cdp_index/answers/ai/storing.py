"""Putting what a model found in the graph, and taking out what has lost its source."""

from functools import lru_cache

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
from cdp_index.knowledge.graph.events import Citation
from cdp_index.knowledge.graph.inferred import Stale, find_stale, known_type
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
            known_type(commit, one.name, level) or one.type,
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


def stale_records(view: View) -> list[Stale]:
    """Return the extracted records that lost their source, and that nobody has built on."""

    # Records come grouped by their document.
    @lru_cache(maxsize=1)
    def source(item: str) -> tuple[Span, int]:
        sql = "SELECT body, visibility FROM knowledge_items WHERE id = :id"
        body, visibility = view.db.execute(sql, {"id": item}).get or ("", "public")
        return Span(masked(body), 1), LEVELS.index(visibility)

    def is_backed(item: str, quote: str, level: Visibility) -> bool:
        text, guard = source(item)
        return guard <= LEVELS.index(level) and text.find(quote) is not None

    return find_stale(view, STREAM, is_backed)
