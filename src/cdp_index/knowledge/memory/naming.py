"""The identifiers, versions and paths that a statement names, and whether a text holds them."""

import re
from collections.abc import Iterator
from functools import lru_cache

from cdp_index.knowledge.code.names import PROGRAMS, may_be_code, suffix_of
from cdp_index.knowledge.memory.values import without_comments

MAX_NAMES = 12
_URL = re.compile(r"\b\w{1,12}://\S+")
_PATH = re.compile(r"(?<![\w./-])[\w.-]{0,100}[./][\w./-]{0,200}[\w/]")
_WORD = re.compile(r"(?<![\w-])(?:--)?[^\W\d][\w-]{0,79}(?<!-)(?!\w)")
_VERSION = re.compile(r"(?<![\w.])v?(\d{1,4}(?:\.\d{1,4}){1,3})(?!\.?\d)")
_SPELLED_AS_CODE = re.compile(r"^--|_|[a-z][A-Z]|[A-Z]{2}[a-z]{2}")
# What follows a name that is assigned, called or has members, and what comes before a member.
_USED_AS_CODE, _OWNER = re.compile(r"=|\((?!s\))|\.[^\W\d]{2}"), re.compile(r"[\w)]\.")
_DENIAL = re.compile(r"\b(?:no|without) `?([^\W\d][\w-]{2,79})`?(?=[.,;)]|$)", re.I)
_SENTENCE = re.compile(r"(?:\b[A-Za-z]+,? ){4}[A-Za-z]")
_WORD_EDGES = re.compile(r"(?<!\w)"), re.compile(r"(?!\w)")
_NUMBER_EDGES = re.compile(r"(?<![\d.])"), re.compile(r"(?!\d)")
# Words of any sentence that are also the syntax of scripts and settings.
_SYNTAX = frozenset(
    ("and", "not", "for", "the", "all", "then", "else", "with", "from", "when", "while", "case",
     "done", "only", "run", "runs", "use", "uses", "set", "name", "needs", "true", "false"),
)  # fmt: skip


def paths_in(statement: str) -> list[str]:
    """Return the words that could be paths."""
    found = _PATH.findall(_URL.sub(" ", statement))
    return list(dict.fromkeys(each.removeprefix("./").rstrip("/") for each in found))[:MAX_NAMES]


def versions_in(statement: str) -> list[str]:
    """Return the numbers that could be versions."""
    return list(dict.fromkeys(_VERSION.findall(statement)))[:MAX_NAMES]


def words_in(statement: str) -> list[str]:
    """Return each word that could name something."""
    found = _WORD.findall(_prose(statement))
    return [w for w in dict.fromkeys(found) if len(w) > 2 and w.lower() not in _SYNTAX]


def identifiers_in(statement: str) -> list[str]:
    """Return the words that are spelled as code, quoted as code, called or assigned."""
    text = _prose(statement)
    quoted = {word for span in text.split("`")[1::2] for word in _WORD.findall(span)}
    found = [
        each[0]
        for each in _WORD.finditer(text)
        if each[0] in quoted
        or _SPELLED_AS_CODE.search(each[0])
        or _USED_AS_CODE.match(text, each.end(), each.end() + 3)
        or _OWNER.fullmatch(text, max(0, each.start() - 2), each.start())
    ]
    return [word for word in dict.fromkeys(found) if len(word) > 2][:MAX_NAMES]


def capitalised_in(statement: str) -> list[str]:
    """Return the words whose capital is not owed to the start of a sentence."""
    found = re.findall(r"(?<=[\w,] )[A-Z]\w{2,79}\b", _prose(statement))
    return list(dict.fromkeys(found))[:MAX_NAMES]


@lru_cache(maxsize=32)
def code_in(path: str, text: str) -> str:
    """Return `text` without its comments. Successive writes tend to ask of the same few files."""
    return without_comments(path, text)


def holds(text: str, name: str) -> bool:
    """Say whether `text` has `name` as a whole word. A version may go on, as 2.1 does in 2.1.4."""
    opens, closes = _NUMBER_EDGES if name[:1].isdigit() else _WORD_EDGES
    return any(opens.match(text, at) for at in places_of(text, name, closes))


def places_of(text: str, name: str, then: re.Pattern[str]) -> Iterator[int]:
    """Yield where `name` starts with `then` after it. A pattern for each name is slow to make."""
    at = -1
    while (at := text.find(name, at + 1)) >= 0:
        if then.match(text, at + len(name)):
            yield at


def lines_with(text: str, name: str) -> list[str]:
    """Return the lines of `text` that hold `name`."""
    return [line for line in text.splitlines() if name in line and holds(line, name)]


def names_held(statement: str, path: str, code: str) -> tuple[str, ...]:
    """Return what `statement` names in `code`, which is from `path` and has no comments."""
    names = [*identifiers_in(statement), *versions_in(statement)]
    if suffix_of(path) in PROGRAMS:
        names += capitalised_in(statement)
    elif _is_settings(path):
        # Here a tool or a package is a plain word. In a program, such a word is a local variable.
        names += [
            word
            for word in words_in(statement)[: 4 * MAX_NAMES]
            if any(not _SENTENCE.search(line[:400]) for line in lines_with(code, word))
        ]
    return tuple(name for name in dict.fromkeys(names) if holds(code, name))[:MAX_NAMES]


def names_denied(statement: str, path: str, code: str) -> tuple[str, ...]:
    """Return what `statement` says there is none of, as in "no retries.", and `code` lacks."""
    if not (may_be_code(path) or _is_settings(path)):
        return ()
    names = dict.fromkeys(word.lower() for word in _DENIAL.findall(statement))
    return tuple(name for name in names if not holds(code.lower(), name))[:MAX_NAMES]


def _is_settings(path: str) -> bool:
    return may_be_code(path) and suffix_of(path) not in PROGRAMS


def _prose(statement: str) -> str:
    """Return `statement` without its URLs and paths, whose parts are not names."""
    return _PATH.sub(
        lambda found: " " if _is_file(found[0]) else found[0], _URL.sub(" ", statement)
    )


def _is_file(word: str) -> bool:
    suffix = suffix_of(word)
    return bool(suffix) and ("/" in word or suffix in PROGRAMS or suffix in ("md", "toml", "yml"))
