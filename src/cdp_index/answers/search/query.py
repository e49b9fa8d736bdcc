"""Reading any typed text as a query, and writing it in FTS5's syntax."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import groupby, pairwise

import msgspec

from cdp_index.errors import LimitError
from cdp_index.store.index.terms import (
    LONGEST_OPERATOR,
    SIGN,
    SIGNED_NAME,
    character_pairs,
    name_parts,
    other_spellings,
    split_unspaced,
    symbol_term,
)
from cdp_index.store.records.text import well_formed

MAX_QUERY_CHARS = 10_000
# FTS5's cost for each row grows with the square of the number of terms.
MAX_TERMS = 64
MAX_SYMBOLS = 8
LONGEST_LITERAL_WORDS = 6

_CHUNK = re.compile(r'(?<!\S)(-?)["“]([^"“”]+)["”](?!\w)|\S+')
# `--cfg`, `-v` and `-1` are things that people look for.
_EXCLUSION = re.compile(r"-[^\W\d_]\S+")
_CODE_LIKE = re.compile(r"[^\w\s,'’]|_|[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]|\d{3}")
# The group is the first number, which the tokenizer joins to a leading v.
VERSION = r"(?<![A-Za-z0-9_.])[vV]?([0-9]+)(?=\.[0-9])"
# An operator stands apart from words. Dashes, dots and Markdown's marks are one only in backticks.
OPERATOR = (
    rf"(?<=`){SIGN}{{1,{LONGEST_OPERATOR}}}(?=`)|^{SIGN}{{1,{LONGEST_OPERATOR}}}$"
    rf"""|(?<![^\s'(])(?![-.#]+(?:\s|$)){SIGN}{{2,{LONGEST_OPERATOR}}}?(?=[?.]?$|[\s'),])"""
)
STOP_WORDS = frozenset(
    """
    a about after also am an and any are aren as at be because been before being between both but
    by can could d did didn do does doesn doing don during each for from had has have having he
    her here him his how i if in into is isn it its just ll m may me might more most must my no
    nor not of on or other our re s shall she should so some such t than that the their them then
    there these they this those through to too us ve very was wasn we were what when where whether
    which while who whom whose why will with would you your
    """.split()  # noqa: SIM905
)


class Query(msgspec.Struct, frozen=True):
    """A query. `terms`, `pairs`, `required` and `excluded` hold FTS5 expressions."""

    # What the model reads: the text without its exclusions.
    text: str
    # The words that carry meaning, as typed.
    words: tuple[str, ...]
    terms: tuple[str, ...]
    # Neighbouring words, which earn a bonus when they are neighbours in an item too.
    pairs: tuple[str, ...]
    required: tuple[str, ...]
    excluded: tuple[str, ...]
    # Identifiers and the like, for which a match character by character beats any other.
    literals: tuple[str, ...]
    # True when the whole query is one literal.
    is_literal: bool
    # True when some word stands outside the quotes.
    has_loose_words: bool
    # Operators and names such as C++, as typed. Their terms follow those of `words`.
    symbols: tuple[str, ...] = ()


def parse_query(text: str) -> Query:
    """Read `text`, in which only `"a phrase"` and `-word` are special."""
    if len(text) > MAX_QUERY_CHARS:
        raise LimitError(
            f"The query has {len(text):,} characters; the limit is {MAX_QUERY_CHARS:,}.",
            "Search for its most telling sentence.",
        )
    text = unicodedata.normalize("NFC", well_formed(text)).replace("\0", " ")
    kept, required, excluded = [], [], []
    for chunk in _CHUNK.finditer(text):
        if chunk[1] or _EXCLUSION.fullmatch(chunk[0]):
            excluded.append(chunk[2] or chunk[0])
        else:
            kept.append(chunk[2] or chunk[0])
            required.append(chunk[2] or "")
    if not kept:
        # With nothing to exclude from, `-Wall` can only be the thing wanted.
        kept, excluded = excluded, []
    wanted = " ".join(kept)
    words = words_of(wanted)
    symbols = _distinct(re.findall(f"{SIGNED_NAME}|{OPERATOR}", wanted))[:MAX_SYMBOLS]
    telling = [word for word in words if not _is_stop_word(word, wanted)]
    telling = telling if telling or symbols else words
    unique = tuple({word.lower(): word for word in telling}.values())[:MAX_TERMS]
    whole = _literal(wanted) if len(wanted.split()) <= LONGEST_LITERAL_WORDS else None
    literals = [whole, *(_literal(chunk) for chunk in kept if chunk.isascii())]
    majors = set(re.findall(VERSION, wanted))
    versions = [chunk for chunk in kept if re.match(VERSION, chunk)]
    return Query(
        text=wanted,
        words=unique,
        terms=(*(_term(word, majors) for word in unique), *map(_symbol, symbols)),
        pairs=_distinct([*_pairs(words, set(telling)), *map(phrase, versions)]),
        required=_distinct(map(phrase, required)),
        excluded=_distinct(map(_exclusion, excluded)),
        literals=_distinct(literals)[:4],
        is_literal=whole is not None,
        has_loose_words="" in required,
        symbols=symbols,
    )


def phrase(text: str) -> str:
    """Return an FTS5 expression for the words of `text` in a row, or "" if it has none."""
    spellings = [text, *other_spellings(text)]
    spellings += [re.sub(VERSION, form, each) for form in (r"\1", r"v\1") for each in spellings]
    return any_of(map(_in_a_row, dict.fromkeys(spellings)))


def any_of(expressions: Iterable[str]) -> str:
    """Join FTS5 expressions with OR."""
    distinct = _distinct(expressions)
    return f"({' OR '.join(distinct)})" if distinct[1:] else "".join(distinct)


def _in_a_row(text: str) -> str:
    pieces = split_unspaced(text)
    parts = []
    for at, piece in enumerate(pieces):
        if at % 2:
            parts.append(f'"{" ".join(character_pairs(piece))}"' if piece[1:] else f'"{piece}"*')
        elif words := words_of(piece):
            parts.append(f'"{" ".join(words)}"')
    return f"({' AND '.join(parts)})" if parts else ""


def words_of(text: str) -> list[str]:
    """Split `text` where the index's tokenizer does, and unspaced scripts into pairs."""
    words = []
    for at, piece in enumerate(split_unspaced(text)):
        if at % 2:
            words += character_pairs(piece) or [piece]
        else:
            words += ("".join(run) for inside, run in groupby(piece, _is_in_word) if inside)
    return words


def _is_in_word(character: str) -> bool:
    return character.isalnum() or (
        unicodedata.category(character)[0] == "M" and character != "\ufe0f"
    )


def _is_stop_word(word: str, query: str) -> bool:
    is_acronym = len(word) > 1 and word.isupper() and not query.isupper()
    return word.lower() in STOP_WORDS and not is_acronym


def _term(word: str, majors: set[str]) -> str:
    if (number := word.lower().removeprefix("v")) in majors:
        return f'("{number}" OR "v{number}")'
    if not word.isascii():
        return phrase(word)
    parts = name_parts(word)
    if len(parts) > 1 and not word.islower() and not word.isupper():
        return f'("{word}" OR "{" ".join(parts)}")'
    return f'"{word}"'


def _symbol(symbol: str) -> str:
    # Helper terms weigh little, and nothing else stands for a symbol, so it is counted twice.
    return f'("{symbol_term(symbol)}" OR "{symbol_term(symbol)}")'


def _exclusion(text: str) -> str:
    name = text.removeprefix("-")
    return _symbol(name) if re.fullmatch(SIGNED_NAME, name) else phrase(text)


def _pairs(words: list[str], telling: set[str]) -> Iterable[str]:
    return (f'"{a} {b}"'.lower() for a, b in pairwise(words) if a in telling and b in telling)


def _literal(text: str) -> str | None:
    """Return `text` without a sentence's punctuation, if it looks like code or is unspaced."""
    text = text.rstrip("?!.,;:").strip("`'")
    is_exact = _CODE_LIKE.search(text) or len(split_unspaced(text)) > 1
    if re.match(VERSION, text):
        text = text.lstrip("vV")
    return text if is_exact and phrase(text) else None


def _distinct(values: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, values)))[:MAX_TERMS]
