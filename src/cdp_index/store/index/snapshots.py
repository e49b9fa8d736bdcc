"""Loading snapshots, and reading back the records that they hold."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import Generic, TypeVar

import apsw
import msgspec

from cdp_index.store.index.events import RecordLines
from cdp_index.store.index.items import as_json, stable_id
from cdp_index.store.index.loader import Problem, RecordLoader, SourceFile
from cdp_index.store.records.audiences import is_tracked, strictest
from cdp_index.store.records.batching import batched
from cdp_index.store.records.snapshots import Record
from cdp_index.store.repo.sections import Visibility

R = TypeVar("R", bound=Record)

MAX_SNAPSHOT_BYTES = 1_000_000_000
_BATCH = 2000
# A row's `num` and line are held as one number, since a tuple of two takes five times the room.
_LINES = 2**32

# For a subject's queries of its own stream's lines.
STORED_LINES = """(
    SELECT num, stream, subject, project_id, source_id, cursor, path, line, record_json
    FROM snapshot_lines
)"""


class Stored(msgspec.Struct, Generic[R], frozen=True):
    """A record, and where it is stored."""

    record: R
    path: str
    line: int
    project: str
    is_private: bool
    source_id: str

    @property
    def visibility(self) -> Visibility:
        """The record's level, which is private at least while it is in the local folder."""
        level = self.record.visibility
        return strictest(level, "private") if self.is_private else level


def source_id(project: str, provider: str, source: str) -> str:
    """Return the id of a row of `sources`."""
    return stable_id("source", project, provider, source)


def sync_cursor(db: apsw.Connection, source: str) -> str | None:
    """Return the time up to which this checkout's snapshots hold the source with this id."""
    sql = "SELECT cursor FROM sync_cursors WHERE source_id = :source"
    cursor: str | None = db.execute(sql, {"source": source}).get
    return cursor


class SnapshotLoader(RecordLoader, Generic[R]):
    """Keeps `snapshot_lines` in step with one stream's files, touching only changed lines.

    `fold` is handed each record that a change touched, with its copies (perhaps none), and
    rewrites that record's rows. With a `record_type`, each record's source has a row in `sources`.
    """

    max_bytes = MAX_SNAPSHOT_BYTES
    max_held_bytes = 4_000_000
    revision = 1

    def __init__(
        self,
        stream: str,
        file_name: str,
        record: type[R],
        fold: Callable[[apsw.Connection, dict[str, list[Stored[R]]]], None],
        record_type: str | None = None,
        tombstones: str = "",
    ) -> None:
        self.name, self.file_name, self.record = stream, file_name, record
        # The stream of events in which its records can be forgotten.
        self.tombstones = tombstones
        self.data_folder: str | None = stream
        self._decoder = msgspec.json.Decoder(record)
        self._fold, self._record_type = fold, record_type

    def load(self, db: apsw.Connection, files: Sequence[SourceFile]) -> list[Problem]:
        """Index `files`. A bad line is reported and left in place, and the rest still load."""
        problems: list[Problem] = []
        touched = [subject for file in files for subject in self._compare(db, file, problems)]
        self.refold(db, touched)
        return problems

    def unload(self, db: apsw.Connection, paths: Sequence[str]) -> None:
        """Take back the records of the files at `paths`."""
        rows = db.execute(
            "DELETE FROM snapshot_lines WHERE path IN (SELECT value FROM json_each(:paths))"
            " RETURNING subject",
            {"paths": as_json(paths)},
        )
        self.refold(db, {subject: None for (subject,) in rows})

    def refold(self, db: apsw.Connection, subjects: Iterable[str]) -> None:
        """Derive the rows of `subjects` again."""
        # In the order of their keys, each batch fills a few pages instead of touching them all.
        subjects = [subject for subject, _ in groupby(sorted(subjects))]
        for batch in batched(subjects, _BATCH):
            copies = self.stored(db, batch)
            self._add_sources(db, (each for group in copies.values() for each in group))
            self._fold(db, copies)
        if subjects and self._record_type:
            self._settle_sources(db)

    def stored(self, db: apsw.Connection, subjects: Sequence[str]) -> dict[str, list[Stored[R]]]:
        """Return each subject's copies, the one that wins last."""
        found: dict[str, list[Stored[R]]] = {subject: [] for subject in subjects}
        for subject, text, *place in db.execute(
            """
            SELECT subject, record_json, path, line, project_id, is_private, source_id
            FROM snapshot_lines
            WHERE subject IN (SELECT value FROM json_each(:subjects)) AND stream = :stream
            ORDER BY subject, record_json, path
            """,
            {"subjects": as_json(subjects), "stream": self.name},
        ):
            found[subject].append(Stored(self._decoder.decode(text), *place))
        for copies in found.values():
            copies.sort(key=lambda each: each.record.updated_at)
        return found

    def _compare(self, db: apsw.Connection, file: SourceFile, problems: list[Problem]) -> list[str]:
        """Bring the file's lines up to date, and return the subjects of those that changed."""
        sql = f"SELECT digest, num * {_LINES} + line FROM snapshot_lines WHERE path = :path"
        # A line that has been seen in the file maps to zero.
        unseen: dict[bytes, int] = dict(db.execute(sql, {"path": file.path}))
        slug, lines = file.project.slug, RecordLines(file, self._decoder, problems)
        touched, moved = [], []
        new: list[tuple[apsw.SQLiteValue, ...]] = []
        for number, text in lines:
            digest = hashlib.sha256(f"{slug}\0{text}".encode(errors="surrogatepass")).digest()[:12]
            known = unseen.get(digest)
            if known is not None:
                if known and known % _LINES != number:
                    moved.append((number, known // _LINES))
            elif record := lines.decode(number, text):
                # A private copy of a tracked record is there on every branch, so proves nothing.
                cursor = (
                    record.cursor() if file.is_private != is_tracked(record.visibility) else None
                )
                source = source_id(slug, record.provider, record.source)
                place = (file.path, number, record.id, self.name, slug, file.is_private, source)
                new.append((*place, cursor, digest, text))
                touched.append(record.id)
                if len(new) >= _BATCH:
                    _insert(db, new)
            else:
                continue
            unseen[digest] = 0
        _insert(db, new)
        _renumber(db, moved)
        gone = db.execute(
            "DELETE FROM snapshot_lines WHERE num IN (SELECT value FROM json_each(:nums))"
            " RETURNING subject",
            {"nums": as_json([known // _LINES for known in unseen.values() if known])},
        )
        return touched + [subject for (subject,) in gone]

    def _add_sources(self, db: apsw.Connection, copies: Iterable[Stored[R]]) -> None:
        if self._record_type:
            sources = {(c.source_id, c.project, c.record.provider, c.record.source) for c in copies}
            db.executemany(
                "INSERT OR IGNORE INTO sources VALUES (?, ?, ?, ?, ?, 'internal', '{}')",
                [(*source, self._record_type) for source in sorted(sources)],
            )

    def _settle_sources(self, db: apsw.Connection) -> None:
        db.execute(
            """
            DELETE FROM sources WHERE record_type = :type
                AND NOT EXISTS (SELECT 1 FROM snapshot_lines WHERE source_id = sources.id);
            UPDATE sources SET visibility = (
                SELECT record_json ->> 'visibility' FROM snapshot_lines WHERE source_id = sources.id
                ORDER BY cursor DESC, subject DESC LIMIT 1
            ) WHERE record_type = :type;
            DELETE FROM sync_cursors;
            INSERT INTO sync_cursors SELECT id, cursor FROM (
                SELECT id, (SELECT max(cursor) FROM snapshot_lines WHERE source_id = sources.id)
                    AS cursor
                FROM sources
            ) WHERE cursor IS NOT NULL;
            """,
            {"type": self._record_type},
        )


def _insert(db: apsw.Connection, rows: "list[tuple[apsw.SQLiteValue, ...]]") -> None:
    db.executemany("INSERT INTO snapshot_lines VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    rows.clear()


def _renumber(db: apsw.Connection, moved: Sequence[tuple[int, int]]) -> None:
    """Give lines that only moved, and their items, their new line numbers."""
    # In one statement, or an item could follow one copy onto another's old line, and move again.
    db.execute(
        """
        UPDATE knowledge_items AS item SET line = moved.value ->> 0
        FROM json_each(:moved) AS moved
        CROSS JOIN snapshot_lines AS old ON old.num = moved.value ->> 1
        WHERE item.id = old.subject AND +item.path = old.path AND +item.line = old.line
        """,
        {"moved": as_json(moved)},
    )
    db.executemany("UPDATE snapshot_lines SET line = ? WHERE num = ?", moved)
