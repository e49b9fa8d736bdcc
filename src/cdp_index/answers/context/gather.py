"""What might go in a pack, the most useful first."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING

import msgspec

from cdp_index.answers.context.entries import Entry, atom_entry, passage_entry
from cdp_index.answers.context.tokens import count_tokens, cut_to
from cdp_index.answers.search import engine
from cdp_index.answers.search.fusion import is_confident
from cdp_index.answers.search.highlight import excerpt
from cdp_index.answers.search.hits import read_hit
from cdp_index.answers.search.places import atom_place
from cdp_index.answers.search.results import Filters, Hit
from cdp_index.knowledge.memory.atoms import read_atoms
from cdp_index.store.index.kinds import NOTE_WORDS, kind_of, kinds_where
from cdp_index.store.index.view import View

if TYPE_CHECKING:
    from cdp_index.answers.workspace.peers import Peers
    from cdp_index.store.vectors.facade import Vectors

_MATCHES = 30
_OUTDATED = ("superseded", "deprecated")
_LEAST_PASSAGE_TOKENS = 60
# Code and commits match by the hundred, and an agent can open them, so a few short ones will do.
_GLIMPSES_OF_A_KIND = 2
_GLIMPSES_SEARCHED = 10


class Section(msgspec.Struct, frozen=True):
    """Entries under a heading. `unread` more were past the limit on what is looked at."""

    heading: str
    entries: list[Entry]
    unread: int = 0
    notice: str | None = None


class Gatherer:
    """Reads sections in turn, and never offers a statement or a dispute twice."""

    def __init__(self, view: View, vectors: "Vectors | None", budget: int) -> None:
        self._view, self._vectors = view, vectors
        # No entry is under 20 tokens, so more than this could not be shown.
        self._most = min(budget // 20 + 1, 500)
        self._passage_tokens = max(budget // 4, _LEAST_PASSAGE_TOKENS)
        self._glimpse_tokens = max(budget // 12, _LEAST_PASSAGE_TOKENS)
        self._seen: set[str] = set()

    def of_type(self, heading: str, type: str, task: str | None = None) -> Section:
        """Return the active atoms of a type: those nearest to `task`, then the newest."""
        statements = kinds_where(lambda kind: kind.is_statement)
        # SQLite uses the index of active atoms for `=`, and not for `IN`.
        rows = self._view.db.execute(
            f"""
            SELECT item.id, count(*) OVER () FROM knowledge_items AS item
            WHERE ({" OR ".join(f"item.kind = {name!r}" for name in statements)})
              AND item.type = :type AND item.status = 'active' AND {self._view.in_scope("item")}
            ORDER BY item.occurred_at DESC, item.id LIMIT :most
            """,
            {"type": type, "most": self._most},
        ).fetchall()
        total = int(str(rows[0][1])) if rows else 0
        scores: dict[str, float] = {}
        if task and total > 1:
            nearest = self._search(task, Filters(kinds=statements, types=(type,)))
            scores = {hit.id: hit.score for hit in nearest}
        for atom_id, _ in rows:
            scores.setdefault(str(atom_id), 0.0)
        return Section(heading, self._atoms(scores), max(total - len(scores), 0))

    def matching(self, heading: str, task: str, peers: "Peers | None" = None) -> Section:
        """Return the atoms and passages that really match `task`, and the atoms they lead to."""
        entries: list[Entry] = []
        taken: set[str] = set()
        kinds = kinds_where(lambda kind: kind.is_searched and kind.words == NOTE_WORDS)
        found = (peers.search if peers else engine.search)(
            self._view, self._vectors, task, limit=_MATCHES, filters=Filters(kinds=kinds),
            explain=True,
        )  # fmt: skip
        for hit in found.hits:
            is_linked = hit.via is not None and hit.via.id in taken
            if hit.status in _OUTDATED or not (is_linked or _really_matches(hit.explanation or {})):
                continue
            taken.add(hit.id)
            if peers and hit.owner:
                entries += _peer_entries(peers, hit)
            elif kind_of(hit.kind).is_statement:
                entries += self._atoms({hit.id: hit.score}, as_found=True)
            else:
                entries.append(passage_entry(_trimmed(hit, task, self._passage_tokens)))
        return Section(heading, entries, notice=found.notice)

    def with_glimpses(self, section: Section, task: str) -> Section:
        """Let the best code and commits that match `task` take turns with a section's entries."""
        kinds = kinds_where(lambda kind: kind.is_searched and kind.words != NOTE_WORDS)
        found = engine.search(
            self._view, None, task, limit=_GLIMPSES_SEARCHED, mode="lexical",
            filters=Filters(kinds=kinds), explain=True,
        )  # fmt: skip
        glimpses: list[Entry] = []
        for hit in found.hits:
            taken = sum(entry.hit.kind == hit.kind for entry in glimpses)
            if taken < _GLIMPSES_OF_A_KIND and _really_matches(hit.explanation or {}):
                glimpses.append(passage_entry(_trimmed(hit, task, self._glimpse_tokens)))
        turns = zip_longest(section.entries, glimpses)
        return msgspec.structs.replace(section, entries=[e for turn in turns for e in turn if e])

    def _search(self, task: str, filters: Filters) -> Sequence[Hit]:
        return engine.search(self._view, self._vectors, task, limit=_MATCHES, filters=filters).hits

    def _atoms(self, scores: Mapping[str, float], *, as_found: bool = False) -> list[Entry]:
        """Write out each atom's dispute, behind its leader or the side that a search found."""
        entries = []
        for atom_id, score in scores.items():
            place = atom_place(self._view, atom_id, score)
            if as_found:
                place.show(self._view, atom_id)
            ids = {place.id, *(side.id for side in place.rivals.values())}
            if ids <= self._seen:
                continue
            self._seen |= ids
            hit = read_hit(self._view, place, longest=None)
            [atom] = read_atoms(self._view, [place.id])
            entries.append(atom_entry(hit, atom))
        return entries


def _trimmed(hit: Hit, task: str, tokens: int) -> Hit:
    """Cut a long passage down, from its best line on. An atom cut short could mislead."""
    hit = msgspec.structs.replace(hit, explanation=None)
    if count_tokens(hit.text) <= tokens:
        return hit
    skipped, _, spans = next(iter(excerpt(hit.text, task, 1)), (0, "", ()))
    rest = hit.text.split("\n", skipped)[-1]
    # In a paragraph that is one long line, the match may be far along it.
    lead = spans[0][0] - tokens if spans else 0
    rest = "…" + rest[lead:] if lead > 0 else rest
    text = cut_to(rest, tokens)
    hit = msgspec.structs.replace(hit, text=text if text == rest else text + "…")
    if hit.commit:
        return hit
    line = (hit.line or 1) + skipped
    return msgspec.structs.replace(hit, line=line, end_line=line + text.count("\n"))


def _peer_entries(peers: "Peers", hit: Hit) -> list[Entry]:
    if (atom := peers.atom(hit)) is None:
        return []
    whole = msgspec.structs.replace(hit, text=atom.text, explanation=None)
    return [atom_entry(whole, atom)]


def _really_matches(parts: Mapping[str, float]) -> bool:
    # Each entry costs tokens, so atoms too must meet the stricter bar of documents.
    return is_confident(parts.get("coverage", 0.0), parts.get("similarity"))
