"""Which words of a response name a subject, and which responses have none."""

import math
import re
from collections import Counter
from collections.abc import Container, Iterable
from itertools import chain, filterfalse, pairwise
from typing import Any

import apsw

WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)*")
_PRAISE = """
    adore amazing awesome beautiful best better bravo brilliant cool enjoy enjoyable excellent
    excelente fabulous fantastic favorite favourite fine fun glad good goat great gud happy helpful
    impressed incredible like love lovely marvelous nice ok okay outstanding perfect pleased
    recommend satisfied satisfactory sensational exceptional phenomenal magnificent lov luv sweet
    super superb terrific thank thanks thx useful wonderful wow
"""
_ABUSE = """
    annoying awful bad boring crap crappy damn disappointed disappointing disgusting dumb
    frustrating fuck fucking garbage hate hell horrible idiot junk lame meh pathetic poor
    ridiculous rubbish shit shitty stupid suck terrible trash ugh useless waste worse worst
"""
_FILLER = """
    fix issue problem find found hand next new instead least less rather start
    man ya yeah yall oh omg god wish hope came comes coming went gets gave given gives made
    able absolutely actually again ago all almost already always another any anymore anyone
    anything app application apps around away back become bit bro come comment company completely
    day definitely done dont cant doesnt didnt wont isnt cannot else enough especially etc even
    ever every everyone everything experience extremely far feel first five get getting give go
    going gonna got guy guys hello help hey hi highly honestly however idk im ive job just keep
    kind know let life literally little lol long look lot lots made make many maybe much need
    never none nothing now off often once one only out over overall own people platform please
    pls plz pretty product put quite rate rating really right said same say see seem service
    simply since software someone something sometimes star still stuff sure take team
    tell thats thing think though time today tool totally truly try two until up ur use used user
    usually want way well whole without world wouldn year yes yet
"""
# A word in this share of all responses may be the product's name, or what it is.
_EVERYWHERE = 0.08
_FEW_WORDS = 3


class Words:
    """The stems of each response that has a subject. `rows` has those responses' places."""

    def __init__(self, db: apsw.Connection, texts: Iterable[str], common: Container[str]) -> None:
        self._split = db.fts5_tokenizer("porter", ["unicode61"])
        self._common = common
        self._praise = set(map(self._porter, _PRAISE.split()))
        self._opinions = self._praise | set(map(self._porter, _ABUSE.split()))
        self._filler = set(map(self._porter, _FILLER.split()))
        self._stems: dict[str, str] = {}
        said = [tuple(filter(None, dict.fromkeys(self.read(text)))) for text in texts]
        self.product = self._product_words(said)
        self.product |= _companions(said, self.product) - self._opinions
        empty = self._opinions | self.product
        subjects = [tuple(filterfalse(empty.__contains__, stems)) for stems in said]
        self.rows = [row for row, stems in enumerate(subjects) if stems]
        self.stems = [subjects[row] for row in self.rows]
        self.uses = Counter(chain.from_iterable(self.stems))
        self._judges = [not self._opinions.isdisjoint(said[row]) for row in self.rows]

    def is_verdict(self, place: int) -> bool:
        """Say whether a response that fits no theme is little but an opinion."""
        stems = self.stems[place]
        return self._judges[place] and len(stems) <= _FEW_WORDS

    def read(self, text: str) -> list[str]:
        """Return the stem of each word, which is empty for one that says nothing."""
        known = self._stems
        return [known[w] if w in known else self._learn(w) for w in WORD.findall(text.lower())]

    def rarity(self, stem: str) -> float:
        """Return how much it means that two responses share this stem."""
        # Uncapped, the rare words of a large set would outweigh every shared one.
        return math.log(1 + min(len(self.stems) / self.uses[stem], 50))

    def _learn(self, word: str) -> str:
        head, *ending = re.split("['’]", word)
        # "Sooo" and "goood" are drawn out for feeling.
        head = next(filter(self._is_known, _undrawn(head)), head)
        stem = self._porter(head)
        is_empty = len(head) < 2 or head in self._common or head.isdigit() or ending == ["t"]
        self._stems[word] = "" if is_empty or stem in self._filler else stem
        return self._stems[word]

    def _is_known(self, word: str) -> bool:
        stem = self._porter(word)
        return word in self._common or stem in self._opinions or stem in self._filler

    def _porter(self, word: str) -> str:
        tokens: Any = self._split(word.encode(), apsw.FTS5_TOKENIZE_DOCUMENT, None)
        return "".join(token[2] for token in tokens)

    def _product_words(self, said: list[tuple[str, ...]]) -> set[str]:
        """Find words that turn up on every subject, and that alone are only ever praised."""
        uses = Counter(chain.from_iterable(said))
        alone, praised = Counter[str](), Counter[str]()
        for stems in said:
            rest = [*filterfalse(self._opinions.__contains__, stems)]
            if len(rest) == 1:
                alone[rest[0]] += 1
                praised[rest[0]] += not self._praise.isdisjoint(stems)
        return {
            stem
            for stem, count in praised.items()
            if uses[stem] >= _EVERYWHERE * len(said)
            and max(3, 0.6 * alone[stem]) <= count < uses[stem] / 2
        }


def _companions(said: list[tuple[str, ...]], product: set[str]) -> set[str]:
    """Find what everyone does with the product, as `listen` goes with `music`."""
    if not product:
        return set()
    uses = Counter(chain.from_iterable(said))
    beside = Counter(
        stem
        for stems in said
        for stem in {w for pair in pairwise(stems) if not product.isdisjoint(pair) for w in pair}
    )
    least = _EVERYWHERE / 2 * len(said)
    return {stem for stem, count in beside.items() if count >= max(least, 0.6 * uses[stem])}


def _undrawn(word: str) -> list[str]:
    if not re.search(r"(.)\1\1", word):
        return []
    return [re.sub(r"(.)\1{2,}", kept, word) for kept in (r"\1\1", r"\1")]
