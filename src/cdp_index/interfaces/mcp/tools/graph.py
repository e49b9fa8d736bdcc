"""The `graph` set. No argument overrules the write checks."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from cdp_index.api import KnowledgeBase
from cdp_index.interfaces.mcp.tool import Arguments, Tool, keywords, tool
from cdp_index.interfaces.mcp.tools.memory import require_writable
from cdp_index.knowledge.graph.drafts import NewMember

Named = Annotated[str, Meta(description="An entity's id, name, alias or TYPE:NAME")]
Texts = tuple[str, ...]
Limit = Annotated[int, Meta(ge=1, le=100)]
Direction = Literal["out", "in", "both"]


class NewEntity(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str | None = None
    type: str = "entity"
    aliases: Texts = ()
    properties: dict[str, Any] | None = None
    observations: Texts = ()


class NewRelationship(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    type: str
    source: str | None = None
    target: str | None = None
    members: tuple[NewMember, ...] = ()
    properties: dict[str, Any] | None = None


class CreateEntity(Arguments, frozen=True):
    name: str | None = None
    type: str = "entity"
    aliases: Texts = ()
    properties: dict[str, Any] | None = None
    observations: Texts = ()
    visibility: str = "internal"


class GetEntity(Arguments, frozen=True):
    entity: Named
    history: bool = False


class UpdateEntity(Arguments, frozen=True):
    entity: Named
    name: str | None = None
    type: str | None = None
    aliases: Texts = ()
    remove_aliases: Texts = ()
    properties: dict[str, Any] | None = None


class DeleteEntity(Arguments, frozen=True):
    entity: Named
    cascade: bool = True


class CreateRelationship(Arguments, frozen=True):
    type: str
    source: str | None = None
    target: str | None = None
    members: tuple[NewMember, ...] = ()
    properties: dict[str, Any] | None = None
    visibility: str = "internal"


class OneRelationship(Arguments, frozen=True):
    id: str


class UpdateRelationship(OneRelationship, frozen=True):
    type: str | None = None
    properties: dict[str, Any] | None = None


class Batch(Arguments, frozen=True):
    entities: tuple[NewEntity, ...] = ()
    relationships: tuple[NewRelationship, ...] = ()
    visibility: str = "internal"


class Observations(Arguments, frozen=True):
    entity: Named
    observations: Texts


class AddObservations(Observations, frozen=True):
    category: str | None = None
    visibility: str = "internal"


class Similar(Arguments, frozen=True):
    query: str | None = None
    like: str | None = None
    types: Texts = ()
    limit: Limit = 10


class Neighbors(Arguments, frozen=True):
    entity: Named
    depth: int = 1
    direction: Direction = "both"
    types: Annotated[Texts, Meta(description="Relationship types to cross")] = ()
    limit: Limit = 20
    offset: int = 0


class Paths(Arguments, frozen=True):
    source: Named
    target: Named
    shortest: bool = False
    depth: int | None = None
    direction: Direction = "both"
    types: Annotated[Texts, Meta(description="Relationship types to cross")] = ()
    limit: Limit = 5


class Find(Arguments, frozen=True):
    types: Texts = ()
    filter: Annotated[str | Texts, Meta(description="Tests of properties, e.g. year>=2020")] = ()
    limit: Limit = 20
    offset: int = 0


class FindEntities(Find, frozen=True):
    name: str | None = None


class FindRelationships(Find, frozen=True):
    entity: str | None = None


@tool(CreateEntity, writes=True)
def create_entity(kb: KnowledgeBase, given: CreateEntity) -> object:
    """Record an entity, or add to the one with this name and type."""
    require_writable(kb, given.visibility)
    return kb.graph.create_entity(**keywords(given))


@tool(GetEntity)
def get_entity(kb: KnowledgeBase, given: GetEntity) -> object:
    """Read an entity and its five newest observations; with history, all of them."""
    return kb.graph.get_entity(**keywords(given))


@tool(UpdateEntity, writes=True)
def update_entity(kb: KnowledgeBase, given: UpdateEntity) -> object:
    """Change an entity, keeping what is not named. A null property is removed."""
    return kb.graph.update_entity(**keywords(given))


@tool(DeleteEntity, destructive=True)
def delete_entity(kb: KnowledgeBase, given: DeleteEntity) -> object:
    """Delete an entity and its relationships. cascade=false refuses if it has any."""
    return kb.graph.delete_entity(**keywords(given))


@tool(CreateRelationship, writes=True)
def create_relationship(kb: KnowledgeBase, given: CreateRelationship) -> object:
    """Relate existing entities: source and target for an edge, or members with roles."""
    require_writable(kb, given.visibility)
    return kb.graph.create_relationship(**keywords(given))


@tool(OneRelationship)
def get_relationship(kb: KnowledgeBase, given: OneRelationship) -> object:
    """Read an edge or a hyperedge."""
    return kb.graph.get_relationship(given.id)


@tool(UpdateRelationship, writes=True)
def update_relationship(kb: KnowledgeBase, given: UpdateRelationship) -> object:
    """Change a relationship's type or properties. A null property is removed."""
    return kb.graph.update_relationship(**keywords(given))


@tool(OneRelationship, destructive=True)
def delete_relationship(kb: KnowledgeBase, given: OneRelationship) -> object:
    """Delete an edge or a hyperedge. Its members stay."""
    return kb.graph.delete_relationship(given.id)


@tool(Batch, writes=True)
def batch(kb: KnowledgeBase, given: Batch) -> object:
    """Record entities and the relationships among them at once, all or nothing."""
    require_writable(kb, given.visibility)
    level = {"visibility": given.visibility}
    return kb.graph.batch(
        [keywords(each) | level for each in given.entities],
        [keywords(each) | level for each in given.relationships],
    )


@tool(AddObservations, writes=True)
def add_observations(kb: KnowledgeBase, given: AddObservations) -> object:
    """Note things about an entity, one statement each."""
    require_writable(kb, given.visibility)
    return kb.graph.add_observations(**keywords(given))


@tool(Observations, destructive=True)
def remove_observations(kb: KnowledgeBase, given: Observations) -> object:
    """Remove an entity's observations, each named by its id or exact text."""
    return kb.graph.remove_observations(**keywords(given))


@tool(Similar)
def search_similar_nodes(kb: KnowledgeBase, given: Similar) -> object:
    """Find recorded entities by meaning: near a query, or `like` an entity."""
    return kb.graph.search_similar_nodes(**keywords(given))


@tool(Similar)
def search_similar_relationships(kb: KnowledgeBase, given: Similar) -> object:
    """Find recorded relationships by meaning: near a query, or `like` a relationship's id."""
    return kb.graph.search_similar_relationships(**keywords(given))


@tool(Neighbors)
def get_neighbors(kb: KnowledgeBase, given: Neighbors) -> object:
    """List what is within `depth` steps of an entity or a document's path. `cut` names any
    bound that was met.
    """
    return kb.graph.get_neighbors(**keywords(given))


@tool(Paths)
def find_paths(kb: KnowledgeBase, given: Paths) -> object:
    """List the paths between two entities, shortest first. shortest=true gives one, quickly."""
    fields = keywords(given)
    if fields.pop("shortest"):
        del fields["limit"]
        return kb.graph.shortest_path(**fields)
    return kb.graph.find_paths(**fields)


@tool(FindEntities)
def find_entities(kb: KnowledgeBase, given: FindEntities) -> object:
    """List entities by part of a name, by type and by properties."""
    return kb.graph.find_entities(**keywords(given))


@tool(FindRelationships)
def find_relationships(kb: KnowledgeBase, given: FindRelationships) -> object:
    """List relationships by a member entity, by type and by properties."""
    return kb.graph.find_relationships(**keywords(given))


TOOLS: tuple[Tool, ...] = (
    create_entity,
    get_entity,
    update_entity,
    delete_entity,
    create_relationship,
    get_relationship,
    update_relationship,
    delete_relationship,
    batch,
    add_observations,
    remove_observations,
    search_similar_nodes,
    search_similar_relationships,
    get_neighbors,
    find_paths,
    find_entities,
    find_relationships,
)
