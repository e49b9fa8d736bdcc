"""Copies of a record: in other atoms, and among the local folder's spare files."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import apsw
import msgspec

from cdp_index.knowledge.feedback.records import TRIAGE_STREAM, TriageEvent
from cdp_index.knowledge.graph.events import STREAM as GRAPH_STREAM
from cdp_index.knowledge.graph.events import GraphEvent
from cdp_index.knowledge.memory.events import STREAM, Annotate, MemoryEvent, Remember
from cdp_index.knowledge.memory.topics import wording
from cdp_index.store.index.copies import read_copies
from cdp_index.store.index.items import as_json
from cdp_index.store.index.writer import Writer
from cdp_index.store.records.audiences import readable_by
from cdp_index.store.records.files import replace_file
from cdp_index.store.repo.root import private_folder
from cdp_index.upkeep.forget.atom_records import Line

# In the local folder: for each forgotten atom, the ids of its copies.
_FOLDER = "forgotten"
# Unrelated atoms share a shorter phrase, such as the alternative "Redis", by chance.
_DISTINCTIVE = 20
_EVENTS: dict[str, Any] = {
    STREAM: MemoryEvent,
    GRAPH_STREAM: GraphEvent,
    TRIAGE_STREAM: TriageEvent,
}


def copying_atoms(writer: Writer, atom_id: str, lines: Sequence[Line]) -> list[str]:
    """Return the atoms with its wording, reasoning or alternatives, whoever may read them.

    Their ids are noted, since a second `forget` no longer has the words to look for.
    """
    note = writer.repo.local_dir / _FOLDER / atom_id
    found = set(note.read_text().split() if note.exists() else ())
    found |= _copying(writer.view.db, [line for line in lines if line.subject == atom_id])
    rows = writer.view.db.execute(
        "SELECT item_id FROM atoms WHERE item_id IN (SELECT value FROM json_each(:ids))",
        {"ids": as_json(sorted(found - {line.subject for line in lines}))},
    )
    if copies := sorted(each for (each,) in rows):
        private_folder(writer.repo.local_dir)
        replace_file(note, "\n".join(copies).encode(), scratch=writer.repo.local_dir)
    return copies


def spare_records(writer: Writer, prefix: str) -> dict[str, str]:
    """Return the ids with this start that the spare copies name, each with its stream."""
    found: dict[str, str] = {}
    is_readable = "internal" in readable_by(writer.view.audience)
    for copy in read_copies(writer.repo) if prefix and is_readable else ():
        stream = copy.origin.path.split("/")[-3]
        for line in copy.lines if stream in _EVENTS else ():
            with suppress(msgspec.DecodeError, UnicodeError):
                subjects = msgspec.json.decode(line, type=_EVENTS[stream]).subjects()
                found |= {each: stream for each in subjects if each.startswith(prefix)}
    return found


def _copying(db: apsw.Connection, lines: Sequence[Line]) -> set[str]:
    own = [line for line in lines if line.holds_text]
    events = [line.event for line in own if isinstance(line.event, Remember | Annotate)]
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
            "wordings": as_json([wording(own[0].project, e.text) for e in born]),
            "phrases": as_json([*phrases, *(e.text for e in born if len(e.text) >= _DISTINCTIVE)]),
            "distinctive": _DISTINCTIVE,
        },
    )
    return {each for (each,) in rows}
