"""Changes to an item's fields: `year=1966`, `tags+=b`, and what they make of its metadata."""

import copy
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

from cdp_index.errors import UsageError
from cdp_index.knowledge.collections.filters import parse_scalar
from cdp_index.knowledge.collections.items import MISSING, pointer_of, value_at
from cdp_index.knowledge.documents.codecs import frontmatter

Keys = tuple[str, ...]


class Change(NamedTuple):
    """Set a dotted field, or add to or remove from its list."""

    field: str
    sign: Literal["=", "+=", "-="]
    value: Any


class UneditableError(ValueError):
    """An edit that cannot be made safely. Its text completes "cannot be edited: ..."."""


class Spelled(float):
    """A number that is written back as it was typed, so that 1.10 does not become 1.1."""

    spelling: str

    def __new__(cls, spelling: str) -> Self:
        number = super().__new__(cls, spelling)
        number.spelling = str(spelling).strip().removeprefix("+")
        return number


def parse_change(text: str) -> Change:
    """Read `key=value`, `key+=value` or `key-=value`."""
    field, sign, value = text.partition("=")
    if not sign or not field.rstrip("+-").strip():
        raise UsageError(
            f"{text[:80]!r} is not a change.", "Write key=value, key+=value or key-=value."
        )
    if field[-1] in "+-":
        return Change(field[:-1].strip(), "+=" if field[-1] == "+" else "-=", _parse_value(value))
    return Change(field.strip(), "=", _parse_value(value))


def resolve(metadata: Mapping[str, Any], changes: Iterable[Change]) -> dict[Keys, Any]:
    """Return the value that each changed field ends up with."""
    values: dict[Keys, Any] = {}
    for field, sign, value in changes:
        keys = tuple(pointer_of(field, metadata))
        if "" in keys or len(keys) > frontmatter.MAX_DEPTH:
            raise UsageError(f"{field[:80]!r} is not a field.", "Write it like author.name.")
        if sign != "=":
            held = value_at(applied(metadata, values), field)
            members = [] if held is MISSING or held in (None, "") else _listed(held)
            value = _with(members, _listed(value)) if sign == "+=" else _without(members, value)
            if same(value, members):
                continue
        # A later change wins, so it goes last.
        values.pop(keys, None)
        values[keys] = value
    return values


def applied(
    metadata: Mapping[str, Any], values: Mapping[Keys, Any], unset: Sequence[Keys] = ()
) -> dict[str, Any]:
    """Return a copy of `metadata` with `values` set and `unset` removed."""
    # Through JSON, so that what YAML's aliases share is changed in one place only.
    fields: dict[str, Any] = json.loads(json.dumps(metadata))
    for keys, value in values.items():
        parent: Any = fields
        for depth in range(1, len(keys)):
            slot = _slot(parent, keys[:depth])
            if (parent.get(slot) if isinstance(parent, dict) else parent[slot]) is None:
                parent[slot] = {}
            parent = parent[slot]
        parent[_slot(parent, keys)] = copy.deepcopy(value)
    for keys in unset:
        if value_at(fields, ".".join(keys)) is not MISSING:
            parent = value_at(fields, ".".join(keys[:-1])) if keys[:-1] else fields
            del parent[_slot(parent, keys)]
    return fields


def same(one: object, other: object) -> bool:
    """Compare as JSON does, where 1 is not true."""
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)


def _parse_value(text: str) -> Any:
    word = text.strip()
    # [[A wikilink]] and {{ a template }} are text.
    if re.fullmatch(r"\[(?!\[).*\]|\{(?!\{).*\}", word, re.S):
        try:
            found = frontmatter.Frontmatter("yaml", "---\n", f"value: {word}", 1)
            return frontmatter.decode(found)["value"]
        except frontmatter.FrontmatterError:
            raise UsageError(
                f"{word[:80]!r} is not a YAML list or mapping.", "If it is text, put it in quotes."
            ) from None
    value = parse_scalar(text)
    return Spelled(word) if isinstance(value, float) else value


def _slot(parent: object, keys: Keys) -> Any:
    """Return the key or index by which `parent` holds the last of `keys`."""
    key = keys[-1]
    if isinstance(parent, dict):
        return key
    if isinstance(parent, list) and key.isdecimal() and int(key[:9]) < len(parent):
        return int(key[:9])
    raise UsageError(
        f"`{'.'.join(keys[:-1])[:80]}` has no place for {key[:80]!r}.",
        "Set the whole field, or add to a list with +=.",
    )


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _with(members: list[Any], added: list[Any]) -> list[Any]:
    grown = list(members)
    for value in added:
        if not any(same(value, member) for member in grown):
            grown.append(value)
    return grown


def _without(members: list[Any], removed: Any) -> list[Any]:
    return [each for each in members if not any(same(each, gone) for gone in _listed(removed))]
