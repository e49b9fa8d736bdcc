"""Adding, updating and deleting items. Every check comes before the write."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec

from cdp_index.errors import InputError, RefusedError, UsageError
from cdp_index.knowledge.collections.changes import (
    Change,
    Keys,
    applied,
    parse_change,
    resolve,
    same,
)
from cdp_index.knowledge.collections.checks.rules import Rules
from cdp_index.knowledge.collections.editing.listing import CollectionItem
from cdp_index.knowledge.collections.items import Diagnostic, Item, pointer_of
from cdp_index.knowledge.collections.reach import Reach
from cdp_index.knowledge.collections.storage import Collection
from cdp_index.store.records.checks import MAX_TEXT, check_record

# Values by dotted field, or changes as the command line spells them.
Changes = Mapping[str, Any] | Sequence[str]
_SHOWN = 5


class ItemWrite(msgspec.Struct, frozen=True, kw_only=True):
    """What a write did, and the item after it. `warnings` did not stop it."""

    action: Literal["added", "updated", "unchanged", "deleted"]
    item: CollectionItem
    warnings: list[Diagnostic] = []


class InvalidItemError(InputError):
    """A write that would leave an item failing its collection's rules. Nothing was changed."""

    code = "invalid_item"
    diagnostics: Sequence[Diagnostic] = ()


class Guard(msgspec.Struct, frozen=True, kw_only=True):
    """How strictly a write is checked."""

    validate: bool
    schema: Path | None
    allow_sensitive: bool


def add_item(
    collection: Collection, item_id: str, changes: Changes, body: str, guard: Guard
) -> ItemWrite:
    """Make a new item."""
    values = resolve({}, _changes(changes))
    _check_content({"id": item_id}, values, body, guard)
    _refuse_sidecars(collection, collection.backend.draft(item_id, {}, ""), values)
    fields = applied({}, values)
    draft = collection.backend.draft(item_id, _plain(fields), body)
    collection.refuse_taken_row(draft)
    item = collection.compose(draft)
    warnings = _validate(collection, item, guard)
    collection.backend.add(msgspec.structs.replace(draft, metadata=fields))
    return ItemWrite(action="added", item=CollectionItem.of(item), warnings=warnings)


def update_item(
    reach: Reach,
    collection: Collection,
    item_id: str,
    changes: Changes,
    unset: Sequence[str],
    body: str | None,
    guard: Guard,
) -> ItemWrite:
    """Change some of an item's fields, or its body."""
    asked = _changes(changes)
    if not asked and not unset and body is None:
        raise UsageError("There is nothing to change.", "Give key=value, --unset or --body.")
    old = reach.get(collection, item_id, partial=True)
    removed = [tuple(pointer_of(field, old.metadata)) for field in unset]
    named = [tuple(pointer_of(change.field, old.metadata)) for change in asked]
    _refuse_sidecars(collection, old, [*named, *removed])
    _check_content({}, {(change.field,): change.value for change in asked}, body or "", guard)
    values = resolve(old.metadata, asked)
    fields = _plain(applied(old.metadata, values, removed))
    text = old.body if body is None else body.replace("\r\n", "\n")
    draft = msgspec.structs.replace(old, metadata=fields, body=text)
    collection.refuse_taken_row(draft, old)
    item = collection.compose(draft)
    warnings = _validate(collection, item, guard)
    if same(fields, old.metadata) and text == old.body:
        return ItemWrite(action="unchanged", item=CollectionItem.of(item), warnings=warnings)
    collection.backend.update(item_id, values, removed, body)
    stored = CollectionItem.of(collection.get(item_id))
    return ItemWrite(action="updated", item=stored, warnings=warnings)


def delete_item(reach: Reach, collection: Collection, item_id: str) -> ItemWrite:
    """Remove an item. Its sidecars stay."""
    item = reach.get(collection, item_id, partial=True)
    collection.backend.delete(item_id)
    return ItemWrite(action="deleted", item=CollectionItem.of(item, body=False))


def _changes(given: Changes) -> list[Change]:
    if not isinstance(given, Mapping):
        return [parse_change(text) for text in ([given] if isinstance(given, str) else given)]
    try:
        fields = msgspec.json.decode(msgspec.json.encode(dict(given)))
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(
            f"A value cannot be stored: {error}.", "Give what JSON can hold, or a date."
        ) from None
    return [Change(field, "=", value) for field, value in fields.items()]


def _plain(fields: dict[str, Any]) -> dict[str, Any]:
    """Return `fields` as they will be read back, without a number's spelling."""
    return dict(json.loads(json.dumps(fields)))


def _check_content(
    record: dict[str, object], values: Mapping[Keys, Any], body: str, guard: Guard
) -> None:
    """Check only what is new, so that what a file already holds never blocks an edit."""
    record = record | {f"{'.'.join(keys)}=": {keys[-1]: value} for keys, value in values.items()}
    check_record(record, tracked=True, allow_sensitive=guard.allow_sensitive)
    # A document may be longer than a record. The pieces overlap, so that none splits a secret.
    for start in range(0, len(body), MAX_TEXT - 2000):
        name = f"body, from character {start:,}" if start else "body"
        piece = {name: body[start : start + MAX_TEXT]}
        check_record(piece, tracked=True, allow_sensitive=guard.allow_sensitive)


def _refuse_sidecars(collection: Collection, item: Item, fields: Iterable[Keys]) -> None:
    for keys in fields:
        if owner := collection.owner(item, keys[0]):
            raise RefusedError(
                f"`{'.'.join(keys)[:80]}` belongs to sidecar {owner.sidecar}, which is read-only.",
                f"Nothing was changed. Edit {owner.path} instead.",
            )


def _validate(collection: Collection, item: Item, guard: Guard) -> list[Diagnostic]:
    """Raise for errors, and return the warnings."""
    if not guard.validate:
        return []
    found = Rules(collection.declared, guard.schema).check_item(item)
    if errors := [each for each in found if each.severity == "error"]:
        causes = " ".join(f"{each.message} [{each.rule}]" for each in errors[:_SHOWN])
        more = f" and {len(errors) - _SHOWN:,} more" if len(errors) > _SHOWN else ""
        error = InvalidItemError(
            f"{item.selector} would not be valid: {causes}{more}",
            "Nothing was changed. Correct the values, or pass --no-validate.",
        )
        error.diagnostics = errors
        raise error
    return found
