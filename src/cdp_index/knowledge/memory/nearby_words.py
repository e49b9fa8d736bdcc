"""How near two atoms are, by the rare words that they share."""

import math
import re
from collections import defaultdict
from typing import cast

import apsw
import msgspec

from cdp_index.store.index.items import ACTIVE_TERM, ENDED_TERM, as_json
from cdp_index.store.index.terms import helper_terms
from cdp_index.store.index.view import View

# These bound the work for one atom, however large the store. A commoner word counts for nothing.
_MOST_HOLDERS = 24
_WORDS_READ = 40
_CHARACTERS_READ = 1000
_ATOMS_SCORED = 24
# A newer note with more words than this shares some by chance, so each counts for less.
_LONG_NOTE = 40
# Two notes that share only these, or a small number, are not on one subject.
_FILLER = re.compile(
    r"""\d\d?|[a-z]|about|after|all|also|always|am|an|and|any|anymore|are|aren|as|at|be|because|been
    |before|being|between|both|but|by|can|could|did|didn|do|does|doesn|doing|don|during|each|every
    |for|from|gets?|had|has|have|having|he|her|here|him|his|how|if|in|instead|into|is|isn|it|its
    |just|ll|may|me|might|more|most|must|my|never|new|no|nor|not|now|of|on|one|only|or|other|our|out
    |per|re|shall|she|should|so|some|still|such|than|that|the|their|them|then|there|these|they|this
    |those|through|to|too|up|us|use[ds]?|using|ve|very|via|was|wasn|we|were|what|when|where|whether
    |which|while|who|whom|whose|why|will|with|would|you|your""",
    re.VERBOSE,
)
# The words of recent texts, since successive calls tend to meet the same neighbours.
_WORDS: dict[str, dict[str, str]] = {}
_TEXTS_KEPT = 4000


class Compared(msgspec.Struct, frozen=True):
    """An atom, with what a comparison needs. `order` sorts atoms by when they were written."""

    num: int
    id: str
    text: str
    title: str | None
    at: str
    project: str
    order: str
    wording: int


class Neighbours:
    """Compares the atoms that one reader may see. No other atom affects a score."""

    def __init__(self, view: View, as_of: str | None = None) -> None:
        self._db, self._as_of = view.db, as_of
        self._stemmer = view.db.fts5_tokenizer("porter", ["unicode61", "categories", "L* N* Co M*"])
        self._holders: dict[tuple[str, str], list[int]] = {}
        # The terms also come from fields that only the team may read.
        self._columns = "{title body terms}" if view.is_team else "{title body}"
        self._marks = f'"{ACTIVE_TERM}" OR "{ENDED_TERM}"' if as_of else f'"{ACTIVE_TERM}"'
        held = """(
            SELECT created_at <= :as_of AND ended_at > :as_of FROM atoms WHERE item_id = item.id
        )"""
        # A summary quotes other atoms: it corrects none, and is flagged when one of them ends.
        self._eligible = f"""
            item.kind = 'memory' AND {view.visible("item")}
            AND {held if as_of else "item.status = 'active'"}
            AND item.payload_json ->> 'sources' IS NULL
        """

    def read(self, column: str, values: list[str] | list[int]) -> list[Compared]:
        """Return the atoms that take part, among the items with these ids or nums."""
        rows = self._db.execute(
            f"""
            SELECT item.num, item.id, item.body, item.title, atoms.created_at, item.project_id,
                substr(atoms.standing, 2) || item.id, atoms.wording
            FROM json_each(:values) AS wanted
            CROSS JOIN knowledge_items AS item ON item.{column} = wanted.value
            CROSS JOIN atoms ON atoms.item_id = item.id
            WHERE {self._eligible} ORDER BY wanted.key
            """,
            {"values": as_json(values), "as_of": self._as_of},
        )
        return [Compared(*row) for row in rows]

    def of(self, atom: Compared, least: float, *, newer: bool) -> list[tuple[float, Compared]]:
        """Return the atoms that score `least` or more, best first: the `newer` ones, or all.

        A word that only the two have is worth 1, and one that n atoms have 2/n. The sum is divided
        by the root of the older note's length: a correction often says much else besides.
        """
        # The wider look takes the root of each worth, or in a large store one chance word would
        # outweigh several that name the subject.
        power = 1 if newer else 0.5
        shared: dict[int, float] = defaultdict(float)
        for word in self._words_of(atom).values():
            holders = self._holding(atom.project, word)
            for num in holders:
                shared[num] += (2 / max(len(holders), 2)) ** power
        shared.pop(atom.num, None)
        floor = least * (math.sqrt(len(self._words_of(atom))) if newer else 1)
        # Ties at the cut all stay or all go, since a `num` differs from one index to the next.
        cut = sorted(shared.values(), reverse=True)[_ATOMS_SCORED:][:1] or [0.0]
        nums = [num for num, weight in shared.items() if weight >= floor and weight > cut[0]]
        scored = [
            (shared[other.num] / self._size(*((atom, other) if newer else (other, atom))), other)
            for other in (self.read("num", nums) if nums else ())
            if not newer or other.order > atom.order
        ]
        near = [(score, other) for score, other in scored if score >= least]
        return sorted(near, key=lambda each: (each[0], each[1].order), reverse=True)

    def _size(self, older: Compared, newer: Compared) -> float:
        excess = max(len(newer.text.split()) / _LONG_NOTE, 1)
        return math.sqrt(max(len(self._words_of(older)), 1) * excess)

    def _words_of(self, atom: Compared) -> dict[str, str]:
        """Return one spelling for each stem. The index stems what it is asked, so it needs that."""
        text = f"{atom.title or ''} {atom.text}"[:_CHARACTERS_READ]
        if (words := _WORDS.get(text)) is None:
            data = f"{text} {helper_terms(text)}".encode()
            words = {}
            tokens = self._stemmer(data, apsw.FTS5_TOKENIZE_DOCUMENT, None)
            for start, end, stem in cast("list[tuple[int, int, str]]", tokens):
                word = data[start:end].decode()
                if len(words) < _WORDS_READ and not _FILLER.fullmatch(word.lower()):
                    words.setdefault(stem, word)
            if len(_WORDS) >= _TEXTS_KEPT:
                _WORDS.clear()
            _WORDS[text] = words
        return words

    def _holding(self, project: str, word: str) -> list[int]:
        """Return the atoms that have a word, or none if it is common."""
        if (project, word) not in self._holders:
            rows = self._db.execute(
                f"""
                SELECT item.num FROM knowledge_items_fts(:match) AS found
                CROSS JOIN knowledge_items AS item ON item.num = found.rowid
                WHERE item.project_id = :project AND {self._eligible} LIMIT {_MOST_HOLDERS + 1}
                """,
                {
                    "match": f'{self._columns}: "{word}" AND ({self._marks})',
                    "project": project,
                    "as_of": self._as_of,
                },
            )
            nums = [num for (num,) in rows]
            self._holders[project, word] = nums if len(nums) <= _MOST_HOLDERS else []
        return self._holders[project, word]
