"""Standing in for a word that no item holds: its other forms, its correction, or its completion.

A word that the repository merely lacks must stay missing, or a question with no answer would
look answered. With no dictionary to tell the two apart, only the likeliest slips are undone.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from string import ascii_lowercase
from typing import Any

import msgspec

from cdp_index.answers.search.query import (
    MAX_QUERY_CHARS,
    STOP_WORDS,
    Query,
    any_of,
    parse_query,
    phrase,
    words_of,
)
from cdp_index.store.index.items import as_json
from cdp_index.store.index.kinds import WORD_INDEXES
from cdp_index.store.index.terms import fold, split_unspaced
from cdp_index.store.index.view import View

# A longer query finds its answer without one word, and one with more gaps is about something else.
MOST_WORDS = 16
MOST_SLIPS = 2
MOST_STAND_INS = 5
ITEMS_READ = 20
# The shorter a word, the likelier that one letter makes it another word.
SHORTEST_WORD = 4
SHORTEST_WITH_SWAP = 5
SHORTEST_WITH_GAP = 7
SHORTEST_WITH_WRONG_LETTER = 9
LONGEST_WORD = 30
# Of German, Dutch, the Nordic and the Romance languages, Polish and Czech, in plain letters.
ENDINGS = frozenset(
    """
    a e i o u y n s ar as em en er es et ie om os ou ow ach ami ene ern ens ych ego emu arna erna
    """.split()  # noqa: SIM905
) | {""}
_KEYBOARD = "qwertyuiop asdfghjkl zxcvbnm"
# Unstressed, these sound alike: "seperate", "definately".
_VOWELS = "aei"


def respelled(view: View, query: Query) -> tuple[Query, str | None]:
    """Replace the words that are in no item the reader may see, and say what was replaced."""
    plain = [word for word in query.words if _is_plain(word, query)]
    if not plain or len(query.words) > MOST_WORDS:
        return query, None
    vocabulary = _Vocabulary(view)
    terms = dict(zip(query.words, query.terms, strict=False))
    held = vocabulary.held([terms[word] for word in plain])
    missing = [word for word in plain if terms[word] not in held]
    found = {
        word: stand_ins[:MOST_STAND_INS]
        for word in missing
        if (stand_ins := _stand_ins(vocabulary, query, word, len(missing)))
    }
    if not found:
        return query, None
    notices = (
        f'Nothing holds "{word}"; searched for {", ".join(others)} instead.'
        for word, others in found.items()
    )
    return _with(query, found), " ".join(notices)


def resembles(word: str, other: str, query: Query) -> bool:
    """Say whether `other` could stand in for `word` of `query`. Both are folded."""
    return (
        len(word) in range(SHORTEST_WORD, LONGEST_WORD + 1)
        and word[0] == other[:1]
        and (
            other in _slips(word)
            or (_may_inflect(word, query) and _is_form(word, other))
            or (_may_be_unfinished(word, query) and other.startswith(word))
        )
    )


def _is_plain(word: str, query: Query) -> bool:
    """Say whether `word` is an ordinary one: not quoted, and no identifier or part of one."""
    if not SHORTEST_WORD <= len(fold(word)) <= LONGEST_WORD or len(split_unspaced(word)) > 1:
        return False
    names = (each for each in query.literals if each.isascii() and " " not in each)
    exact = " ".join([*query.required, *names])
    is_identifier = word[1:] != word[1:].lower() or any(map(str.isdigit, word))
    return not is_identifier and word not in words_of(exact)


def _stand_ins(vocabulary: "_Vocabulary", query: Query, typed: str, missing: int) -> list[str]:
    word = fold(typed)
    if _may_inflect(word, query):
        near = vocabulary.starting(word[: max(len(word) - 4, _shortest_stem(word))])
        if forms := [each for each in near if _is_form(word, fold(each))]:
            return forms
    is_name = typed.istitle() and not query.text.startswith(typed)
    may_slip = missing <= MOST_SLIPS and not (is_name and len(word) < SHORTEST_WITH_WRONG_LETTER)
    if may_slip and (corrections := vocabulary.among(_slips(word))):
        return corrections[:1]
    return vocabulary.starting(word) if _may_be_unfinished(word, query) else []


def _may_inflect(word: str, query: Query) -> bool:
    # The tokenizer already knows the forms of English words.
    return not word.isascii() or len(STOP_WORDS.intersection(query.text.lower().split())) < 2


def _may_be_unfinished(word: str, query: Query) -> bool:
    # In a sentence, "boil" is not the start of "boilerplate".
    return len(query.text.split()) <= 2 and fold(query.text).endswith(word)


def _shortest_stem(word: str) -> int:
    return 5 if word.isascii() else 3 if len(word) < 6 else 4


def _is_form(word: str, other: str) -> bool:
    """Say whether two words are one stem with two endings."""
    stem = next(at for at in range(len(word), -1, -1) if word[:at] == other[:at])
    if stem < _shortest_stem(word):
        return False
    if not word.isascii():
        return max(len(word), len(other)) - stem <= min(stem - 2, 3)
    cuts = range(_shortest_stem(word), stem + 1)
    return any(word[cut:] in ENDINGS and other[cut:] in ENDINGS for cut in cuts)


@lru_cache(maxsize=64)
def _slips(word: str) -> frozenset[str]:
    """Return what may have been meant, if one key after the first went wrong."""
    meant = set()
    letters = ascii_lowercase if word.isascii() else _alphabet(word)
    for at in range(1, len(word)):
        start, letter, rest = word[:at], word[at], word[at + 1 :]
        if len(word) >= SHORTEST_WITH_SWAP:
            meant.add(start + rest[:1] + letter + rest[1:])
        if len(word) > SHORTEST_WITH_SWAP:
            meant.add(start + rest if letter == start[-1] else start + letter + letter + rest)
        if len(word) >= SHORTEST_WITH_GAP:
            meant.update(start + each + letter + rest for each in letters)
        if len(word) > SHORTEST_WITH_GAP and rest:
            meant.update(start + each + rest for each in _VOWELS if letter in _VOWELS)
        if len(word) >= SHORTEST_WITH_WRONG_LETTER and rest:
            meant.update(start + each + rest for each in ("", *_confused_with(letter, letters)))
    if len(word) >= SHORTEST_WITH_GAP:
        meant.update(word + each for each in letters)
    return frozenset(meant - {word})


def _alphabet(word: str) -> str:
    """Return the letters that Unicode lists among those of `word`."""
    codes = range(ord(min(word)), ord(max(word)) + 1)
    return fold("".join(filter(str.isalpha, map(chr, codes[-64:]))))


def _confused_with(letter: str, letters: str) -> str:
    if (at := _KEYBOARD.find(letter)) < 0:
        return letters
    alike = "cksz" if letter in "cksz" else ""
    return _KEYBOARD[max(at - 1, 0) : at + 2].strip() + alike


def _with(query: Query, found: dict[str, list[str]]) -> Query:
    """Return `query` with the first stand-ins in its text, and all of them in its terms."""
    text, terms = query.text, list(query.terms)
    for word, others in found.items():
        text = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", others[0], text)
        terms[query.words.index(word)] = any_of(map(phrase, others))
    words = tuple(found.get(word, [word])[0] for word in query.words)
    pairs = parse_query(text[:MAX_QUERY_CHARS]).pairs
    return msgspec.structs.replace(query, text=text, words=words, terms=tuple(terms), pairs=pairs)


class _Vocabulary:
    """The words of the items that one reader may see.

    The index holds only stems, so it finds the items, and the words are read from their text.
    """

    def __init__(self, view: View) -> None:
        self._view = view
        # An export from an earlier release has only the first.
        self._tables = [e.items for e in WORD_INDEXES if view.db.table_exists(None, e.items)]

    def held(self, terms: list[str]) -> set[str]:
        """Return the FTS5 expressions that some item matches."""
        held: set[str] = set()
        for table in self._tables:
            rows: Iterator[Any] = self._view.db.execute(
                f"""
                SELECT value FROM json_each(:terms) WHERE EXISTS (
                    SELECT 1 FROM {table}
                    CROSS JOIN knowledge_items AS item ON item.num = {table}.rowid
                    WHERE {table} MATCH value AND {self._view.in_scope("item")}
                )
                """,
                {"terms": as_json([term for term in terms if term not in held])},
            )
            held.update(term for (term,) in rows)
        return held

    def among(self, words: frozenset[str]) -> list[str]:
        """Return those of the folded `words` that are written somewhere, commonest first."""
        terms = sorted(self.held([f'"{word}"' for word in words if words_of(word) == [word]]))
        written = self._read(" OR ".join(terms), min(words)[0]) if terms else []
        return [word for word in written if fold(word) in words]

    def starting(self, start: str) -> list[str]:
        """Return the words that begin with the folded `start`, commonest first."""
        if words_of(start) != [start]:
            return []
        # The stem of "authentication" is shorter than "authentic".
        cuts = range(max(len(start) - 5, SHORTEST_WORD), len(start)) if start.isascii() else ()
        return self._read(any_of([f'"{start}"*', *(f'"{start[:cut]}"' for cut in cuts)]), start)

    def _read(self, match: str, start: str) -> list[str]:
        counts: Counter[str] = Counter()
        for table in self._tables:
            rows: Iterator[Any] = self._view.db.execute(
                f"""
                SELECT concat_ws(' ', title, keywords, body) FROM knowledge_items
                WHERE num IN (
                    SELECT item.num FROM {table}
                    CROSS JOIN knowledge_items AS item ON item.num = {table}.rowid
                    WHERE {table} MATCH :match AND {self._view.in_scope("item")}
                    ORDER BY item.id LIMIT :count
                )
                """,
                {"match": match, "count": ITEMS_READ},
            )
            for (text,) in rows:
                chunks = (each for each in set(text.lower().split()) if start in fold(each))
                counts.update({word for chunk in chunks for word in words_of(chunk)})
        words = [word for word in counts if fold(word).startswith(start)]
        return sorted(words, key=lambda word: (-counts[word], word))
