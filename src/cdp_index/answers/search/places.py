"""Turning ranked items into the places of a result: a dispute takes one, however many sides."""

from collections.abc import Iterable

import msgspec

from cdp_index.answers.search.fusion import Candidate
from cdp_index.answers.search.query import STOP_WORDS, Query, words_of
from cdp_index.answers.search.results import Via
from cdp_index.knowledge.memory.atoms import read_atoms
from cdp_index.knowledge.memory.disputes import Side, sides
from cdp_index.store.index.items import as_json
from cdp_index.store.index.view import View


class Place(msgspec.Struct, kw_only=True):
    """A hit to be."""

    # The item to show.
    id: str
    score: float
    # What earned the score, which may be another side of the dispute. None if no query did.
    candidate: Candidate | None = None
    # The other sides, by wording.
    rivals: dict[int, Side] = {}
    via: Via | None = None
    # The id of the side that leads the dispute, if another is shown.
    leader: str | None = None

    def show(self, view: View, atom_id: str, as_of: str | None = None) -> None:
        """Put one of the rivals in front, and the leader among the rivals."""
        for wording in [wording for wording, side in self.rivals.items() if side.id == atom_id]:
            leader = next(side for side in sides(view, self.id, as_of) if side.id == self.id)
            del self.rivals[wording]
            self.id, self.leader, self.rivals[leader.wording] = atom_id, leader.id, leader


def atom_place(view: View, atom_id: str, score: float, as_of: str | None = None) -> Place:
    """Return the place of an atom's dispute, or of the atom alone."""
    found = sides(view, atom_id, as_of)
    if not found:
        return Place(id=atom_id, score=score)
    leader = found[0]
    if leader.id != atom_id:
        # The leader may have rivals that this side has not.
        found += sides(view, leader.id, as_of)
    rivals = {side.wording: side for side in found if side.wording != leader.wording}
    return Place(id=leader.id, score=score, rivals=rivals)


def places(
    view: View,
    query: Query,
    ranking: Iterable[tuple[Candidate, float]],
    limit: int,
    as_of: str | None,
) -> list[Place]:
    """Return the first `limit` places. Each atom met is in one, as its leader or as a rival."""
    taken: dict[str, Place] = {}
    for candidate, score in ranking:
        if candidate.kind.is_statement:
            place = atom_place(view, candidate.id, score, as_of)
        else:
            place = Place(id=candidate.id, score=score)
        if place.id in taken:
            taken[place.id].rivals.update(place.rivals)
        elif len(taken) == limit:
            break
        else:
            place.candidate = candidate
            taken[place.id] = place
    for place in taken.values():
        if side := _picked_out(view, query, place):
            place.show(view, side, as_of)
    return list(taken.values())


def _picked_out(view: View, query: Query, place: Place) -> str | None:
    """Return the rival that earned a place, if the query asks for what it alone says.

    A dispute may be false. But a question about the subject can echo an old side by chance, so
    the query must have half of the words that set the side apart, or none of the leader's.
    """
    earner = place.candidate.id if place.candidate else ""
    if not any(side.id == earner for side in place.rivals.values()):
        return None
    terms, leader_terms = _terms_held(view, query, earner), _terms_held(view, query, place.id)
    # Two figures for one thing are a true dispute, and whoever quotes the old one needs the new.
    if not terms > leader_terms or any(map(str.isdigit, "".join(terms - leader_terms))):
        return None
    side, leader = read_atoms(view, [earner, place.id])
    subject = side.key or side.title
    # Sides that share a key or a title were declared rivals, and may word their subject freely.
    share = 1 if subject and subject == (leader.key or leader.title) else 0.5
    apart = set(words_of(side.text.lower())) - {*words_of(leader.text.lower()), *STOP_WORDS}
    return earner if not leader_terms or len(terms - leader_terms) >= share * len(apart) else None


def _terms_held(view: View, query: Query, item_id: str) -> set[str]:
    rows = view.db.execute(
        """
        SELECT term.value FROM knowledge_items AS item CROSS JOIN json_each(:terms) AS term
        WHERE item.id = :id
          AND EXISTS (SELECT 1 FROM knowledge_items_fts(term.value) WHERE rowid = item.num)
        """,
        {"terms": as_json(query.terms), "id": item_id},
    )
    return {term for (term,) in rows}
