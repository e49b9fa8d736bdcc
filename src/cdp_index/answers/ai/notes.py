"""`ingest text`: raw notes as inferred atoms."""

import os
from pathlib import Path
from typing import get_args

import msgspec

from cdp_index.answers.ai.chat import TEXT, ChatModel, consult, one_of, record, several
from cdp_index.answers.ai.quotes import parts
from cdp_index.errors import InputError, LimitError, RefusedError
from cdp_index.knowledge.documents.fields import Fields
from cdp_index.knowledge.memory.drafts import Draft
from cdp_index.knowledge.memory.events import AtomType, Evidence
from cdp_index.knowledge.memory.transfer import Line, import_batch
from cdp_index.store.index.access import Access
from cdp_index.store.index.items import stable_id
from cdp_index.store.index.loader import SourceFile
from cdp_index.store.records.audiences import is_tracked, strictest
from cdp_index.store.records.checks import check_record, is_sensitive_path
from cdp_index.store.records.secrets import masked
from cdp_index.store.records.text import undecodable_line, with_lf
from cdp_index.store.repo.sections import Visibility

MAX_NOTES_BYTES = 1_000_000
_TASK = (
    "List the lasting facts, decisions, goals and constraints in these notes. For each, give "
    "a quote that shows it, its text as one sentence that stands alone, and its type. "
    'Leave out chatter and guesses. For "ok, so we go with Redis for the queue" it would be: '
    '{"atoms":[{"quote":"we go with Redis for the queue","text":"The queue uses Redis.",'
    '"type":"decision"}]}'
)


class NoteAtom(msgspec.Struct, frozen=True):
    """An atom that was found in notes. It has no `id` in a dry run."""

    text: str
    type: AtomType
    quote: str
    line: int = 0
    id: str | None = None


class IngestedText(msgspec.Struct, frozen=True, kw_only=True):
    """What some notes came to. `rejected` has the reason for each proposal that was left out."""

    atoms: list[NoteAtom]
    rejected: list[str]
    model: str
    visibility: Visibility
    dry_run: bool
    added: int = 0
    duplicate: int = 0
    disputed: int = 0
    warnings: list[str] = []


class _Reply(msgspec.Struct, frozen=True):
    atoms: list[NoteAtom]


def read_notes(access: Access, file: Path) -> tuple[str, str | None, Visibility]:
    """Return a file's text, its path if it is in the repository, and its own visibility."""
    if is_sensitive_path(os.path.realpath(file)):
        raise RefusedError(f"{file} is a kind of file that holds secrets.", "Nothing was sent.")
    try:
        with file.open("rb") as opened:
            text = _notes_text(opened.read(MAX_NOTES_BYTES + 1), str(file))
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.", "Check the path.") from None
    repo, projects = access.index.repo, access.projects()
    path = repo.relative(file.resolve()) if repo.holds(file.resolve()) else None
    project = projects.at(path) if path else access.current(projects)
    stated = Fields(SourceFile(path or file.name, project, text, "")).visibility()
    # The index also knows what a sidecar says.
    sql = "SELECT visibility FROM knowledge_items WHERE id = :id"
    item = {"id": stable_id("document", path or "")}
    indexed = access.read(lambda view: view.db.execute(sql, item).get)
    return text, path, strictest(stated, indexed or stated)


def _notes_text(content: bytes, name: str) -> str:
    """Decode notes, of which the caller read at most one byte over the limit."""
    if len(content) > MAX_NOTES_BYTES:
        raise LimitError(f"{name} is over 1 MB.", "Ingest it in parts.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = undecodable_line(error)
        raise InputError(f"{name}:{line}: this is not UTF-8.", "Save it as UTF-8.") from None
    if "\0" in text:
        raise InputError(f"{name} is not UTF-8 text.", "Save it as UTF-8.")
    return with_lf(text)


def ingest_notes(
    access: Access,
    model: ChatModel,
    text: str,
    *,
    level: Visibility,
    path: str | None,
    part_chars: int,
    dry_run: bool,
) -> IngestedText:
    """Read every part of the notes, and only then write their atoms, as one batch."""
    atoms: dict[str, tuple[NoteAtom, Draft]] = {}
    rejected = []
    for part in parts(masked(text), part_chars):
        item = record(quote=TEXT, text=TEXT, type=one_of(get_args(AtomType)))
        schema = record(atoms=several(item, 2 + len(part.text) // 40))
        for proposed in consult(model, _TASK, part.text, schema, _Reply).atoms:
            quote, statement = part.quoted(proposed.quote), " ".join(proposed.text.split())
            if not (quote and statement and part.backs(statement, quote)):
                rejected.append("A statement is not backed by a quote from the notes.")
                continue
            atom = NoteAtom(statement, proposed.type, quote.text, quote.line)
            draft = _draft(atom, level, path, model.name)
            try:
                check_record(msgspec.structs.asdict(draft), tracked=is_tracked(level))
            except (RefusedError, LimitError, InputError) as error:
                rejected.append(f"Line {quote.line}: {error.message}")
            else:
                atoms.setdefault(statement, (atom, draft))
    found = [atom for atom, _ in atoms.values()]
    result = IngestedText(
        atoms=found, rejected=rejected, model=model.name, visibility=level, dry_run=dry_run
    )
    if dry_run or not atoms:
        return result
    lines = [Line(f"line {atom.line}", draft, None) for atom, draft in atoms.values()]
    done = access.write(lambda writer: import_batch(writer, access, lines, allow_sensitive=False))
    return msgspec.structs.replace(
        result,
        atoms=[msgspec.structs.replace(a, id=id) for a, id in zip(found, done.ids, strict=True)],
        added=done.added,
        duplicate=done.duplicate,
        disputed=done.disputed,
        warnings=done.warnings,
    )


def _draft(atom: NoteAtom, level: Visibility, path: str | None, model: str) -> Draft:
    """The model has no say in keys, successions or visibility, so it can end or expose nothing."""
    return Draft(
        text=atom.text,
        type=atom.type,
        reasoning=f"Inferred by {model} from line {atom.line} of the notes: {atom.quote}",
        provenance="inferred",
        evidence=(Evidence("file", path),) if path else (),
        visibility=level,
    )
