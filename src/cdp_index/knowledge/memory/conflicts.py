"""The conflict queue, and the pairs of atoms that nobody has judged."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import msgspec

from cdp_index.knowledge.memory.atoms import NEVER
from cdp_index.knowledge.memory.disputes import Side, is_paired
from cdp_index.knowledge.memory.nearby import Note, Pair, unjudged_pairs
from cdp_index.knowledge.memory.remember import Related, settle_command
from cdp_index.store.index.view import View
from cdp_index.store.vectors.embedder import unpack
from cdp_index.store.vectors.facade import Vectors
from cdp_index.store.vectors.outbox import JOIN_VECTORS

# Below this cosine, two statements are rarely about one thing.
_ALIKE = 0.7
_ROWS_AT_ONCE = 500


class Dispute(msgspec.Struct, frozen=True):
    """The leading atom of a dispute, the others, and the command that makes it replace them."""

    id: str
    text: str
    conflicts: list[Related]
    project: str
    settle: str


class Suggestion(msgspec.Struct, frozen=True):
    """An atom and an older one on its subject. `settle` is the command that replaces that one."""

    id: str
    text: str
    other_id: str
    other_text: str
    similarity: float
    at: str = ""
    other_at: str = ""
    settle: str = ""


def as_dispute(view: View, sides: Sequence[Side]) -> Dispute:
    """Describe a dispute, given its sides with the leading one first."""
    leader, *others = sides
    project = view.db.execute(
        "SELECT project_id FROM knowledge_items WHERE id = :id", {"id": leader.id}
    ).get
    conflicts = [Related(side.id, side.text, "disputed") for side in others]
    return Dispute(leader.id, leader.text, conflicts, project, settle_command(leader.id))


def suggest(view: View, vectors: Vectors, limit: int) -> list[Suggestion]:
    """Return the closest pairs that nobody has judged: by words, and by meaning with a model."""
    pairs = unjudged_pairs(view)
    if not vectors.unavailable():
        pairs = sorted([*pairs, *_close_in_meaning(view)], key=lambda pair: -pair.similarity)
    return list(islice(as_suggestions(view, pairs), max(0, min(limit, len(pairs)))))


def as_suggestions(view: View, pairs: Iterable[Pair]) -> Iterator[Suggestion]:
    """Describe each pair of texts once, unless it is a dispute or has its verdict."""
    seen: set[frozenset[str]] = set()
    for pair in pairs:
        old, new = pair.older, pair.newer
        texts = frozenset((old.text, new.text))
        if texts not in seen and not is_paired(view, new.id, old.id):
            seen.add(texts)
            yield Suggestion(
                new.id, new.text, old.id, old.text, round(pair.similarity, 3), new.at, old.at,
                f"{settle_command(new.id)} {old.id}",
            )  # fmt: skip


def _close_in_meaning(view: View) -> list[Pair]:
    """Pair each embedded atom with the older one nearest to it."""
    import numpy as np

    rows = list(
        view.db.execute(
            f"""
        SELECT item.id, item.body, atoms.created_at, item.project_id, atoms.wording, embedded.vector
        FROM atoms CROSS JOIN knowledge_items AS item ON item.id = atoms.item_id
        {JOIN_VECTORS}
        WHERE atoms.ended_at = '{NEVER}' AND {view.in_scope("item")}
          AND item.payload_json ->> 'sources' IS NULL
        ORDER BY atoms.created_at, item.id
        """
        )
    )
    if len(rows) < 2:
        return []
    notes = [Note(*row[:3]) for row in rows]
    *_, projects, wordings, blobs = zip(*rows, strict=True)
    matrix = unpack(blobs, len(blobs[0]) // 2).astype(np.float32)
    project, wording = np.unique(projects, return_inverse=True)[1], np.array(wordings)
    pairs = []
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        new = slice(start, start + _ROWS_AT_ONCE)
        cosines = np.tril(matrix[new] @ matrix.T, start - 1)
        cosines *= (project[new, None] == project) & (wording[new, None] != wording)
        for row, older in enumerate(cosines.argmax(axis=1)):
            if cosines[row, older] >= _ALIKE:
                pairs.append(Pair(notes[older], notes[start + row], float(cosines[row, older])))
    return pairs
