"""Loading event files, and reading back the events about a record."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar

import apsw
import msgspec

from cdp_index.store.index.items import as_json
from cdp_index.store.index.loader import Problem, RecordLoader, SourceFile
from cdp_index.store.records.batching import batched
from cdp_index.store.records.events import FORMAT_VERSION, Event
from cdp_index.store.records.json_lines import MAX_LINE_CHARACTERS

E = TypeVar("E", bound=Event)

MAX_FILE_BYTES = 200_000_000
# A file of more is not records, and reading on would hold up every command.
MAX_LINES = 5_000_000
MAX_BROKEN_LINES = 100_000
_FOLD_BATCH = 5000
_PROBLEMS_PER_FILE = 100
_CONFLICT_MARKS = ("<<<<<<<", "=======", ">>>>>>>", "|||||||")


class Logged(msgspec.Struct, Generic[E], frozen=True, gc=False):
    """An event, and where it is stored."""

    event: E
    path: str
    line: int
    project: str
    is_private: bool


class EventLoader(RecordLoader, Generic[E]):
    """Keeps the `events` table in step with one stream's files.

    `fold` is handed each record that a change touched, with all its events (perhaps none),
    and rewrites that record's rows.
    """

    max_bytes = MAX_FILE_BYTES

    def __init__(
        self,
        stream: str,
        events: Any,
        fold: Callable[[apsw.Connection, dict[str, list[Logged[E]]]], None],
        revision: int = 1,
    ) -> None:
        self.name, self.revision = stream, revision
        self.data_folder: str | None = stream
        self._decoder: msgspec.json.Decoder[E] = msgspec.json.Decoder(events)
        self._fold = fold

    def load(self, db: apsw.Connection, files: Sequence[SourceFile]) -> list[Problem]:
        """Index `files`. A bad line is reported and left in place, and the rest still load."""
        touched = self._remove(db, [file.path for file in files])
        problems: list[Problem] = []

        def rows() -> "Iterator[tuple[apsw.SQLiteValue, ...]]":
            for file in files:
                home = self.name, file.project.slug, file.is_private
                lines = RecordLines(file, self._decoder, problems)
                for number, line in lines:
                    if event := lines.decode(number, line):
                        for subject in dict.fromkeys(event.subjects()):
                            touched[subject] = None
                            yield file.path, number, subject, *home, line

        db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", rows())
        self.refold(db, touched)
        return problems

    def unload(self, db: apsw.Connection, paths: Sequence[str]) -> None:
        """Take back the events of the files at `paths`."""
        self.refold(db, self._remove(db, paths))

    def refold(self, db: apsw.Connection, subjects: Iterable[str]) -> None:
        """Derive the rows of `subjects` again."""
        subjects = list(subjects)
        for batch in batched(subjects, _FOLD_BATCH):
            self._fold(db, self.events_of(db, batch))

    def events_of(self, db: apsw.Connection, subjects: Sequence[str]) -> dict[str, list[Logged[E]]]:
        """Return each subject's events, oldest first and without repeats."""
        found: dict[str, dict[str, Logged[E]]] = {subject: {} for subject in subjects}
        for subject, line, *place in db.execute(
            """
            SELECT subject, event_json, path, line, project_id, is_private FROM events
            WHERE subject IN (SELECT value FROM json_each(:subjects)) AND stream = :stream
            -- Hand edits can give two events one id. No file's name then decides which counts.
            ORDER BY subject, event_json ->> 'op' != 'forget', is_private DESC, event_json,
                path, line
            """,
            {"subjects": as_json(subjects), "stream": self.name},
        ):
            event = self._decoder.decode(line)
            found[subject].setdefault(event.id, Logged(event, *place))
        return {
            subject: sorted(events.values(), key=lambda each: (each.event.order, each.event.id))
            for subject, events in found.items()
        }

    def _remove(self, db: apsw.Connection, paths: Sequence[str]) -> dict[str, None]:
        rows = db.execute(
            "DELETE FROM events WHERE path IN (SELECT value FROM json_each(:paths))"
            " RETURNING subject",
            {"paths": as_json(paths)},
        )
        return {subject: None for (subject,) in rows}


def forgotten_ids(db: apsw.Connection, stream: str, among: Sequence[str] | None = None) -> set[str]:
    """Return the ids that have a tombstone in `stream`. Without `among`, every event is read."""
    sql = "SELECT subject FROM events WHERE stream = :stream AND event_json ->> 'op' = 'forget'"
    if among is not None:
        sql += " AND subject IN (SELECT value FROM json_each(:among))"
    rows = db.execute(sql, {"stream": stream, "among": as_json(among)})
    return {subject for (subject,) in rows}


class RecordLines:
    """One file's lines. What is wrong with them is added to `problems`.

    Both sides of a git conflict are read.
    """

    def __init__(
        self, file: SourceFile, decoder: "msgspec.json.Decoder[Any]", problems: list[Problem]
    ) -> None:
        self._file, self._decoder, self._problems = file, decoder, problems
        self._broken = 0

    def __iter__(self) -> Iterator[tuple[int, str]]:
        """Yield each line that is not blank, and its number, with no second copy of the file."""
        file = self._file
        lines = _streamed_lines(file.place) if file.place else _held_lines(file.text)
        for number, line in enumerate(lines, 1):
            if number > MAX_LINES:
                return self._give_up(number, f"{MAX_LINES:,} lines")
            if self._broken > MAX_BROKEN_LINES:
                return self._give_up(number, f"{MAX_BROKEN_LINES:,} lines that cannot be read")
            if line and not line.isspace():
                yield number, line
        return None

    def decode(self, number: int, line: str) -> Any:
        """Return the record on a line, or None after noting why there is none."""
        try:
            if len(line) > MAX_LINE_CHARACTERS:
                raise msgspec.DecodeError(f"it is over {MAX_LINE_CHARACTERS:,} characters")
            record = self._decoder.decode(line)
            if record.v == FORMAT_VERSION:
                return record
            cause = f"`v` is {record.v}"
        except (msgspec.DecodeError, RecursionError) as error:
            cause = str(error)
        except UnicodeError:
            cause = "it is not UTF-8"
        self._broken += 1
        if self._broken <= _PROBLEMS_PER_FILE:
            self._problems.append(_problem(self._file.path, number, line, cause))
        return None

    def _give_up(self, number: int, excess: str) -> None:
        problem = Problem(
            path=self._file.path, line=number, severity="error", code="too_large",
            message=f"The file has over {excess}. The rest was skipped.",
            hint="Restore the file from git, or move it out of the data folder.",
        )  # fmt: skip
        self._problems.append(problem)


def _held_lines(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        yield text[start : min(end, start + MAX_LINE_CHARACTERS + 1)]
        start = end + 1


def _streamed_lines(place: str) -> Iterator[str]:
    # A file that went after it was stamped shows as gone to the next catch-up.
    with (
        suppress(FileNotFoundError),
        open(place, encoding="utf-8-sig", errors="surrogateescape") as file,
    ):
        while line := file.readline(MAX_LINE_CHARACTERS + 1):
            yield line.removesuffix("\n")
            while line and not line.endswith("\n"):
                line = file.readline(MAX_LINE_CHARACTERS)


class _Versioned(msgspec.Struct):
    v: int


def _problem(path: str, number: int, line: str, cause: str) -> Problem:
    code, message = "bad_record", f"This line is not a valid record: {cause[:200]}."
    hint = "Mend or delete the line, or restore the file from git."
    try:
        version = msgspec.json.decode(line, type=_Versioned).v
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        version = 0
    if line.startswith(_CONFLICT_MARKS):
        code, message = "conflict_marker", "This is a git conflict marker; both sides were read."
        hint = "Run `cdp-index doctor --fix`."
    elif version > FORMAT_VERSION or cause.endswith("`$.op`"):
        code, message = "newer_record", "This record is from a newer release, and was passed over."
        hint = "Upgrade cdp-index."
    return Problem(path=path, line=number, severity="error", code=code, message=message, hint=hint)
