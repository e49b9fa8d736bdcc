"""A response's tombstones, and the destruction of its originals."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from cdp_index.knowledge.feedback.fold import RESPONSES, TRIAGE
from cdp_index.knowledge.feedback.raw import RAW_NAME, raw_store
from cdp_index.knowledge.feedback.records import TRIAGE_STREAM
from cdp_index.knowledge.feedback.stored import PREVIEW_FOLDER, Home, asset_folder
from cdp_index.store.index.writer import Writer
from cdp_index.store.records.events import Forget
from cdp_index.store.repo.projects import Projects
from cdp_index.store.repo.root import Repository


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
