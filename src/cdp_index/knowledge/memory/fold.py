"""Deriving each atom's rows from the set of events about it."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import apsw
import msgspec

from cdp_index.knowledge.memory.atoms import NEVER, Atom, AtomStatus
from cdp_index.knowledge.memory.disputes import pack_standing, written_order
from cdp_index.knowledge.memory.events import (
    STREAM,
    Annotate,
    BothHold,
    Confirm,
    MemoryEvent,
    Remember,
    Replace,
    Retire,
    merged,
)
from cdp_index.knowledge.memory.name_rows import store_named
from cdp_index.knowledge.memory.topics import REVISION, topics, wording
from cdp_index.store.index.events import EventLoader, Logged
from cdp_index.store.index.items import Item, as_json, drop_items, put_items
from cdp_index.store.records.audiences import strictest
from cdp_index.store.records.events import Forget

T = TypeVar("T")

# Past this many new atoms, a scan of the stored ones costs less than reading the new ones' topics.
_FEW = 200
# The fields of an atom that have no column.
_PAYLOAD = (
    "reasoning", "alternatives", "evidence", "confirmed_at", "supersedes", "superseded_by",
    "origins", "sources",
)  # fmt: skip


def fold_atom(atom_id: str, log: Sequence[Logged[MemoryEvent]]) -> Atom | None:
    """Return the atom that `log`, oldest first, describes, unless it is unborn or forgotten."""
    born = next((each for each in log if each.event.id == atom_id), None)
    events = [each.event for each in log]
    if (
        born is None
        or not isinstance(born.event, Remember)
        or any(isinstance(e, Forget) for e in events)
    ):
        return None
    first = born.event
    atom = Atom(
        id=atom_id, text=first.text, type=first.type, status="active", title=first.title,
        key=first.key, tags=first.tags, project=born.project, provenance=first.provenance,
        visibility=strictest(first.visibility, "private") if born.is_private else first.visibility,
        confidence=first.confidence, at=first.at, by=first.by, path=born.path, line=born.line,
        reasoning=first.reasoning, alternatives=first.alternatives, evidence=first.evidence,
        supersedes=first.supersedes, origins=first.origins, sources=first.sources,
    )  # fmt: skip
    return atom if len(events) == 1 else _ended(_annotated(atom, events), events)


def verdicts_in_force(events: Sequence[MemoryEvent]) -> list[Replace]:
    """Return the replace verdicts that no later one overruled."""
    verdicts = [event for event in events if isinstance(event, Replace)]
    overruled = {earlier for verdict in verdicts for earlier in verdict.overrules}
    return [verdict for verdict in verdicts if verdict.id not in overruled]


def rivals_ahead(db: apsw.Connection, project: str, events: Sequence[MemoryEvent]) -> set[str]:
    """Return the atoms on the topics of new ones that would lead them by a fast clock alone."""
    new = [event for event in events if isinstance(event, Remember)]
    at = min((event.at for event in new), default=None)
    if at is None or (len(new) > _FEW and not _is_any_written_since(db, at)):
        return set()
    about = {topic for e in new for topic in topics(project, e.text, e.title, e.key, e.origins)}
    rows = db.execute(
        f"""
        SELECT item_id FROM atom_claims
        WHERE topic IN (SELECT value FROM json_each(:topics)) AND ended_at = :never
          AND {written_order("atom_claims")} >= :at
        """,
        {"topics": as_json(list(about)), "never": NEVER, "at": at},
    )
    return {atom_id for (atom_id,) in rows}


def _is_any_written_since(db: apsw.Connection, at: str) -> bool:
    found = db.execute(
        f"SELECT 1 FROM atoms WHERE {written_order('atoms')} >= :at LIMIT 1", {"at": at}
    )
    return bool(found.get)


def _annotated(atom: Atom, events: Sequence[MemoryEvent]) -> Atom:
    for event in events:
        if isinstance(event, Confirm):
            kept = [each for each in atom.evidence if each.target not in event.dropped]
            evidence = merged(kept, event.evidence)
            atom = msgspec.structs.replace(atom, confirmed_at=event.at, evidence=evidence)
        elif isinstance(event, Annotate):
            atom = msgspec.structs.replace(
                atom,
                title=atom.title or event.title,
                key=atom.key or event.key,
                reasoning=atom.reasoning or event.reasoning,
                tags=_union(atom.tags, event.tags),
                evidence=merged(atom.evidence, event.evidence),
                alternatives=_union(atom.alternatives, event.alternatives),
            )
    return atom


def _ended(atom: Atom, events: Sequence[MemoryEvent]) -> Atom:
    verdicts = verdicts_in_force(events)
    won = [loser for verdict in verdicts if verdict.keep == atom.id for loser in verdict.atoms]
    # Two branches that settled a dispute in opposite ways leave it open, not both sides gone.
    lost = [verdict for verdict in verdicts if verdict.keep != atom.id and verdict.keep not in won]
    successors = [(verdict.at, verdict.keep) for verdict in lost]
    successors += [(e.at, e.id) for e in events if isinstance(e, Remember) and e.id != atom.id]
    endings: list[tuple[str, AtomStatus]] = [(at, "superseded") for at, _ in successors]
    endings += [(event.at, event.status) for event in events if isinstance(event, Retire)]
    ended_at, status = min(endings) if endings else (None, atom.status)
    beat_it = {verdict.keep for verdict in verdicts}
    return msgspec.structs.replace(
        atom,
        status=status,
        ended_at=ended_at,
        superseded_by=_union(successor for _, successor in sorted(successors)),
        supersedes=_union(atom.supersedes, sorted(set(won) - beat_it)),
    )


def _union(*groups: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(value for group in groups for value in group))


def store_atoms(db: apsw.Connection, logs: dict[str, list[Logged[MemoryEvent]]]) -> None:
    """Rewrite the rows of each atom from its log. An empty log removes them."""
    folded = {atom_id: fold_atom(atom_id, log) for atom_id, log in logs.items()}
    atoms = [atom for atom in folded.values() if atom]
    drop_items(db, (atom_id for atom_id, atom in folded.items() if atom is None), kind="memory")
    put_items(db, [_item(atom, logs[atom.id][-1].event.at) for atom in atoms])
    rows, claims, both_hold = [], [], []
    for atom in atoms:
        ended_at = atom.ended_at or NEVER
        is_trusted = atom.provenance != "inferred" or atom.confirmed_at is not None
        born = next(each.event for each in logs[atom.id] if each.event.id == atom.id)
        standing = pack_standing(is_trusted=is_trusted, order=born.order)
        rows.append((
            atom.id, atom.key, atom.provenance, atom.confidence, atom.by, atom.at, ended_at,
            standing, wording(atom.project, atom.text),
        ))  # fmt: skip
        about = topics(atom.project, atom.text, atom.title, atom.key, atom.origins)
        claims += [(atom.id, topic, value, ended_at, standing) for topic, value in about.items()]
        for logged in logs[atom.id]:
            if isinstance(verdict := logged.event, BothHold):
                both_hold += [
                    (atom.id, other, verdict.at) for other in verdict.atoms if other != atom.id
                ]
    db.executemany("INSERT INTO atoms VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    db.executemany("INSERT INTO atom_claims VALUES (?, ?, ?, ?, ?)", claims)
    db.executemany("INSERT OR IGNORE INTO atom_truces VALUES (?, ?, ?)", both_hold)
    _store_evidence(db, atoms)
    store_named(db, atoms, logs)


def _store_evidence(db: apsw.Connection, atoms: Sequence[Atom]) -> None:
    rows = [
        (
            atom.id, n, each.kind, each.target, each.relation, each.path, each.symbol,
            each.seen and msgspec.json.encode(each.seen).decode(),
            each.path is not None and atom.status == "active",
        )
        for atom in atoms
        for n, each in enumerate(atom.evidence)
    ]  # fmt: skip
    db.executemany(
        "INSERT INTO atom_evidence"
        " (item_id, ordinal, kind, target, relation, path, symbol, seen_json, is_due)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        rows,
    )


def _item(atom: Atom, updated_at: str) -> Item:
    words = [*atom.tags, atom.key, atom.reasoning, *atom.alternatives]
    return Item(
        id=atom.id,
        project=atom.project,
        kind="memory",
        type=atom.type,
        title=atom.title,
        body=atom.text,
        status=atom.status,
        visibility=atom.visibility,
        # Its author wrote it for this audience, and it passed the write checks.
        redaction_state="reviewed",
        path=atom.path,
        line=atom.line,
        occurred_at=atom.at,
        updated_at=updated_at,
        tags=atom.tags,
        keywords="\n".join(filter(None, words)),
        payload={field: value for field in _PAYLOAD if (value := getattr(atom, field))},
    )


LOADER: EventLoader[MemoryEvent] = EventLoader(STREAM, MemoryEvent, store_atoms, REVISION)
