"""One step across an edge or a hyperedge, as SQL, and the limits that every walk keeps to."""

import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

import msgspec

from cdp_index.errors import LimitError, UsageError
from cdp_index.knowledge.graph.model import name_key
from cdp_index.store.index.items import as_json
from cdp_index.store.index.view import View
from cdp_index.store.records.text import well_formed

# Why an answer is not the whole: the caller's depth or limit, MAX_REACH, or the timeout.
Cut = Literal["depth", "limit", "size", "time"]

MAX_DEPTH = 15
MAX_LIMIT = 10_000
# How many entities one walk may hold.
MAX_REACH = 250_000
TIMEOUT_SECONDS = 10.0

_OPPOSITE = {"out": "in", "in": "out", "both": "both"}


class OutOfTimeError(LimitError):
    """A query passed its timeout."""


class Walk(msgspec.Struct, frozen=True):
    """Which relationships may be crossed. A hyperedge has no direction: it joins all members."""

    view: View
    direction: str = "both"
    types: tuple[str, ...] = ()

    @classmethod
    def of(cls, view: View, direction: str, types: str | Iterable[str]) -> "Walk":
        """Return the walk that a caller asks for."""
        if direction not in _OPPOSITE:
            raise UsageError(f"{direction!r} is not a direction.", "Use out, in or both.")
        return cls(view, direction, type_names(types))

    def backwards(self) -> "Walk":
        """Return the walk that undoes this one's steps."""
        return Walk(self.view, _OPPOSITE[self.direction], self.types)

    def selects(self, template: str, union: str = "UNION ALL") -> str:
        """Return `template` once for each way of stepping from `here.node`, as one statement.

        It may use {joins}, {allowed}, {there} and {number}, which is negative for a hyperedge.
        The relationship is called `link`. Its visibility covers its members', so no step lands
        on a hidden entity.
        """
        edge = "CROSS JOIN edges AS link ON link.{} = here.node"
        ways = []
        if self.direction != "in":
            ways.append((edge.format("source_id"), "link.target_id", "link.id", "relation_type"))
        if self.direction != "out":
            ways.append((edge.format("target_id"), "link.source_id", "link.id", "relation_type"))
        hyperedge = """
            CROSS JOIN hyperedge_members AS own ON own.entity_id = here.node
            CROSS JOIN hyperedges AS link ON link.id = own.hyperedge_id
            CROSS JOIN hyperedge_members AS other ON other.hyperedge_id = link.id
        """
        ways.append((hyperedge, "other.entity_id", "-link.id", "hyperedge_type"))
        typed = " AND link.{} IN (SELECT value FROM json_each(:types))" if self.types else ""
        visible = self.view.row_visible("link")
        return f" {union} ".join(
            template.format(
                joins=joins, there=there, number=number, allowed=visible + typed.format(column)
            )
            for joins, there, number, column in ways
        )

    def beyond(self, nodes: Collection[int]) -> set[int]:
        """Return the entities that are one step from any of `nodes`."""
        steps = self.selects("SELECT json_group_array({there}) FROM here {joins} WHERE {allowed}")
        rows = self.view.db.execute(
            f"WITH here AS NOT MATERIALIZED (SELECT value AS node FROM json_each(:nodes)) {steps}",
            {"nodes": as_json(sorted(nodes)), "types": as_json(self.types)},
        )
        return set().union(*(msgspec.json.decode(found) for (found,) in rows))

    def between(self, these: Collection[int], those: Collection[int]) -> list[tuple[int, int, int]]:
        """Return each step from `these` to `those` as (from, relationship, to), in id order."""
        # The plus keeps SQLite from probing the index once for every pair.
        steps = self.selects(
            """
            SELECT here.node, {number}, {there}, link.uuid FROM here {joins}
            WHERE +{there} IN those AND {allowed}
            """,
            "UNION",
        )
        rows = self.view.db.execute(
            f"""
            WITH here AS NOT MATERIALIZED (SELECT value AS node FROM json_each(:these)),
            those AS (SELECT value FROM json_each(:those)),
            step (origin, number, goal, uuid) AS ({steps})
            SELECT origin, number, goal FROM step
            ORDER BY uuid,
                (SELECT uuid FROM entities WHERE id = origin),
                (SELECT uuid FROM entities WHERE id = goal)
            """,
            {"these": as_json(these), "those": as_json(those), "types": as_json(self.types)},
        )
        return list(rows)


def type_names(given: str | Iterable[str]) -> tuple[str, ...]:
    """Return the types that `given` names, as typed and as they are stored."""
    names = [well_formed(name).strip() for name in ([given] if isinstance(given, str) else given)]
    return tuple(sorted({*names, *map(name_key, names)}))


@contextmanager
def time_limit(view: View, seconds: float) -> Iterator[None]:
    """Raise OutOfTimeError from any statement in the block that is running after `seconds`."""
    if not seconds > 0:
        raise UsageError(f"The timeout cannot be {seconds}.", "Give a number of seconds above 0.")
    deadline = time.monotonic() + seconds

    def check() -> bool:
        if time.monotonic() > deadline:
            raise OutOfTimeError(
                f"The query ran for more than {seconds:g} seconds.",
                "Narrow it by type, list its property in `graph.hot_properties`, or raise the"
                " timeout.",
            )
        return False

    view.db.set_progress_handler(check, 20_000)
    try:
        yield
    finally:
        view.db.set_progress_handler(None)
