"""Choosing the lines of a hit to show, and the words to mark in them."""

import re
from functools import cache

import apsw

from cdp_index.index.terms import name_parts
from cdp_index.search.query import parse_query

Span = tuple[int, int]


def excerpt(text: str, query: str, max_lines: int) -> list[tuple[int, str, list[Span]]]:
    """Return the run of non-blank lines that shows most of `query`.

    Each comes with its offset from the first line of `text`, and the spans that match.
    """
    words = parse_query(query).words
    parts = [part for word in words if word.isascii() for part in name_parts(word)]
    wanted = {_stem(word) for word in (*words, *parts)}
    # Unspaced scripts have no words to compare, so their pairs are looked for anywhere.
    anywhere = [word for word in words if not word.isascii() and word.lower() == word.upper()]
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


def _spans(line: str, wanted: set[str], anywhere: list[str]) -> list[Span]:
    found = [match.span() for word in anywhere for match in re.finditer(re.escape(word), line)]
    for word in re.finditer(r"[^\W_]+", line):
        if _stem(word[0]) in wanted:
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
