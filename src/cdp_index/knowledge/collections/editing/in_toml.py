"""Editing TOML through tomlkit, which keeps comments and layout."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import String

from cdp_index.knowledge.collections.changes import Spelled, UneditableError
from cdp_index.knowledge.documents.codecs.frontmatter import Frontmatter


def put(found: Frontmatter, pointer: Sequence[str | int], fields: Mapping[str, Any]) -> str:
    """Write the value that `fields` has at `pointer`, adding its key or list entry if need be."""
    document, parent = _open(found, pointer)
    value: Any = fields
    for slot in pointer:
        value = value[slot]
    slot = pointer[-1]
    try:
        if isinstance(parent, list) and slot == len(parent):
            parent.append(_item(value, parent[-1] if parent else None))
        else:
            parent[slot] = _item(
                value, parent.get(slot) if isinstance(parent, dict) else parent[slot]
            )
    except (TOMLKitError, ValueError) as error:
        raise UneditableError(f"TOML cannot hold that value there ({error})") from None
    return tomlkit.dumps(document)


def remove(found: Frontmatter, pointer: Sequence[str | int]) -> str:
    """Take out the entry at `pointer`."""
    document, parent = _open(found, pointer)
    del parent[pointer[-1]]
    return tomlkit.dumps(document)


def key_spans(found: Frontmatter) -> list[tuple[str, int, int]]:
    """Return each key above the first table, with its lines and the comment above it."""
    spans: list[tuple[str, int, int]] = []
    start = end = 0
    pending = ""
    for line in re.findall(r".*\n", found.source):
        if not pending and line.lstrip().startswith("["):
            break
        end += len(line)
        pending += line
        # A value of several lines does not parse until its last.
        with suppress(tomllib.TOMLDecodeError):
            keys, pending = tomllib.loads(pending), ""
            spans += [(key, start, end) for key in keys]
            if keys or not line.strip():
                start = end
    return spans


def _open(found: Frontmatter, pointer: Sequence[str | int]) -> tuple[tomlkit.TOMLDocument, Any]:
    try:
        document = tomlkit.parse(found.source)
    except TOMLKitError:
        raise UneditableError("its TOML takes a form that only an editor can change") from None
    if tomlkit.dumps(document) != found.source:
        raise UneditableError("its TOML tables would move")
    parent: Any = document
    for slot in pointer[:-1]:
        parent = parent[slot]
    return document, parent


def _item(value: Any, like: object = None) -> Any:
    """Return `value` for tomlkit, quoted or left a bare date like the value that it follows."""
    if value is None:
        raise ValueError("it has no null; unset the field")
    if isinstance(value, Spelled):
        return tomlkit.value(value.spelling)
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_item, value))
        return array
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _item(each) for key, each in value.items()})
        return table
    if isinstance(value, str) and isinstance(like, String):
        literal = like.as_string()[0] == "'" and "'" not in value and value.isprintable()
        return tomlkit.string(value, literal=literal)
    if isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\d", value):
        with suppress(TOMLKitError, ValueError):
            moment = tomlkit.value(value)
            if isinstance(moment, date) and moment.isoformat() == value:
                return moment
    return value
