"""Reading leads as items. Hooks import this, so it loads no parser and starts no process."""

from collections.abc import Iterator

import msgspec

from cdp_index.answers.why.leads import Lead, citations, named, with_history
from cdp_index.answers.why.mentions import path_mentions
from cdp_index.answers.why.results import Place, Subject, WhyItem
from cdp_index.knowledge.documents.stored import successions
from cdp_index.knowledge.memory.atoms import Atom, read_atoms
from cdp_index.store.index.items import as_json
from cdp_index.store.index.kinds import MEMORY, kind_of, kinds_sql
from cdp_index.store.index.view import View
from cdp_index.store.records.text import shortened

_ENDED = frozenset({"superseded", "deprecated", "rejected", "retired", "archived"})
_TYPE_ORDER = {"constraint": 0, "decision": 1}
_EXCERPT_CHARS = 300


def why_path(view: View, path: str, limit: int = 10) -> list[WhyItem]:
    """Return what now holds for the file at `path`, which is spelled from the root.

    That is the atoms that cite it or a folder above it, the atoms and decision records that
    spell its whole path, and whatever has replaced one of those.
    """
    leads = [*citations(view, Subject(Place(path)), path)]
    leads += named(path_mentions(view, path, firm=True), path)
    if not leads:
        return []
    return [item for item in read_items(view, with_history(view, leads)) if holds(item)][:limit]


def holds(item: WhyItem) -> bool:
    """Say whether nothing has ended or replaced an item."""
    return item.status not in _ENDED


def read_items(view: View, leads: list[Lead]) -> list[WhyItem]:
    """Read each item once, closest first, then constraints before decisions, then the newest."""
    grouped: dict[str, list[Lead]] = {}
    for lead in sorted(leads, key=lambda lead: lead.distance):
        grouped.setdefault(lead.id, []).append(lead)
    items = [_atom(atom, grouped[atom.id]) for atom in read_atoms(view, list(grouped))]
    items += _others(view, grouped)
    items.sort(key=lambda item: (item.at or "", item.path or "", item.id), reverse=True)
    items.sort(key=lambda item: (grouped[item.id][0].distance, _TYPE_ORDER.get(item.type or "", 2)))
    return items


def _reasons(leads: list[Lead]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(lead.reason for lead in leads))


def _atom(atom: Atom, leads: list[Lead]) -> WhyItem:
    shared = {name: getattr(atom, name, None) for name in WhyItem.__struct_fields__}
    own = {"kind": MEMORY.name, "reasons": _reasons(leads), "later": ()}
    return msgspec.convert(shared | own, WhyItem)


def _others(view: View, grouped: dict[str, list[Lead]]) -> Iterator[WhyItem]:
    rows = view.db.execute(
        f"""
        SELECT item.id, kind, item.type, title, item.path, status, visibility, occurred_at,
            iif(kind IN {kinds_sql(lambda kind: kind.is_prose)}, '', coalesce(body, ''))
        FROM json_each(:ids) AS wanted CROSS JOIN knowledge_items AS item ON item.id = wanted.value
        WHERE kind NOT IN {kinds_sql(lambda kind: kind.is_statement)} AND {view.visible("item")}
        ORDER BY item.id
        """,
        {"ids": as_json(list(grouped))},
    )
    found = list(rows)
    ended = [row[0] for row in found if row[5] in _ENDED]
    successors = {old: (new,) for old, _, new, _ in successions(view, ended)} if ended else {}
    for item_id, kind, type_, title, path, status, visibility, at, body in found:
        mention = next((lead.mention for lead in grouped[item_id] if lead.mention), None)
        text = body or (mention.text if mention else "")
        yield WhyItem(
            id=item_id,
            kind=kind,
            type=type_,
            title=title,
            text=shortened(text, _EXCERPT_CHARS),
            path=path if kind_of(kind).is_file else None,
            line=mention and mention.line,
            status=status,
            visibility=visibility,
            at=at,
            reasons=_reasons(grouped[item_id]),
            superseded_by=successors.get(item_id, ()),
        )
