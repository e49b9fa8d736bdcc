"""Reading a ranked item as a hit."""

import msgspec

from cdp_index.answers.search.places import Place
from cdp_index.answers.search.results import Conflict, Hit
from cdp_index.answers.search.scope import ITEM_DATE
from cdp_index.knowledge.memory.atoms import Atom, read_atoms
from cdp_index.knowledge.memory.nearby import MAX_LATER, Note, later
from cdp_index.store.index.kinds import kind_of
from cdp_index.store.index.view import View
from cdp_index.store.records.text import shortened

MAX_HIT_CHARS = 2000
MAX_TITLE_CHARS = 300
MAX_TAGS = 20


def read_hit(
    view: View,
    place: Place,
    ordinal: int | None = None,
    explanation: dict[str, float] | None = None,
    *,
    longest: int | None = MAX_HIT_CHARS,
    as_of: str | None = None,
) -> Hit:
    """Return a place as a hit that shows passage `ordinal`, or else the item's own text."""
    row = view.db.execute(
        f"""
        SELECT item.id, item.kind, item.type, item.project_id, item.title, item.path, item.status,
            item.visibility, {ITEM_DATE}, coalesce(passages.line, item.line), passages.end_line,
            passages.heading, coalesce(passages.text, item.body, ''),
            (SELECT json_group_array(tag) FROM item_tags WHERE item_num = item.num)
        FROM knowledge_items AS item
        LEFT JOIN passages ON passages.item_num = item.num AND passages.ordinal = :ordinal
        WHERE item.id = :id
        """,
        {"id": place.id, "ordinal": ordinal},
    ).get
    id_, kind, type_, project, title, path, status, visibility, at, *shown = row
    line, end_line, heading, text, tags = shown
    atom = read_atoms(view, [id_])[0] if kind_of(kind).is_statement else None
    notes = _later(view, place, atom, as_of) if atom else []
    return Hit(
        id=id_,
        kind=kind,
        type=type_,
        project=project,
        title=title and _cut(title, MAX_TITLE_CHARS),
        text=_cut(text, longest),
        path=path,
        line=line,
        end_line=end_line,
        heading=heading or None,
        score=round(place.score, 6),
        status=status,
        freshness=atom.freshness if atom else "fresh",
        drift=atom.drift if atom else (),
        visibility=visibility,
        tags=tuple(sorted(msgspec.json.decode(tags))[:MAX_TAGS]) if view.reads_tags(kind) else (),
        conflicts=tuple(
            Conflict(side.id, _cut(side.text, longest))
            for side in sorted(place.rivals.values(), reverse=True)
        ),
        via=place.via,
        explanation=explanation,
        commit=id_ if kind_of(kind).is_commit else None,
        at=at,
        key=atom.key if atom else None,
        later=tuple(msgspec.structs.replace(each, text=_cut(each.text, longest)) for each in notes),
    )


def _later(view: View, place: Place, atom: Atom, as_of: str | None) -> list[Note]:
    """Return an atom's later notes. A newer side that it was put in front of comes first."""
    leaders = read_atoms(view, [place.leader]) if place.leader else []
    notes = [Note(each.id, each.text, each.at) for each in leaders if each.at >= atom.at]
    notes += later(view, [atom.id], as_of=as_of).get(atom.id, ())
    return list(dict.fromkeys(notes))[:MAX_LATER]


def _cut(text: str, longest: int | None) -> str:
    return text if longest is None else shortened(text, longest)
