"""Ingesting a table of feedback."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from cdp_index.errors import InputError
from cdp_index.knowledge.feedback.intake import Intake
from cdp_index.knowledge.feedback.raw import raw_store
from cdp_index.knowledge.feedback.submissions import FeedbackSource
from cdp_index.providers.tables.columns import Chooser, Column, Layout
from cdp_index.providers.tables.headers import read_table
from cdp_index.providers.tables.naming import checked_source, file_source, likely_source
from cdp_index.providers.tables.responses import PROVIDER, Responses
from cdp_index.store.index.access import Access
from cdp_index.store.index.runs import Synced, recorded
from cdp_index.store.records.batching import batched
from cdp_index.store.repo.projects import Project
from cdp_index.store.repo.sections import Visibility
from cdp_index.store.repo.sources import FieldMapping, TableSettings

_PAGE = 1000


class _Rules(msgspec.Struct, frozen=True):
    fields: FieldMapping
    visibility: Visibility
    review: bool


def table_source() -> FeedbackSource:
    """Return tables as review and `forget --email` see them."""
    return FeedbackSource(
        name=PROVIDER, label="A file", rules=lambda project: _rules(project, FieldMapping())
    )


def ingest_table(
    access: Access,
    project: Project,
    path: Path,
    flags: TableSettings,
    *,
    source: str | None,
    dry_run: bool,
) -> Synced:
    """Store the responses in a file. `flags` come before the project's settings."""
    name = None if source is None else checked_source(source)
    settings, warnings = project.settings.sources.feedback, list[str]()
    sheet, codes = read_table(path, warnings.append)
    if not sheet.rows:
        raise InputError(f"{path} holds no responses.", "Give a header row and rows under it.")
    layout = Chooser(sheet, codes, flags, settings, warnings.append).layout()
    order = flags.date_order or settings.date_order
    responses = Responses(sheet, layout, order, warnings.append)
    if not responses:
        raise InputError(f"{path} has no row with text or a rating.", "Name a column with --text.")
    rules = _rules(project, responses.mapping())
    name = name or access.read(lambda view: likely_source(view, path, responses, rules))
    if source is None and name != file_source(path):
        warnings.append(
            f"Source {name!r} already holds some of these responses, so the file joins it. "
            "--source can name another."
        )
    synced = Synced(
        provider=PROVIDER, source=name, project=project.slug, mode="file", dry_run=dry_run,
        warnings=warnings, columns=_taken(layout),
        scale=layout.scores.scale if layout.scores else None,
    )  # fmt: skip

    def store() -> None:
        with raw_store(access.index.repo) as raw:
            intake = Intake(access, project, rules, raw, synced)
            for page in batched(responses.submissions(synced.source), _PAGE):
                intake.add(page)
            intake.commit()

    return recorded(access, synced, store)


def _rules(project: Project, fields: FieldMapping) -> _Rules:
    settings = project.settings.sources.feedback
    return _Rules(fields, settings.visibility, settings.review)


def _taken(layout: Layout) -> dict[str, list[str]]:
    roles: dict[str, Sequence[Column | None]] = {
        "text": layout.text, "rating": [layout.rating], "date": [layout.date], "id": [layout.id],
        "kept": layout.kept, "author": layout.author, "left_out": layout.left_out,
    }  # fmt: skip
    return {role: [each.title for each in found if each] for role, found in roles.items()}
