"""Splitting YAML, TOML or JSON frontmatter from a file and decoding it.

Text comes in without a BOM and with LF line ends.
"""

import json
import math
import re
from collections import Counter
from datetime import date, time
from typing import Any

import msgspec
import yaml12

from cdp_index.errors import InputError

MAX_CHARACTERS = 64_000
MAX_DEPTH = 32
MAX_EXPANDED_CHARACTERS = 4_000_000
# Each tab after a colon costs one more parse.
_MAX_TABS = 200

_OPENING = re.compile(
    r'\s*(?:(?P<fence>---+|\+\+\+|;;;)[ \t]*(?P<format>ya?ml|toml|json)?[ \t]*\n|(?=\{\s*"))', re.I
)
_CLOSINGS = {
    "-": re.compile(r"^(?:---+|\.\.\.)[ \t]*(?:\n|\Z)", re.M),
    "+": re.compile(r"^\+\+\+[ \t]*(?:\n|\Z)", re.M),
    ";": re.compile(r"^;;;[ \t]*(?:\n|\Z)", re.M),
}
_FORMATS = {"-": "yaml", "+": "toml", ";": "json"}
_FIELD = re.compile(r"""^[ \t]*(?:\{|["']?\w[\w .-]{0,60}["']?[ \t]*[:=](?!//))""", re.M)
_KEY_END = re.compile(r"""["'][ \t]{0,40}:|(?<=\S)[ \t]{0,40}:(?=\s|\Z)""")
_KEY_MARK = "\ue000"
_HINTS = {
    "yaml": "Indent with spaces, and quote a value that holds `: ` or starts with a symbol.",
    "toml": 'Write each field once, as key = "value".',
    "json": "JSON allows no comments or trailing commas, and needs double quotes.",
}


class FrontmatterError(InputError):
    """Frontmatter that cannot be decoded, with the file's line."""

    code = "bad_frontmatter"

    def __init__(self, message: str, hint: str, line: int) -> None:
        super().__init__(message, hint)
        self.line = line


class Frontmatter(msgspec.Struct, frozen=True):
    """The top of a file. `header` is all that precedes the body, and is empty if never closed."""

    format: str
    header: str
    # What the fences hold, or all that follows an unclosed one, and the line where it starts.
    source: str
    line: int


def split(text: str) -> Frontmatter | None:
    """Find the frontmatter of `text`, if it has any."""
    opening = _OPENING.match(text)
    if opening is None:
        return None
    start = opening.end()
    line = text.count("\n", 0, start) + 1
    if not opening["fence"]:
        end = _end_of_object(text, start)
        return Frontmatter("json", text[:end], text[start : end or None], line)
    mark = opening["fence"][0]
    language = (opening["format"] or _FORMATS[mark]).lower().replace("yml", "yaml")
    closing = _CLOSINGS[mark].search(text, start)
    if closing is None:
        rest = text[start:]
        return Frontmatter(language, "", rest, line) if _FIELD.match(rest.lstrip()) else None
    source = text[start : closing.start()]
    # Prose between two horizontal rules is part of the body.
    if mark == "-" and source[:1] == "\n" and source.strip() and not _FIELD.search(source):
        return None
    return Frontmatter(language, text[: closing.end()], source, line)


def decode(found: Frontmatter) -> dict[str, Any]:
    """Return the fields as JSON-safe values, or raise `FrontmatterError`."""
    try:
        if not found.header:
            raise FrontmatterError(
                "The frontmatter is never closed.", "End it with a line that matches its first.", 0
            )
        if len(found.source) > MAX_CHARACTERS:
            raise FrontmatterError(
                f"The frontmatter is longer than {MAX_CHARACTERS:,} characters.",
                "Move long text into the body.",
                0,
            )
        return _fields(found)
    except FrontmatterError as error:
        # The helpers count lines from the start of `source`; 0 is the opening fence.
        line = max(1, found.line + error.line - 1)
        raise FrontmatterError(error.message, error.hint, line) from None


def _fields(found: Frontmatter) -> dict[str, Any]:
    try:
        parsed = _PARSERS[found.format](found.source)
        if parsed is not None and not isinstance(parsed, dict):
            raise FrontmatterError(
                "The frontmatter is not a set of fields.", "Write each as `key: value`.", 1
            )
        fields: dict[str, Any] = _plain(parsed or {}, 0)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        place = re.search(r"\bline (\d+)", str(error))
        last = found.source.rstrip().count("\n") + 1
        cause = re.sub(
            r"^YAML parse error: |:? \(?(at )?(byte \d|line \d|end of doc).*", "", str(error)
        )
        raise FrontmatterError(
            f"The frontmatter is not valid {found.format.upper()}: {cause[:200]}.",
            _HINTS[found.format],
            min(int(place[1]), last) if place else 1,
        ) from None
    return fields


def _end_of_object(text: str, start: int) -> int:
    """Return where the line that closes a bare JSON object ends, or 0."""
    try:
        end = json.JSONDecoder().raw_decode(text, start)[1]
    except (ValueError, RecursionError):
        closing = re.compile(r"^\}|\}[ \t]*\n\n", re.M).search(text, start)
        if closing is None:
            return 0
        end = closing.start() + 1
    return text.find("\n", end) + 1 or len(text)


def _json(source: str) -> object:
    def unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
        for key, uses in Counter(key for key, _ in pairs).items():
            if uses > 1:
                raise _repeated(key, source.count("\n", 0, max(0, source.rfind(f'"{key}"'))) + 1)
        return dict(pairs)

    braced = source if source.lstrip().startswith("{") else f"{{{source}}}"
    value = json.loads(braced, object_pairs_hook=unique)
    # An escape can spell half a surrogate pair, which could not be stored.
    json.dumps(value, ensure_ascii=False).encode()
    return value


def _toml(source: str) -> object:
    import tomllib

    # The parser's memory grows with the square of a dotted key's length.
    key = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
    if re.search(rf"(?m)(?:^|[\[{{,])[ \t]*+(?:{key}[ \t]*+\.[ \t]*+){{{MAX_DEPTH}}}", source):
        raise _too_deep()
    return tomllib.loads(source)


def _yaml(source: str) -> object:
    if "\0" in source:
        raise ValueError("it holds a NUL character")
    # The parser recurses natively, so very deep nesting would end the process.
    if re.search(rf"(?:[-?:][ \t]+){{{MAX_DEPTH}}}", source):
        raise _too_deep()
    copies = _most_copies(source) if "&" in source and "*" in source else 1
    if copies * len(source) > MAX_EXPANDED_CHARACTERS:
        raise FrontmatterError(
            f"The frontmatter's aliases could expand past {MAX_EXPANDED_CHARACTERS:,} characters.",
            "Use fewer `&anchor` and `*alias` marks.",
            0,
        )
    value, source = _parse_yaml(source)
    if isinstance(value, dict) and len(_KEY_END.findall(source)) > len(value):
        _refuse_repeats(source)
    return value


def _parse_yaml(source: str) -> tuple[object, str]:
    """Return the value, and the source with a space for each tab that the parser refused.

    A tab may follow a key's colon. Only the parser knows which colons are not inside a text.
    """
    for _ in range(_MAX_TABS):
        try:
            return yaml12.parse_yaml(source), source
        except ValueError as error:
            if "recursion limit" in str(error):
                raise _too_deep() from None
            place = re.search(r"valid YAML whitespace at .* line (\d+) column (\d+)", str(error))
            if place is None:
                raise
            lines, row = source.split("\n"), int(place[1]) - 1
            at = "".join(lines[row : row + 1]).rfind(":\t", 0, int(place[2]))
            if at < 0:
                raise
            lines[row] = f"{lines[row][:at]}: {lines[row][at + 2 :]}"
            source = "\n".join(lines)
    return yaml12.parse_yaml(source), source


def _most_copies(source: str) -> int:
    """Bound how often aliases can repeat one value, without parsing."""
    name = r"(?=[^ \t\n])([^\s,\[\]{}&*]*)"
    anchors, aliases = (Counter(re.findall(mark + name, source)) for mark in ("&", r"\*"))
    return math.prod((1 + aliases[anchor]) ** min(count, 32) for anchor, count in anchors.items())


def _refuse_repeats(source: str) -> None:
    """Parse again with each key marked by its offset, since the parser keeps only the last."""
    marked = _KEY_END.sub(lambda end: f"{_KEY_MARK}{end.start()}{end[0]}", source)
    try:
        pending: list[object] = [yaml12.parse_yaml(marked)]
    except ValueError:
        return
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            seen = set()
            for key in value:
                name, mark, offset = str(key).rpartition(_KEY_MARK)
                if mark and offset.isdecimal() and name in seen:
                    raise _repeated(name, source.count("\n", 0, int(offset)) + 1)
                seen.add(name)
            pending += value.values()


def _plain(value: object, depth: int) -> Any:
    """Return `value` with only what JSON can hold."""
    if isinstance(value, str):
        return value
    if depth > MAX_DEPTH:
        raise _too_deep()
    if isinstance(value, dict):
        fields = {_key(key, depth): _plain(inner, depth + 1) for key, inner in value.items()}
        return _merged(fields) if "<<" in fields else fields
    if isinstance(value, list):
        return [_plain(inner, depth + 1) for inner in value]
    if isinstance(value, yaml12.Yaml):
        return _plain(value.value, depth + 1)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value


def _key(key: object, depth: int) -> str:
    plain = _plain(key, depth + 1)
    if isinstance(plain, dict | list):
        # Template marks such as {{date}} read as keys, and JSON would escape them ever deeper.
        return re.sub(r"""[\\"]""", "", json.dumps(plain, ensure_ascii=False))
    return plain if isinstance(plain, str) else json.dumps(plain)


def _merged(fields: dict[str, Any]) -> dict[str, Any]:
    """Apply YAML's merge key, which site generators honour."""
    bases = fields["<<"] if isinstance(fields["<<"], list) else [fields["<<"]]
    if not all(isinstance(base, dict) for base in bases):
        return fields
    del fields["<<"]
    return {key: value for base in (*reversed(bases), fields) for key, value in base.items()}


def _repeated(key: str, line: int) -> FrontmatterError:
    return FrontmatterError(f"The frontmatter has the key {key[:80]!r} twice.", "Keep one.", line)


def _too_deep() -> FrontmatterError:
    return FrontmatterError(
        f"The frontmatter nests more than {MAX_DEPTH} levels deep.", "Flatten it.", 0
    )


_PARSERS = {"yaml": _yaml, "toml": _toml, "json": _json}
