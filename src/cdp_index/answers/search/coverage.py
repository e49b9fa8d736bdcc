"""How much of a query an item holds, with rare words counting for more.

BM25 scores from different full-text tables cannot be compared. These measures can, since a word
has one weight for all of them.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any
from weakref import WeakSet

import apsw

from cdp_index.answers.search.bounds import Holders, count_holders
from cdp_index.answers.search.query import Query
from cdp_index.store.index.items import as_json
from cdp_index.store.index.kinds import NOTE_WORDS, WordIndex

# With fewer passages and commits than this, a word's absence says little.
_BROAD = 300
# BM25's k1 and b, and the words in a usual passage. The first mention counts for most.
_SATURATION = 0.8
_LENGTH_EFFECT = 0.4
_USUAL_WORDS = 120
# What a mention outside the passage counts for, before it is spread over the item's length.
_ELSEWHERE = 0.5

_counting: "WeakSet[apsw.Connection]" = WeakSet()


class Coverage:
    """The words of one query, weighed over the full-text tables in `indexes`."""

    def __init__(self, db: apsw.Connection, query: Query, indexes: Sequence[WordIndex]) -> None:
        self._db, self._query, self._indexes = db, query, indexes
        self._counted: dict[str, Holders] = {}

    @cached_property
    def is_broad(self) -> bool:
        """Whether code or history is searched too, and there is plenty of text."""
        return any(each != NOTE_WORDS for each in self._indexes) and self._everywhere[0] >= _BROAD

    def share(self, words: WordIndex, num: int, ordinal: int | None) -> float:
        """Return the share that an item holds. A word outside passage `ordinal` counts for half."""
        is_record = words == NOTE_WORDS and ordinal is None
        is_local = is_record or (words == NOTE_WORDS and not self.is_broad)
        weights = _weights(*(self._among_notes if is_local else self._everywhere))
        passages = words.passages or NOTE_WORDS.passages
        rows = self._db.execute(
            f"""
            SELECT EXISTS (
                SELECT 1 FROM {words.items} WHERE {words.items} MATCH value AND rowid = :num
            ), :ordinal IS NULL OR EXISTS (
                SELECT 1 FROM {passages} WHERE {passages} MATCH value
                AND rowid = (SELECT num FROM passages WHERE item_num = :num AND ordinal = :ordinal)
            )
            FROM json_each(:terms) ORDER BY key
            """,
            {"terms": as_json(self._query.terms), "num": num, "ordinal": ordinal},
        )
        return sum(
            weight * in_item * (1 + in_passage) / 2
            for weight, (in_item, in_passage) in zip(weights, list(rows), strict=True)
        )

    def known_share(self) -> float:
        """Return the share that any item holds, or 0 if the query names what none mentions."""
        size, holders = self._everywhere
        words = zip(self._query.words, holders, strict=False)
        text = self._query.text
        # A capital that opens the query, or one among many, does not make a name.
        if not (text.isupper() or text.istitle()) and any(
            not count and word != word.lower() and not (text.startswith(word) and word.istitle())
            for word, count in words
        ):
            return 0.0
        return sum(w for w, count in zip(_weights(size, holders), holders, strict=True) if count)

    def fits(self, words: WordIndex, best: Mapping[int, int | None]) -> dict[int, float]:
        """Score items from 0 to 1, given each one's num and the ordinal of its best passage."""
        rows = self._db.execute(
            """
            SELECT item_num, num FROM json_each(:best) AS best
            CROSS JOIN passages ON item_num = CAST(best.key AS INTEGER) AND ordinal = best.value
            """,
            {"best": as_json(best)},
        )
        passage_of: dict[int, int] = dict(rows)
        fits = dict.fromkeys(best, 0.0)
        for term, weight in zip(self._query.terms, _weights(*self._everywhere), strict=True):
            in_passages = self._mentions(words.passages, term, list(passage_of.values()))
            for num, (length, counts) in self._mentions(words.items, term, list(best)).items():
                title, body, keywords, helpers = counts
                if num in passage_of:
                    own, near = in_passages.get(passage_of[num], (_USUAL_WORDS, [0, 0, 0]))
                    spread = math.sqrt(max(1, length / _USUAL_WORDS))
                    count = near[0] + near[1] + near[2] / 2 + bool(title or keywords)
                    count += _ELSEWHERE * max(0, sum(counts) - sum(near)) / spread
                else:
                    own, count = length, title + body + (keywords + helpers) / 2
                damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * own / _USUAL_WORDS)
                fits[num] += weight * count / (count + damping)
        return fits

    @cached_property
    def _among_notes(self) -> tuple[int, list[int]]:
        return self.holders(NOTE_WORDS.items)

    @cached_property
    def _everywhere(self) -> tuple[int, list[int]]:
        """Count passages where there are any, so that a long file counts for what it holds."""
        counted = [self.holders(each.passages or each.items) for each in self._indexes]
        # Records have no passages, and a file's name is in none.
        counted.append((0, [min(count, 1) for count in self._among_notes[1]]))
        sizes, holders = zip(*counted, strict=True)
        return sum(sizes), [sum(counts) for counts in zip(*holders, strict=True)]

    def holders(self, table: str) -> Holders:
        """Count the rows of a full-text table, and those that hold each word."""
        if table not in self._counted:
            self._counted[table] = count_holders(self._db, table, self._query.terms)
        return self._counted[table]

    def _mentions(
        self, table: str | None, term: str, nums: list[int]
    ) -> dict[int, tuple[int, list[int]]]:
        """Return the length of each row that holds `term`, and its mentions in each column."""
        if not table or not nums:
            return {}
        if self._db not in _counting:
            self._db.register_fts5_function("mentions", _count_mentions)
            _counting.add(self._db)
        rows: Any = self._db.execute(
            f"""
            SELECT rowid, mentions({table}) FROM {table}
            WHERE {table} MATCH :term AND +rowid IN (SELECT value FROM json_each(:nums))
            """,
            {"term": term, "nums": as_json(nums)},
        )
        numbers = {num: list(map(int, text.split())) for num, text in rows}
        return {num: (length, counts) for num, (length, *counts) in numbers.items()}


def _count_mentions(row: apsw.FTS5ExtensionApi, /, *_: object) -> str:
    """Spell a row's length and its counts by column as text, which is all that SQL can return."""
    phrases = [row.phrase_locations(number) for number in range(row.phrase_count)]
    counts = (sum(map(len, column)) for column in zip(*phrases, strict=True))
    return " ".join(map(str, (row.column_size(), *counts)))


def _weights(size: int, holders: Sequence[int]) -> list[float]:
    """Return each word's rarity, as a share of the query's."""
    rarities = [math.log(1 + (size + 1) / (count + 1)) for count in holders]
    return [rarity / sum(rarities) for rarity in rarities]
