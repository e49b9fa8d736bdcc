"""Turning ranked items into the places of a result: a dispute takes one, however many sides."""

from collections.abc import Iterable

import msgspec

from cdp_index.answers.search.fusion import Candidate
from cdp_index.answers.search.results import Via
from cdp_index.knowledge.memory.disputes import Side, sides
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
    view: View, ranking: Iterable[tuple[Candidate, float]], limit: int, as_of: str | None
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
    return list(taken.values())
