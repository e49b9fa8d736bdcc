"""Adding to `knowledge.json` while every other byte of it stays as its owner wrote it."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

_DECODER = json.JSONDecoder()
_GAP = re.compile(r"[\s,:]*")


def with_additions(file: Path, additions: Iterable[tuple[Sequence[str], Any]]) -> bytes:
    """Return the content of `file` with each value set at its keys. It must be valid, or absent."""
    text = file.read_bytes().decode() if file.exists() else ""
    if not text.lstrip("\ufeff").strip():
        text = '{\n  "version": 1\n}\n'
    newline = "\r\n" if "\r\n" in text else "\n"
    indented = re.search(r'\n([ \t]+)"', text)
    unit = indented[1] if indented else "  "
    for keys, value in additions:
        text = _set(text, text.index("{"), keys, value, unit, newline)
    return text.encode()


def _set(text: str, start: int, keys: Sequence[str], value: Any, unit: str, newline: str) -> str:
    """Set `keys` in the object that opens at `start`."""
    margin = re.match(r"[ \t]*", text[text.rfind("\n", 0, start) + 1 :])
    outer = newline + (margin[0] if margin else "")
    members, end = _members(text, start)
    if keys[0] in members and len(keys) > 1:
        return _set(text, members[keys[0]][0], keys[1:], value, unit, newline)
    for key in reversed(keys[1:]):
        value = {key: value}
    spelled = json.dumps(value, indent=unit, ensure_ascii=False).replace("\n", outer + unit)
    if keys[0] in members:
        left, right = members[keys[0]]
        return text[:left] + spelled + text[right:]
    member = f"{outer}{unit}{json.dumps(keys[0], ensure_ascii=False)}: {spelled}"
    last = max((right for _, right in members.values()), default=start + 1)
    closing = text[last:end] if "\n" in text[last:end] else outer
    return text[:last] + ("," if members else "") + member + closing + text[end:]


def _members(text: str, start: int) -> tuple[dict[str, tuple[int, int]], int]:
    """Return the span of each member's value, and the offset of the closing brace."""

    def skip(at: int) -> int:
        gap = _GAP.match(text, at)
        return gap.end() if gap else at

    members, at = {}, skip(start + 1)
    while text[at] != "}":
        key, at = _DECODER.raw_decode(text, at)
        left = skip(at)
        right = _DECODER.raw_decode(text, left)[1]
        members[key], at = (left, right), skip(right)
    return members, at
