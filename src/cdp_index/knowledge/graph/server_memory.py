"""Importing the file of the MCP reference memory server."""

from collections.abc import Sequence

import msgspec

from cdp_index.errors import InputError, NotFoundError
from cdp_index.knowledge.graph.batch import Batch, Recorded
from cdp_index.knowledge.graph.commit import Commit
from cdp_index.knowledge.graph.drafts import NewEntity, NewRelationship, edge_members
from cdp_index.store.records.json_lines import Source, at_line, read_objects
from cdp_index.store.repo.sections import Visibility

_EXAMPLE = '{"type": "entity", "name": "billing", "entityType": "service", "observations": []}'
_RELATION = '{"type": "relation", "from": "billing", "to": "ledger", "relationType": "writes_to"}'


class _Entity(msgspec.Struct, frozen=True, tag="entity"):
    name: str
    kind: str = msgspec.field(name="entitytype")
    observations: tuple[str, ...] | None = None


class _Relation(msgspec.Struct, frozen=True, tag="relation"):
    source: str = msgspec.field(name="from")
    target: str = msgspec.field(name="to")
    kind: str = msgspec.field(name="relationtype")


Lines = Sequence[tuple[str, _Entity | _Relation]]


def read_lines(source: Source) -> tuple[Lines, list[str]]:
    """Return each line with its place, and a warning for each field that has no meaning here."""
    lines = []
    unknown: dict[str, str] = {}
    for place, fields in read_objects(source, _EXAMPLE):
        if isinstance(tag := fields.get("type"), str):
            fields["type"] = tag.strip().lower()
        with at_line(place):
            try:
                line = msgspec.convert(fields, _Entity | _Relation)
            except (msgspec.ValidationError, UnicodeError) as error:
                raise InputError(
                    f"This is neither an entity nor a relation: {str(error)[:200]}.",
                    f"A line looks like {_EXAMPLE} or {_RELATION}.",
                ) from None
        for name in sorted(fields.keys() - {"type", *line.__struct_encode_fields__}):
            unknown.setdefault(name, f"{place}: the field {name[:40]!r} was not imported.")
        lines.append((place, line))
    return lines, list(unknown.values())[:20]


def import_lines(
    commit: Commit, lines: Lines, visibility: Visibility | None, *, create_missing: bool
) -> Recorded:
    """Record every line in one file, or none. A relation may come before its entities."""
    batch = Batch(commit)
    # That server tells names apart by letter case, so its relations go by the exact spelling.
    ids: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for place, line in lines:
        if isinstance(line, _Entity):
            noted = tuple(text for text in line.observations or () if text.strip())
            kind = line.kind.strip() or "entity"
            with at_line(place):
                uuid = batch.add(NewEntity(line.name, kind, (), {}, noted, visibility=visibility))
                if ids.setdefault(line.name, uuid) != uuid:
                    raise InputError(
                        f"An earlier entity of another type is also called {line.name[:80]!r}.",
                        "Rename one, so that relations can tell them apart.",
                    )
            if (first := spellings.setdefault(uuid, line.name)) != line.name:
                commit.writer.warnings.append(f"{place}: {line.name!r} was joined to {first!r}.")

    def member(name: str) -> str:
        try:
            return ids.get(name) or batch.entity(name).uuid
        except NotFoundError as error:
            if not create_missing:
                hint = "Add a line for it, or pass --create-missing."
                raise NotFoundError(error.message, hint) from None
            return batch.add(NewEntity(name, visibility=visibility))

    for place, line in lines:
        if isinstance(line, _Relation):
            with at_line(place):
                members = edge_members(member(line.source), member(line.target))
                batch.relate(NewRelationship(line.kind, members, visibility=visibility))
    return batch.write()
