"""Disputes, derived for one audience from the topics that atoms share. None is stored."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import msgspec

from cdp_index.knowledge.memory.atoms import NEVER
from cdp_index.store.index.items import as_json
from cdp_index.store.index.view import View

# A topic with more sides than this shows the leading ones.
MAX_SIDES = 20
# Each duplicate costs a query for each of its claims, so only the leading ones are asked.
_DUPLICATES_READ = 3


def pack_standing(*, is_trusted: bool, order: str) -> str:
    """Return the `standing` column: one text that sorts trusted over inferred, then new over old.

    It is a digit and then the event's order. Only this function, `written_order` and
    `Side.is_trusted` know that.
    """
    return f"{is_trusted:d}{order}"


def written_order(table: str) -> str:
    """Return SQL for the part of a row's `standing` that says when its atom was written."""
    return f"substr({table}.standing, 2)"


class Side(msgspec.Struct, frozen=True, order=True):
    """An atom in a dispute. The greatest leads."""

    standing: str
    id: str
    wording: int
    text: str

    @property
    def is_trusted(self) -> bool:
        """It was stated, observed or confirmed, and so leads any guess."""
        return self.standing.startswith("1")


def rivals(view: View, atom_id: str, as_of: str | None = None) -> list[Side]:
    """Return the atoms that dispute this one, the leading one first."""
    claims: list[Any] = view.db.execute(
        "SELECT topic, value, wording FROM atom_claims JOIN atoms USING (item_id)"
        " WHERE item_id = :id",
        {"id": atom_id},
    ).fetchall()
    found: set[Side] = set()
    # A fact that flips leaves many atoms with one wording and claim, and they share the answers.
    for topic, value, wording in claims:
        excused = view.once(_held_beside, wording, as_of)
        found.update(view.once(_other_values, topic, value, excused, as_of))
    return sorted(found, reverse=True)


def is_paired(view: View, one: str, other: str) -> bool:
    """Say whether two atoms that hold dispute one another, or were judged to hold both."""
    own, theirs, is_disputed = view.db.execute(
        """
        SELECT own.wording, other.wording, EXISTS (
            SELECT 1 FROM atom_claims AS claim CROSS JOIN atom_claims AS rival
            WHERE claim.item_id = :one AND rival.item_id = :other
              AND rival.topic = claim.topic AND rival.value != claim.value
        )
        FROM atoms AS own, atoms AS other WHERE own.item_id = :one AND other.item_id = :other
        """,
        {"one": one, "other": other},
    ).get
    return bool(is_disputed) or theirs in view.once(_held_beside, own, None)


def _held_beside(view: View, wording: int, as_of: str | None) -> frozenset[int]:
    """Return the wordings that hold beside this one: a verdict covers every atom that has them."""
    rows = view.db.execute(
        """
        SELECT other.wording FROM atoms AS own
        CROSS JOIN atom_truces AS both_hold ON both_hold.item_id = own.item_id
        CROSS JOIN atoms AS other ON other.item_id = both_hold.other_id
        WHERE own.wording = :wording AND both_hold.at <= :as_of
          AND EXISTS (SELECT 1 FROM atom_truces)
        """,
        {"wording": wording, "as_of": as_of or NEVER},
    )
    return frozenset(other for (other,) in rows)


def _other_values(
    view: View, topic: int, value: int, excused: frozenset[int], as_of: str | None
) -> list[Side]:
    """Return the leading atoms that give the topic another value, less the `excused` wordings."""
    rows = view.db.execute(
        f"""
        SELECT claim.standing, item.id, atoms.wording, item.body
        FROM atom_claims AS claim
        CROSS JOIN atoms ON atoms.item_id = claim.item_id
        CROSS JOIN knowledge_items AS item ON item.id = claim.item_id
        WHERE claim.topic = :topic AND claim.value != :value AND {_held("claim", as_of)}
          AND {view.visible("item")}
          AND atoms.wording NOT IN (SELECT value FROM json_each(:excused))
        ORDER BY claim.standing DESC, claim.value DESC LIMIT {MAX_SIDES}
        """,
        {"topic": topic, "value": value, "excused": as_json(list(excused)), "as_of": as_of},
    )
    return [Side(*row) for row in rows]


def same_wording(view: View, wording: int, as_of: str | None = None, limit: int = -1) -> list[Side]:
    """Return the atoms that hold with this wording, the leading one first.

    There are several after a merge, or when a value went back to what it had been.
    """
    rows = view.db.execute(
        f"""
        SELECT own.standing, item.id, :wording, item.body FROM (
            SELECT standing, item_id FROM atoms
            WHERE wording = :wording AND {_held("atoms", as_of)}
            -- The limit keeps this sort apart, so that only the leading items are looked up.
            ORDER BY standing DESC, item_id DESC LIMIT -1
        ) AS own CROSS JOIN knowledge_items AS item ON item.id = own.item_id
        WHERE {view.visible("item")}
        ORDER BY own.standing DESC, own.item_id DESC LIMIT :limit
        """,
        {"wording": wording, "as_of": as_of, "limit": limit},
    )
    return [Side(*row) for row in rows]


def each_with_wording(view: View, wording: int) -> Iterator[Side]:
    """Yield what `same_wording` returns. Those behind the leading few are read only if asked."""
    leading = view.once(same_wording, wording, None, _DUPLICATES_READ)
    yield from leading
    if len(leading) == _DUPLICATES_READ:
        yield from same_wording(view, wording)[_DUPLICATES_READ:]


def sides(view: View, atom_id: str, as_of: str | None = None) -> list[Side]:
    """Return one atom for each wording in this atom's dispute, the leading one first.

    An undisputed atom has one side, and one that no longer holds has none.
    """
    wording = view.db.execute(
        f"SELECT wording FROM atoms WHERE item_id = :id AND {_held('atoms', as_of)}",
        {"id": atom_id, "as_of": as_of},
    ).get
    if wording is None:
        return []
    own = view.once(same_wording, wording, as_of, _DUPLICATES_READ)
    # Duplicates share their claims, but each may have its own key, title or origins.
    others = {
        side
        for duplicate in {atom_id, *(side.id for side in own)}
        for side in view.once(rivals, duplicate, as_of)
    }
    leading: dict[int, Side] = {}
    for side in sorted([*own, *others], reverse=True):
        leading.setdefault(side.wording, side)
    return list(leading.values())


def open_disputes(view: View) -> list[list[Side]]:
    """Return each dispute in the reader's projects once, the newest first."""
    suspects = view.db.execute(
        f"""
        SELECT DISTINCT claim.item_id, claim.standing FROM atom_claims AS claim
        CROSS JOIN knowledge_items AS item ON item.id = claim.item_id
        WHERE claim.ended_at = '{NEVER}' AND {view.in_scope("item")} AND claim.topic IN (
            SELECT topic FROM atom_claims WHERE ended_at = '{NEVER}'
            GROUP BY topic HAVING min(value) != max(value)
        )
        ORDER BY claim.standing DESC, claim.item_id DESC
        """
    )
    disputes: list[list[Side]] = []
    shown_with: dict[int, set[int]] = {}
    for atom_id, _ in list(suspects):
        found = sides(view, atom_id)
        wordings = {side.wording for side in found}
        # A dispute is new unless each of its sides was already shown beside its leader.
        if len(found) > 1 and not wordings <= shown_with.get(found[0].wording, set()):
            if len(found) <= MAX_SIDES or found[0].wording not in shown_with:
                disputes.append(found)
            for each in wordings:
                shown_with.setdefault(each, set()).update(wordings)
    return disputes


def disputed_on_arrival(view: View, ids: Sequence[str]) -> set[str]:
    """Return the atoms among `ids` that dispute an older one."""
    rows = view.db.execute(
        f"""
        WITH mixed AS (
            SELECT topic FROM atom_claims WHERE ended_at = '{NEVER}' AND topic IN (
                SELECT topic FROM json_each(:ids) AS wanted
                CROSS JOIN atom_claims ON item_id = wanted.value
            )
            GROUP BY topic HAVING min(value) != max(value)
        )
        SELECT claim.topic, {written_order("claim")}, claim.value, item.id, {view.visible("item")},
            (SELECT json_group_array(other_id) FROM atom_truces WHERE item_id = item.id)
        FROM mixed CROSS JOIN atom_claims AS claim USING (topic)
        CROSS JOIN knowledge_items AS item ON item.id = claim.item_id
        WHERE claim.ended_at = '{NEVER}' ORDER BY 1, 2
        """,
        {"ids": as_json(ids)},
    )
    disputed = set()
    # One pass over each topic, since a search from each atom would meet all that agree with it.
    for _, claims in groupby(rows, itemgetter(0)):
        older: dict[int, set[str]] = {}
        for _, at_once in groupby(claims, itemgetter(1)):
            arrivals = [row[2:] for row in at_once]
            for value, atom_id, _, both_hold in arrivals:
                excused = msgspec.json.decode(both_hold, type=set[str])
                if any(other != value and not atoms <= excused for other, atoms in older.items()):
                    disputed.add(atom_id)
            for value, atom_id, is_visible, _ in arrivals:
                if is_visible:
                    older.setdefault(value, set()).add(atom_id)
    return disputed.intersection(ids)


def _held(table: str, as_of: str | None) -> str:
    if as_of is None:
        return f"{table}.ended_at = '{NEVER}'"
    return f"{table}.ended_at > :as_of AND atoms.created_at <= :as_of"
