"""Choosing the lines of a hit to show, and the words to mark in them."""

import re
from functools import cache, lru_cache

import apsw

from cdp_index.answers.search.query import STOP_WORDS, VERSION, Query, parse_query
from cdp_index.answers.search.spelling import MOST_WORDS, resembles
from cdp_index.store.index.terms import (
    NAME_PART,
    OPTIONAL_MARKS,
    SIGN,
    fold,
    name_parts,
    other_spellings,
)

Span = tuple[int, int]
_WORD = rf"[^\W_]+(?:[{OPTIONAL_MARKS}]+[^\W_]*)*"
# Most words of one hit are in the next too, and stemming is most of the work.
_WORDS_KEPT = 16_384


def excerpt(text: str, query: str, max_lines: int) -> list[tuple[int, str, list[Span]]]:
    """Return the run of non-blank lines that shows most of `query`.

    Each comes with its offset from the first line of `text`, and the spans that match.
    """
    parsed, asked, anywhere = _read(query)
    written = set(re.findall(_WORD, text))
    matching = [word for word in written if not asked.isdisjoint(_forms(word))]
    wanted = asked | _stand_ins(parsed, written, matching)
    if wanted != asked:
        matching = [word for word in written if not wanted.isdisjoint(_forms(word))]
    marks = {word: _marks(word, wanted) for word in matching}
    lines = [
        (offset, line, _spans(line, marks, anywhere))
        for offset, line in enumerate(text.split("\n"))
        if line.strip()
    ]
    found = [{_spellings(line[left:right])[0] for left, right in spans} for _, line, spans in lines]

    def worth(start: int) -> tuple[int, bool]:
        shown = found[start : start + max_lines]
        return len(set().union(*shown)), bool(shown and shown[0])

    start = max(range(max(len(lines) - max_lines, 0) + 1), key=worth)
    return lines[start : start + max_lines]


@lru_cache(maxsize=8)
def _read(text: str) -> tuple[Query, frozenset[str], list[str]]:
    """Return a query, with the stems and the patterns to mark for it."""
    query = parse_query(text)
    parts = [part for word in query.words if word.isascii() for part in name_parts(word)]
    parts = [part for part in parts if part.lower() not in STOP_WORDS]
    majors = [v + major for major in re.findall(VERSION, query.text) for v in ("", "v")]
    asked = frozenset(stem for word in (*query.words, *parts, *majors) for stem in _spellings(word))
    return query, asked, _anywhere(query)


def _stand_ins(query: Query, written: set[str], matching: list[str]) -> set[str]:
    """Return the stems of those `written` words that may have stood in for a missing one."""
    if len(query.words) > MOST_WORDS:
        return set()
    held = set().union(*map(_spellings, matching))
    missing = [fold(word) for word in query.words if held.isdisjoint(_spellings(word))]
    found: set[str] = set()
    for word in missing:
        initials = word[:1] + word[:1].upper()
        near = [each for each in written if each[0] in initials or not each.isascii()]
        found.update(_stem(each) for each in near if resembles(word, fold(each), query))
    return found


def _anywhere(query: Query) -> list[str]:
    """Return patterns for what is not a word: symbols, and the pairs of unspaced scripts."""
    pairs = [word for word in query.words if not word.isascii() and word.lower() == word.upper()]
    symbols = [
        rf"(?i)(?<!\w){re.escape(each)}"
        if each[0].isalpha()
        else rf"(?i)(?<!{SIGN}){re.escape(each)}"
        for each in query.symbols
    ]
    return [*map(re.escape, pairs), *symbols]


def _marks(word: str, wanted: frozenset[str]) -> list[Span]:
    """Return what to mark in a word: all of it, or the wanted parts of a name."""
    if not wanted.isdisjoint(_spellings(word)):
        return [(0, len(word))]
    return [part.span() for part in NAME_PART.finditer(word) if _spellings(part[0])[0] in wanted]


def _spans(line: str, marks: dict[str, list[Span]], anywhere: list[str]) -> list[Span]:
    found = [match.span() for pattern in anywhere for match in re.finditer(pattern, line)]
    if any(word in line for word in marks):
        for word in re.finditer(_WORD, line):
            if word[0] in marks:
                start = word.start()
                found += ((start + left, start + right) for left, right in marks[word[0]])
    spans: list[Span] = []
    for left, right in sorted(found):
        if spans and left <= spans[-1][1]:
            left, end = spans.pop()
            right = max(right, end)
        spans.append((left, right))
    return spans


def stems(text: str) -> frozenset[str]:
    """Return the words of `text` as the index stores them."""
    return frozenset(_stem(text).split())


@lru_cache(maxsize=_WORDS_KEPT)
def _forms(word: str) -> tuple[str, ...]:
    """Return the stems of a word and of its parts."""
    return (*_spellings(word), *(_spellings(part)[0] for part in name_parts(word)))


@lru_cache(maxsize=_WORDS_KEPT)
def _spellings(word: str) -> tuple[str, ...]:
    """Return a word's stem, and then those of its other spellings."""
    return tuple(map(_stem, [word, *other_spellings(word)]))


def _stem(word: str) -> str:
    tokens = _tokenizer()(
        word.encode(),
        apsw.FTS5_TOKENIZE_QUERY,
        None,
        include_offsets=False,
        include_colocated=False,
    )
    return " ".join(map(str, tokens)) or word


@cache
def _tokenizer() -> "apsw.FTS5Tokenizer":
    return apsw.Connection("").fts5_tokenizer("porter", ["unicode61", "remove_diacritics", "2"])
