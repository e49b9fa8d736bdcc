"""An entity's neighbours, level by level and a page at a time."""

from collections import defaultdict
from collections.abc import Collection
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

# How many of the relationships that lead to one neighbour are returned.
MAX_VIA = 20


class Neighbor(msgspec.Struct, frozen=True):
    """An entity `depth` steps away. `via` has the ids of the first relationships that lead to it
    from one step nearer, and `via_total` counts them all.
    """

    entity: Entity
    depth: int
    via: tuple[str, ...]
    via_total: int


class Neighborhood(msgspec.Struct, frozen=True, kw_only=True):
    """One page of neighbours, nearest first and then by name. `total` counts those within
    `depth`, which is less than was asked for if `cut` is size or time.
    """

    entity: Entity
    depth: int
    total: int
    offset: int
    cut: Cut | None
    neighbors: tuple[Neighbor, ...]
    relationships: tuple[Relationship, ...]


def neighbors(
    walk: Walk, entity: str, *, depth: int, limit: int, offset: int, timeout: float
) -> Neighborhood:
    """Return a page of the entities within `depth` steps of `entity`."""
    require_within("depth", depth, 1, MAX_DEPTH)
    require_within("limit", limit, 1, MAX_LIMIT)
    require_within("offset", offset, 0, 10**9)
    start = find_entity(walk.view, entity)
    levels, cut = _levels(walk, start, depth, timeout)

    page: dict[int, int] = {}
    via: dict[int, dict[int, None]] = defaultdict(dict)
    total = 0
    for distance, level in enumerate(levels[1:], 1):
        skip = max(offset - total, 0)
        total += len(level)
        if skip < len(level) and len(page) < limit:
            chosen = by_name(walk.view, level, limit - len(page), skip)
            page |= dict.fromkeys(chosen, distance)
            for number, node in _ways_in(walk, levels[distance - 1], chosen):
                via[node][number] = None

    shown = {node: list(numbers)[:MAX_VIA] for node, numbers in via.items()}
    links = read_relationships(walk.view, {each for some in shown.values() for each in some})
    entities = read_entities(walk.view, [start, *page])
    return Neighborhood(
        entity=entities[start],
        depth=len(levels) - 1 if cut else depth,
        total=total,
        offset=offset,
        cut=cut or ("limit" if offset + len(page) < total else None),
        neighbors=tuple(
            Neighbor(entities[node], far, tuple(links[n].id for n in shown[node]), len(via[node]))
            for node, far in page.items()
        ),
        relationships=tuple(links.values()),
    )


def by_name(view: View, nodes: Collection[int], limit: int, offset: int = 0) -> list[int]:
    """Return a page of `nodes` in the order of their names."""
    rows = view.db.execute(
        """
        SELECT entities.id FROM json_each(:nodes) CROSS JOIN entities ON entities.id = value
        ORDER BY name COLLATE NOCASE NULLS LAST, uuid LIMIT :limit OFFSET :offset
        """,
        {"nodes": as_json(sorted(nodes)), "limit": limit, "offset": offset},
    )
    return [node for (node,) in rows]


def _levels(
    walk: Walk, start: int, depth: int, timeout: float
) -> tuple[list[set[int]], Cut | None]:
    """Return the entities at each distance from `start`.

    A level is whole or left out, since which part of it comes first differs between clones.
    """
    levels, seen = [{start}], {start}
    try:
        with time_limit(walk.view, timeout):
            # The outermost level is the largest by far, and needs no place in the CTE's queue.
            if depth > 1 and not _inner_levels(walk, levels, seen, depth - 1):
                return levels, "size"
            outermost = walk.beyond(levels[-1]) - seen
    except OutOfTimeError:
        return levels, "time"
    if len(levels) > 1 and len(seen) + len(outermost) > MAX_REACH:
        return levels, "size"
    return [*levels, outermost], None


def _inner_levels(walk: Walk, levels: list[set[int]], seen: set[int], depth: int) -> bool:
    """Add each level up to `depth` as it is completed. False means that one was too large."""
    steps = walk.selects(
        """
        SELECT {there}, here.depth + 1 FROM reach AS here {joins}
        WHERE here.depth < :depth AND {allowed}
        """,
        "UNION",
    )
    rows = walk.view.db.execute(
        f"""
        WITH RECURSIVE reach (node, depth) AS (SELECT :start, 0 UNION {steps})
        SELECT node, depth FROM reach
        """,
        {"start": min(levels[0]), "depth": depth, "types": as_json(walk.types)},
    )
    level: set[int] = set()
    with closing(rows):
        # The queue is first in, first out, so rows arrive in order of depth.
        for node, distance in rows:
            if distance > len(levels):
                if not level:
                    break
                levels.append(level)
                level = set()
            if node not in seen:
                seen.add(node)
                level.add(node)
                if distance > 1 and len(seen) > MAX_REACH:
                    return False
    levels.append(level)
    return True


def _ways_in(walk: Walk, nearer: set[int], chosen: list[int]) -> list[tuple[int, int]]:
    """Return each (relationship, entity) that leads from `nearer` to `chosen`."""
    if len(nearer) <= len(chosen):
        return [(number, node) for _, number, node in walk.between(nearer, chosen)]
    return [(number, node) for node, number, _ in walk.backwards().between(chosen, nearer)]
