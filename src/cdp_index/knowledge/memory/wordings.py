"""Where else an atom's words are, which whoever forgets it must be told."""

from collections.abc import Sequence

import apsw

from cdp_index.knowledge.memory.events import Annotate, MemoryEvent, Remember
from cdp_index.knowledge.memory.topics import normalize, wording
from cdp_index.store.index.items import as_json
from cdp_index.store.index.view import View

# Unrelated atoms share a shorter phrase, such as the alternative "Redis", by chance.
_DISTINCTIVE = 20


def atoms_copying(db: apsw.Connection, project: str, log: Sequence[MemoryEvent]) -> set[str]:
    """Return the atoms with the wording, reasoning or alternatives of these events."""
    events = [event for event in log if isinstance(event, Remember | Annotate)]
    born = [event for event in events if isinstance(event, Remember)]
    phrases = {phrase for e in events for phrase in (e.reasoning, *e.alternatives) if phrase}
    rows = db.execute(
        """
        WITH family AS (SELECT value FROM json_each(:family))
        SELECT item.id FROM knowledge_items AS item JOIN atoms ON item_id = item.id
        WHERE wording IN (SELECT value FROM json_each(:wordings)) OR EXISTS (
            SELECT 1 FROM json_each(:phrases) AS phrase
            WHERE instr(lower(concat_ws(' ', title, body, keywords)), lower(phrase.value)) AND (
                length(phrase.value) >= :distinctive
                OR (item.id IN family OR EXISTS (
                    SELECT 1 FROM json_tree(item.payload_json)
                    WHERE path IN ('$.origins', '$.supersedes') AND atom IN family
                )) AND instr(char(10) || keywords || char(10), char(10) || phrase.value || char(10))
            )
        )
        """,
        {
            "family": as_json([each for e in born for each in (e.id, *e.origins, *e.supersedes)]),
            "wordings": as_json([wording(project, e.text) for e in born]),
            "phrases": as_json([*phrases, *(e.text for e in born if len(e.text) >= _DISTINCTIVE)]),
            "distinctive": _DISTINCTIVE,
        },
    )
    return {each for (each,) in rows}


def items_repeating(view: View, project: str, text: str) -> list[str]:
    """Return the ids of the items that have the wording of `text`, or quote it."""
    rows = view.db.execute(
        f"""
        SELECT id FROM knowledge_items AS item
        WHERE {view.visible("item")} AND (
            instr(lower(concat_ws(' ', title, body, keywords)), lower(:text))
            OR instr(lower(replace(body, char(10), ' ')), :plain)
            OR id IN (SELECT item_id FROM atoms WHERE wording = :wording)
        )
        ORDER BY id
        """,
        {"text": text, "plain": normalize(text) or None, "wording": wording(project, text)},
    )
    return [item_id for (item_id,) in rows]
