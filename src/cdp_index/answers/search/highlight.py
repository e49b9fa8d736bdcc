"""Choosing the lines of a hit to show, and the words to mark in them."""

import re
from functools import cache, lru_cache

import apsw

from cdp_index.answers.search.query import VERSION, Query, parse_query
from cdp_index.answers.search.spelling import MOST_WORDS, resembles
from cdp_index.store.index.terms import OPTIONAL_MARKS, SIGN, fold, name_parts, other_spellings

Span = tuple[int, int]
_WORD = rf"[^\W_]+(?:[{OPTIONAL_MARKS}]+[^\W_]*)*"


def excerpt(text: str, query: str, max_lines: int) -> list[tuple[int, str, list[Span]]]:
    """Return the run of non-blank lines that shows most of `query`.

    Each comes with its offset from the first line of `text`, and the spans that match.
    """
    parsed = parse_query(query)
    wanted, anywhere = _wanted(parsed, text), _anywhere(parsed)
    lines = [
        (offset, line, _spans(line, wanted, anywhere))
        for offset, line in enumerate(text.split("\n"))
        if line.strip()
    ]

    def worth(start: int) -> tuple[int, bool]:
        shown = lines[start : start + max_lines]
        found = {_stem(line[left:right]) for _, line, spans in shown for left, right in spans}
        return len(found), bool(shown and shown[0][2])

    start = max(range(max(len(lines) - max_lines, 0) + 1), key=worth)
    return lines[start : start + max_lines]


def _wanted(query: Query, text: str) -> set[str]:
    """Return the stems to mark, with those in `text` that may have stood in for a missing word."""
    parts = [part for word in query.words if word.isascii() for part in name_parts(word)]
    majors = [v + major for major in re.findall(VERSION, query.text) for v in ("", "v")]
    wanted = {stem for word in (*query.words, *parts, *majors) for stem in _spellings(word)}
    if len(query.words) <= MOST_WORDS:
        written = set(re.findall(_WORD, text))
        held = {stem for word in written for stem in _spellings(word)}
        for word in (fold(word) for word in query.words if held.isdisjoint(_spellings(word))):
            wanted.update(_stem(each) for each in written if resembles(word, fold(each), query))
    return wanted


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


def _spans(line: str, wanted: set[str], anywhere: list[str]) -> list[Span]:
    found = [match.span() for pattern in anywhere for match in re.finditer(pattern, line)]
    for word in re.finditer(_WORD, line):
        if not wanted.isdisjoint(_spellings(word[0])):
            found.append(word.span())
            continue
        start = word.start()
        for part in name_parts(word[0]):
            start = line.index(part, start) + len(part)
            if _stem(part) in wanted:
                found.append((start - len(part), start))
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


@lru_cache(maxsize=4096)
def _spellings(word: str) -> tuple[str, ...]:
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
