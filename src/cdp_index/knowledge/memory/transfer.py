"""`memory export`, and `memory import`: a batch of writes, all or nothing."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import msgspec

from cdp_index.errors import InputError, UsageError
from cdp_index.knowledge.documents.rules import SUFFIXES
from cdp_index.knowledge.memory.atoms import AtomStatus, read_atoms
from cdp_index.knowledge.memory.disputes import disputed_on_arrival
from cdp_index.knowledge.memory.drafts import Draft, read_draft
from cdp_index.knowledge.memory.events import (
    BothHold,
    Confirm,
    Evidence,
    MemoryEvent,
    Remember,
    Replace,
    Retire,
)
from cdp_index.knowledge.memory.evidence import read_evidence
from cdp_index.knowledge.memory.fold import LOADER
from cdp_index.knowledge.memory.history import list_atoms
from cdp_index.knowledge.memory.remember import plan_write, store
from cdp_index.knowledge.memory.topics import normalize, wording
from cdp_index.store.index.access import Access
from cdp_index.store.index.items import as_json
from cdp_index.store.index.loader import SourceFile
from cdp_index.store.index.view import View
from cdp_index.store.index.writer import Header, Writer
from cdp_index.store.records.audiences import is_tracked, strictest
from cdp_index.store.records.checks import check_record
from cdp_index.store.records.events import Id, Timestamp, new_id
from cdp_index.store.records.json_lines import Source, at_line, read_objects
from cdp_index.store.repo.projects import Project
from cdp_index.store.repo.sections import Visibility

_Events = list[tuple[Visibility, MemoryEvent]]


class Past(msgspec.Struct, frozen=True, kw_only=True):
    """What an exported line holds besides the fields of a write."""

    id: Id
    at: Timestamp
    by: str = "unknown"
    project: str | None = None
    status: AtomStatus = "active"
    confirmed_at: Timestamp | None = None
    ended_at: Timestamp | None = None
    supersedes: tuple[Id, ...] = ()
    origins: tuple[Id, ...] = ()
    sources: tuple[Id, ...] = ()
    both_hold: tuple[Id, ...] = ()


_FIELDS = tuple(dict.fromkeys(Draft.__struct_fields__ + Past.__struct_fields__))


def export_lines(view: View) -> list[str]:
    """Return every atom, current or not, as a line of JSON, oldest first."""
    both_hold: dict[str, list[str]] = {}
    for atom_id, other in view.db.execute(
        f"""
        SELECT item_id, other_id FROM atom_truces
        CROSS JOIN knowledge_items AS item ON item.id = other_id
        WHERE {view.visible("item")} ORDER BY item_id, other_id
        """
    ):
        both_hold.setdefault(atom_id, []).append(other)
    lines = []
    for atom in reversed(list_atoms(view, status="all")):
        values = msgspec.structs.asdict(atom) | {"both_hold": both_hold.get(atom.id)}
        if not view.is_team:
            values["by"] = None
        line = {name: values[name] for name in _FIELDS if values[name] not in (None, ())}
        lines.append(msgspec.json.encode(line).decode())
    return lines


def past_events(
    writer: Writer,
    draft: Draft,
    evidence: tuple[Evidence, ...],
    past: Past,
    batch: Mapping[str, tuple[Draft, Past]],
) -> Iterator[tuple[Visibility, MemoryEvent]]:
    """Yield the events that give an exported atom its id, times and status back."""
    level = draft.visibility or "internal"

    def header(at: str | None) -> Header:
        return writer.header() | {"at": at or past.at, "by": past.by}

    def level_of(atom_id: str) -> Visibility:
        if atom_id in batch:
            return batch[atom_id][0].visibility or "internal"
        everything = msgspec.structs.replace(writer.view, audience="restricted")
        return next((atom.visibility for atom in read_atoms(everything, [atom_id])), level)

    def nameable(ids: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(each for each in ids if is_tracked(level_of(each)) == is_tracked(level))

    ended = {old: batch[old][1].ended_at for old in past.supersedes if old in batch}
    at_birth = tuple(old for old in nameable(past.supersedes) if ended.get(old) in (None, past.at))
    fields: dict[str, Any] = {
        **msgspec.structs.asdict(draft),
        "type": draft.type or "fact",
        "visibility": level,
        "evidence": evidence,
        "supersedes": at_birth,
        "origins": nameable(past.origins),
        "sources": nameable(past.sources),
    }
    yield level, Remember(**header(past.at) | {"id": past.id}, **fields)
    for old in past.supersedes:
        if old not in at_birth and (is_tracked(level) or not is_tracked(level_of(old))):
            yield (
                strictest(level, level_of(old)),
                Replace(**header(ended.get(old)), keep=past.id, atoms=(old,)),
            )
    for other in past.both_hold:
        if other < past.id or other not in batch:
            yield (
                strictest(level, level_of(other)),
                BothHold(**header(None), atoms=(past.id, other)),
            )
    if past.confirmed_at:
        yield level, Confirm(**header(past.confirmed_at), atom=past.id)
    if past.status != "active":
        # Also for a superseded atom, whose successor may not be in the file.
        yield level, Retire(**header(past.ended_at), atom=past.id, status=past.status)


_PAST_FIELDS = frozenset(Past.__struct_fields__)


class ImportedNote(msgspec.Struct, frozen=True, kw_only=True):
    """What came of a statement in a Markdown file. A refused one has a `reason` and no text."""

    path: str
    line: int | None = None
    # added, duplicate, disputed or refused.
    outcome: str
    id: str | None = None
    text: str | None = None
    visibility: Visibility | None = None
    reason: str | None = None


class Imported(msgspec.Struct, frozen=True, kw_only=True):
    """How many lines came to each outcome, and the id that each line has now."""

    added: int = 0
    duplicate: int = 0
    superseded: int = 0
    disputed: int = 0
    ids: list[str]
    warnings: list[str]
    refused: int = 0
    notes: list[ImportedNote] = []
    dry_run: bool = False


class Line(msgspec.Struct, frozen=True, gc=False):
    """A line of a batch. `place` names it in errors; `past` is set if it was exported."""

    place: str
    draft: Draft
    past: Past | None


def read_batch(source: Source) -> list[Line]:
    """Read a file of JSON lines, or any iterable of lines or mappings."""
    lines = []
    for place, fields in read_objects(source, '{"text": "…"}'):
        with at_line(place):
            lines.append(_read_line(place, fields))
    return lines


def import_batch(
    writer: Writer,
    access: Access,
    lines: list[Line],
    *,
    allow_sensitive: bool,
    dry_run: bool = False,
) -> Imported:
    """Write the lines as `remember` would one by one, but in one file, or not at all."""
    batch = Batch(writer, access, lines, allow_sensitive)
    with rolled_back(writer):
        for line in lines:
            with at_line(line.place):
                batch.add(line)
        if dry_run:
            batch.stage()
            disputed = len(disputed_on_arrival(writer.view, batch.added))
    if not dry_run:
        batch.store()
        disputed = len(disputed_on_arrival(writer.view, batch.added))
    counts = batch.outcomes + Counter(added=len(batch.added) - disputed, disputed=disputed)
    warnings = list(dict.fromkeys(writer.warnings))
    return Imported(
        **counts, notes=[], ids=[] if dry_run else batch.ids, warnings=warnings, dry_run=dry_run
    )


class Batch:
    """Plans each line in sight of those before it.

    Lines that a later one may depend on are staged in the index, in a transaction that is
    rolled back. Most batches need none of that.
    """

    def __init__(
        self, writer: Writer, access: Access, lines: list[Line], allow_sensitive: bool
    ) -> None:
        self._writer, self._access, self._allow = writer, access, allow_sensitive
        self._project = access.current(writer.projects)
        self._exported = {line.past.id: (line.draft, line.past) for line in lines if line.past}
        db = writer.view.db
        self._wordings = {each for (each,) in db.execute("SELECT wording FROM atoms")}
        known = db.execute(
            """
            SELECT value FROM json_each(:ids) WHERE value IN (SELECT id FROM knowledge_items)
               OR EXISTS (SELECT 1 FROM events
                          WHERE subject = value AND event_json ->> 'op' = 'forget')
            """,
            {"ids": as_json(list(self._exported))},
        )
        self._known = {atom_id for (atom_id,) in known}
        # Random as ever, but handed out in order, so that each index by id is filled in one pass.
        self._new_ids = iter(sorted(new_id() for line in lines if not line.past))
        self._unstaged: list[tuple[Project, _Events]] = []
        self._unstaged_names: set[str] = set()
        self.events: dict[str, _Events] = {}
        self.ids: list[str] = []
        self.added: list[str] = []
        self.outcomes: Counter[str] = Counter()

    def add(self, line: Line) -> None:
        """Plan one line. If it is refused, the batch is as it was."""
        draft = line.draft
        if line.past:
            self._restore(draft, line.past)
        elif (
            draft.key
            or draft.supersedes
            or draft.evidence
            or wording(self._project.slug, draft.text) in self._wordings
        ):
            self._plan(draft)
        else:
            fields = msgspec.structs.asdict(draft)
            level = draft.visibility or "internal"
            check_record(fields, tracked=is_tracked(level), allow_sensitive=self._allow)
            fields |= {"type": draft.type or "fact", "visibility": level}
            event = Remember(**self._writer.header(next(self._new_ids, None)), **fields)
            self._keep(event.id, "added", self._project, draft, [(level, event)])

    def _plan(self, draft: Draft) -> None:
        names = {normalize(draft.text), normalize(draft.key or draft.text)}
        if (
            draft.supersedes
            or names & self._unstaged_names
            or wording(self._project.slug, draft.text) in self._wordings
        ):
            self.stage()
        plan = plan_write(self._writer, self._access, draft, allow_sensitive=self._allow)
        outcome = "superseded" if plan.replaced else "added" if plan.is_new else "duplicate"
        self._keep(plan.id, outcome, plan.project, draft, plan.events)

    def _restore(self, draft: Draft, past: Past) -> None:
        if past.id in self._known:
            self._keep(past.id, "duplicate", self._project, draft, [])
            return
        self._known.add(past.id)
        writer, tracked = self._writer, is_tracked(draft.visibility or "internal")
        fields = msgspec.structs.asdict(draft) | {"by": past.by}
        check_record(fields, tracked=tracked, allow_sensitive=self._allow)
        evidence = tuple(
            read_evidence(writer.view, writer.repo, "", each, tracked=tracked)
            for each in draft.evidence
        )
        paths = [each.path for each in evidence if each.path]
        check_record({}, tracked=tracked, paths=paths, allow_sensitive=self._allow)
        named = [each for each in writer.projects.all if each.slug == past.project]
        project = named[0] if named and not self._access.project else self._project
        self._keep(
            past.id,
            "added",
            project,
            draft,
            list(past_events(writer, draft, evidence, past, self._exported)),
        )

    def _keep(
        self, atom_id: str, outcome: str, project: Project, draft: Draft, events: _Events
    ) -> None:
        self.ids.append(atom_id)
        if outcome == "added":
            self.added.append(atom_id)
        else:
            self.outcomes[outcome] += 1
        if events:
            self.append(project, events)
            self._unstaged_names.add(normalize(draft.text))
            if draft.key:
                self._unstaged_names.add(normalize(draft.key))
            self._wordings.add(wording(project.slug, draft.text))

    def append(self, project: Project, events: _Events) -> None:
        """Add events to those that will be stored."""
        self.events.setdefault(project.slug, []).extend(events)
        self._unstaged.append((project, events))

    def store(self) -> None:
        """Write all that was planned."""
        for slug, events in self.events.items():
            store(self._writer, self._writer.projects.named(slug), events)

    def stage(self) -> None:
        """Put what is planned in the index, until the transaction is rolled back."""
        files = [
            SourceFile(f"staged/{event.id}", project, as_json(event), "", not is_tracked(level))
            for project, events in self._unstaged
            for level, event in events
        ]
        if files:
            LOADER.load(self._writer.view.db, files)
        self._unstaged.clear()
        self._unstaged_names.clear()


@contextmanager
def rolled_back(writer: Writer) -> Iterator[None]:
    """Undo whatever is staged inside."""
    db = writer.view.db
    # Staged text must not spill to the WAL, since a later line may yet refuse the batch.
    db.execute("PRAGMA cache_spill = OFF; BEGIN IMMEDIATE")
    try:
        yield
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")
        db.execute("PRAGMA cache_spill = ON")


def _read_line(place: str, fields: dict[str, object]) -> Line:
    if "id" not in fields:
        return Line(place, read_draft(fields), None)
    try:
        past = msgspec.convert(
            {name: fields.pop(name) for name in _PAST_FIELDS & fields.keys()}, Past
        )
    except msgspec.ValidationError as error:
        raise InputError(
            f"A line with an `id` must be as `memory export` wrote it: {error}.",
            "Use `key` for an identifier of your own.",
        ) from None
    return Line(place, read_draft(fields), past)


def import_source(
    access: Access,
    source: Source | Sequence[Path],
    *,
    visibility: str | None,
    dry_run: bool,
    allow_sensitive: bool,
) -> Callable[[Writer], Imported]:
    """Return the write that imports `source`, as Markdown or as JSON lines."""
    if paths := _markdown_paths(source):
        from cdp_index.knowledge.memory.markdown import import_markdown

        return lambda writer: import_markdown(
            writer,
            access,
            paths,
            visibility=visibility,
            dry_run=dry_run,
            allow_sensitive=allow_sensitive,
        )
    if visibility:
        raise UsageError("`visibility` is for Markdown.", "Give each JSON line its own.")
    lines = read_batch(cast(Source, source))
    return lambda writer: import_batch(
        writer, access, lines, allow_sensitive=allow_sensitive, dry_run=dry_run
    )


def _markdown_paths(source: object) -> list[Path]:
    """Return the Markdown files and folders that `source` names, if that is what it is."""
    if isinstance(source, str | os.PathLike):
        return [Path(source)] if _is_markdown(Path(source)) else []
    if not isinstance(source, list | tuple):
        return []
    if not all(isinstance(each, os.PathLike) for each in source):
        return []
    paths = [Path(each) for each in source]
    if other := next((path for path in paths if not _is_markdown(path)), None):
        raise UsageError(f"{other} is not Markdown or a folder.", "Import JSON lines on their own.")
    return paths


def _is_markdown(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES) or os.path.isdir(path)
