"""Atoms on the same subject, found by the rare words that they share. No pair is stored.

Hooks load this, so it needs no model and imports none of memory's types.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence

import msgspec

from cdp_index.store.index.items import as_json
from cdp_index.store.index.view import View

MAX_LATER = 2
# A word that more atoms have than this points to none of them.
_RARE = 40
_WORDS_READ = 40
_NEAR = 0.2
_FILLER = frozenset(
    """
    a about after all also an and any are as at be been but by can do does for from has have if in
    into is it its no not now of on one only or our s so t that the their them then there they this
    to up use used uses was we were when which will with you your
    """.split()  # noqa: SIM905
)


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
    found = {each: _pairs(view, each, as_of, ">")[:MAX_LATER] for each in atom_ids}
    return {each: tuple(pair.newer for pair in pairs) for each, pairs in found.items() if pairs}


def unjudged_pairs(view: View, atom_ids: Sequence[str] | None = None) -> list[Pair]:
    """Return the pairs that `later` would show, the closest first: all, or those with these atoms."""
    rows = view.db.execute(
        "SELECT id FROM atoms CROSS JOIN knowledge_items AS item ON item.id = item_id"
        f" WHERE item.status = 'active' AND {view.in_scope('item')}"
    )
    pairs = [p for (each,) in list(rows) for p in _pairs(view, each, None, ">")[:MAX_LATER]]
    if atom_ids is not None:
        pairs = [pair for pair in pairs if {pair.older.id, pair.newer.id} & set(atom_ids)]
    return sorted(pairs, key=lambda pair: (-pair.similarity, pair.newer.id, pair.older.id))


def _pairs(view: View, atom_id: str, as_of: str | None, side: str) -> list[Pair]:
    held = f"{view.visible('item')} AND atoms.created_at <= :as_of AND atoms.ended_at >= :as_of"
    params = {"id": atom_id, "as_of": as_of or "~"}
    own = view.db.execute(
        "SELECT body, created_at, project_id, substr(standing, 2), wording FROM atoms"
        f" CROSS JOIN knowledge_items AS item ON item.id = item_id WHERE id = :id AND {held}",
        params,
    ).fetchone()
    if own is None:
        return []
    text, at, project, order, wording = own
    shared: Counter[str] = Counter()
    total = 0.0
    words = [word for word in re.findall(r"[^\W_]+", text.lower()) if word not in _FILLER]
    for word in list(dict.fromkeys(words))[:_WORDS_READ]:
        ids = view.db.execute(
            f"""
            SELECT item.id FROM knowledge_items_fts(:word) AS found
            CROSS JOIN knowledge_items AS item ON item.num = found.rowid
            CROSS JOIN atoms ON atoms.item_id = item.id
            WHERE project_id = :project AND {held} LIMIT {_RARE + 1}
            """,
            params | {"word": f'"{word}"', "project": project},
        ).fetchall()
        weight = math.log(2 * _RARE / max(len(ids), 2))
        total += weight
        if len(ids) <= _RARE:
            shared.update({each: weight for (each,) in ids})
    rows = view.db.execute(
        f"""
        SELECT id, body, created_at FROM atoms CROSS JOIN knowledge_items ON id = item_id
        WHERE item_id IN (SELECT value FROM json_each(:ids)) AND wording != :wording
          AND substr(standing, 2) {side} :order
          AND id NOT IN (SELECT other_id FROM atom_truces WHERE item_id = :id AND at <= :as_of)
        """,
        params | {"ids": as_json([each for each in shared if shared[each] >= _NEAR * total]),
                  "order": order, "wording": wording},
    )  # fmt: skip
    pairs = [Pair(Note(atom_id, text, at), Note(*row), shared[row[0]] / total) for row in rows]
    return sorted(pairs, key=lambda pair: (-pair.similarity, pair.newer.id))
