"""Finding one item by id or path, and reading it or some of its lines."""

import posixpath
import re
from typing import Any

import msgspec

from cdp_index.answers.search.scope import ITEM_DATE
from cdp_index.errors import AmbiguousError, NotFoundError, UsageError
from cdp_index.knowledge.documents.stored import (
    frontmatter_of,
    header_of,
    sidecar_fields_of,
    successor_of,
)
from cdp_index.knowledge.memory.atoms import Atom, read_atoms
from cdp_index.knowledge.memory.nearby import Note, later
from cdp_index.store.index.items import stable_id
from cdp_index.store.index.kinds import KINDS, kind_of
from cdp_index.store.index.view import View
from cdp_index.store.records.text import well_formed
from cdp_index.store.repo.sections import Visibility

Lines = tuple[int, int | None]


class Shown(msgspec.Struct, frozen=True, kw_only=True):
    """An item. `text` runs from `line` to `end_line`; a document's lines are its file's."""

    id: str
    kind: str
    type: str | None
    project: str
    title: str | None
    text: str
    path: str | None
    line: int
    end_line: int
    total_lines: int
    status: str
    freshness: str
    drift: tuple[str, ...]
    visibility: Visibility
    tags: list[str]
    occurred_at: str | None
    updated_at: str
    details: dict[str, Any]
    stale: bool
    # The linked repository that it comes from, or None for this one.
    owner: str | None = None
    # An atom's key, and the newer atoms on its subject.
    key: str | None = None
    later: tuple[Note, ...] = ()


def find_item(view: View, reference: str, base: str = "") -> int:
    """Return the num of the item with this id, id prefix or path, in any project."""
    return _locate(view, reference, base)[0]


def show(view: View, reference: str, *, base: str = "", lines: Lines | None = None) -> Shown:
    """Return an item. `lines` outranks a range in `reference`; an end of None is the last line."""
    num, named_lines = _locate(view, reference, base)
    cursor = view.db.execute(
        f"""
        SELECT item.id, kind, type, project_id AS project, title, path, status, visibility,
            {ITEM_DATE} AS occurred_at, updated_at,
            coalesce({header_of("item")}, '') AS header, coalesce(body, '') AS text, payload_json,
            {frontmatter_of("item")} AS frontmatter_json, {successor_of("item")} AS superseded_by,
            {sidecar_fields_of("item")} AS sidecars
        FROM knowledge_items AS item
        WHERE num = :num
        """,
        {"num": num},
    )
    names = [name for name, _ in cursor.get_description()]
    row: dict[str, Any] = dict(zip(names, cursor.fetchall()[0], strict=True))
    details = msgspec.json.decode(row.pop("payload_json"))
    frontmatter, successor = row.pop("frontmatter_json"), row.pop("superseded_by")
    if frontmatter is not None:
        details |= {"frontmatter": msgspec.json.decode(frontmatter), "superseded_by": successor}
    if (sidecars := row.pop("sidecars")) is not None:
        details["sidecars"] = msgspec.json.decode(sidecars)
    header = row.pop("header")
    if not view.is_team:
        # Frontmatter names authors and owners. Blank lines keep the line numbers true.
        header = "\n" * header.count("\n")
    every = (header + row.pop("text")).removesuffix("\n").split("\n")
    first, last = _within(lines or named_lines or (1, None), len(every), row["path"] or row["id"])
    tags = view.db.execute(
        "SELECT tag FROM item_tags WHERE item_num = :num ORDER BY tag", {"num": num}
    )
    atoms = read_atoms(view, [row["id"]])
    if not view.is_team:
        details = _for_public(details, atoms)
    return Shown(
        **row,
        freshness=atoms[0].freshness if atoms else "fresh",
        drift=atoms[0].drift if atoms else (),
        key=atoms[0].key if atoms else None,
        later=later(view, [row["id"]]).get(row["id"], ()) if atoms else (),
        text="\n".join(every[first - 1 : last]),
        line=first,
        end_line=last,
        total_lines=len(every),
        tags=[tag for (tag,) in tags] if view.reads_tags(row["kind"]) else [],
        details=details,
        stale=view.stale,
    )


def _for_public(details: dict[str, Any], atoms: list[Atom]) -> dict[str, Any]:
    """Keep the details that a public export has, and name only atoms that the public may read."""
    if "frontmatter" in details:
        return {"frontmatter": {}, "superseded_by": None}
    listed = ("confirmed_at", "supersedes", "superseded_by", "origins", "sources")
    found = {name: value for atom in atoms for name in listed if (value := getattr(atom, name))}
    kept: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(found))
    return kept


def _locate(view: View, reference: str, base: str) -> tuple[int, Lines | None]:
    reference = well_formed(reference)
    if not reference.strip():
        raise UsageError("No id or path was given.", "Give one from a search result.")
    # A file's own name may end like a range, so the whole reference goes first.
    if (num := _match(view, reference, base)) is not None:
        return num, None
    ranged = re.fullmatch(r"(.+):(\d{1,9})(?:([-–])(\d{0,9}))?", reference.strip())
    if ranged and (num := _match(view, ranged[1], base)) is not None:
        first = int(ranged[2])
        return num, (first, int(ranged[4]) if ranged[4] else None if ranged[3] else first)
    path, _, name = reference.strip().rpartition("#")
    if path and name and (num := _match(view, path, base)) is not None:
        return num, _lines_of(view, num, name)
    raise NotFoundError(
        f"No item has the id or path {reference[:200]!r}.",
        "Search for it, then use the id or path of a result.",
    )


def _lines_of(view: View, num: int, name: str) -> Lines:
    """Return the lines of a definition, from its first overload to its last."""
    from cdp_index.knowledge.code.outlined import outlined_symbols, symbols_named

    path, kind, body = view.db.execute(
        "SELECT coalesce(path, id), kind, body FROM knowledge_items WHERE num = :num", {"num": num}
    ).get
    symbols = [] if kind_of(kind).is_prose else list(outlined_symbols(path, body or ""))
    found = symbols_named(path, symbols, name.replace("::", "."))
    if not found:
        raise NotFoundError(
            f"{path} has no symbol {name[:200]!r}.", f"Ask for lines, as in {path}:10-40."
        )
    return min(each.line for each in found), max(each.end_line for each in found)


def _match(view: View, name: str, base: str) -> int | None:
    prefix = name.strip().lower()
    paths = (
        posixpath.normpath(posixpath.join(folder, spelling))
        for spelling in (name, name.strip().replace("\\", "/"))
        for folder in (base, "")
    )
    files = [kind.name for kind in KINDS.values() if kind.is_file]
    for item_id in (name, *(stable_id(kind, path) for path in paths for kind in files)):
        num: int | None = view.db.execute(
            f"SELECT num FROM knowledge_items AS item WHERE id = :id AND {view.visible('item')}",
            {"id": item_id},
        ).get
        if num is not None:
            return num
    found: list[Any] = view.db.execute(
        f"""
        SELECT num, id FROM knowledge_items AS item
        WHERE (id >= :prefix AND id < :prefix || char(0x10ffff) OR external_id = :name)
          AND {view.visible("item")}
        ORDER BY id LIMIT 6
        """,
        {"prefix": prefix, "name": name.strip()},
    ).fetchall()
    if len(found) > 1:
        ids = ", ".join(item_id for _, item_id in found[:5]) + (", …" if found[5:] else "")
        raise AmbiguousError(f"Several ids start with {prefix!r}: {ids}.", "Give more of the id.")
    return found[0][0] if found else None


def _within(lines: Lines, total: int, name: str) -> tuple[int, int]:
    first, last = lines
    if first < 1 or (last is not None and last < first):
        raise UsageError(
            f"{first}-{'' if last is None else last} is not a range of lines.",
            "Lines count from 1, and the lower one comes first, as in 12-40.",
        )
    if first > total:
        raise UsageError(f"{name} ends at line {total}.", f"Ask for lines within 1-{total}.")
    return first, min(last or total, total)
