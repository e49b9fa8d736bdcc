"""Paths between two entities: the shortest, and all up to a length."""

from collections.abc import Generator, Iterator
from contextlib import closing

import msgspec

from cdp_index.errors import require_within
from cdp_index.knowledge.graph.model import (
    Entity,
    Relationship,
    find_entity,
    read_entities,
    read_relationships,
)
from cdp_index.knowledge.graph.steps import (
    MAX_DEPTH,
    MAX_LIMIT,
    MAX_REACH,
    Cut,
    OutOfTimeError,
    Walk,
    time_limit,
)
from cdp_index.store.index.items import as_json
from cdp_index.store.index.view import View

# The index's ids along a path: entity, relationship, entity and so on.
Trail = list[int]


class GraphPath(msgspec.Struct, frozen=True):
    """Entities in order. Each relationship joins the entity at its position to the next."""

    entities: tuple[Entity, ...]
    relationships: tuple[Relationship, ...]


class GraphPaths(msgspec.Struct, frozen=True):
    """Paths of at most `depth` steps, shortest first. A `cut` of depth means that there is
    none so short, but there may be a longer one.
    """

    depth: int
    cut: Cut | None
    paths: tuple[GraphPath, ...]


def shortest_path(
    walk: Walk, source: str, target: str, *, depth: int, timeout: float
) -> GraphPaths:
    """Return one shortest path, or none."""
    require_within("depth", depth, 1, MAX_DEPTH)
    start, goal = find_entity(walk.view, source), find_entity(walk.view, target)
    try:
        with time_limit(walk.view, timeout):
            trail, cut = _shortest(walk, start, goal, depth)
    except OutOfTimeError:
        trail, cut = [], "time"
    return GraphPaths(depth, cut, _read(walk.view, [trail] if trail else []))


def all_paths(
    walk: Walk, source: str, target: str, *, depth: int, limit: int, timeout: float
) -> GraphPaths:
    """Return the paths that use no entity and no relationship twice."""
    require_within("depth", depth, 1, MAX_DEPTH)
    require_within("limit", limit, 1, MAX_LIMIT)
    start, goal = find_entity(walk.view, source), find_entity(walk.view, target)
    trails: list[Trail] = []
    try:
        with time_limit(walk.view, timeout):
            shortest, cut = _shortest(walk, start, goal, depth)
            if start == goal:
                trails.append(shortest)
            elif shortest:
                cut = _collect(walk, start, goal, depth, limit, trails)
    except OutOfTimeError:
        cut = "time"
    return GraphPaths(depth, cut, _read(walk.view, trails))


class _Side:
    """One end's half of the search for a shortest path."""

    def __init__(self, walk: Walk, end: int) -> None:
        self.walk, self.front, self.seen = walk, {end}, {end}
        # Each batch that was expanded, with the entities that it was the first to reach.
        self.reached: list[tuple[list[int], set[int]]] = []

    def advance(self, others: set[int]) -> Trail:
        """Return a step from the front into `others`. If there is none, move the front on."""
        front: set[int] = set()
        for batch in _batches(self.walk.view, self.front):
            found = self.walk.beyond(batch)
            if met := found & others:
                return list(self.walk.between(batch, met)[0])
            found -= self.seen
            self.reached.append((batch, found))
            self.seen |= found
            front |= found
        self.front = front
        return []

    def home(self, node: int) -> Trail:
        """Return the trail from `node` back to this side's end."""
        trail = [node]
        for batch, found in reversed(self.reached):
            if trail[-1] in found:
                nearer, number, _ = self.walk.between(batch, trail[-1:])[0]
                trail += [number, nearer]
        return trail


def _shortest(walk: Walk, start: int, goal: int, depth: int) -> tuple[Trail, Cut | None]:
    """Search from both ends, always widening the smaller front."""
    if start == goal:
        return [start], None
    ahead, behind = _Side(walk, start), _Side(walk.backwards(), goal)
    for _ in range(depth):
        near, far = sorted((ahead, behind), key=lambda side: len(side.front))
        if step := near.advance(far.front):
            trail = [*reversed(near.home(step[0])), step[1], *far.home(step[2])]
            return trail if near is ahead else trail[::-1], None
        if not near.front:
            return [], None
        if len(ahead.seen) + len(behind.seen) > MAX_REACH:
            return [], "size"
    return [], "depth"


def _batches(view: View, nodes: set[int]) -> Iterator[list[int]]:
    """Yield ever larger parts of `nodes`, in an order that every clone shares.

    So the search can stop at the first meeting and still give the same path everywhere.
    """
    ordered = list(nodes)
    size = 1
    if len(ordered) > size:
        rows = view.db.execute(
            "SELECT entities.id FROM json_each(:nodes) CROSS JOIN entities ON entities.id = value"
            " ORDER BY uuid",
            {"nodes": as_json(sorted(nodes))},
        )
        ordered = [node for (node,) in rows]
    while ordered:
        yield ordered[:size]
        ordered, size = ordered[size:], size * 2


def _collect(
    walk: Walk, start: int, goal: int, depth: int, limit: int, trails: list[Trail]
) -> Cut | None:
    """Add the paths of each length in turn to `trails`, so that a timeout keeps the first."""
    ends, back = {start, goal}, walk.backwards()
    # The entities that a walk of exactly so many steps from each end can reach.
    ahead, behind = [{start}], [{goal}]
    for _ in range(depth):
        fronts = [side[-1] - ends if len(side) > 1 else side[0] for side in (ahead, behind)]
        if len(fronts[0]) <= len(fronts[1]):
            ahead.append(walk.beyond(fronts[0]))
        else:
            behind.append(back.beyond(fronts[1]))
        if len(ahead[-1]) + len(behind[-1]) > MAX_REACH:
            return "size"
        places = [ahead[-1] & behind[-1]]
        for layer in reversed(ahead[:-1]):
            places.insert(0, layer & back.beyond(places[0]))
        for layer in reversed(behind[:-1]):
            places.append(layer & walk.beyond(places[-1]))
        with closing(_trails(walk, start, [*(each - ends for each in places[1:-1]), {goal}])) as it:
            for trail in it:
                if len(trails) == limit:
                    return "limit"
                trails.append(trail)
    return None


def _trails(walk: Walk, start: int, places: list[set[int]]) -> Generator[Trail, None, None]:
    """Yield the paths whose nth step lands in `places[n]`, in the order of their ids."""
    steps = walk.selects(
        """
        SELECT {there}, here.depth + 1, here.nodes || {there} || ',',
            here.links || {number} || ',', here.rank || ' ' || entities.uuid || ' ' || link.uuid
        FROM trail AS here {joins} CROSS JOIN entities ON entities.id = {there}
        WHERE here.depth < :length AND {allowed}
            AND {there} * :length + here.depth IN (SELECT value FROM json_each(:places))
            AND NOT instr(here.nodes, ',' || {there} || ',')
            AND NOT instr(here.links, ',' || {number} || ',')
        """,
        "UNION",
    )
    # A queue in the order of `rank` makes the search depth-first, so it can stop at any row.
    rows = walk.view.db.execute(
        f"""
        WITH RECURSIVE trail (node, depth, nodes, links, rank) AS (
            SELECT :start, 0, ',' || :start || ',', ',', '' UNION {steps} ORDER BY 5
        )
        SELECT trim(nodes, ','), trim(links, ',') FROM trail WHERE depth = :length
        """,
        {
            "start": start,
            "length": len(places),
            "places": as_json([n * len(places) + at for at, ids in enumerate(places) for n in ids]),
            "types": as_json(walk.types),
        },
    )
    with closing(rows):
        for nodes, links in rows:
            pairs = zip(links.split(","), nodes.split(",")[1:], strict=True)
            yield [start, *(int(number) for pair in pairs for number in pair)]


def _read(view: View, trails: list[Trail]) -> tuple[GraphPath, ...]:
    entities = read_entities(view, {node for trail in trails for node in trail[::2]})
    links = read_relationships(view, {number for trail in trails for number in trail[1::2]})
    return tuple(
        GraphPath(tuple(entities[n] for n in trail[::2]), tuple(links[n] for n in trail[1::2]))
        for trail in trails
    )
