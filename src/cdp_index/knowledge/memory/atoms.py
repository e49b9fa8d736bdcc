"""An atom as callers see it, and reading atoms from the index."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from cdp_index.errors import AmbiguousError, NotFoundError
from cdp_index.knowledge.memory.events import AtomType, Evidence, Provenance
from cdp_index.store.index.items import as_json
from cdp_index.store.index.view import View
from cdp_index.store.records.text import well_formed
from cdp_index.store.repo.sections import Visibility

AtomStatus = Literal["active", "superseded", "retired", "archived"]
# An active atom's `ended_at` in the index. It sorts after every time.
NEVER = "~"
# Why atoms need review. A change that touches nothing an atom says is not among them.
_DOUBTS = """(
    SELECT item_id, reason FROM atom_evidence WHERE cause != 'changed'
    UNION ALL
    SELECT item_id, reason FROM atom_names WHERE reason IS NOT NULL
)"""


class Atom(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """One statement. `path` and `line` say where its record is."""

    id: str
    text: str
    type: AtomType
    status: AtomStatus
    title: str | None = None
    key: str | None = None
    tags: tuple[str, ...]
    project: str
    visibility: Visibility
    provenance: Provenance
    confidence: float
    at: str
    by: str
    path: str
    line: int
    reasoning: str | None = None
    alternatives: tuple[str, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    confirmed_at: str | None = None
    ended_at: str | None = None
    supersedes: tuple[str, ...] = ()
    superseded_by: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    freshness: str = "fresh"
    # What has become of its evidence, if that is why it needs review.
    drift: tuple[str, ...] = ()


# What the public has of a public atom, as in an export. A new field is the team's until listed.
_PUBLIC_FIELDS = (
    "id", "text", "type", "status", "title", "key", "tags", "project", "visibility", "provenance",
    "confidence", "at", "path", "line", "confirmed_at", "ended_at", "supersedes", "superseded_by",
    "origins", "sources", "freshness",
)  # fmt: skip


def present_provenance(atom: Atom) -> Provenance:
    """Return how far to trust an atom. One that a person confirmed counts as stated."""
    return "stated" if atom.confirmed_at else atom.provenance


def read_atoms(view: View, ids: Sequence[str]) -> list[Atom]:
    """Return the atoms among `ids` that this audience may read, in the same order."""
    rows = view.db.execute(
        f"""
        SELECT json_patch(item.payload_json, json_object(
            'id', item.id, 'text', item.body, 'type', item.type, 'status', item.status,
            'project', item.project_id, 'visibility', item.visibility, 'path', item.path,
            'line', item.line, 'provenance', atoms.provenance, 'confidence', atoms.confidence,
            'at', atoms.created_at, 'by', atoms.created_by, 'title', item.title, 'key', atoms.key,
            'ended_at', nullif(atoms.ended_at, '{NEVER}'),
            'tags', json((SELECT json_group_array(tag) FROM item_tags WHERE item_num = item.num)),
            'drift', json((
                SELECT json_group_array(reason) FROM {_DOUBTS} WHERE item_id = item.id
            ))
        ))
        FROM json_each(:ids) AS wanted
        CROSS JOIN knowledge_items AS item ON item.id = wanted.value
        CROSS JOIN atoms ON atoms.item_id = item.id
        WHERE {view.visible("item")}
        ORDER BY wanted.key
        """,
        {"ids": as_json(ids)},
    )
    return [_as_seen(view, msgspec.json.decode(row, type=Atom)) for (row,) in rows]


def find_atom(view: View, reference: str) -> Atom:
    """Return the atom with this id or unambiguous id prefix, in any project."""
    prefix = well_formed(reference.strip().lower())
    rows = view.db.execute(
        f"""
        SELECT item.id FROM atoms CROSS JOIN knowledge_items AS item ON item.id = atoms.item_id
        WHERE atoms.item_id >= :prefix AND atoms.item_id < :prefix || '~'
          AND :prefix != '' AND {view.visible("item")}
        ORDER BY atoms.item_id LIMIT 5
        """,
        {"prefix": prefix},
    )
    ids = [atom_id for (atom_id,) in rows]
    if not ids:
        raise NotFoundError(
            f"No atom has the id {prefix[:64]!r}.", "Search for it, and use the id of a result."
        )
    if len(ids) > 1 and ids[0] != prefix:
        raise AmbiguousError(
            f"Several ids start with {prefix!r}: {', '.join(ids)}.", "Give more of the id."
        )
    return read_atoms(view, ids[:1])[0]


def count_drifted(view: View) -> int:
    """Return how many atoms need review because of what they cite."""
    count: int = view.db.execute(
        f"""
        SELECT count(DISTINCT item.id)
        FROM {_DOUBTS} CROSS JOIN knowledge_items AS item ON item.id = item_id
        WHERE {view.in_scope("item")}
        """
    ).get
    return count


def _as_seen(view: View, atom: Atom) -> Atom:
    """Drop the fields and the ids that this audience may not read, and flag what needs review."""
    if atom.drift:
        atom = msgspec.structs.replace(atom, freshness="needs_review")
    if not view.is_team:
        atom = Atom(by="", **{field: getattr(atom, field) for field in _PUBLIC_FIELDS})
    named = [*atom.supersedes, *atom.superseded_by, *atom.origins, *atom.sources]
    if not named:
        return atom
    statuses = dict(
        view.db.execute(
            "SELECT id, status FROM knowledge_items AS item"
            f" WHERE id IN (SELECT value FROM json_each(:ids)) AND {view.visible('item')}",
            {"ids": as_json(named)},
        )
    )
    outdated = any(statuses.get(source) != "active" for source in atom.sources)
    return msgspec.structs.replace(
        atom,
        freshness="needs_review" if outdated else atom.freshness,
        **{
            field: tuple(each for each in getattr(atom, field) if each in statuses)
            for field in ("supersedes", "superseded_by", "origins", "sources")
        },
    )
