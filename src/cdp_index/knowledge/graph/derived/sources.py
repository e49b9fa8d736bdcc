"""Reading documents, atoms and source files out of the index, as nodes and facts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import apsw
import msgspec

from cdp_index.knowledge.code.for_graph import parsed_files
from cdp_index.knowledge.documents import stored
from cdp_index.knowledge.documents.sites import site_at
from cdp_index.knowledge.graph.derived.documents import (
    Link,
    Page,
    field_line,
    may_observe,
    read_page,
)
from cdp_index.knowledge.graph.derived.dropped import CODE_PREFIX
from cdp_index.knowledge.graph.derived.facts import Facts, Node, Target
from cdp_index.knowledge.graph.derived.keys import Documents, keys_of
from cdp_index.knowledge.graph.derived.mentions import any_names, note_kinds, read_mentions
from cdp_index.knowledge.graph.derived.sites import known_sites
from cdp_index.knowledge.graph.rows import LISTED, bound
from cdp_index.knowledge.memory.lookups import evidence_of
from cdp_index.store.index.items import as_json, stable_id
from cdp_index.store.index.kinds import ENTITY, kind_of, kinds_sql
from cdp_index.store.index.view import may_leave
from cdp_index.store.records.audiences import strictest
from cdp_index.store.records.text import shortened

_NAME_CHARS = 80


def in_graph() -> str:
    """Return SQL that is true of an `item` that can have an entity.

    Entities and edges are read by their visibility alone, so no held-back item may shape one.
    """
    return f"+item.kind IN {kinds_sql(lambda kind: kind.is_in_graph)} AND {may_leave('item')}"


def read_nodes(db: apsw.Connection, ids: Sequence[str]) -> Iterator[tuple[Node, bool]]:
    """Yield the node of each document and atom among `ids`, and whether it may say anything."""
    rows = db.execute(
        f"""
        SELECT id, project_id, kind, type, status, visibility, path, line, occurred_at, title, body,
            {stored.frontmatter_of("item")},
            {stored.successor_of("item")} IS NOT NULL
                OR EXISTS (SELECT 1 FROM item_tags WHERE item_num = num)
                OR {stored.has_local_link("item")}
        FROM knowledge_items AS item
        WHERE id {LISTED} AND +kind IN {note_kinds()} AND {in_graph()} ORDER BY num
        """,
        bound(ids),
    )
    sites = known_sites(db)
    for uuid, project, kind, type, status, level, path, line, at, title, body, fields, says in rows:
        about = _properties(type, status)
        if kind_of(kind).is_statement:
            name = title or _name_for(body)
            yield Node(uuid, project, name, kind, level, uuid, path, line, at or "", about), True
            continue
        metadata = {} if fields == "{}" else msgspec.json.decode(fields)
        is_decision, site = type == "decision", site_at(sites, path)
        node = Node(
            uuid, project, title, "decision" if is_decision else kind, level, uuid, path, 1,
            at or "", about, (path, *_aliases(metadata)) if metadata else (path,),
            tuple(keys_of(path, title, metadata, is_decision, site)),
        )  # fmt: skip
        yield node, bool(says or metadata or site.static) or may_observe(body)


def read_facts(db: apsw.Connection, sources: Sequence[str]) -> Iterator[Facts]:
    """Yield what each of `sources` says, if it is still there."""
    yield from _items(db, [each for each in sources if not each.startswith(CODE_PREFIX)])
    yield from _code(
        db, [each.removeprefix(CODE_PREFIX) for each in sources if each.startswith(CODE_PREFIX)]
    )


def node_of(source: str) -> str:
    """Return the id of the entity at which a source's edges start."""
    path = source.removeprefix(CODE_PREFIX)
    return source if path == source else stable_id("file", path)


def _items(db: apsw.Connection, ids: Sequence[str]) -> Iterator[Facts]:
    links: dict[str, list[Link]] = defaultdict(list)
    for uuid, *link in stored.local_links(db, ids):
        links[uuid].append(Link(*link))
    rows = db.execute(
        f"""
        SELECT id, project_id, kind, visibility, path, line, occurred_at, title, body, payload_json,
            (SELECT group_concat(tag, char(0)) FROM item_tags WHERE item_num = num),
            {stored.header_of("item")}, {stored.frontmatter_of("item")},
            {stored.successor_of("item")}
        FROM knowledge_items AS item
        WHERE id {LISTED} AND +kind IN {note_kinds()} AND {in_graph()} ORDER BY num
        """,
        bound(ids),
    )
    documents, has_names, sites = Documents(db), any_names(db), known_sites(db)
    for uuid, project, kind, level, path, line, at, title, body, payload, tags, *rest in rows:
        header, fields, successor = rest
        facts = Facts(uuid, Node(uuid, project, "", kind, level, uuid, path, line, at or ""))
        if tags:
            tag_line = line if kind_of(kind).is_statement else field_line(header, "tags?")
            for tag in tags.split("\0"):
                facts.relate("tagged", facts.shared("tag", tag, tag_line), tag_line)
        if kind_of(kind).is_statement:
            _read_atom(db, facts, msgspec.json.decode(payload), documents)
        else:
            metadata = msgspec.json.decode(fields)
            page = Page(
                path, header, metadata, body, line, successor, links[uuid], site_at(sites, path)
            )
            read_page(facts, page, documents)
        if has_names and kind_of(kind).is_statement:
            read_mentions(db, facts, f"{title or ''}.\n{body}", None)
        elif has_names:
            read_mentions(db, facts, body, line)
        yield facts


def _read_atom(
    db: apsw.Connection, facts: Facts, payload: dict[str, Any], documents: Documents
) -> None:
    line = facts.node.line
    for older in payload.get("supersedes", ()):
        if target := _item(db, facts, older):
            facts.relate("supersedes", target, line)
    # An atom's evidence is internal, even when the atom is public.
    for kind, cited, relation, path, symbol in evidence_of(db, facts.source):
        if kind == "item":
            targets = [_item(db, facts, cited)]
        elif not path:
            targets = [facts.shared(kind, cited, line, "internal")]
        elif document := documents.resolve(facts, [f"file:{path}"]):
            targets = [document]
        else:
            targets = [facts.shared("file", path, line, "internal")]
            if symbol:
                targets.append(facts.shared("symbol", f"{path}#{symbol}", line, "internal"))
        for target in filter(None, targets):
            facts.relate("cites" if relation == "supports" else relation, target, line, "internal")


def _item(db: apsw.Connection, facts: Facts, uuid: str) -> Target | None:
    """Return the entity of an item. A response or a metric has one only while it is cited."""
    facts.wants.add(f"item:{uuid}")
    row = db.execute(
        "SELECT kind, visibility, project_id, coalesce(nullif(body, ''), title, id)"
        f" FROM knowledge_items AS item WHERE id = ? AND {in_graph()}",
        (uuid,),
    ).fetchone()
    if row is None:
        return None
    kind, level, project, text = row
    if kind_of(kind).is_note or kind == ENTITY.name:
        return Target(uuid, level)
    atom = facts.node
    level = strictest(level, atom.visibility, "internal")
    name = _name_for(text)
    return facts.claim(Node(uuid, project, name, kind, level, atom.item, atom.path, atom.line))


def _code(db: apsw.Connection, paths: Sequence[str]) -> Iterator[Facts]:
    for path, project, imported in parsed_files(db, paths):
        node = Node(stable_id("file", path), project, path, "file", "internal", None, path, 1)
        facts = Facts(CODE_PREFIX + path, node)
        facts.claim(node)
        for target, line in imported:
            facts.relate("imports", facts.shared("file", target, line), line)
        yield facts


@lru_cache(maxsize=256)
def _properties(type: str | None, status: str) -> str:
    return as_json({"status": status, "type": type} if type else {"status": status})


def _aliases(metadata: dict[str, Any]) -> list[str]:
    value = metadata.get("aliases") or metadata.get("alias")
    return [each for each in (value if isinstance(value, list) else [value]) if type(each) is str]


def _name_for(text: str) -> str:
    return shortened(" ".join(text[: 4 * _NAME_CHARS].split()), _NAME_CHARS)
