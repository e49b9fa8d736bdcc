"""Reading the tables `documents`, `links` and `sidecar_fields`, which `loader.py` writes.

A function that returns SQL takes the alias of a `knowledge_items` row. Its value is NULL for an
item that is no document.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import apsw
import msgspec

from cdp_index.store.index.items import as_json

if TYPE_CHECKING:
    from cdp_index.store.index.view import View

_IS_LOCAL = "(links.kind = 'wikilink' OR target NOT GLOB 'http*://*' AND target NOT GLOB '#*')"


def header_of(item: str) -> str:
    """Return SQL for the text above a document's body."""
    return f"(SELECT header FROM documents WHERE item_id = {item}.id)"


def frontmatter_of(item: str) -> str:
    """Return SQL for a document's own fields, as JSON."""
    return f"(SELECT frontmatter_json FROM documents WHERE item_id = {item}.id)"


def sidecar_fields_of(item: str) -> str:
    """Return SQL for the fields that sidecars add, as JSON, or NULL if they add none."""
    return f"(SELECT fields_json FROM sidecar_fields WHERE item_id = {item}.id)"


def successor_of(item: str) -> str:
    """Return SQL for the path of the document that supersedes this one, if any."""
    return f"(SELECT superseded_by FROM documents WHERE item_id = {item}.id)"


def has_local_link(item: str) -> str:
    """Return SQL that is true if an item links to another file, and otherwise false."""
    return f"EXISTS (SELECT 1 FROM links WHERE item_num = {item}.num AND {_IS_LOCAL})"


def all_fields(db: apsw.Connection) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each document's id and fields, with its sidecars', whoever may see it."""
    decode = msgspec.json.Decoder(dict).decode
    rows = db.execute(
        """
        SELECT item_id, frontmatter_json, coalesce(fields_json, '{}')
        FROM documents LEFT JOIN sidecar_fields USING (item_id) ORDER BY item_id
        """
    )
    return ((item_id, decode(own) | decode(added)) for item_id, own, added in rows)


def whole_text(db: apsw.Connection, item_id: str) -> str | None:
    """Return a document's header and body, or None for any other item."""
    text: str | None = db.execute(
        "SELECT header || body FROM documents JOIN knowledge_items ON id = item_id"
        " WHERE item_id = :id",
        {"id": item_id},
    ).get
    return text


def local_links(db: apsw.Connection, ids: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    """Yield the item's id, and the kind, target, label and line, of each link to another file."""
    return db.execute(
        f"""
        SELECT id, links.kind, target, coalesce(label, ''), links.line
        FROM knowledge_items CROSS JOIN links ON item_num = num
        WHERE id IN (SELECT value FROM json_each(:ids)) AND {_IS_LOCAL}
        ORDER BY num, ordinal
        """,
        {"ids": as_json(list(ids))},
    )


def links_to(view: "View", path: str) -> Iterator[tuple[str, int, str]]:
    """Yield the item's id, the line's number and its text, of each link to `path` or below it."""
    from urllib.parse import quote

    from cdp_index.knowledge.documents.targets import candidates

    name = path.rpartition("/")[2]
    rows = view.db.execute(
        f"""
        SELECT item.id, item.path, links.kind, links.target, links.line,
            (SELECT text FROM passages WHERE item_num = item.num AND line <= links.line
             ORDER BY ordinal DESC LIMIT 1),
            (SELECT max(line) FROM passages WHERE item_num = item.num AND line <= links.line)
        FROM links CROSS JOIN knowledge_items AS item ON item.num = links.item_num
        WHERE (instr(links.target, :name) OR instr(links.target, :quoted))
          AND {view.visible("item")} AND item.path != :path
        ORDER BY item.id, links.ordinal
        """,
        {"name": name, "quoted": quote(name), "path": path},
    )
    for item_id, source, kind, target, line, passage, first in rows:
        keys = [each.key for each in candidates(source, kind, target)]
        if any(f"{key}/".startswith(f"file:{path}/") for key in keys):
            text = "".join(passage.split("\n")[line - first :][:1]).strip() if passage else ""
            yield item_id, line, text


def successions(view: "View", ids: Sequence[str]) -> list[tuple[str, str, str, str]]:
    """Return the id and path of a document and of its successor, where either is among `ids`."""
    rows = view.db.execute(
        f"""
        SELECT old.id, old.path, new.id, new.path FROM documents
        CROSS JOIN knowledge_items AS old ON old.id = documents.item_id
        CROSS JOIN knowledge_items AS new
            ON new.path = documents.superseded_by AND new.kind = 'document'
        WHERE documents.superseded_by IS NOT NULL
          AND {view.visible("old")} AND {view.visible("new")}
          AND EXISTS (SELECT 1 FROM json_each(:ids) WHERE value IN (old.id, new.id))
        ORDER BY old.path
        """,
        {"ids": as_json(ids)},
    )
    return list(rows)
