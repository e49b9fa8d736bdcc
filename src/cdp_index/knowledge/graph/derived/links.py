"""Where a document's links lead, what leads to an item, and what most leads to."""

import msgspec

from cdp_index.knowledge.documents.outline import Link, html_links
from cdp_index.knowledge.documents.sites import site_at
from cdp_index.knowledge.documents.stored import frontmatter_of
from cdp_index.knowledge.documents.targets import candidates
from cdp_index.knowledge.documents.written import links_in
from cdp_index.knowledge.graph.derived.facts import Facts, Node
from cdp_index.knowledge.graph.derived.keys import Documents
from cdp_index.knowledge.graph.derived.sites import known_sites
from cdp_index.store.index.items import as_json, stable_id
from cdp_index.store.index.kinds import DOCUMENT, KINDS
from cdp_index.store.index.view import View
from cdp_index.store.records.audiences import readable_by


class Followed(msgspec.Struct, frozen=True):
    """A link, and the file that it means, if there is one that this audience may read.

    `files` has the paths from the root that it may mean otherwise, which need not exist.
    """

    link: Link
    id: str | None
    path: str | None
    fragment: str
    files: tuple[str, ...]


class Linked(msgspec.Struct, frozen=True):
    """A document's Markdown without its frontmatter, the links in it, and its dialect's name."""

    body: str
    links: list[Followed]
    dialect: str = "github"


class Backlink(msgspec.Struct, frozen=True):
    """An item that refers to another, and in which ways."""

    id: str
    name: str
    type: str
    path: str | None
    relations: list[str]


class Backlinks(msgspec.Struct, frozen=True):
    """The first items, by name, of the `total` that refer to one."""

    items: list[Backlink]
    total: int


class Hub(msgspec.Struct, frozen=True):
    """An entity, and how many relationships lead to it."""

    id: str
    name: str | None
    type: str
    incoming: int


def follow_links(view: View, num: int) -> Linked:
    """Return a document's body and links. Any other item has neither."""
    row = view.db.execute(
        f"SELECT id, path, body, {frontmatter_of('item')} FROM knowledge_items AS item"
        " WHERE num = :num",
        {"num": num},
    ).get
    if row is None or row[-1] is None:
        return Linked("", [])
    uuid, path, body, frontmatter = row
    metadata, documents = msgspec.json.decode(frontmatter), Documents(view.db)
    site = site_at(known_sites(view.db), path)
    facts = Facts(uuid, Node(uuid, "", path, "document", view.audience, uuid, path, 1))

    def follow(link: Link) -> Followed:
        meanings = candidates(path, link.kind, link.target, link.label, metadata, site)
        for key, fragment, _ in meanings:
            target = documents.resolve(facts, [key])
            if target and target.visibility in readable_by(view.audience):
                return Followed(link, target.uuid, target.path, fragment, ())
        files = tuple(
            each.key.removeprefix("file:") for each in meanings if each.key.startswith("file:")
        )
        return Followed(link, *_indexed(view, files), "", files)

    written = (*links_in(body, 1, site.dialect), *html_links(body, 1))
    return Linked(body, [follow(link) for link in written], site.tool)


def _indexed(view: View, paths: tuple[str, ...]) -> tuple[str | None, str | None]:
    """Return the id and path of the first of these files that is an item, such as source code."""
    ids = [stable_id(kind.name, path) for path in paths for kind in KINDS.values() if kind.is_file]
    found: tuple[str, str] | None = view.db.execute(
        f"""
        SELECT item.id, item.path FROM json_each(:ids) AS wanted
        CROSS JOIN knowledge_items AS item ON item.id = wanted.value
        WHERE {view.visible("item")} ORDER BY wanted.key LIMIT 1
        """,
        {"ids": as_json(ids)},
    ).get
    return found or (None, None)


def backlinks(view: View, num: int, limit: int) -> Backlinks:
    """Return the documents and atoms that link to an item, cite it or replace it."""
    rows = view.db.execute(
        f"""
        SELECT item.id, coalesce(item.title, substr(item.body, 1, 200)) AS name, source.type,
            iif(item.kind = :document, item.path, NULL), json_group_array(relation_type),
            count(*) OVER ()
        FROM entities AS target
        CROSS JOIN edges ON target_id = target.id
        CROSS JOIN entities AS source ON source.id = edges.source_id
        CROSS JOIN knowledge_items AS item ON item.id = source.uuid
        WHERE target.uuid = (SELECT id FROM knowledge_items WHERE num = :num)
          AND {view.row_visible("edges")} AND {view.visible("item")}
        GROUP BY source.id ORDER BY name COLLATE NOCASE, item.id LIMIT :limit
        """,
        {"num": num, "limit": limit, "document": DOCUMENT.name},
    )
    found = list(rows)
    return Backlinks(
        [
            Backlink(uuid, name, type, path, sorted(set(msgspec.json.decode(relations))))
            for uuid, name, type, path, relations, _ in found
        ],
        found[0][-1] if found else 0,
    )


def hubs(view: View, limit: int) -> list[Hub]:
    """Return the entities that most relationships lead to. Files, often images, come last."""
    rows = view.db.execute(
        f"""
        SELECT uuid, name, type, incoming FROM (
            SELECT target_id, count(*) AS incoming FROM edges
            WHERE {view.row_visible("edges")} GROUP BY target_id
        ) CROSS JOIN entities ON id = target_id
        WHERE {view.row_in_scope("entities")}
        ORDER BY type = 'file', incoming DESC, uuid LIMIT :limit
        """,
        {"limit": limit},
    )
    return [Hub(*row) for row in rows]
