"""The values that an atom states, and whether a file's text holds them."""

import math
import posixpath
import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from cdp_index.knowledge.memory.events import Value
from cdp_index.knowledge.memory.quantities import may_open, quantity

_MAX_VALUES = 12
_MAX_NAMES = 8
_STRING = r"""("(?:\\.|[^"\\\n])*"|(?<!\w)[bfr]?'(?:\\.|[^'\\\n])*'|\w+://\S+)"""
_HASHES = re.compile(rf'^[ \t]*"""[\s\S]*?"""|{_STRING}|(?<!\S)#.*|^[ \t]*;.*', re.M)
_SLASHES = re.compile(rf"{_STRING}|//.*|/\*[\s\S]*?(?:\*/|\Z)")
_COMMENTS = dict.fromkeys(
    ("py", "pyi", "yml", "yaml", "toml", "ini", "cfg", "conf", "properties", "sh", "rb", "tf", ""),
    _HASHES,
) | dict.fromkeys(
    ("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "go", "rs", "java", "jsonc", "c", "h",
     "cpp", "cs", "kt", "swift"),
    _SLASHES,
)  # fmt: skip
_DIGITS = r"(?:0x[\da-f_]{1,20}|\d{1,3}(?:,\d{3})+(?= [a-z])|\d[\d_]{0,30}(?:\.\d+)?(?:e\d\d?)?)"
# A name that is given a value, a short text, a version, or a product of numbers.
_PART = re.compile(
    rf"""
    (?<![\w-])(?P<name>[a-z_][\w-]{{0,80}})["']?[ \t]*
        (?::[ \t]*[a-z&][\w<>\[\]&'.:| ]{{0,40}}=|:=|[:=])(?![=:>/])
        (?:[ \t]*(?!v\d)(?P<bare>[a-z][\w./-]{{1,60}})(?=[ \t]*\r?$))?
    | ["'`](?!v\d)(?P<text>[a-z/][\w./-]{{1,60}})["'`](?![ \t]*:)
    | (?<![\w.])v?(?P<version>\d+(?:\.\d+){{2,3}})
    | (?<![\w.])(?P<number>{_DIGITS}(?:l?\s*(?:\*|<<)\s*{_DIGITS}){{0,6}})
        (?P<after>\s*\*\s*time\.[a-z]+|,\s*TimeUnit\.[a-z]+|[ -]?[a-z%]+)?
    """,
    re.I | re.M | re.X,
)
_STATEMENT_END = re.compile(r";|[^\s(\[=:,{][ \t]*\r?\n")
_UNIT_NAMES = {"millis": "ms", "msec": "ms", "pct": "percent"}
# What a bare number may count, in seconds, bytes or per cent.
_BARE_UNITS = {"time": (1, 0.001), "size": (1,), "percent": (1, 100)}


class Literal(NamedTuple):
    """A value in a file, and the name that it is given to, if any."""

    name: str
    value: str | float
    # Set when the file says what the number counts: the dimension, and the unit's size.
    unit: tuple[str, float] | None = None


def short_hash(text: str) -> str:
    """Return four characters that tell `text` from its neighbours without giving it away."""
    return f"{zlib.crc32(text.encode(errors='replace')) & 0xFFFF:04x}"


def without_comments(path: str, text: str) -> str:
    """Return `text` without its comments, if the kind of file is known to have any."""
    pattern = _COMMENTS.get(posixpath.splitext(path)[1][1:].lower())
    return pattern.sub(lambda found: found[1] or "", text) if pattern else text


def literals(code: str) -> list[Literal]:
    """Return the numbers, versions and one-word texts in `code`, which has no comments."""
    found, name, named_at = [], "", 0
    for part in _PART.finditer(code):
        if part["name"]:
            name, named_at = part["name"], part.end()
        elif part.start() - named_at > 200 or _STATEMENT_END.search(code, named_at, part.start()):
            name = ""
        if text := part["bare"] or part["text"] or part["version"]:
            found.append(Literal(name, text.lower()))
        elif part["number"]:
            call = re.search(r"(\w+)\(\s*$", code[max(0, part.start() - 60) : part.start()])
            hints = _words(part["after"] or "")[-1:]
            hints += [w for w in _words(call[1] if call else "")[-1:] + _words(name)[-1:] if w[1:]]
            unit = next(filter(None, map(_unit, hints)), None)
            found.append(Literal(name, _product(part["number"]), unit))
    return found


def present(statement: str, found: Sequence[Literal]) -> tuple[Value, ...]:
    """Return the values of `statement` that are among `found`, with the names that hold them."""
    words = _words(statement)
    topic = _stems([*words, *map("".join, pairwise(words))])
    values = []
    for stated in dict.fromkeys(_stated(statement)):
        # Of two settings that are both 30, the statement is about the one that it names. Failing
        # that, a number that agrees in its unit is less likely to be there by chance.
        ranks = {
            (
                len(topic & _stems(_words(each.name))),
                bool(each.unit) or each.value not in _spoken(stated),
                short_hash(each.name),
            )
            for each in _matching(stated, found)
        }
        if ranks:
            best = max(ranks)[:2]
            holders = sorted(rank[2] for rank in ranks if rank[:2] == best)
            names = tuple(holders) if len(holders) <= _MAX_NAMES else ()
            values.append(Value(stated, names, len({rank[2] for rank in ranks})))
    return tuple(values[:_MAX_VALUES])


def absent(values: Sequence[Value], found: Sequence[Literal]) -> list[str]:
    """Return those of `values` that `found` no longer has, or has only under another name."""
    names = {short_hash(each.name) for each in found}
    lost = []
    for value in values:
        holders = {short_hash(each.name) for each in _matching(value.text, found)}
        expected = names.intersection(value.names)
        # A name that is itself gone was renamed if as many names still hold the value.
        least = value.holders if value.names else 1
        if not (expected & holders if expected else len(holders) >= least):
            lost.append(value.text)
    return lost


def _stated(statement: str) -> Iterator[str]:
    """Yield each quantity as it is spelled, and every other word."""
    words = [word.strip(".,-").lower() for word in re.findall(r"[\w%][\w.,/%-]*", statement)]
    at = 0
    while at < len(words):
        word = words[at]
        read = quantity(words[at : at + 4]) if may_open(word) else None
        # "One" is more often a pronoun than a setting.
        if read and read[0] != "date" and (word, read[2]) != ("one", 1):
            yield " ".join(words[at : at + read[2]])
            at += read[2]
        else:
            yield word
            at += 1


def _matching(stated: str, found: Sequence[Literal]) -> list[Literal]:
    words = stated.split() or [""]
    read = quantity(words) if may_open(words[0]) else None
    if not read or not re.fullmatch(r"\d+(\.\d+)?(e\+\d+)?", read[1]):
        return [each for each in found if each.value in (stated, read and read[1])]
    dimension, amount = "time" if read[0] == "period" else read[0], float(read[1])
    bare = [*_spoken(stated), *(amount / size for size in _BARE_UNITS.get(dimension, (1,)))]
    if dimension == "size" and amount >= 1024:
        # People say megabyte for a million bytes too.
        bare.append(amount * (1000 / 1024) ** (int(math.log2(amount)) // 10))

    def agrees(value: float, unit: tuple[str, float] | None) -> bool:
        if not unit or dimension not in _BARE_UNITS:
            return any(math.isclose(value, each) for each in bare)
        return unit[0] == dimension and math.isclose(value * unit[1], amount)

    return [e for e in found if isinstance(e.value, float) and agrees(e.value, e.unit)]


def _spoken(stated: str) -> list[float]:
    """Return the number in a quantity as it is said, without its unit."""
    words = [word for word in re.findall(r"\d[\d,_]*(?:\.\d+)?|[a-z]+", stated) if may_open(word)]
    return [float(read[1]) for w in words if (read := quantity([w])) and read[0] == "number"]


def _product(expression: str) -> float:
    total = 1.0
    for operator, digits in re.findall(rf"(<<)?\s*({_DIGITS})", f"{expression} x".lower()):
        plain = re.sub("[_,]", "", digits)
        number = float(int(plain[2:] or "0", 16)) if plain.startswith("0x") else float(plain)
        total *= 2 ** min(number, 64) if operator else number
    return total


def _unit(word: str) -> tuple[str, float] | None:
    # In a name, `min` is the least.
    read = quantity(["1", _UNIT_NAMES.get(word, word)]) if word != "min" else None
    return (read[0], float(read[1])) if read and read[0] in _BARE_UNITS else None


def _stems(words: Sequence[str]) -> set[str]:
    return {word.removesuffix("s")[:5] for word in words}


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|%", name)]
