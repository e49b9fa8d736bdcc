"""Forgotten text that a merge or a restore brought back, and its repair."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import partial

import apsw

from cdp_index.knowledge.feedback.records import TRIAGE_STREAM
from cdp_index.knowledge.feedback.stored import ResponseLine, response_lines
from cdp_index.knowledge.graph.erasure import GraphLine, forgotten_lines
from cdp_index.store.index.copies import erase_copies
from cdp_index.store.index.events import forgotten_ids
from cdp_index.store.index.loader import Problem
from cdp_index.store.index.snapshots import SnapshotLoader
from cdp_index.store.index.writer import Writer
from cdp_index.upkeep.forget import atom_records, response_records
from cdp_index.upkeep.forget.atom_records import Line, lines_about
from cdp_index.upkeep.forget.scrub import remove_lines
from cdp_index.upkeep.forget.tombstones import buried_ids, bury_graph_records, keep_locally, unkept

_MARKER = re.compile(rb"<{7}|={7}|>{7}|\|{7}")


def tombstoned(db: apsw.Connection) -> list[str]:
    """Return the id of every forgotten record."""
    rows = db.execute(
        "SELECT DISTINCT subject FROM events"
        " WHERE instr(event_json, 'forget') AND event_json ->> 'op' = 'forget' ORDER BY subject"
    )
    return [subject for (subject,) in rows]


def resurrected_lines(db: apsw.Connection) -> list[Line | ResponseLine | GraphLine]:
    """Return the lines that hold the text of a forgotten record."""
    atoms = [line for line in lines_about(db, tombstoned(db)) if line.holds_text]
    return [*atoms, *response_lines(db, forgotten_ids(db, TRIAGE_STREAM)), *forgotten_lines(db)]


def resurrected(db: apsw.Connection) -> list[Problem]:
    """Report each line that holds the text of a forgotten record.

    On a branch that lacks the tombstone it is a warning, since `check` passes there for others.
    """
    shared = {subject for _, subject in buried_ids(db, is_private=False)}
    return [
        Problem(
            path=line.path,
            line=line.number,
            severity="error" if line.subject in shared else "warning",
            code="resurrected",
            message=f"This line holds text of {line.subject}, which was forgotten.",
            hint="Run `cdp-index doctor --fix`.",
        )
        for line in resurrected_lines(db)
    ]


def conflicted(db: apsw.Connection) -> list[str]:
    """Return the record files that hold git conflict markers."""
    rows = db.execute(
        "SELECT DISTINCT path FROM problems"
        " WHERE code = 'conflict_marker' AND path LIKE '%.ndjson' ORDER BY path"
    )
    return [path for (path,) in rows]


def repair(writer: Writer) -> list[str]:
    """Remove forgotten text and conflict markers, keeping both sides. Return the files changed."""
    db = writer.view.db
    merging = conflicted(db)
    lines = resurrected_lines(db)
    _bury_here(writer, lines)
    settle(writer, {subject for _, subject in unkept(db)} | {line.subject for line in lines})
    paths = rewrite(writer, lines, merging)
    for loader in writer.index.loaders:
        if isinstance(loader, SnapshotLoader):
            for project in writer.projects.all:
                if f"{project.data_dir}/{loader.name}/{loader.file_name}" in merging:
                    writer.rewrite(loader, project, "internal", {})
    return paths


def settle(writer: Writer, ids: Collection[str]) -> None:
    """Erase the spare copies of `ids` from the local folder, and keep their tombstones there."""
    erase_copies(writer.repo, ids)
    keep_locally(writer, (each for each in unkept(writer.view.db) if each[1] in ids))


def _bury_here(writer: Writer, lines: Sequence[Line | ResponseLine | GraphLine]) -> None:
    """Give this branch the tombstones that only the local folder has, before their text goes."""
    db = writer.view.db
    local = buried_ids(db, is_private=True) - buried_ids(db, is_private=False)
    ids = {subject for _, subject in local}
    lines = [line for line in lines if line.subject in ids]
    atoms = {line.subject for line in lines if isinstance(line, Line)}
    responses = {line.subject for line in lines if isinstance(line, ResponseLine)}
    atom_records.write_tombstones(writer, lines_about(db, atoms))
    response_records.write_tombstones(writer, sorted(responses), {})
    bury_graph_records(writer, [line for line in lines if isinstance(line, GraphLine)])


def rewrite(
    writer: Writer, lines: Iterable[Line | ResponseLine | GraphLine], merging: Collection[str] = ()
) -> list[str]:
    """Remove `lines` from their files, and markers and repeats from the files in `merging`."""
    unwanted: dict[str, set[bytes]] = {path: set() for path in merging}
    for line in lines:
        unwanted.setdefault(line.path, set()).add(line.text.encode())
    for path, texts in unwanted.items():
        judge = partial(_marker_or_seen, texts) if path in merging else texts.__contains__
        remove_lines(writer, path, judge)
    return sorted(unwanted)


def _marker_or_seen(seen: set[bytes], line: bytes) -> bool:
    if line in seen or _MARKER.match(line):
        return True
    if line.strip():
        seen.add(line)
    return False
