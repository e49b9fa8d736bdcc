"""Turning ranked items into the places of a result: a dispute takes one, however many sides."""

from collections.abc import Iterable

import msgspec

from cdp_index.index.view import View
from cdp_index.memory.disputes import Side, sides
from cdp_index.search.fusion import Candidate


class Place(msgspec.Struct, kw_only=True):
    """A hit to be. `candidate` earned the score, though another side of its dispute may lead."""

    candidate: Candidate
    score: float
    # The item to show.
    id: str
    # The other sides, by wording.
    rivals: dict[int, Side] = {}


def places(
    view: View, ranking: Iterable[tuple[Candidate, float]], limit: int, as_of: str | None
) -> list[Place]:
    """Return the first `limit` places. Each atom met is in one, as its leader or as a rival."""
    taken: dict[str, Place] = {}
    for candidate, score in ranking:
        found = sides(view, candidate.id, as_of) if candidate.kind == "memory" else []
        leader = found[0].id if found else candidate.id
        if leader not in taken:
            if len(taken) == limit:
                break
            taken[leader] = Place(candidate=candidate, score=score, id=leader)
            if leader != candidate.id:
                # The leader may have rivals that this side has not.
                found += sides(view, leader, as_of)
        taken[leader].rivals.update((side.wording, side) for side in found if side.id != leader)
    return list(taken.values())
