"""Reading a task, which may be a whole pasted issue. Nothing in it is search syntax."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec

from cdp_index.answers.search.highlight import stems
from cdp_index.answers.search.query import STOP_WORDS, parse_query, phrase, words_of
from cdp_index.errors import LimitError
from cdp_index.store.index.items import as_json
from cdp_index.store.index.kinds import CODE_WORDS, NOTE_WORDS, WordIndex
from cdp_index.store.index.terms import name_parts
from cdp_index.store.index.view import View
from cdp_index.store.records.text import well_formed

MAX_TASK_CHARS = 200_000
# A word of the title counts as one that the rest of the task repeats seven times.
_TITLE_WEIGHT = 3
# Logs and examples repeat their words.
_FENCED_WEIGHT = 0.5
# A longer first line is a paragraph, and only its start is the title.
_TITLE_CHARS = 200
_LONGEST_NAME = 80
# How many words are looked up, to learn which are rare.
_LOOKED_UP = 300
# A search asks that a hit holds a fair share of its words, so it cannot be given many.
_QUERY_WORDS = 12

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_UNSAID = re.compile(r"<!--(?:(?!<!--).)*?-->|https?://\S+", re.DOTALL)
_TEMPLATE_HEADING = re.compile(r"\s*(?:#+ |\*\*[^*]*\*\*:?\s*$)")
_SYNTAX = re.compile(r'["“”]|(?<![^\s"“”])-(?=[^\W\d_])')
_NAME = re.compile(r"[A-Za-z0-9_]+(?:-[A-Za-z0-9_]+)*")


class Word(msgspec.Struct, frozen=True):
    """A word or a name as the task has it, its FTS5 expression, and how much the task uses it."""

    text: str
    match: str
    weight: float


class TaskText(msgspec.Struct, frozen=True):
    """A task. Its `lines` are those that its author wrote, without links and template."""

    whole: str
    title: str
    lines: tuple[str, ...]
    # The most used first.
    words: tuple[Word, ...]
    # Those that the code has, the much used and rare ones first.
    code_words: tuple[Word, ...]
    # What to search for: a short task whole, or else its title and its most telling words.
    query: str


class _Holders(msgspec.Struct, frozen=True):
    """How many of some `items` hold each FTS5 expression."""

    items: int
    counts: Counter[str]


def read_task(view: View, text: str) -> TaskText:
    """Weigh the words of `text`, against it and against the repository."""
    if len(text) > MAX_TASK_CHARS:
        raise LimitError(
            f"The task has {len(text):,} characters; the limit is {MAX_TASK_CHARS:,}.",
            "Leave out its longest logs.",
        )
    text = unicodedata.normalize("NFC", well_formed(text)).replace("\0", " ")
    text = _COLOUR.sub("", text)
    lines = list(_written_lines(_UNSAID.sub(" ", text).strip() or text))
    title = lines[0][0][:_TITLE_CHARS] if lines else ""
    chunks: dict[str, float] = {}
    for line, weight in lines:
        for chunk in line.split():
            chunks[chunk] = chunks.get(chunk, 0) + weight
    words = _weigh(chunks, title)
    code = _holders(view, words, CODE_WORDS)
    if len(words) <= _QUERY_WORDS and len(text) <= 2 * _TITLE_CHARS:
        query = _SYNTAX.sub(" ", text)
    else:
        query = _query(title, _telling(words, code, _holders(view, words, NOTE_WORDS)))
    written = tuple(line for line, _ in lines)
    return TaskText(text, title, written, words, _telling(words, code), query)


def _holders(view: View, words: Sequence[Word], index: WordIndex) -> _Holders:
    rows = view.db.execute(
        f"""
        SELECT value, (SELECT count(*) FROM {index.items} WHERE {index.items} MATCH value)
        FROM json_each(:matches)
        """,
        {"matches": as_json([word.match for word in words])},
    )
    counts = Counter[str](dict(rows))
    return _Holders(view.db.execute(f"SELECT count(*) FROM {index.items}_docsize").get, counts)


def _telling(words: Sequence[Word], *holders: _Holders) -> tuple[Word, ...]:
    items = sum(each.items for each in holders)
    worth = {
        word: word.weight * math.log(1 + items / count)
        for word in words
        if (count := sum(each.counts[word.match] for each in holders))
    }
    return tuple(sorted(worth, key=lambda word: -worth[word]))


def _query(title: str, telling: Sequence[Word]) -> str:
    title = _SYNTAX.sub(" ", title)
    said, room = stems(title), _QUERY_WORDS - len(parse_query(title).words)
    more = [word.text for word in telling if word.text.isalnum() and not stems(word.text) <= said]
    return " ".join([title, *more[: max(room, _QUERY_WORDS // 4)]])


def _written_lines(text: str) -> Iterator[tuple[str, float]]:
    """Yield each line that says something, with the weight of its words."""
    is_fenced = has_title = False
    for line in filter(str.strip, text.splitlines()):
        if line.lstrip().startswith("```") and line.count("```") == 1:
            is_fenced = not is_fenced
        elif is_fenced or not has_title or not _TEMPLATE_HEADING.match(line):
            has_title = True
            yield line, _FENCED_WEIGHT if is_fenced else 1.0


def _weigh(chunks: dict[str, float], title: str) -> tuple[Word, ...]:
    uses: dict[frozenset[str], float] = {}
    spellings: dict[frozenset[str], str] = {}
    for chunk, count in chunks.items():
        for word in _words(chunk):
            spellings.setdefault(stem := stems(word), word)
            uses[stem] = uses.get(stem, 0) + count
    in_title = {stems(word) for chunk in title.split() for word in _words(chunk)}
    weights = {
        stem: _TITLE_WEIGHT + math.log2(max(count, 1)) if stem in in_title else math.log2(1 + count)
        for stem, count in uses.items()
        # Outside the title, numbers are mostly those of lines, versions and addresses.
        if stem in in_title or not spellings[stem][0].isdigit()
    }
    best = sorted(weights, key=lambda stem: -weights[stem])[:_LOOKED_UP]
    words = (Word(spellings[stem], phrase(spellings[stem]), weights[stem]) for stem in best)
    return tuple(word for word in words if word.match)


def _words(chunk: str) -> list[str]:
    """Return the names in a run of characters, and the words that those are made of."""
    words = [] if chunk.isascii() else words_of(chunk[:_TITLE_CHARS])
    for name in _NAME.findall(chunk) if chunk.isascii() else words[:]:
        if name.isascii() and len(name) <= _LONGEST_NAME:
            words += [name, *re.split("[-_]", name), *name_parts(name)]
    return [
        word
        for word in dict.fromkeys(words)
        if word.lower() not in STOP_WORDS and (word.strip("_")[1:] or not word.isascii())
    ]
