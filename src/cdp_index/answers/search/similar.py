"""The recorded entities or relationships that are nearest to some text, or to one of them."""

import re
from typing import TYPE_CHECKING, Literal

from cdp_index.answers.search.engine import search
from cdp_index.answers.search.results import Filters
from cdp_index.errors import UsageError
from cdp_index.knowledge.graph.finding import Similar, SimilarMatch
from cdp_index.knowledge.graph.model import (
    Entity,
    find_entity,
    find_relationship,
    read_entities,
    read_relationships,
)
from cdp_index.store.index.view import View

if TYPE_CHECKING:
    from cdp_index.store.vectors.facade import Vectors

Kind = Literal["entity", "relationship"]
_LIKE_CHARS = 2000


def similar(
    view: View,
    vectors: "Vectors",
    kind: Kind,
    *,
    query: str | None,
    like: str | None,
    types: tuple[str, ...],
    limit: int,
) -> Similar:
    """Search one kind of record for `query`, or for the words of the record `like`."""
    if (query is None) == (like is None):
        raise UsageError("Give a query or `like`, and not both.", f"`like` names one {kind}.")
    own, text = (None, query or "") if like is None else _words_of(view, kind, like)
    found = search(view, vectors, text, limit=limit, filters=Filters((kind,), types, without=own))
    matches = [_match(view, kind, hit.id, hit.score) for hit in found.hits]
    return Similar(matches, found.mode, found.pending, found.confident, found.stale, found.notice)


def _match(view: View, kind: Kind, reference: str, score: float = 0) -> SimilarMatch:
    if kind == "entity":
        num = find_entity(view, reference)
        return SimilarMatch(score, entity=read_entities(view, [num], whole=True)[num])
    num = find_relationship(view, reference)
    return SimilarMatch(score, relationship=read_relationships(view, [num])[num])


def _words_of(view: View, kind: Kind, reference: str) -> tuple[str, str]:
    found = _match(view, kind, reference)
    record = found.entity or found.relationship
    assert record is not None
    text = view.db.execute(
        "SELECT concat_ws(char(10), title, body) FROM knowledge_items WHERE id = :id",
        {"id": record.id},
    ).get
    if text is None:
        # A derived record has no item of its own.
        named = (record,) if isinstance(record, Entity) else record.members
        text = " ".join([*(each.name or "" for each in named), record.type])
    # Quotes and leading dashes are a query's syntax, and a record's words are only words.
    return record.id, re.sub(r'["“”]|(?<!\S)-+', " ", text[:_LIKE_CHARS])
