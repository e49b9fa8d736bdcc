"""Where documents and atoms name a recorded entity."""

import re
import unicodedata
from collections.abc import Sequence

import apsw

from cdp_index.knowledge.graph.derived.facts import Facts, Target
from cdp_index.store.index.items import as_json
from cdp_index.store.index.kinds import kinds_sql
from cdp_index.store.records.text import double_quoted

_WORD = re.compile(r"[^\W_]+")


def note_kinds() -> str:
    """Return, as an SQL list, the kinds of item whose text the graph reads."""
    return kinds_sql(lambda kind: kind.is_note)


def any_names(db: apsw.Connection) -> bool:
    """Say whether there is anything to mention."""
    return bool(db.execute("SELECT 1 FROM graph_names LIMIT 1").get)


def update_names(db: apsw.Connection, uuids: Sequence[str]) -> None:
    """Note what these recorded entities are called, and mark whatever holds a changed name."""
    listed = "entities.uuid IN (SELECT value FROM json_each(:uuids)) AND provenance != 'derived'"
    bound = {"uuids": as_json(uuids)}
    old = set(db.execute(
        "SELECT word, entity_id, spelling, graph_names.visibility FROM entities"
        f" JOIN graph_names ON entity_id = id WHERE {listed}", bound,
    ))  # fmt: skip
    names = db.execute(
        "SELECT id, spelling, visibility FROM entities"
        f" JOIN entity_names ON entity_id = id WHERE {listed}",
        bound,
    )
    new = {
        (max(words, key=len), num, spelling, level)
        for num, spelling, level in names
        if (words := _WORD.findall(spelling.lower())) and _is_telling(spelling)
    }
    db.executemany(
        "DELETE FROM graph_names WHERE (word, entity_id, spelling) = (?, ?, ?)",
        [row[:3] for row in old - new],
    )
    db.executemany("INSERT INTO graph_names VALUES (?, ?, ?, ?)", sorted(new - old))
    # The mentions go at once, as they may now be too open. Their sources bring them back.
    db.execute(
        """
        INSERT OR IGNORE INTO graph_due SELECT item_id FROM edges
        WHERE target_id IN (SELECT value FROM json_each(:nums)) AND provenance = 'derived';
        DELETE FROM edges
        WHERE target_id IN (SELECT value FROM json_each(:nums)) AND provenance = 'derived';
        """,
        {"nums": as_json([row[1] for row in old - new])},
    )
    has_text = "SELECT 1 FROM entities WHERE type IN ('document', 'decision', 'memory') LIMIT 1"
    if db.execute(has_text).get:
        db.executemany(
            f"""
            INSERT OR IGNORE INTO graph_due SELECT id FROM knowledge_items_fts
            CROSS JOIN knowledge_items ON num = knowledge_items_fts.rowid
            WHERE knowledge_items_fts MATCH ? AND kind IN {note_kinds()}
            """,
            [(double_quoted(row[2].replace("\0", " ")),) for row in new - old],
        )


def read_mentions(db: apsw.Connection, facts: Facts, text: str, first_line: int | None) -> None:
    """Add an edge to each entity that `text` names. With no `first_line`, it is all one line."""
    rows = db.execute(
        """
        SELECT uuid, entities.visibility, spelling FROM json_each(:words)
        CROSS JOIN graph_names ON word = value CROSS JOIN entities ON entities.id = entity_id
        """,
        {"words": as_json(list(words := set(_WORD.findall(text.lower()))))},
    )
    found = [
        (at, Target(uuid, level))
        for uuid, level, spelling in rows
        if words.issuperset(_WORD.findall(spelling.lower()))
        and (at := _first(spelling, text)) is not None
    ]
    for at, target in sorted(found):
        line = first_line + text.count("\n", 0, at) if first_line else facts.node.line
        facts.relate("mentions", target, line)


def _is_telling(spelling: str) -> bool:
    """Leave out numbers, and names as short as "Go" that are mostly other words. "S3" stays."""
    is_long = len(spelling) > 2 or (len(spelling) == 2 and spelling.isupper())
    return is_long and any(map(str.isalpha, spelling))


def _first(spelling: str, text: str) -> int | None:
    # "Swift" is not "swift", but two words are the same name in any case.
    flags = re.I if spelling.islower() or " " in spelling else re.NOFLAG
    pattern = r"\s+".join(map(re.escape, spelling.split()))
    for found in re.finditer(rf"(?<!\w){pattern}(?!\w)", text, flags):
        beside = text[found.start() - 1 : found.start()] + text[found.end() : found.end() + 1]
        if not any(unicodedata.category(each).startswith("M") for each in beside):
            return found.start()
    return None
