"""What bears on a place in the code, and why each thing was included.

Hooks import this, so it loads no parser and starts no process. `subjects.py` does both.
"""

import posixpath
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import msgspec

from cdp_index.context.mentions import Mention, path_mentions, symbol_mentions
from cdp_index.errors import NotFoundError, require_within
from cdp_index.index.items import as_json
from cdp_index.index.view import View
from cdp_index.memory.atoms import Atom, read_atoms
from cdp_index.records.text import shortened
from cdp_index.repo.sections import Visibility

_ENDED = frozenset({"superseded", "deprecated", "rejected", "retired", "archived"})
_TYPE_ORDER = {"constraint": 0, "decision": 1}
_EXCERPT_CHARS = 300


class Place(msgspec.Struct, frozen=True):
    """A file, a folder or a symbol. `former_paths` are the file's earlier names."""

    path: str | None
    symbol: str | None = None
    line: int | None = None
    end_line: int | None = None
    former_paths: tuple[str, ...] = ()


class Subject(NamedTuple):
    """A place, and what the working tree says of it."""

    place: Place
    is_folder: bool = False
    # Whether the last part of its path, or of its symbol, is enough to name it.
    has_unique_path: bool = False
    has_unique_symbol: bool = False
    missing: bool = False


class WhyItem(msgspec.Struct, frozen=True, kw_only=True):
    """An atom, a document or a response. A document's `text` is the line that names the code."""

    id: str
    kind: str
    type: str | None
    title: str | None
    text: str
    path: str | None
    line: int | None
    status: str
    visibility: Visibility
    at: str | None
    # Why it was included.
    reasons: tuple[str, ...]
    freshness: str = "fresh"
    drift: tuple[str, ...] = ()
    provenance: str | None = None
    reasoning: str | None = None
    alternatives: tuple[str, ...] = ()
    superseded_by: tuple[str, ...] = ()


class Why(msgspec.Struct, frozen=True, kw_only=True):
    """What holds now, closest first, and what once did, newest first."""

    places: list[Place]
    items: list[WhyItem]
    history: list[WhyItem]
    omitted: int
    stale: bool = False
    notice: str | None = None


class _Distance(IntEnum):
    SYMBOL = 0
    FILE = 1
    NAMED = 2
    FOLDER = 3
    INDIRECT = 4


class _Lead(NamedTuple):
    id: str
    distance: _Distance
    reason: str
    mention: Mention | None = None


def why_path(view: View, path: str, limit: int = 10) -> list[WhyItem]:
    """Return what now holds for the file at `path`, which is spelled from the root.

    That is the atoms that cite it or a folder above it, the atoms and decision records that
    spell its whole path, and whatever has replaced one of those.
    """
    leads = [*_citations(view, Subject(Place(path)), path)]
    leads += _named(path_mentions(view, path, firm=True), path)
    if not leads:
        return []
    return [item for item in _items(view, _with_history(view, leads)) if _holds(item)][:limit]


def why(view: View, subjects: Sequence[Subject], limit: int) -> Why:
    """Return at most `limit` current items, and as many past ones, from every project."""
    require_within("limit", limit, 1)
    found = [(subject, list(_leads(view, subject))) for subject in subjects]
    # What is said of the folder or file around it is no sign that a missing thing ever existed.
    kept = [
        subject
        for subject, leads in found
        if not subject.missing or any(_is_direct(subject.place, lead) for lead in leads)
    ]
    if not kept:
        raise NotFoundError(
            f"{_spelled(subjects[0].place)} is not in the code, and nothing recorded names it.",
            "`cdp-index code symbols NAME` finds a symbol by part of its name.",
        )
    leads = _with_history(view, [lead for _, leads in found for lead in leads])
    items = _items(view, [*leads, *_cited_by(view, leads)])
    current = [item for item in items if _holds(item)]
    past = [item for item in items if not _holds(item)]
    past.sort(key=lambda item: item.at or "", reverse=True)
    return Why(
        places=[subject.place for subject in kept],
        items=current[:limit],
        history=past[:limit],
        omitted=len(current[limit:]) + len(past[limit:]),
        stale=view.stale,
        notice=f"{_spelled(kept[0].place)} is not in the code now." if kept[0].missing else None,
    )


def _spelled(place: Place) -> str:
    return "#".join(filter(None, (place.path, place.symbol)))


def _is_direct(place: Place, lead: _Lead) -> bool:
    if place.symbol:
        return lead.distance == _Distance.SYMBOL or lead.reason == f"names {place.symbol}"
    return lead.distance != _Distance.FOLDER


def _holds(item: WhyItem) -> bool:
    return item.status not in _ENDED


def _leads(view: View, subject: Subject) -> Iterator[_Lead]:
    place = subject.place
    if place.symbol:
        mentions = symbol_mentions(view, place.symbol, is_unique=subject.has_unique_symbol)
        yield from _named(mentions, place.symbol)
    given: set[_Lead] = set()
    for path in (place.path, *place.former_paths):
        leads = list(_citations(view, subject, path))
        if path and path != ".":
            is_unique = subject.has_unique_path and path == place.path
            mentions = path_mentions(view, path, is_folder=subject.is_folder, is_unique=is_unique)
            links = list(_links(view, path))
            links += _tied(view, path, {lead.id for lead in links})
            linked = {lead.id for lead in links if lead.distance == _Distance.NAMED}
            leads += [*links, *(lead for lead in _named(mentions, path) if lead.id not in linked)]
        if path == place.path:
            given.update(leads)
            yield from leads
        else:
            for lead in leads:
                if lead.distance != _Distance.FOLDER and lead not in given:
                    yield lead._replace(reason=f"{lead.reason}, its former path")


def _named(mentions: Iterator[Mention], name: str) -> list[_Lead]:
    return [_Lead(each.id, _Distance.NAMED, f"names {name}", each) for each in mentions]


def _citations(view: View, subject: Subject, path: str | None) -> Iterator[_Lead]:
    # An atom's evidence is internal, even when the atom is public.
    if view.audience == "public":
        return
    parts = path.split("/") if path else []
    where = "place IN (SELECT value FROM json_each(:above))"
    if path in (None, "."):
        where = "place IS NOT NULL"
    elif subject.is_folder or subject.missing:
        where += " OR (place > :path || '/' AND place < :path || '0')"
    rows = view.db.execute(
        f"""
        WITH cited AS (
            SELECT *, path AS place, symbol AS name FROM atom_evidence WHERE {where}
            UNION ALL
            SELECT *, now_path AS place, now_symbol AS name FROM atom_evidence WHERE {where}
        )
        SELECT item.id, cited.place, cited.name, cited.target, cited.now_target, cited.relation
        FROM cited CROSS JOIN knowledge_items AS item ON item.id = cited.item_id
        WHERE {view.visible("item")}
        ORDER BY item.id, cited.ordinal
        """,
        {"path": path, "above": as_json(["/".join(parts[: n + 1]) for n in range(len(parts))])},
    )
    wanted = subject.place.symbol
    for atom_id, cited, symbol, target, now, relation in rows:
        reason = f"cites {target}" + (" as evidence against" if relation == "contradicts" else "")
        reason += f", now {now}" if now else ""
        if path and path.startswith(f"{cited}/"):
            yield _Lead(atom_id, _Distance.FOLDER, f"{reason}, a folder above")
        elif wanted and symbol:
            if _overlap(wanted, symbol.replace("::", ".")):
                yield _Lead(atom_id, _Distance.SYMBOL, reason)
        elif path:
            yield _Lead(atom_id, _Distance.FILE, reason)


def _overlap(wanted: str, cited: str) -> bool:
    """Say whether one symbol is the other or holds it. Either may lack its outer names."""
    return f".{cited}." in f".{wanted}." or f".{wanted}." in f".{cited}."


def _links(view: View, path: str) -> Iterator[_Lead]:
    from urllib.parse import quote

    from cdp_index.documents.targets import candidates

    name = posixpath.basename(path)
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
            yield _Lead(item_id, _Distance.NAMED, f"links to {path}", Mention(item_id, line, text))


def _tied(view: View, path: str, linked: set[str]) -> Iterator[_Lead]:
    """Yield what the graph ties to a file, beyond the plain links of the items in `linked`."""
    from cdp_index.graph.derived.leads import ties

    for item_id, reason, is_direct, line in ties(view, path):
        if item_id in linked and reason.startswith(("links to", "embeds")):
            continue
        lines = view.db.execute(
            "SELECT header || body FROM documents JOIN knowledge_items ON id = item_id"
            " WHERE item_id = :id",
            {"id": item_id},
        ).get
        mention = None
        if lines and line:
            mention = Mention(item_id, line, "".join(lines.split("\n")[line - 1 : line]).strip())
        yield _Lead(item_id, _Distance.NAMED if is_direct else _Distance.INDIRECT, reason, mention)


def _with_history(view: View, leads: list[_Lead]) -> list[_Lead]:
    """Add whatever replaced these items, or was replaced by them, however far back."""
    known = {lead.id: lead for lead in sorted(leads, key=lambda lead: -lead.distance)}
    waiting = list(known)
    added: list[_Lead] = []
    while waiting:
        related = [
            (atom.id, other, f"{verb} {atom.id}")
            for atom in read_atoms(view, waiting)
            for verb, others in (("replaces", atom.superseded_by), ("replaced by", atom.supersedes))
            for other in others
        ]
        for old, old_path, new, new_path in _successions(view, waiting):
            related += [(old, new, f"replaces {old_path}"), (new, old, f"replaced by {new_path}")]
        waiting = []
        for item_id, other, reason in related:
            if other not in known:
                known[other] = _Lead(other, known[item_id].distance, reason)
                waiting.append(other)
                added.append(known[other])
    return [*leads, *added]


def _successions(view: View, ids: Sequence[str]) -> list[tuple[str, str, str, str]]:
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


def _cited_by(view: View, leads: list[_Lead]) -> Iterator[_Lead]:
    """Yield the feedback and documents that the atoms among `leads` rest on."""
    if view.audience == "public":
        return
    rows = view.db.execute(
        f"""
        WITH cited AS (
            SELECT item_id, kind, target, path FROM atom_evidence
            WHERE item_id IN (SELECT value FROM json_each(:ids))
        )
        SELECT item.id, cited.item_id FROM cited JOIN knowledge_items AS item ON item.id = target
        WHERE cited.kind = 'item' AND item.kind != 'memory' AND {view.visible("item")}
        UNION
        SELECT item.id, cited.item_id FROM cited JOIN knowledge_items AS item USING (path)
        WHERE item.kind = 'document' AND {view.visible("item")}
        ORDER BY 1, 2
        """,
        {"ids": as_json([lead.id for lead in leads])},
    )
    for item_id, atom_id in rows:
        yield _Lead(item_id, _Distance.INDIRECT, f"cited by {atom_id}")


def _items(view: View, leads: list[_Lead]) -> list[WhyItem]:
    """Read each item once, closest first, then constraints before decisions, then the newest."""
    grouped: dict[str, list[_Lead]] = {}
    for lead in sorted(leads, key=lambda lead: lead.distance):
        grouped.setdefault(lead.id, []).append(lead)
    items = [_atom(view, atom, grouped[atom.id]) for atom in read_atoms(view, list(grouped))]
    items += _others(view, grouped)
    items.sort(key=lambda item: (item.at or "", item.path or "", item.id), reverse=True)
    items.sort(key=lambda item: (grouped[item.id][0].distance, _TYPE_ORDER.get(item.type or "", 2)))
    return items


def _reasons(leads: list[_Lead]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(lead.reason for lead in leads))


def _atom(view: View, atom: Atom, leads: list[_Lead]) -> WhyItem:
    shared = {name: getattr(atom, name, None) for name in WhyItem.__struct_fields__}
    if view.audience == "public":
        shared |= {"reasoning": None, "alternatives": ()}
    return msgspec.convert(shared | {"kind": "memory", "reasons": _reasons(leads)}, WhyItem)


def _others(view: View, grouped: dict[str, list[_Lead]]) -> Iterator[WhyItem]:
    rows = view.db.execute(
        f"""
        SELECT item.id, kind, item.type, title, item.path, status, visibility, occurred_at,
            iif(kind = 'document', '', coalesce(body, ''))
        FROM json_each(:ids) AS wanted CROSS JOIN knowledge_items AS item ON item.id = wanted.value
        WHERE kind != 'memory' AND {view.visible("item")}
        ORDER BY item.id
        """,
        {"ids": as_json(list(grouped))},
    )
    found = list(rows)
    ended = [row[0] for row in found if row[5] in _ENDED]
    successors = {old: (new,) for old, _, new, _ in _successions(view, ended)} if ended else {}
    for item_id, kind, type_, title, path, status, visibility, at, body in found:
        mention = next((lead.mention for lead in grouped[item_id] if lead.mention), None)
        text = body or (mention.text if mention else "")
        yield WhyItem(
            id=item_id,
            kind=kind,
            type=type_,
            title=title,
            text=shortened(text, _EXCERPT_CHARS),
            path=path if kind == "document" else None,
            line=mention and mention.line,
            status=status,
            visibility=visibility,
            at=at,
            reasons=_reasons(grouped[item_id]),
            superseded_by=successors.get(item_id, ()),
        )
