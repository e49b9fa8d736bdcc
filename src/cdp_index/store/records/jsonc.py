"""Editing JSON with comments and trailing commas by splicing, so that every other byte stays.

`remove` undoes `add` exactly. Text that does not parse raises `ValueError`.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from cdp_index.store.records.json_lines import without_repeats

Keys = Sequence[str | int]

_DECODER = json.JSONDecoder()
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|//[^\r\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[\[{]\s*+,|,(?=\s*+[}\]])')
_GAP = re.compile(r"[\s,:]*")
_SPACE = " \t\r\n"


class _Entry(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int


def loads(text: str) -> Any:
    """Return the value of `text`."""
    return json.loads(_masked(text), object_pairs_hook=without_repeats)


def add(text: str, keys: Keys, value: Any) -> str:
    """Set the absent member at `keys`, making any parents. A last key of -1 appends to a list."""
    plain = _masked(text)
    start, found = _descend(plain, keys)
    key, *below = keys[found:]
    for inner in reversed(below):
        value = [value] if isinstance(inner, int) else {inner: value}
    if plain[start] != ("[" if isinstance(key, int) else "{"):
        place = ".".join(map(str, keys[:found])) or "the top level"
        raise ValueError(f"{place} is not {'a list' if isinstance(key, int) else 'an object'}")
    entries, close = _entries(plain, start)
    label = "" if isinstance(key, int) else f"{json.dumps(key, ensure_ascii=False)}: "
    at = len(text[:close].rstrip(_SPACE))
    last = entries[-1].end if entries else at
    is_one_line = "\n" not in text[start:close]
    if entries and is_one_line:
        added = f" {label}{json.dumps(value, ensure_ascii=False)}"
    else:
        newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r'\n([ \t]+)"', text)
        unit, outer = indented[1] if indented else "  ", _margin(text, start)
        margin = newline + (_margin(text, entries[-1].start) if entries else outer + unit)
        spelled = json.dumps(value, indent=unit, ensure_ascii=False).replace("\n", margin)
        added = margin + label + spelled + (newline + outer) * is_one_line
    if "," in _uncommented(text[last:close]):
        return f"{text[:at]}{added},{text[at:]}"
    return text[:last] + "," * bool(entries) + text[last:at] + added + text[at:]


def put(text: str, keys: Keys, value: Any) -> str:
    """Set the member at `keys`, in place of any value that it has."""
    plain = _masked(text)
    start, found = _descend(plain, keys)
    if found < len(keys):
        return add(text, keys, value)
    end = _DECODER.raw_decode(plain, start)[1]
    return text[:start] + json.dumps(value, ensure_ascii=False) + text[end:]


def remove(text: str, keys: Keys) -> str:
    """Remove the value at `keys`, and each parent that then holds nothing, not even a comment."""
    plain = _masked(text)
    start = _descend(plain, keys[:-1])[0]
    entries, close = _entries(plain, start)
    number = [entry.key for entry in entries].index(keys[-1])
    entry, plain = entries[number], _uncommented(text)
    if len(entries) == 1 and not (text[start + 1 : entry.start] + text[entry.end : close]).strip():
        return remove(text, keys[:-1]) if keys[:-1] else text[: start + 1] + text[close:]
    left = len(text[: entry.start].rstrip(_SPACE))
    if plain[left - 1] == " " and text[entry.end :].lstrip(",")[:1] not in "\r\n":
        # A line comment before it would swallow what follows.
        left = entry.start
    if "," in plain[entry.end : close]:
        comma = plain.index(",", entry.end)
        return text[:left] + text[entry.end : comma] + text[comma + 1 :]
    if number:
        comma = plain.index(",", entries[number - 1].end)
        return text[:comma] + text[comma + 1 : left] + text[entry.end :]
    return text[:left] + text[entry.end :]


def _masked(text: str) -> str:
    """Make plain JSON, by blanking out the trailing commas too."""
    return _STRING_OR_LAST_COMMA.sub(lambda it: " " if it[0] == "," else it[0], _uncommented(text))


def _uncommented(text: str) -> str:
    """Blank out the comments and the BOM, keeping every offset and line."""

    def blank(found: re.Match[str]) -> str:
        is_comment = found[0][:2] == "//" or (found[0][0] == "/" and found[0].endswith("*/"))
        return re.sub(r"[^\r\n]", " ", found[0]) if is_comment else found[0]

    return _STRING_OR_COMMENT.sub(blank, re.sub("^\ufeff", " ", text))


def _descend(plain: str, keys: Keys) -> tuple[int, int]:
    """Return where the deepest value along `keys` starts, and how many keys led to it."""
    start = _skip(plain, 0)
    for found, key in enumerate(keys):
        entries = _entries(plain, start)[0] if plain[start] in "{[" else []
        if (entry := next((each for each in entries if each.key == key), None)) is None:
            return start, found
        start = entry.value
    return start, len(keys)


def _entries(plain: str, start: int) -> tuple[list[_Entry], int]:
    """Return what the object or list at `start` holds, and the offset of its closing bracket."""
    entries: list[_Entry] = []
    at = _skip(plain, start + 1)
    while plain[at] not in "}]":
        key, value = _DECODER.raw_decode(plain, at) if plain[start] == "{" else (len(entries), at)
        value = _skip(plain, value)
        entries.append(_Entry(key, at, value, _DECODER.raw_decode(plain, value)[1]))
        at = _skip(plain, entries[-1].end)
    return entries, at


def _skip(plain: str, at: int) -> int:
    gap = _GAP.match(plain, at)
    return gap.end() if gap else at


def _margin(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]
