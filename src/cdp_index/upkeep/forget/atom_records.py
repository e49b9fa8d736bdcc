"""Which records hold an atom's text, and the events that end it."""

from collections.abc import Iterable, Sequence

import apsw
import msgspec

from cdp_index.knowledge.memory.events import (
    STREAM,
    Annotate,
    Confirm,
    MemoryEvent,
    Remember,
    Retire,
)
from cdp_index.knowledge.memory.lookups import atoms_among
from cdp_index.knowledge.memory.wordings import atoms_copying, items_repeating
from cdp_index.store.index.items import as_json
from cdp_index.store.index.view import View
from cdp_index.store.index.writer import Writer
from cdp_index.store.records.events import Forget
from cdp_index.store.records.files import replace_file
from cdp_index.store.repo.root import private_folder

# In the local folder: for each forgotten atom, the ids of its copies.
_COPIES_FOLDER = "forgotten"
_DECODER: msgspec.json.Decoder[MemoryEvent] = msgspec.json.Decoder(MemoryEvent)


class Line(msgspec.Struct, frozen=True):
    """One stored copy of an event about `subject`."""

    event: MemoryEvent
    text: str
    subject: str
    path: str
    number: int
    project: str
    is_private: bool

    @property
    def holds_text(self) -> bool:
        """Whether it has the subject's own words, and does not merely name it."""
        if isinstance(self.event, Remember):
            return self.event.id == self.subject
        if isinstance(self.event, Retire):
            return bool(self.event.reason)
        if isinstance(self.event, Confirm):
            return bool(self.event.evidence or self.event.dropped)
        return isinstance(self.event, Annotate)


def lines_about(db: apsw.Connection, ids: Iterable[str]) -> list[Line]:
    """Return every line about these atoms, repeats included."""
    rows = db.execute(
        """
        SELECT event_json, subject, path, line, project_id, is_private FROM events
        WHERE subject IN (SELECT value FROM json_each(:ids)) AND stream = :stream
        ORDER BY path, line
        """,
        {"ids": as_json(list(ids)), "stream": STREAM},
    )
    return [Line(_DECODER.decode(row[0]), *row) for row in rows]


def line_pattern(ids: Sequence[str]) -> str:
    """Return what `holds_text` means for a raw line, in the syntax that git and Python share."""
    named = f' *: *"({"|".join(ids)})"'
    words = "tags|evidence|dropped|title|key|reasoning|alternatives|reason"
    return f'"id"{named}|"atom"{named}.*"({words})" *:'


def with_summaries(db: apsw.Connection, atom_id: str) -> list[str]:
    """Return the atom's id, then those of the summaries that quote it or one another."""
    ids = [atom_id]
    for source in ids:
        rows = db.execute(
            """
            SELECT DISTINCT subject FROM events
            WHERE stream = :stream AND instr(event_json, :id) AND event_json ->> 'id' = subject
              AND :id IN (SELECT value FROM json_each(event_json, '$.sources'))
            ORDER BY subject
            """,
            {"id": source, "stream": STREAM},
        )
        ids += [summary for (summary,) in rows if summary not in ids]
    return ids


def write_tombstones(writer: Writer, lines: Sequence[Line]) -> None:
    """Put a tombstone beside each atom that lacks one, and keep its predecessors ended."""
    buried = {(line.subject, line.is_private) for line in lines if isinstance(line.event, Forget)}
    ids = {line.subject for line in lines}
    homes: dict[tuple[str, bool], list[MemoryEvent]] = {}
    for line in lines:
        born = line.event
        is_new = (line.subject, line.is_private) not in buried
        if isinstance(born, Remember) and line.holds_text and is_new:
            buried.add((line.subject, line.is_private))
            events = homes.setdefault((line.project, line.is_private), [])
            for old in born.supersedes:
                if old not in ids:
                    ending = Retire(**writer.header(), atom=old, status="superseded")
                    # Dated as the line that it stands in for, so that looking back is unchanged.
                    events.append(msgspec.structs.replace(ending, at=born.at, turn=None))
            events.append(Forget(**writer.header(), target=born.id))
    for (slug, is_private), events in homes.items():
        events.sort(key=lambda event: event.at)
        project = writer.projects.named(slug)
        writer.append(STREAM, project, "private" if is_private else "internal", events)


def embedded_texts(lines: Sequence[Line]) -> list[tuple[str, str]] | None:
    """Return each title and text that may have a vector, or None if some are already gone."""
    texts = {
        line.subject: line.event.text
        for line in lines
        if isinstance(line.event, Remember) and line.holds_text
    }
    if texts.keys() != {line.subject for line in lines}:
        return None
    titled = [
        (line.event.title, texts[line.subject])
        for line in lines
        if isinstance(line.event, Remember | Annotate) and line.holds_text and line.event.title
    ]
    return titled + [("", text) for text in texts.values()]


def repeating(view: View, lines: Sequence[Line], atom_id: str) -> list[str]:
    """Return the ids of the remaining items that have an atom's wording, or quote it."""
    for line in lines:
        if isinstance(line.event, Remember) and line.event.id == atom_id:
            return items_repeating(view, line.project, line.event.text)
    return []


def copying_atoms(writer: Writer, atom_id: str, lines: Sequence[Line]) -> list[str]:
    """Return the atoms with its wording, reasoning or alternatives, whoever may read them.

    Their ids are noted, since a second `forget` no longer has the words to look for.
    """
    note = writer.repo.local_dir / _COPIES_FOLDER / atom_id
    found = set(note.read_text().split() if note.exists() else ())
    db = writer.view.db
    if own := [line for line in lines if line.subject == atom_id and line.holds_text]:
        found |= atoms_copying(db, own[0].project, [line.event for line in own])
    if copies := atoms_among(db, found - {line.subject for line in lines}):
        private_folder(writer.repo.local_dir)
        replace_file(note, "\n".join(copies).encode(), scratch=writer.repo.local_dir)
    return copies
