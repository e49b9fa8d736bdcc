"""Deciding what a write means, and which events say so."""

import re
from collections.abc import Sequence
from typing import Literal

import msgspec

from cdp_index.errors import RefusedError
from cdp_index.knowledge.memory.atoms import NEVER, Atom, find_atom, read_atoms
from cdp_index.knowledge.memory.disputes import each_with_wording, same_wording, sides
from cdp_index.knowledge.memory.drafts import Draft
from cdp_index.knowledge.memory.events import (
    STREAM,
    Annotate,
    Confirm,
    Evidence,
    MemoryEvent,
    Remember,
    Replace,
)
from cdp_index.knowledge.memory.evidence import read_evidence, with_sightings
from cdp_index.knowledge.memory.fold import rivals_ahead
from cdp_index.knowledge.memory.named import named_in
from cdp_index.knowledge.memory.nearby import Note
from cdp_index.knowledge.memory.topics import as_meant, key_topic, wording
from cdp_index.store.index.access import Access
from cdp_index.store.index.writer import Writer
from cdp_index.store.records.audiences import is_tracked, strictest
from cdp_index.store.records.checks import check_record
from cdp_index.store.repo.projects import ROOT_SLUG, Project
from cdp_index.store.repo.sections import Visibility

Outcome = Literal["added", "duplicate", "superseded", "disputed"]

_RELATIVE_DATE = (
    r"(?i)\b(?:today|tonight|tomorrow|yesterday|(?:day|week|month)s? ago"
    r"|(?:next|last|this) (?:week|month|quarter|year|(?:mon|tues|wednes|thurs|fri|satur|sun)day))\b"
)


class Related(msgspec.Struct, frozen=True):
    """An atom that a write repeated, superseded or disputes."""

    id: str
    text: str
    relation: Literal["duplicate", "superseded", "disputed"]


class Remembered(msgspec.Struct, frozen=True, kw_only=True):
    """What a write came to. `settle` is the command that ends its dispute in its favour.

    `similar` are the nearest atoms that nobody has judged beside it, and `settle_similar` is the
    command that gives a verdict on one of them, whose id goes in place of `SIMILAR_ID`.
    """

    id: str
    outcome: Outcome
    related: list[Related]
    settle: str | None
    project: str
    visibility: Visibility
    path: str
    warnings: list[str]
    similar: list[Note] = []
    settle_similar: str | None = None


class Plan(msgspec.Struct, frozen=True):
    """The events that one draft comes to, each with the level at which it is stored."""

    id: str
    project: Project
    is_new: bool
    replaced: list[Atom]
    events: list[tuple[Visibility, MemoryEvent]]


def remember(writer: Writer, access: Access, draft: Draft, *, allow_sensitive: bool) -> Remembered:
    """Write one draft, and say what came of it."""
    plan = plan_write(writer, access, draft, allow_sensitive=allow_sensitive)
    store(writer, plan.project, plan.events)
    if not draft.sources and (day := re.search(_RELATIVE_DATE, draft.text)):
        writer.warnings.append(f'"{day[0]}" is relative, and will be read later. Write the date.')
    # The writer hears of the atom that it wrote, but of no other above its audience.
    [atom] = read_atoms(msgspec.structs.replace(writer.view, audience="restricted"), [plan.id])
    own = wording(atom.project, atom.text)
    against = [side for side in sides(writer.view, plan.id) if side.wording != own]
    related = [Related(old.id, old.text, "superseded") for old in plan.replaced]
    related += [Related(side.id, side.text, "disputed") for side in against]
    outcome: Outcome = "disputed" if against else "added"
    if plan.replaced:
        outcome = "superseded"
    elif not plan.is_new:
        outcome = "duplicate"
        related.insert(0, Related(atom.id, atom.text, "duplicate"))
    return Remembered(
        id=atom.id,
        outcome=outcome,
        related=related,
        settle=settle_command(atom.id) if against else None,
        project=atom.project,
        visibility=atom.visibility,
        path=atom.path,
        warnings=writer.warnings,
    )


def with_similar(wrote: Remembered, notes: Sequence[Note]) -> Remembered:
    """Add the atoms that the writer should judge. The command names none: most will both hold."""
    command = f"{settle_command(wrote.id)} SIMILAR_ID [--both-hold]" if notes else None
    return msgspec.structs.replace(wrote, similar=list(notes), settle_similar=command)


def settle_command(keep: str) -> str:
    """Return the command that makes `keep` replace the atoms that dispute it."""
    return f"cdp-index memory resolve {keep}"


def store(
    writer: Writer, project: Project, events: Sequence[tuple[Visibility, MemoryEvent]]
) -> None:
    """Write the events as one file, or as two if some are tracked and some private."""
    homes: tuple[Visibility, ...] = ("internal", "private")
    for home in homes:
        if batch := [event for level, event in events if is_tracked(level) == is_tracked(home)]:
            seen = rivals_ahead(writer.view.db, project.slug, batch)
            writer.append(STREAM, project, home, batch, seen=seen)


def plan_write(writer: Writer, access: Access, draft: Draft, *, allow_sensitive: bool) -> Plan:
    """Check a draft and work out its events. Nothing is written."""
    view = writer.view
    fields = msgspec.structs.asdict(draft)
    # Before anything can quote a field in an error.
    check_record(fields, tracked=False, allow_sensitive=allow_sensitive)
    named = [current_atom(writer, reference) for reference in draft.supersedes]
    level = draft.visibility or strictest(*([atom.visibility for atom in named] or ["internal"]))
    evidence = tuple(
        dict.fromkeys(
            read_evidence(view, writer.repo, access.folder, given, tracked=is_tracked(level))
            for given in draft.evidence
        )
    )
    paths = [each.path for each in evidence if each.path]
    if paths or is_tracked(level):
        check_record(
            fields, tracked=is_tracked(level), paths=paths, allow_sensitive=allow_sensitive
        )
    evidence = with_sightings(writer, draft.text, evidence)
    project = _project(writer, access, named, paths)
    replaced = with_duplicates(writer, [*named, *_keyed(writer, project, draft.key, level)])
    require_replaceable(level, replaced)
    if same := _duplicate(writer, project, draft, level, replaced):
        return _repeat(
            writer,
            project,
            same,
            draft,
            evidence,
            [old for old in replaced if as_meant(old.text) != as_meant(same.text)],
        )
    shared = [old for old in replaced if is_tracked(old.visibility) == is_tracked(level)]
    event = Remember(
        **writer.header(),
        text=draft.text,
        type=draft.type or (replaced[0].type if replaced else "fact"),
        title=draft.title,
        key=draft.key or next((old.key for old in shared if old.key), None),
        tags=draft.tags,
        reasoning=draft.reasoning,
        alternatives=draft.alternatives,
        confidence=draft.confidence,
        provenance=draft.provenance,
        evidence=evidence,
        visibility=level,
        supersedes=tuple(old.id for old in shared),
        origins=tuple(dict.fromkeys(first for old in shared for first in old.origins or (old.id,)))[
            :20
        ],
        sources=draft.sources,
        named=named_in(writer, draft.text, evidence, replaced),
    )
    private = [old for old in replaced if old not in shared]
    return Plan(
        event.id,
        project,
        True,
        replaced,
        [(level, event), *replace_events(writer, event.id, level, private)],
    )


def current_atom(writer: Writer, reference: str) -> Atom:
    """Return the atom that `reference` names, which must still be active."""
    atom = find_atom(writer.view, reference)
    if atom.status != "active":
        hint = (
            f"Use its successor, {atom.superseded_by[-1]}."
            if atom.superseded_by
            else "Remember it again if it holds."
        )
        raise RefusedError(f"Atom {atom.id} is already {atom.status}.", hint)
    return atom


def with_duplicates(writer: Writer, atoms: Sequence[Atom]) -> list[Atom]:
    """Add the active atoms of the same wording and level: an act on one is meant for all."""
    found = {atom.id: atom for atom in atoms}
    for atom in atoms:
        ids = [side.id for side in same_wording(writer.view, wording(atom.project, atom.text))]
        for duplicate in read_atoms(writer.view, ids):
            if duplicate.visibility == atom.visibility:
                found.setdefault(duplicate.id, duplicate)
    return list(found.values())


def require_replaceable(level: Visibility, replaced: Sequence[Atom]) -> None:
    """Refuse to let an atom that the team cannot see end one that it can."""
    for old in replaced:
        if is_tracked(old.visibility) and not is_tracked(level):
            raise RefusedError(
                f"A {level} atom cannot replace {old.id}, which your team shares.",
                "Retire that one first, or share the new one.",
            )


def replace_events(
    writer: Writer,
    keep: str,
    level: Visibility,
    losers: Sequence[Atom],
    overrules: Sequence[str] = (),
) -> list[tuple[Visibility, MemoryEvent]]:
    """Return the verdicts by which `keep` replaces `losers`. None tracked names a private atom."""
    by_level: dict[Visibility, list[str]] = {}
    for loser in losers:
        by_level.setdefault(strictest(level, loser.visibility), []).append(loser.id)
    return [
        (home, Replace(**writer.header(), keep=keep, atoms=tuple(ids), overrules=tuple(overrules)))
        for home, ids in by_level.items()
    ]


def _project(
    writer: Writer, access: Access, named: Sequence[Atom], paths: Sequence[str]
) -> Project:
    current = access.current(writer.projects)
    if access.project:
        return current
    if named:
        return writer.projects.named(named[0].project)
    owners = {writer.projects.at(path).slug for path in paths}
    return (
        writer.projects.named(owners.pop())
        if current.slug == ROOT_SLUG and len(owners) == 1
        else current
    )


def _keyed(writer: Writer, project: Project, key: str | None, level: Visibility) -> list[Atom]:
    """Return the active atoms with this key, on the same side of the tracked line."""
    if not key:
        return []
    rows = writer.view.db.execute(
        f"SELECT item_id FROM atom_claims WHERE topic = :topic AND ended_at = '{NEVER}'"
        " ORDER BY standing DESC",
        {"topic": key_topic(project.slug, key)},
    )
    atoms = read_atoms(writer.view, [atom_id for (atom_id,) in rows])
    return [atom for atom in atoms if is_tracked(atom.visibility) == is_tracked(level)]


def _duplicate(
    writer: Writer, project: Project, draft: Draft, level: Visibility, replaced: Sequence[Atom]
) -> Atom | None:
    """Return the active atom that the draft merely repeats, if there is one."""
    view = msgspec.structs.replace(writer.view, audience=level, is_editing=True)
    own = wording(project.slug, draft.text)
    duplicates = (
        atom for side in each_with_wording(view, own) for atom in read_atoms(view, [side.id])
    )
    same = next((duplicate for duplicate in duplicates if duplicate.visibility == level), None)
    # Naming an atom and repeating its text is a revision of its other fields.
    if same is None or (draft.supersedes and any(old.id == same.id for old in replaced)):
        return None
    # Other capitals are a correction, unless the text was typed carelessly from its first word.
    is_retyped = draft.text.split()[0] != same.text.split()[0] and not draft.key
    if _is_recased(draft, same) and not is_retyped:
        return None
    ended = {old.id for old in replaced if old.id != same.id}
    leader = next(
        side for side in sides(view, same.id) if side.id not in ended or side.wording == own
    )
    # A guess that is repeated would lose again, so it gains nothing from a new atom.
    is_outranked = draft.provenance == "inferred" and leader.is_trusted
    return same if leader.wording == own or is_outranked else None


def _is_recased(draft: Draft, same: Atom) -> bool:
    """Say whether a repeat differs in capitals, which may be all that it sets out to correct."""
    return as_meant(draft.text, strict=True) != as_meant(same.text, strict=True)


def _repeat(
    writer: Writer,
    project: Project,
    same: Atom,
    draft: Draft,
    evidence: Sequence[Evidence],
    replaced: list[Atom],
) -> Plan:
    """Keep whatever a repeated statement adds to its atom."""
    level = same.visibility
    events = replace_events(writer, same.id, level, replaced)
    cited = {(each.target, each.relation) for each in same.evidence}
    more = Annotate(
        **writer.header(),
        atom=same.id,
        tags=tuple(tag for tag in draft.tags if tag not in same.tags),
        evidence=tuple(each for each in evidence if (each.target, each.relation) not in cited),
        alternatives=tuple(each for each in draft.alternatives if each not in same.alternatives),
        title=None if same.title else draft.title,
        key=None if same.key else draft.key,
        reasoning=None if same.reasoning else draft.reasoning,
    )
    if any((more.tags, more.evidence, more.alternatives, more.title, more.key, more.reasoning)):
        events.append((level, more))
    if same.provenance == "inferred" and draft.provenance != "inferred" and not same.confirmed_at:
        events.append((level, Confirm(**writer.header(), atom=same.id)))
    if same.drift:
        writer.warnings.append(f"It needs review until `memory confirm {same.id}`.")
    if _is_recased(draft, same):
        writer.warnings.append(f"It keeps its own capitals until `memory revise {same.id} TEXT`.")
    if draft.type and draft.type != same.type:
        writer.warnings.append(
            f"It stays a {same.type} until `memory revise {same.id} --type {draft.type}`."
        )
    return Plan(same.id, project, False, replaced, events)
