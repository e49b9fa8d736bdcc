"""The names in a statement: the things that another statement might say more about."""

import re
from itertools import groupby

from cdp_index.answers.search.query import STOP_WORDS

_TOKEN = re.compile(r"\w+(?:(?!['’]s\b)[-./:'’]\w+)*|[^\w\s]")
_IDENTIFIER = re.compile(r"\w[_./:-]\w|[a-z][A-Z]|[A-Za-z]\d")
# Small words inside a proper name, as in "Bank of England".
_JOINERS = frozenset({"of", "the", "de", "du", "da", "van", "von"})
# A name that comes after one of these is not what the statement is about.
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|had|will|must|should|can)\b|[.;:] ")
_LONGEST_PLAIN_NAME = 3


def names_in(text: str) -> list[list[str]]:
    """Return each name, the last first, as its possible spellings from the longest down.

    A name is a run of capitalised words, an identifier, or the noun phrase that ends the text.
    """
    tokens = list(_TOKEN.finditer(text))
    words = [token[0] for token in tokens]
    named = [_is_name(word) for word in words]
    for at in range(1, len(words) - 1):
        named[at] |= words[at] in _JOINERS and named[at - 1] and named[at + 1]
    found = []
    for is_name, run in groupby(range(len(words)), named.__getitem__):
        if is_name:
            span = list(run)
            # "Head of Platform" may be one name or two.
            starts = [span[0], *(at + 1 for at in span if words[at] in _JOINERS)]
            found.append([text[tokens[at].start() : tokens[span[-1]].end()] for at in starts])
    while words and not words[-1][0].isalnum():
        words.pop()
    ending: list[str] = []
    if words and not named[len(words) - 1]:
        for at in reversed(range(len(words))[-_LONGEST_PLAIN_NAME:]):
            if not words[at][0].isalpha() or words[at].lower() in STOP_WORDS:
                break
            ending.insert(0, " ".join(words[at:]))
    return [each for each in (ending, *reversed(found)) if each]


def is_about(text: str, start: int, end: int) -> bool:
    """Say if the name at this span of `text` is in its subject, and not in what is said of it."""
    return not _VERB.search(text, 0, start) and any(map(str.isalnum, text[end:]))


def is_whole(text: str, start: int, end: int) -> bool:
    """Say if the span is a whole name, as "York" is not in "New York"."""
    before, after = text[:start].split()[-1:], text[end:].split()[:1]
    beside = [word for word in before + after if word.isalpha()]
    return not any(map(_is_name, beside))


def _is_name(word: str) -> bool:
    is_marked = word[0].isupper() or bool(_IDENTIFIER.search(word))
    return is_marked and word.lower() not in STOP_WORDS
