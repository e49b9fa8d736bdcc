"""The conflict queue, and pairs that a person might add to it."""

from collections.abc import Sequence

import msgspec

from cdp_index.errors import ModelError
from cdp_index.knowledge.memory.atoms import NEVER
from cdp_index.knowledge.memory.disputes import Side, rivals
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
    """Two atoms that mean nearly the same, which the detector did not pair."""

    id: str
    text: str
    other_id: str
    other_text: str
    similarity: float


def as_dispute(view: View, sides: Sequence[Side]) -> Dispute:
    """Describe a dispute, given its sides with the leading one first."""
    leader, *others = sides
    project = view.db.execute(
        "SELECT project_id FROM knowledge_items WHERE id = :id", {"id": leader.id}
    ).get
    conflicts = [Related(side.id, side.text, "disputed") for side in others]
    return Dispute(leader.id, leader.text, conflicts, project, settle_command(leader.id))


def suggest(view: View, vectors: Vectors, limit: int) -> list[Suggestion]:
    """Pair each embedded atom with the older one nearest to it, and return the closest pairs."""
    if reason := vectors.unavailable():
        raise ModelError("Suggesting conflicts needs the embedding model.", reason)
    import numpy as np

    rows = list(
        view.db.execute(
            f"""
        SELECT item.id, item.body, item.project_id, atoms.wording, embedded.vector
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
    ids, texts, projects, wordings, blobs = zip(*rows, strict=True)
    matrix = unpack(blobs, len(blobs[0]) // 2).astype(np.float32)
    project, wording = np.unique(projects, return_inverse=True)[1], np.array(wordings)
    pairs = []
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        new = slice(start, start + _ROWS_AT_ONCE)
        cosines = np.tril(matrix[new] @ matrix.T, start - 1)
        cosines *= (project[new, None] == project) & (wording[new, None] != wording)
        for row, older in enumerate(cosines.argmax(axis=1)):
            if cosines[row, older] >= _ALIKE:
                pairs.append((float(cosines[row, older]), start + row, int(older)))
    found: list[Suggestion] = []
    for cosine, newer, older in sorted(pairs, reverse=True):
        if len(found) < limit and not _already_paired(view, ids[newer], ids[older]):
            found.append(
                Suggestion(ids[newer], texts[newer], ids[older], texts[older], round(cosine, 3))
            )
    return found


def _already_paired(view: View, one: str, other: str) -> bool:
    judged = view.db.execute(
        "SELECT 1 FROM atom_truces WHERE item_id = :one AND other_id = :other",
        {"one": one, "other": other},
    ).get
    return bool(judged) or any(side.id == other for side in rivals(view, one))
