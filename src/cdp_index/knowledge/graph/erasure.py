"""Which lines hold the text of an entity, a relationship or an observation."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import apsw

from cdp_index.knowledge.graph.events import STREAM, Add, Creation
from cdp_index.knowledge.graph.fold import LOADER, dependents_of, with_merged
from cdp_index.knowledge.graph.model import MIN_PREFIX
from cdp_index.store.index.events import forgotten_ids
from cdp_index.store.index.items import as_json
from cdp_index.store.index.view import View
from cdp_index.store.records.audiences import readable_by
from cdp_index.store.records.events import Forget

# The other events hold only ids.
_WORDED = ("add", "relate", "observe", "update")


class GraphLine(NamedTuple):
    """A line with a graph record's own words."""

    subject: str
    path: str
    number: int
    text: str
    project: str
    is_private: bool


def matching(view: View, prefix: str) -> list[str]:
    """Return the ids with this start. Deleted records count, since their lines remain."""
    rows = view.db.execute(
        """
        SELECT DISTINCT subject FROM events
        WHERE subject >= :prefix AND subject < :prefix || '~' AND stream = :stream
        ORDER BY subject LIMIT 6
        """,
        {"prefix": prefix, "stream": STREAM},
    )
    ids = [subject for (subject,) in rows] if len(prefix) >= MIN_PREFIX else []
    levels = readable_by(view.audience)
    return [
        uuid
        for uuid, log in LOADER.events_of(view.db, ids).items()
        if all(each.event.visibility in levels for each in log if isinstance(each.event, Creation))
    ]


def with_dependents(db: apsw.Connection, uuid: str) -> tuple[list[str], list[str]]:
    """Return the ids of the record itself, and those of what was recorded about it."""
    logs = with_merged(db, LOADER.events_of(db, [uuid]))
    standing = "SELECT coalesce((SELECT merged_into FROM entity_fates WHERE uuid = :id), :id)"
    living = "SELECT 1 FROM entities WHERE uuid = :id"
    own = db.execute(standing, {"id": uuid}).get
    # After a deletion, an id that was once merged in may stand for an entity of its own.
    ids = [
        each
        for each in logs
        if (now := db.execute(standing, {"id": each}).get) == own
        or not db.execute(living, {"id": now}).get
    ]
    is_entity = any(isinstance(each.event, Add | Forget) for each in logs[uuid])
    return ids, sorted(dependents_of(db, ids)) if is_entity else []


def worded_lines(db: apsw.Connection, ids: Iterable[str]) -> list[GraphLine]:
    """Return every line with the words of these records, repeats included."""
    rows = db.execute(
        """
        SELECT subject, path, line, event_json, project_id, is_private FROM events
        WHERE subject IN (SELECT value FROM json_each(:ids)) AND stream = :stream
          AND event_json ->> 'op' IN (SELECT value FROM json_each(:ops))
        ORDER BY path, line
        """,
        {"ids": as_json(list(ids)), "stream": STREAM, "ops": as_json(_WORDED)},
    )
    return [GraphLine(*row) for row in rows]


def forgotten_lines(db: apsw.Connection) -> list[GraphLine]:
    """Return the lines of forgotten records, and of what another branch recorded about them."""
    ids = forgotten_ids(db, STREAM)
    return worded_lines(db, ids | dependents_of(db, ids))


def line_pattern(ids: Sequence[str]) -> str:
    """Match the worded lines that name these ids, in the syntax that git and Python share."""
    return f'"op" *: *"({"|".join(_WORDED)})".*"({"|".join(ids)})"'


def quoting(db: apsw.Connection, items: Sequence[str]) -> tuple[list[str], list[GraphLine]]:
    """Return the records known only from quotes of these items, and every line with such a quote.

    The records come with what was recorded about them. One that has another origin stays.
    """
    rows = db.execute(
        """
        SELECT subject, path, line, event_json, project_id, is_private FROM events
        WHERE stream = :stream AND event_json ->> '$.source.quote' NOTNULL
          AND event_json ->> '$.source.item' IN (SELECT value FROM json_each(:items))
        ORDER BY path, line
        """,
        {"stream": STREAM, "items": as_json(items)},
    )
    lines = [GraphLine(*row) for row in rows]
    ids: set[str] = set()
    for uuid in {line.subject for line in lines}:
        own, dependents = with_dependents(db, uuid)
        events = (each.event for log in LOADER.events_of(db, own).values() for each in log)
        sources = [event.source for event in events if isinstance(event, Creation)]
        if all(source and source.quote and source.item in items for source in sources):
            ids.update(own, dependents)
    return sorted(ids), lines
