"""Finding where a value is written in YAML, TOML or JSON that has already been decoded."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

_Path = tuple[str | int, ...]
# Each value's path, with the offset of its key, or of itself if it is in a list.
_Marks = Iterator[tuple[_Path, int]]

# The parsers of JSON and TOML keep no marks, so their text is walked token by token.
_TOKEN = re.compile(
    r'''#[^\n]*|"""(?:[^"\\]|\\.|"(?!""))*+"{3,5}|'{3}.*?'{3,5}|"(?:[^"\\]|\\.)*+"|'[^']*+'|'''
    r"""[][{},:=.\n]|[^][{},:=.\s"'#]+""",
    re.S,
)
_TOP_LINE = re.compile(r"^(?![\s#]|-\s).+", re.M)
_PLAIN_KEY = re.compile(r"(\w[\w.-]*):(?:\s|$)")


def locate(source: str, format: str, pointer: Sequence[str | int]) -> tuple[int, int]:
    """Return the line and column of the deepest part of `pointer` that `source` spells out."""
    path, at = tuple(map(str, pointer)), 0
    if format == "yaml":
        at = _yaml_offset(source, path) if path else 0
    else:
        offsets = _offsets(source, format)
        at = next((offsets[path[:n]] for n in range(len(path), 0, -1) if path[:n] in offsets), 0)
    return _place(source, at)


def repeated_json_key(source: str) -> tuple[str, tuple[int, int]]:
    """Return the first key that an object has twice, and where it is repeated."""
    seen: set[_Path] = set()
    for path, at in _json_marks(source):
        if path in seen:
            return str(path[-1]), _place(source, at)
        seen.add(path)
    return "", (1, 1)


def _place(source: str, at: int) -> tuple[int, int]:
    starts = _line_starts(source)
    line = bisect_right(starts, at)
    return line, at - starts[line - 1] + 1


@lru_cache(maxsize=16)
def _line_starts(source: str) -> list[int]:
    return [0, *(end.end() for end in re.finditer("\n", source))]


@lru_cache(maxsize=16)
def _offsets(source: str, format: str) -> dict[tuple[str, ...], int]:
    marks = list(_toml_marks(source) if format == "toml" else _json_marks(source))
    return {tuple(map(str, path)): at for path, at in reversed(marks)}


def _json_marks(source: str) -> _Marks:
    tokens = _TOKEN.finditer(source)
    # Fenced frontmatter may leave out the outer braces.
    opening = next(t for t in tokens if t[0] != "\n")[0] if re.match(r"\s*[\[{]", source) else "{"
    return _nested_marks(tokens, (), opening)


def _nested_marks(tokens: Iterator[re.Match[str]], path: _Path, opening: str) -> _Marks:
    """Walk to the end of an array, object or inline table whose `opening` has just been read."""
    # For each open bracket: its path, and the next index or None in an object.
    stack: list[tuple[_Path, int | None]] = [(path, 0 if opening == "[" else None)]
    here, is_start, in_key = path, True, False
    for token in tokens:
        text = token[0]
        base, index = stack[-1]
        if text[0] in "\n#.":
            continue
        if text in ("]", "}"):
            stack.pop()
            if not stack:
                return
            is_start = in_key = False
        elif text in (",", ":", "="):
            is_start, in_key = text == ",", False
        else:
            if is_start and index is not None:
                here, stack[-1] = (*base, index), (base, index + 1)
                yield here, token.start()
            elif is_start or in_key:
                here, in_key = (*(base if is_start else here), _name(text)), True
                yield here, token.start()
            is_start = text in ("[", "{")
            if is_start:
                stack.append((here, 0 if text == "[" else None))


def _toml_marks(source: str) -> _Marks:
    tokens = _TOKEN.finditer(source + "\n")
    lengths: dict[_Path, int] = {}
    table: _Path = ()
    here, brackets, in_value = table, 0, False
    for token in tokens:
        text = token[0]
        if text == "\n":
            here, brackets, in_value = table, 0, False
        elif in_value or text == "=":
            in_value = True
            if text in ("[", "{"):
                yield from _nested_marks(tokens, here, text)
        elif text == "[":
            here, brackets = (), brackets + 1
        elif text == "]" and brackets:
            table = here
            if brackets == 2:
                lengths[here] = lengths.get(here, 0) + 1
                table = (*here, lengths[here] - 1)
                yield table, source.rfind("\n", 0, token.start()) + 1
            brackets = 0
        elif text[0] not in "#.]":
            # A header that passes through an array of tables means its latest one.
            here = (*here, lengths[here] - 1) if here in lengths else here
            here = (*here, _name(text))
            yield here, token.start()


def _name(token: str) -> str:
    if token[0] == '"' and "\\" in token:
        try:
            return str(json.loads(token, strict=False))
        except ValueError:
            pass
    return token[1:-1] if token[0] in "\"'" else token


def _yaml_offset(source: str, path: tuple[str, ...]) -> int:
    start, end = 0, len(source)
    if blocks := _yaml_blocks(source):
        start, end = blocks.get(path[0], (0, 0))
        if len(path) == 1 or not end:
            return start
    node, at = _yaml_tree(source[start:end]), 0
    for key in path:
        if key not in (children := _yaml_children(node)):
            break
        at, node = children[key]
    return start + at


@lru_cache(maxsize=16)
def _yaml_blocks(source: str) -> dict[str, tuple[int, int]]:
    """Split plain YAML at its top-level keys, since the parser with marks is slow.

    Anything that could mislead, such as an alias or a key seen twice, gives no blocks.
    """
    lines = list(_TOP_LINE.finditer(source))
    starts = [*(line.start() for line in lines), len(source)]
    blocks = {
        key[1]: (starts[number], starts[number + 1])
        for number, line in enumerate(lines)
        if (key := _PLAIN_KEY.match(line[0]))
    }
    return blocks if len(blocks) == len(lines) and not ("&" in source and "*" in source) else {}


@lru_cache(maxsize=16)
def _yaml_tree(source: str) -> Any:
    import warnings

    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        with warnings.catch_warnings(action="ignore"):
            return YAML(typ="base", pure=True).compose(source.replace(":\t", ": "))
    except (YAMLError, RecursionError):
        return None


@lru_cache(maxsize=64)
def _yaml_children(node: Any) -> dict[str, tuple[int, Any]]:
    kind = getattr(node, "id", None)
    if kind == "sequence":
        return {str(n): (child.start_mark.index, child) for n, child in enumerate(node.value)}
    if kind != "mapping":
        return {}
    own = {k.value: (k.start_mark.index, v) for k, v in node.value if k.id == "scalar"}
    if "<<" not in own:
        return own
    merged = own["<<"][1]
    for base in merged.value if merged.id == "sequence" else [merged]:
        own = _yaml_children(base) | own
    return own
