"""Checks on an item's fields."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec

from cdp_index.knowledge.collections.catalog import Declared
from cdp_index.knowledge.collections.checks.kinds.base import (
    Check,
    Count,
    Members,
    Text,
    listed,
    nearest,
    out_of_bounds,
    require_bounds,
    shown,
)
from cdp_index.knowledge.collections.items import (
    MISSING,
    Diagnostic,
    Item,
    Pointer,
    pointer_of,
    value_at,
)

_TYPES = {str: "string", bool: "boolean", list: "array", dict: "object", type(None): "null"}
_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)?")


def type_of(value: Any) -> str:
    """Return JSON Schema's name for the type of `value`."""
    return _TYPES.get(type(value)) or ("number" if value % 1 else "integer")


def as_text(value: Any) -> str:
    """Spell a value as a name would, so that the number 7 and the text "7" are the same."""
    return value if isinstance(value, str) else msgspec.json.encode(value, order="sorted").decode()


def entries(item: Item, field: str) -> list[tuple[Pointer, Any]]:
    """Return a field's value, or each value of its list, with its pointer."""
    value, pointer = value_at(item.metadata, field), pointer_of(field, item.metadata)
    if isinstance(value, list):
        return [([*pointer, at], each) for at, each in enumerate(value)]
    return [] if value is MISSING or value is None else [(pointer, value)]


class Object(Check, frozen=True, tag="object"):
    """The fields pass the JSON Schema in the file `schema`, as with a collection's own `schema`."""

    schema: Text


class FieldCheck(Check, frozen=True):
    """A check on one field, which must be there."""

    field: Text

    def fault(self, value: Any, item: Item) -> str:
        """End the sentence "The field x ...", or return "" if all is well."""
        return ""

    def check_item(self, item: Item, declared: Declared) -> Iterator[Diagnostic]:
        value = value_at(item.metadata, self.field)
        if value is MISSING and item.is_partial:
            return
        if fault := "is missing" if value is MISSING else self.fault(value, item):
            pointer = pointer_of(self.field, item.metadata)
            yield item.finding(self.kind, f"The field {self.field} {fault}.", pointer=pointer)


def _not_a(wanted: str, value: Any) -> str:
    return f"must be of type {wanted}, but {shown(value)} is of type {type_of(value)}"


class RequiredField(FieldCheck, frozen=True, tag="object_required_field"):
    """The item has `field`."""


class FieldType(FieldCheck, frozen=True, tag="object_field_type"):
    """The item has `field`, of this `type`."""

    type: Literal["string", "boolean", "array", "object", "number", "integer"]

    def fault(self, value: Any, item: Item) -> str:
        found = type_of(value)
        fits = found == self.type or (found, self.type) == ("integer", "number")
        return "" if fits else _not_a(self.type, value)


class FieldEnum(FieldCheck, frozen=True, tag="object_field_enum"):
    """The item has `field`, and it is one of `values`."""

    values: Annotated[tuple[str | int | float | bool | None, ...], msgspec.Meta(min_length=1)]

    def fault(self, value: Any, item: Item) -> str:
        if any(value == each and type_of(value) == type_of(each) for each in self.values):
            return ""
        return f"is {shown(value)}, but must be one of {listed(self.values)}"


class NumberRange(FieldCheck, frozen=True, tag="object_number_range"):
    """The item has `field`, a number from `min` to `max` inclusive. Give at least one bound."""

    min: int | float | None = None
    max: int | float | None = None

    def __post_init__(self) -> None:
        require_bounds(self.min, self.max)

    def fault(self, value: Any, item: Item) -> str:
        if type_of(value) not in ("number", "integer"):
            return _not_a("number", value)
        bound = out_of_bounds(value, self.min, self.max)
        return bound and f"is {shown(value)}, but must be {bound}"


class StringLength(FieldCheck, frozen=True, tag="object_string_length"):
    """The item has `field`, a text of so many characters. Give at least one bound."""

    min_length: Count | None = None
    max_length: Count | None = None

    def __post_init__(self) -> None:
        require_bounds(self.min_length, self.max_length, "min_length or max_length")

    def fault(self, value: Any, item: Item) -> str:
        if not isinstance(value, str):
            return _not_a("string", value)
        bound = out_of_bounds(len(value), self.min_length, self.max_length)
        return bound and f"has {len(value)} characters, but must have {bound}"


class SentenceCase(FieldCheck, frozen=True, tag="object_sentence_case"):
    """The item has `field`, and only its first word is capitalised.

    Acronyms, "I" and the words or phrases of `allow` are let be.
    """

    allow: tuple[Text, ...] = ()

    def fault(self, value: Any, item: Item) -> str:
        if not isinstance(value, str):
            return _not_a("string", value)
        text = value
        for phrase in sorted(self.allow, key=len, reverse=True):
            text = re.sub(rf"(?<!\w){re.escape(phrase)}(?!\w)", "0", text)
        words = [re.split("['’]", word)[0] for word in _WORD.findall(text)]
        if words and words[0][0].islower():
            return f"must start with a capital: {shown(value)}"
        wrong = [w for w in words[1:] if w[0].isupper() and not w.removesuffix("s").isupper()]
        wrong += [word for word in words[1:] if word in ("A", "As", "Is", "Us")]
        return f"must be in sentence case, but capitalises {listed(wrong)}" if wrong else ""


class UniqueField(Check, frozen=True, tag="filesystem_unique_field"):
    """No two items have the same value of `field`. Items without it are let be."""

    field: Text

    def check_set(self, members: Members) -> Iterator[Diagnostic]:
        holders = defaultdict(list)
        for item in members.items:
            if (value := value_at(item.metadata, self.field)) not in (MISSING, None):
                holders[as_text(value)].append(item)
        for value, items in holders.items():
            for item, rivals in clashes(items):
                yield item.finding(
                    self.kind,
                    f"The field {self.field} is {shown(value)} here and in {rivals}.",
                    pointer=pointer_of(self.field, item.metadata),
                )


def clashes(items: list[Item]) -> Iterator[tuple[Item, str]]:
    """Yield each of several items with the others' names, since any may be the one at fault."""
    more = f" and {len(items) - 2} more" if len(items) > 2 else ""
    for item in items if len(items) > 1 else ():
        rival = items[1] if item is items[0] else items[0]
        yield item, (rival.path if rival.file else rival.selector) + more


class FieldReference(Check, frozen=True, tag="object_field_reference"):
    """`field`, or each entry of its list, is the id of an item. Items without it are let be.

    The id is looked up in `collection`, by default this one. `notes/dune` is as good as `dune`.
    """

    field: Text
    collection: Text | None = None

    def check_set(self, members: Members) -> Iterator[Diagnostic]:
        name = self.collection or members.declared.name
        ids = members.ids(name)
        for item in members.items:
            for pointer, value in entries(item, self.field):
                text = as_text(value)
                if text not in ids and text.removeprefix(f"{name}/") not in ids:
                    yield item.finding(
                        self.kind,
                        f"The field {self.field} names {shown(value)}, which is not in {name}.",
                        pointer=pointer,
                        # A search of a large collection for each fault would take too long.
                        hint=nearest(text, ids) if len(ids) <= 200 else "",
                    )


KINDS = (
    Object, RequiredField, FieldType, FieldEnum, NumberRange, StringLength, SentenceCase,
    FieldReference, UniqueField,
)  # fmt: skip
