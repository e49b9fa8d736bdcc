"""Finding the entities and relationships in a text. Nothing here stores anything."""

from collections.abc import Sequence

import msgspec

from cdp_index.answers.ai.chat import TEXT, ChatModel, consult, one_of, record, several
from cdp_index.answers.ai.quotes import Span
from cdp_index.errors import InputError, LimitError, RefusedError
from cdp_index.knowledge.graph.model import name_key
from cdp_index.store.records.checks import check_record
from cdp_index.store.repo.models import AiSettings

_MAX_NAME_CHARS = 200
_TASK = (
    "List the named entities in the text, each once, with its name exactly as the text spells "
    "it and its type. Then list the relationships that the text states between those entities: "
    "a source name, a type, a target name, and a quote that states it. Write the JSON on one "
    'line. For "Checkout depends on Redis." it would be: {"entities":[{"name":"Checkout",'
    '"type":"service"},{"name":"Redis","type":"database"}],"relationships":[{"source":"Checkout",'
    '"type":"depends_on","target":"Redis","quote":"Checkout depends on Redis"}]}'
)


class FoundEntity(msgspec.Struct, frozen=True):
    """A name that is in the text, first on `line`."""

    name: str
    type: str
    line: int = 0


class FoundRelationship(msgspec.Struct, frozen=True):
    """What `quote`, on `line`, says of two entities."""

    source: str
    type: str
    target: str
    quote: str
    line: int = 0


class Found(msgspec.Struct):
    """What passed the checks, and the number of proposals that did not."""

    entities: list[FoundEntity]
    relationships: list[FoundRelationship]
    rejected: int = 0


def find_graph(model: ChatModel, part: Span, settings: AiSettings, *, tracked: bool) -> Found:
    """Ask about one part of a text, and keep what is really in it and may be written."""
    words = len(part.text) // 6
    entity = record(name=TEXT, type=one_of(settings.entity_types))
    relationship = record(
        source=TEXT, type=one_of(settings.relationship_types), target=TEXT, quote=TEXT
    )
    schema = record(
        entities=several(entity, 3 + words // 5),
        relationships=several(relationship, 2 + words // 15),
    )
    task = _TASK + "".join(
        f" The {what} types are: {', '.join(names)}."
        for what, names in (
            ("entity", settings.entity_types),
            ("relationship", settings.relationship_types),
        )
        if names
    )
    reply = consult(model, task, part.text, schema, Found)
    entities: dict[str, FoundEntity] = {}
    relationships, rejected = [], 0
    for one in reply.entities:
        span = part.find(one.name) if len(one.name) <= _MAX_NAME_CHARS else None
        kept = span and FoundEntity(span.text, _type(one.type), span.line)
        if kept and _writable(kept, tracked):
            entities.setdefault(name_key(kept.name), kept)
        else:
            rejected += 1
    for link in reply.relationships:
        supported = _supported(link, part, entities)
        if supported and _writable(supported, tracked):
            relationships.append(supported)
        else:
            rejected += 1
    return Found(list(entities.values()), relationships, rejected)


def joined(founds: Sequence[Found]) -> Found:
    """Return each entity and relationship once, where it was first found."""
    entities: dict[str, FoundEntity] = {}
    links: dict[tuple[str, str, str], FoundRelationship] = {}
    for found in founds:
        for one in found.entities:
            entities.setdefault(name_key(one.name), one)
        for link in found.relationships:
            links.setdefault((name_key(link.source), link.type, name_key(link.target)), link)
    return Found(list(entities.values()), list(links.values()), sum(f.rejected for f in founds))


def _supported(
    link: FoundRelationship, part: Span, entities: dict[str, FoundEntity]
) -> FoundRelationship | None:
    source, target = entities.get(name_key(link.source)), entities.get(name_key(link.target))
    quote = part.quoted(link.quote)
    # One end may be a pronoun, but a quote that names neither is about something else.
    if not (quote and (quote.find(link.source) or quote.find(link.target))):
        return None
    if not (source and target) or source is target:
        return None
    return FoundRelationship(source.name, _type(link.type), target.name, quote.text, quote.line)


def _type(given: str) -> str:
    return "_".join(given.lower().split())


def _writable(found: FoundEntity | FoundRelationship, tracked: bool) -> bool:
    try:
        check_record(msgspec.structs.asdict(found), tracked=tracked)
    except (RefusedError, LimitError, InputError):
        return False
    return bool(found.type)
