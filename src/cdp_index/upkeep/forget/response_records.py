"""Which lines and files hold a response, whether it is listed, withheld or forgotten."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import apsw

from cdp_index.knowledge.feedback.fold import RESPONSES, TRIAGE
from cdp_index.knowledge.feedback.raw import RAW_NAME, raw_store
from cdp_index.knowledge.feedback.records import TRIAGE_STREAM
from cdp_index.store.index.items import as_json
from cdp_index.store.index.view import View
from cdp_index.store.index.writer import Writer
from cdp_index.store.records.audiences import readable_by
from cdp_index.store.records.events import Forget
from cdp_index.store.records.text import well_formed
from cdp_index.store.repo.projects import Project, Projects
from cdp_index.store.repo.root import Repository

# In the local folder: copies of attachments, for a reviewer to open.
PREVIEW_FOLDER = "review"
# A project's slug, and whether the place is its private folder.
Home = tuple[str, bool]


class ResponseLine(NamedTuple):
    """A snapshot line of a response, or an event about it other than its tombstone."""

    subject: str
    path: str
    number: int
    text: str


def matching(view: View, reference: str) -> dict[str, bool]:
    """Return the ids that `reference` could mean, stubs included, and whether each is exact."""
    rows = view.db.execute(
        """
        SELECT subject, record_json ->> 'external_id' = :given FROM snapshot_lines
        WHERE stream = :stream AND :given != '' AND (
            substr(subject, 1, length(:given)) = lower(:given)
            OR instr(record_json, :given) AND record_json ->> 'external_id' = :given
        ) AND record_json ->> 'visibility' IN (SELECT value FROM json_each(:levels))
        ORDER BY 2 DESC, subject LIMIT 10
        """,
        {
            "given": well_formed(reference.strip()),
            "stream": RESPONSES.name,
            "levels": as_json(readable_by(view.audience)),
        },
    )
    return dict(rows)


def stored_sources(db: apsw.Connection) -> Iterable[tuple[str, str, str]]:
    """Return each response's id, project and form."""
    return db.execute(
        "SELECT subject, project_id, record_json ->> 'source' FROM snapshot_lines"
        " WHERE stream = :stream ORDER BY num",
        {"stream": RESPONSES.name},
    )


def response_lines(db: apsw.Connection, ids: Iterable[str]) -> list[ResponseLine]:
    """Return every line that says anything of these responses."""
    rows = db.execute(
        """
        SELECT subject, path, line, record_json FROM snapshot_lines
        WHERE subject IN (SELECT value FROM json_each(:ids)) AND +stream = :snapshots
        UNION ALL
        SELECT subject, path, line, event_json FROM events
        WHERE subject IN (SELECT value FROM json_each(:ids)) AND stream = :events
          AND event_json ->> 'op' != 'forget'
        ORDER BY path, line
        """,
        {"ids": as_json(list(ids)), "snapshots": RESPONSES.name, "events": TRIAGE_STREAM},
    )
    return [ResponseLine(*row) for row in rows]


def write_tombstones(writer: Writer, ids: Sequence[str], expected: Mapping[str, Home]) -> None:
    """Put a tombstone beside each response, or where it is `expected` if it is not synced."""
    db = writer.view.db
    logs, homes = TRIAGE.events_of(db, ids), dict[Home, list[Forget]]()
    for item_id, copies in RESPONSES.stored(db, ids).items():
        places = [(each.project, each.is_private) for each in copies]
        places = places or ([expected[item_id]] if item_id in expected else [])
        # One tracked copy, even a stub, means that every clone must hear of it.
        home = min(places, key=lambda place: (place[1], place[0]), default=None)
        buried = {each.is_private for each in logs[item_id] if isinstance(each.event, Forget)}
        if home and not buried & {False, home[1]}:
            homes.setdefault(home, []).append(Forget(**writer.header(), target=item_id))
    for (slug, is_private), events in homes.items():
        project = writer.projects.named(slug)
        writer.append(TRIAGE_STREAM, project, "private" if is_private else "internal", events)


def line_pattern(ids: Sequence[str]) -> str:
    """Match a raw line that holds answers or a note, in the syntax that git and Python share."""
    return f'"(id|item)" *: *"({"|".join(ids)})".*"(answers|attachments|note|tags)" *:'


def asset_folder(project: Project) -> str:
    """Return where a project keeps the attachments that passed review."""
    return posixpath.join(project.path, "assets", "typeform-feedback")


def attachment_files(repo: Repository, projects: Projects, ids: Iterable[str]) -> Iterator[Path]:
    """Yield these responses' files by their names, since a clone's events could name any path."""
    wanted = set(ids)
    assets = (repo.root / asset_folder(project) for project in projects.all)
    for folder in (*filter(repo.holds, assets), repo.local_dir / PREVIEW_FOLDER):
        for file in sorted(folder.glob("*-*")):
            if file.name.partition("-")[0] in wanted and not file.is_dir():
                yield file


def erase_originals(writer: Writer, ids: Sequence[str]) -> tuple[list[str], list[str]]:
    """Destroy raw payloads and attachments. Return the files deleted, and any that were held."""
    repo = writer.repo
    files = list(attachment_files(repo, writer.projects, ids))
    for file in files:
        file.unlink()
    held = []
    if (repo.local_dir / RAW_NAME).exists():
        with raw_store(repo) as raw:
            held = [] if raw.erase(ids) else [str(repo.local_dir / RAW_NAME)]
    return [repo.key_of(file) for file in files], held
