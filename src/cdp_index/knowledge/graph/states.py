"""What a set of graph events comes to. Nothing here touches the index."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from cdp_index.knowledge.graph.events import (
    Add,
    Creation,
    Delete,
    GraphEvent,
    Merge,
    Observe,
    Relate,
    Update,
)
from cdp_index.knowledge.graph.model import Source, name_key
from cdp_index.store.index.events import Logged
from cdp_index.store.records.audiences import strictest
from cdp_index.store.records.events import Forget
from cdp_index.store.repo.sections import Visibility

Log = Sequence[Logged[GraphEvent]]


class State(msgspec.Struct, kw_only=True):
    """A living entity, relationship or observation."""

    id: str
    born: Creation
    project: str
    visibility: Visibility
    source: Source
    updated_at: str
    name: str | None = None
    type: str = ""
    # Spellings by `name_key`.
    aliases: dict[str, str] = {}
    properties: dict[str, Any] = {}


def named_entities(event: Creation) -> list[str]:
    """Return the ids of the entities without which this record cannot exist."""
    if isinstance(event, Relate):
        return [entity for _, entity in event.members]
    return [event.entity] if isinstance(event, Observe) else []


def fold_entities(logs: Iterable[Log]) -> tuple[dict[str, State], dict[str, str]]:
    """Return the state that each id stands for, and when each id was last deleted.

    Merged ids share one state. Of two opposite merges the earlier counts, on every branch.
    """
    kept = (log for log in logs if not _is_forgotten(log))
    events = {(each.event.id, each.event.target): each for log in kept for each in log}
    states: dict[str, State] = {}
    deleted: dict[str, str] = {}
    ids_of: dict[str, list[str]] = {}
    for logged in sorted(
        events.values(), key=lambda e: (e.event.order, e.event.id, e.event.target)
    ):
        event = logged.event
        state = states.get(event.target)
        if isinstance(event, Add):
            states[event.target] = _created(state, event, logged)
            ids_of.setdefault(states[event.target].id, [event.target])
        elif state is None:
            continue
        elif isinstance(event, Update):
            _update(state, event)
        elif isinstance(event, Delete):
            for each in ids_of.pop(state.id):
                deleted[each] = event.order
                del states[each]
        elif isinstance(event, Merge):
            other = states.get(event.duplicate, state)
            if other is not state:
                _absorb(state, other, event.at)
                states |= dict.fromkeys(ids_of[other.id], state)
                ids_of[state.id] += ids_of.pop(other.id)
    return states, deleted


def fold_dependent(log: Log, deleted: Mapping[str, str]) -> State | None:
    """Return a relationship's or an observation's state, given when entities were deleted."""
    state = None
    for logged in () if _is_forgotten(log) else log:
        event = logged.event
        if isinstance(event, Add):
            return None
        if isinstance(event, Relate | Observe):
            if all(deleted.get(entity, "") < event.order for entity in named_entities(event)):
                state = _created(state, event, logged)
        elif isinstance(event, Update) and state:
            _update(state, event)
            if logged.is_private:
                # It was written while a member was private, and must not surface with that member.
                state.visibility = strictest(state.visibility, "private")
        elif isinstance(event, Delete):
            state = None
    return state


def _is_forgotten(log: Log) -> bool:
    return any(isinstance(each.event, Forget) for each in log)


def _created(state: State | None, event: Creation, logged: Logged[GraphEvent]) -> State:
    level = strictest(event.visibility, "private") if logged.is_private else event.visibility
    if cited := event.source:
        source = Source(event.provenance, cited.item, cited.path, cited.line, cited.quote)
    else:
        source = Source(event.provenance, None, logged.path, logged.line)
    if state is None:
        state = State(
            id=event.target, born=event, project=logged.project, visibility=level, source=source,
            updated_at=event.at, name=event.name if isinstance(event, Add) else None,
            type=event.type if isinstance(event, Add | Relate) else "",
        )  # fmt: skip
    state.visibility, state.updated_at = strictest(state.visibility, level), event.at
    if state.source.provenance == "inferred" != event.provenance:
        state.source = source
    if isinstance(event, Add):
        _add_aliases(state, event.aliases)
    if isinstance(event, Add | Relate):
        # A guess never replaces a value.
        is_guess = event.provenance == "inferred"
        _set(state, event.properties | state.properties if is_guess else event.properties)
    return state


def _update(state: State, event: Update) -> None:
    state.name, state.type = event.name or state.name, event.type or state.type
    state.updated_at = event.at
    for alias in (*event.remove_aliases, state.name or ""):
        state.aliases.pop(name_key(alias), None)
    _add_aliases(state, event.aliases)
    _set(state, event.properties)


def _absorb(state: State, other: State, at: str) -> None:
    state.name, state.updated_at = state.name or other.name, at
    state.visibility = strictest(state.visibility, other.visibility)
    state.properties = other.properties | state.properties
    _add_aliases(state, [other.name or "", *other.aliases.values()])


def _add_aliases(state: State, aliases: Iterable[str]) -> None:
    for alias in aliases:
        if (key := name_key(alias)) and key != name_key(state.name or ""):
            state.aliases.setdefault(key, alias)


def _set(state: State, properties: Mapping[str, Any]) -> None:
    joined = {**state.properties, **properties}
    state.properties = {key: value for key, value in joined.items() if value is not None}
