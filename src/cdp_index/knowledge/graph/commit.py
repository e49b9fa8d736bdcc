"""The last step of every write to the graph: one checked file."""

import msgspec

from cdp_index.errors import RefusedError
from cdp_index.knowledge.graph.events import STREAM, Creation, GraphEvent
from cdp_index.knowledge.graph.states import named_entities
from cdp_index.store.index.items import as_json
from cdp_index.store.index.writer import Writer
from cdp_index.store.records.audiences import is_tracked, strictest
from cdp_index.store.records.checks import check_record
from cdp_index.store.repo.projects import Project
from cdp_index.store.repo.sections import Visibility


class Commit:
    """Gathers events, and writes all of them or none."""

    def __init__(self, writer: Writer, project: Project, allow_sensitive: bool = False) -> None:
        self.writer, self.view, self.project = writer, writer.view, project
        self._allow_sensitive = allow_sensitive
        self._events: list[GraphEvent] = []
        self._level: Visibility | None = None

    def add(self, event: GraphEvent, level: Visibility) -> None:
        """Check an event about a record at `level`, and hold it."""
        if self._level and is_tracked(self._level) != is_tracked(level):
            raise RefusedError(
                "This would write both private and shared records, which cannot share a file.",
                "Nothing was written. Send the private ones separately.",
            )
        fields = msgspec.structs.asdict(event)
        for generated in ("id", "at", "target", "entity", "duplicate"):
            fields.pop(generated, None)
        if "members" in fields:
            fields["members"] = [role for role, _ in fields["members"]]
        check_record(fields, tracked=is_tracked(level), allow_sensitive=self._allow_sensitive)
        self._level = strictest(self._level or level, level)
        self._events.append(event)

    def write(self) -> str | None:
        """Write the file and return its path, if there is anything to write."""
        if self._level is None:
            return None
        return self.writer.append(
            STREAM, self.project, self._level, self._events, seen=self._built_on()
        )

    def _built_on(self) -> set[str]:
        """Return the records that the events name, and the entities merged into those."""
        named = {uuid for event in self._events for uuid in event.subjects()}
        for event in self._events:
            if isinstance(event, Creation):
                named.update(named_entities(event))
        merged = self.view.db.execute(
            "SELECT uuid FROM entity_fates"
            " WHERE merged_into IN (SELECT value FROM json_each(:named))",
            {"named": as_json(list(named))},
        )
        return named | {uuid for (uuid,) in merged}
