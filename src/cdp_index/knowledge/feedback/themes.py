"""Themes: groups of responses that say much the same, with their size, rating and trend."""

import math
import sys
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

import apsw
import msgspec

from cdp_index.knowledge.feedback.reading import RESPONSE_ROWS, Selection, check_limit
from cdp_index.store.index.items import as_json
from cdp_index.store.index.view import View
from cdp_index.store.records.text import shortened
from cdp_index.store.records.times import timestamp
from cdp_index.store.vectors.outbox import count_embedded, first_vectors

if TYPE_CHECKING:
    from cdp_index.knowledge.feedback.clusters import Matrix
    from cdp_index.store.vectors.facade import Vectors

# With a backlog up to this, `themes` embeds it first.
EMBED_AT_MOST = 500
# The least mean cosine between the members of a theme.
_LEAST_COSINE = {"semantic": 0.4, "lexical": 0.18}
# Without a model, a response is a vector over this many of the commonest stems.
_VOCABULARY = 2000
_READ_CHARACTERS = 500
_QUOTES = 3
_BATCH = 1000


class Quote(msgspec.Struct, frozen=True):
    """The start of a response that is typical of its theme."""

    id: str
    text: str


class Theme(msgspec.Struct, frozen=True, kw_only=True):
    """`earlier` and `later` count its responses in each half of the period."""

    label: str
    count: int
    mean_rating: float | None
    trend: Literal["rising", "falling", "steady"]
    earlier: int
    later: int
    quotes: list[Quote]


class Themes(msgspec.Struct, frozen=True, kw_only=True):
    """The largest themes among `total` written responses. `midpoint` halves their period."""

    themes: list[Theme]
    total: int
    ungrouped: int
    midpoint: str | None
    mode: Literal["semantic", "lexical"]
    stale: bool
    notice: str | None = None


class _Written(msgspec.Struct, gc=False):
    num: int
    at: str
    rating: int | None


class _Words:
    """Each response's stems, and how rare each stem is."""

    def __init__(self, db: apsw.Connection, texts: Iterable[str], common: Container[str]) -> None:
        split = db.fts5_tokenizer("porter", ["unicode61"])
        self.stems: list[tuple[str, ...]] = []
        self.spelling: dict[str, str] = {}
        for text in texts:
            data, stems = text.encode(), dict[str, None]()
            tokens: Any = split(data, apsw.FTS5_TOKENIZE_DOCUMENT, None)
            for start, end, stem, *_ in tokens:
                word = data[start:end].decode().lower()
                if len(word) > 2 and word not in common:
                    stems[sys.intern(stem)] = None
                    self.spelling.setdefault(stem, word)
            self.stems.append(tuple(stems))
        self.uses = Counter(stem for stems in self.stems for stem in stems)

    def rarity(self, stem: str) -> float:
        # Uncapped, the rare words of a large set would outweigh every shared one.
        return math.log(1 + min(len(self.stems) / self.uses[stem], 50))

    def label(self, members: Sequence[int]) -> str:
        uses = Counter(stem for member in members for stem in self.stems[member])
        best = sorted(uses, key=lambda stem: (-(uses[stem] ** 2) * self.rarity(stem), stem))[:3]
        return ", ".join(self.spelling[s] for s in best if uses[s] > 1 or s == best[0])

    def vectors(self) -> Callable[[int, int], "Matrix"]:
        import numpy as np

        shared = [stem for stem, uses in self.uses.most_common(_VOCABULARY) if uses > 1]
        columns = {stem: column for column, stem in enumerate(shared)}

        def rows(start: int, stop: int) -> "Matrix":
            matrix = np.zeros((len(self.stems[start:stop]), len(columns)), np.float32)
            for row, stems in enumerate(self.stems[start:stop]):
                length = math.hypot(*map(self.rarity, stems))
                for stem in stems:
                    if stem in columns:
                        matrix[row, columns[stem]] = self.rarity(stem) / length
            return matrix

        return rows


def find_themes(
    view: View, vectors: "Vectors", selection: Selection, limit: int, common: Container[str]
) -> Themes:
    """Group the responses that hold written text. `common` words say nothing of a subject."""
    from cdp_index.knowledge.feedback.clusters import cluster

    check_limit(limit)
    written = _written(view, selection)
    words = _Words(view.db, (text for _, text in _starts(view.db, written)), common)
    nums = [each.num for each in written]
    by_model = vectors.has_any(view.db) and count_embedded(view.db, nums) == len(nums)
    mode: Literal["semantic", "lexical"] = "semantic" if by_model else "lexical"
    rows = _stored_vectors(view.db, nums) if by_model else words.vectors()
    groups = cluster(len(written), rows, _LEAST_COSINE[mode]) if written else []
    groups.sort(key=lambda group: (-len(group), min(group)))
    midpoint = _midpoint([each.at for each in written]) if written else ""
    themes = []
    for group in groups[:limit]:
        members = [row for row, _ in sorted(group, key=lambda pair: (-pair[1], pair[0]))]
        theirs = [written[row] for row in members]
        themes.append(_theme(view.db, words.label(members), theirs, midpoint))
    return Themes(
        themes=themes,
        total=len(written),
        ungrouped=len(written) - sum(map(len, groups)),
        midpoint=midpoint or None,
        mode=mode,
        stale=view.stale,
        notice=None
        if by_model or not written
        else "Grouped by shared words. After `cdp-index build`, themes go by meaning.",
    )


def _written(view: View, selection: Selection) -> list[_Written]:
    # Ids are hashes, so their order is a fair shuffle that every clone agrees on.
    rows = view.db.execute(
        f"""
        SELECT item.num, submitted_at, rating
        FROM {RESPONSE_ROWS}
        WHERE {selection.where(view)} AND EXISTS (
            SELECT 1 FROM feedback_answers
            WHERE feedback_item_id = item.id AND answer_type = 'text' AND answer_text != ''
        )
        ORDER BY item.id
        """,
        selection.params,
    )
    return [_Written(*row) for row in rows]


def _starts(db: apsw.Connection, written: Sequence[_Written]) -> Iterator[tuple[str, str]]:
    """Yield each response's id and the start of its text, of which only a batch is ever held."""
    for start in range(0, len(written), _BATCH):
        rows: list[Any] = db.execute(
            "SELECT item.id, substr(body, 1, :length) FROM json_each(:nums) AS wanted"
            " CROSS JOIN knowledge_items AS item ON item.num = wanted.value ORDER BY wanted.key",
            {
                "nums": as_json([each.num for each in written[start : start + _BATCH]]),
                "length": _READ_CHARACTERS,
            },
        ).fetchall()
        yield from rows


def _stored_vectors(db: apsw.Connection, nums: Sequence[int]) -> Callable[[int, int], "Matrix"]:
    import numpy as np

    def rows(start: int, stop: int) -> "Matrix":
        found = first_vectors(db, nums[start:stop])
        matrix = np.stack([np.frombuffer(vector, "<f2") for vector in found])
        # A damaged vector then matches nothing, until `doctor --fix` replaces it.
        return np.nan_to_num(matrix.astype(np.float32), posinf=0, neginf=0)

    return rows


def _midpoint(times: Sequence[str]) -> str:
    first, last = datetime.fromisoformat(min(times)), datetime.fromisoformat(max(times))
    return timestamp(first + (last - first) / 2)


def _theme(db: apsw.Connection, label: str, members: Sequence[_Written], midpoint: str) -> Theme:
    ratings = [each.rating for each in members if each.rating]
    earlier = sum(each.at < midpoint for each in members)
    later = sum(each.at > midpoint for each in members)
    # Two standard deviations of an even split.
    is_clear = abs(later - earlier) >= 2 * math.sqrt(len(members))
    quotes: dict[str, Quote] = {}
    for item_id, start in _starts(db, members):
        text = " ".join(start.split())
        quotes.setdefault(text.lower(), Quote(item_id, shortened(text, 240)))
        if len(quotes) == _QUOTES:
            break
    return Theme(
        label=label or next(iter(quotes))[:40],
        count=len(members),
        mean_rating=round(sum(ratings) / len(ratings), 2) if ratings else None,
        trend="steady" if not is_clear else "rising" if later > earlier else "falling",
        earlier=earlier,
        later=len(members) - earlier,
        quotes=list(quotes.values()),
    )
