"""`memory import` of Markdown. Each statement is a write of its own: one refusal stops no other."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from cdp_index.errors import CdpIndexError, LimitError
from cdp_index.knowledge.documents.rules import is_instructions, is_rule_file
from cdp_index.knowledge.memory.atoms import Atom, read_atoms
from cdp_index.knowledge.memory.checkout import Checkout
from cdp_index.knowledge.memory.disputes import disputed_on_arrival, rivals
from cdp_index.knowledge.memory.drafts import Draft, read_draft
from cdp_index.knowledge.memory.events import BothHold, Evidence
from cdp_index.knowledge.memory.markdown_files import Found, list_files, read_file
from cdp_index.knowledge.memory.sighting import sighted
from cdp_index.knowledge.memory.topics import wording
from cdp_index.knowledge.memory.transfer import Batch, Imported, ImportedNote, Line, rolled_back
from cdp_index.store.index.access import Access
from cdp_index.store.index.items import as_json
from cdp_index.store.index.writer import Writer
from cdp_index.store.records.audiences import is_tracked, strictest

MAX_NOTES = 5000
_DATE = re.compile(r"\b(?:19|20)\d\d\b")


def import_markdown(
    writer: Writer,
    access: Access,
    paths: Sequence[Path],
    *,
    visibility: str | None,
    dry_run: bool,
    allow_sensitive: bool,
) -> Imported:
    """Write the statements in the files and folders at `paths`, or only say what would be."""
    # A wrong level is the caller's fault, and not each statement's.
    visibility = read_draft({"text": "-", "visibility": visibility}).visibility
    found, unread = _read(writer, paths, visibility)
    batch = Batch(writer, access, [], allow_sensitive)
    # One for all, so that the tree is listed and each file is read once.
    checkout = Checkout(writer.repo)
    with rolled_back(writer):
        notes = [_add(writer, access, batch, checkout, each) for each in found]
        added = {
            note.id: each
            for note, each in zip(notes, found, strict=True)
            if note.id and note.outcome == "added"
        }
        batch.stage()
        _hold_together(writer, batch, added)
        batch.stage()
        disputed = disputed_on_arrival(writer.view, list(added))
    notes = [
        replace(note, outcome="disputed")
        if note.outcome == "added" and note.id in disputed
        else note
        for note in notes
    ]
    if dry_run:
        notes = [replace(note, id=None) if note.id in added else note for note in notes]
    else:
        batch.store()
    return Imported(
        **Counter(note.outcome for note in [*notes, *unread]),
        ids=[note.id for note in notes if note.id],
        warnings=list(dict.fromkeys(writer.warnings)),
        notes=[*notes, *unread],
        dry_run=dry_run,
    )


def _read(
    writer: Writer, paths: Sequence[Path], visibility: str | None
) -> tuple[list[Found], list[ImportedNote]]:
    found: list[Found] = []
    unread = []
    for file in list_files(writer.repo, paths):
        try:
            found += read_file(writer.repo, writer.projects, file, visibility, writer.warnings)
        except CdpIndexError as error:
            reason = f"{error.message} {error.hint}"
            unread.append(ImportedNote(path=str(file), outcome="refused", reason=reason))
        if len(found) > MAX_NOTES:
            raise LimitError(f"The files hold over {MAX_NOTES:,} statements.", "Import fewer.")
    if not found and not unread:
        writer.warnings.append(
            "No statement was found. Links and code are skipped: for a MEMORY.md, give its folder."
        )
    return found, unread


def _add(
    writer: Writer, access: Access, batch: Batch, checkout: Checkout, found: Found
) -> ImportedNote:
    note = ImportedNote(path=found.file, line=found.note.line, outcome="duplicate")
    try:
        draft = read_draft(found.fields)
        note = replace(note, visibility=draft.visibility)
        if known := _known(writer, access, draft):
            return replace(note, id=known.id, text=draft.text)
        before = len(batch.added)
        seen = sighted(checkout, draft.text, _cited(draft)) or _cited(draft)
        batch.add(Line(found.file, replace(draft, evidence=(seen,)), None))
    except CdpIndexError as error:
        hint = error.hint.removeprefix("Nothing was written. ")
        reason = f"{found.file}:{note.line}: {error.message} {hint}"
        return replace(note, outcome="refused", reason=reason)
    outcome = "added" if len(batch.added) > before else "duplicate"
    return replace(note, id=batch.ids[-1], text=draft.text, outcome=outcome)


def _cited(draft: Draft) -> Evidence:
    return next(each for each in draft.evidence if isinstance(each, Evidence))


def _known(writer: Writer, access: Access, draft: Draft) -> Atom | None:
    """Return the atom that an earlier import made, wherever its line is now.

    One that has since been retired or replaced counts, or importing would bring it back.
    """
    cited = _cited(draft)
    owner = writer.projects.at(cited.path or "")
    slugs = {access.current(writer.projects).slug, owner.slug}
    rows = writer.view.db.execute(
        "SELECT item_id FROM atoms WHERE wording IN (SELECT value FROM json_each(:wordings))"
        " ORDER BY ended_at DESC, item_id",
        {"wordings": as_json([wording(slug, draft.text) for slug in slugs])},
    )
    level = draft.visibility or "internal"
    atoms = read_atoms(replace(writer.view, audience="restricted"), [each for (each,) in rows])
    for atom in atoms:
        if is_tracked(atom.visibility) or not is_tracked(level):
            files = {each.path or each.target.partition("#")[0] for each in atom.evidence}
            is_cited = (cited.path or cited.target.partition("#")[0]) in files
            if is_cited or atom.status != "active":
                return atom
    return None


def _hold_together(writer: Writer, batch: Batch, added: dict[str, Found]) -> None:
    """Record that statements do not dispute each other where their author set them apart."""
    view = replace(writer.view, audience="restricted")
    for atom_id, own in added.items():
        for rival in rivals(view, atom_id):
            if rival.id < atom_id and rival.id in added and _are_apart(own, added[rival.id]):
                pair = read_atoms(view, [atom_id, rival.id])
                level = strictest(*(atom.visibility for atom in pair))
                event = BothHold(**writer.header(), atoms=(atom_id, rival.id))
                batch.append(writer.projects.named(pair[0].project), [(level, event)])


def _are_apart(one: Found, other: Found) -> bool:
    if one.file != other.file:
        are_rules = is_rule_file(one.file) and is_rule_file(other.file)
        return one.globs != other.globs or (are_rules and one.note.heading != other.note.heading)
    if is_instructions(one.file):
        # An agent is given all of it at once, as what holds now.
        return True
    # Dated sections are a log, in which a later line may well correct an earlier one.
    if one.note.heading != other.note.heading:
        return not _DATE.search(one.note.heading + " " + other.note.heading)
    return bool(one.note.lead or other.note.lead)
