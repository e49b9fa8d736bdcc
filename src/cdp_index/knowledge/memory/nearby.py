"""Atoms on the same subject, set side by side for a reader to judge. No pair is stored.

Hooks load this, so it needs no model and imports none of memory's types.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from cdp_index.knowledge.memory.nearby_words import Compared, Neighbours
from cdp_index.store.index.view import View

if TYPE_CHECKING:
    from cdp_index.store.vectors.facade import Vectors

MAX_LATER = 2
MAX_SIMILAR = 3
# A writer is asked once, but a reader is told at every hit, so `later` needs the closer match.
_LATER_SCORE = 0.36
_SIMILAR_SCORE = 0.25
# Unrelated notes of one project come this close.
_CHANCE_COSINE = 0.2
_COSINE_WEIGHT = 2
_NEAREST_READ = 8


class Note(msgspec.Struct, frozen=True):
    """An atom on the same subject as another. `at` is when it was written."""

    id: str
    text: str
    at: str


class Pair(msgspec.Struct, frozen=True):
    """Two atoms on one subject that nobody has judged. `similarity` is from 0 to 1."""

    older: Note
    newer: Note
    similarity: float


def later(
    view: View, atom_ids: Sequence[str], *, as_of: str | None = None
) -> dict[str, tuple[Note, ...]]:
    """Return the newer atoms that may correct each of these. One that has none is left out."""
    if not atom_ids:
        return {}
    near = Neighbours(view, as_of)
    found = {atom.id: _pairs(view, near, atom, as_of) for atom in near.read("id", list(atom_ids))}
    return {each: tuple(pair.newer for pair in pairs) for each, pairs in found.items() if pairs}


def unjudged_pairs(view: View, atom_ids: Sequence[str] | None = None) -> list[Pair]:
    """Return the pairs that `later` shows, the closest first: all, or those with these atoms."""
    near = Neighbours(view)
    rows = view.db.execute(
        "SELECT item.id FROM atoms CROSS JOIN knowledge_items AS item ON item.id = atoms.item_id"
        f" WHERE item.status = 'active' AND {view.in_scope('item')}"
    )
    wanted = set(atom_ids) if atom_ids is not None else {atom_id for (atom_id,) in rows}
    atoms = set(near.read("id", list(wanted)))
    if atom_ids is not None:
        atoms |= {old for atom in atoms for _, old in near.of(atom, _SIMILAR_SCORE, newer=False)}
    pairs = [
        pair
        for atom in atoms
        for pair in _pairs(view, near, atom, None)
        if pair.older.id in wanted or pair.newer.id in wanted
    ]
    return sorted(pairs, key=lambda pair: (-pair.similarity, pair.newer.id, pair.older.id))


def similar(view: View, atom_id: str, vectors: "Vectors | None" = None) -> tuple[Note, ...]:
    """Return the unjudged atoms nearest to one that was just written, by words and by meaning."""
    near = Neighbours(view)
    found = near.read("id", [atom_id])
    if not found:
        return ()
    [atom] = found
    scores = {other: score for score, other in near.of(atom, _SIMILAR_SCORE, newer=False)}
    for other, score in _by_meaning(view, near, vectors, atom).items() if vectors else ():
        scores[other] = scores.get(other, 0) + score
    ranked = [other for other in scores if scores[other] >= _SIMILAR_SCORE]
    ranked.sort(key=lambda other: -scores[other])
    return tuple(map(_note, _unjudged(view, atom, ranked, None)[:MAX_SIMILAR]))


def _by_meaning(
    view: View, near: Neighbours, vectors: "Vectors", atom: Compared
) -> dict[Compared, float]:
    """Score the nearest vectors, on the scale of shared words."""
    found = vectors.nearest_to_item(
        view.db,
        atom.num,
        k=_NEAREST_READ,
        where=f"""item.kind = 'memory' AND item.status = 'active' AND item.project_id = :project
            AND {view.visible("item")}""",
        params={"project": atom.project},
    )
    scores = {each.item_num: max(each.score - _CHANCE_COSINE, 0) * _COSINE_WEIGHT for each in found}
    return {other: scores[other.num] for other in near.read("num", list(scores))}


def _pairs(view: View, near: Neighbours, atom: Compared, as_of: str | None) -> list[Pair]:
    scores = {other: score for score, other in near.of(atom, _LATER_SCORE, newer=True)}
    return [
        Pair(_note(atom), _note(other), round(scores[other] / (scores[other] + _LATER_SCORE), 3))
        for other in _unjudged(view, atom, list(scores), as_of)[:MAX_LATER]
    ]


def _unjudged(
    view: View, atom: Compared, others: Sequence[Compared], as_of: str | None
) -> list[Compared]:
    """Keep one atom of each other wording, unless a verdict says that it holds with `atom`."""
    if not others:
        return []
    # As in a dispute, a verdict covers every atom with the same wording, so it outlasts a retag.
    rows = view.db.execute(
        """
        SELECT other.wording FROM atoms AS own
        CROSS JOIN atom_truces AS both_hold ON both_hold.item_id = own.item_id
        CROSS JOIN atoms AS other ON other.item_id = both_hold.other_id
        WHERE own.wording = :wording AND (:as_of IS NULL OR both_hold.at <= :as_of)
        """,
        {"wording": atom.wording, "as_of": as_of},
    )
    settled = {atom.wording, *(wording for (wording,) in rows)}
    kept: dict[int, Compared] = {}
    for other in others:
        if other.wording not in settled:
            kept.setdefault(other.wording, other)
    return list(kept.values())


def _note(atom: Compared) -> Note:
    return Note(atom.id, atom.text, atom.at)
