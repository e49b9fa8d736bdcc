"""The format of `memory export`, and turning it back into the events that it came from."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from cdp_index.knowledge.memory.atoms import AtomStatus, read_atoms
from cdp_index.knowledge.memory.drafts import Draft
from cdp_index.knowledge.memory.events import (
    BothHold,
    Confirm,
    Evidence,
    MemoryEvent,
    Remember,
    Replace,
    Retire,
)
from cdp_index.knowledge.memory.history import list_atoms
from cdp_index.store.index.view import View
from cdp_index.store.index.writer import Header, Writer
from cdp_index.store.records.audiences import is_tracked, strictest
from cdp_index.store.records.events import Id, Timestamp
from cdp_index.store.repo.sections import Visibility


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
    truces: dict[str, list[str]] = {}
    for atom_id, other in view.db.execute(
        f"""
        SELECT item_id, other_id FROM atom_truces
        CROSS JOIN knowledge_items AS item ON item.id = other_id
        WHERE {view.visible("item")} ORDER BY item_id, other_id
        """
    ):
        truces.setdefault(atom_id, []).append(other)
    lines = []
    for atom in reversed(list_atoms(view, status="all")):
        values = msgspec.structs.asdict(atom) | {"both_hold": truces.get(atom.id)}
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
    """Yield the events that give an exported atom its id, times and standing back."""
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
