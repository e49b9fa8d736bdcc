"""Following the names that an atom introduces, for a question that spans several facts."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import msgspec

from cdp_index.answers.search.highlight import stems
from cdp_index.answers.search.lexical import literal_pattern
from cdp_index.answers.search.places import Place, atom_place
from cdp_index.answers.search.query import STOP_WORDS, Query, phrase
from cdp_index.answers.search.results import Filters, Via
from cdp_index.answers.search.scope import Scope, scope_of
from cdp_index.knowledge.graph.derived.leads import reached_from
from cdp_index.knowledge.graph.derived.mentioning import MENTIONS
from cdp_index.knowledge.memory.disputes import sides
from cdp_index.store.index.kinds import kinds_sql
from cdp_index.store.index.view import View

MAX_STEPS = 7
MAX_HOPS = 3
_NAMES_FOLLOWED = 4
_STEPS_PER_NAME = 4
# A name in more atoms than this says too little about any of them.
_MOST_HOLDERS = 200
_READ_CHARS = 500
# What a step keeps of its parent's score. The last three apply when the atom has none of the
# question's open words, only mentions the name, or holds it inside a longer name.
_STEP = 0.97
_UNASKED = 0.9
_MENTIONED = 0.6
_PARTIAL = 0.7
_WEAKEST = 0.4
_TOKEN = re.compile(r"\w+(?:(?!['’]s\b)[-./:'’]\w+)*|[^\w\s]")
_IDENTIFIER = re.compile(r"\w[_./:-]\w|[a-z][A-Z]|[A-Za-z]\d")
# Small words inside a proper name, as in "Bank of England".
_JOINERS = frozenset({"of", "the", "de", "du", "da", "van", "von"})
# A name that comes after one of these is not what the statement is about.
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|had|will|must|should|can)\b|[.;:] ")
_LONGEST_PLAIN_NAME = 3


class Step(msgspec.Struct, frozen=True, kw_only=True):
    """An atom on a chain. `open` has the stems of the question that the chain has not met."""

    id: str
    text: str
    score: float
    open: frozenset[str]
    via: Via | None = None


def with_chains(
    view: View, query: Query, filters: Filters, first: list[Place], rest: list[Place]
) -> list[Place]:
    """Merge the atoms that `first` leads to into `rest`, by score. None passes those of `first`."""
    if query.is_literal:
        return first + rest
    # Quoted words choose where a chain starts. Its later facts are about other things.
    scope = scope_of(view, filters, msgspec.structs.replace(query, required=()))
    starts = [each for each in first if each.candidate and each.candidate.kind.is_statement]
    known = {place.id: place for place in first + rest}
    # A dispute has its place already if the query picked out a side that does not lead it.
    behind = {side.id for place in first + rest for side in place.rivals.values()}
    for step in _follow(view, scope, query, starts, filters.as_of):
        if step.id in behind and step.id not in known:
            continue
        place = known.get(step.id) or atom_place(view, step.id, step.score, filters.as_of)
        place = known.setdefault(place.id, place)
        place.via = step.via
        if place not in first:
            place.score = max(place.score, step.score)
    later = sorted(list(known.values())[len(first) :], key=lambda place: -place.score)
    for place in later:
        place.score = min(place.score, first[-1].score)
    return first + later


def _follow(
    view: View, scope: Scope, query: Query, starts: Sequence[Place], as_of: str | None
) -> list[Step]:
    """Return the atoms that chains from `starts` reach, the best first."""
    asked = stems(" ".join(query.words))
    waiting = []
    for place in starts:
        text = view.db.execute(
            "SELECT concat_ws(char(10), title, body) FROM knowledge_items WHERE id = :id",
            {"id": place.id},
        ).get
        waiting.append(Step(id=place.id, text=text, score=place.score, open=asked - stems(text)))
    # One fact answers the whole question.
    if not waiting[0].open:
        return []
    least = _WEAKEST * starts[0].score
    reached: dict[str, Step] = {}
    followed: set[str] = set()
    steps: list[Step] = []
    while waiting and len(steps) < MAX_STEPS:
        step = min(waiting, key=lambda each: (-each.score, each.id))
        waiting = [each for each in waiting if each.id != step.id and each.score >= least]
        reached[step.id] = step
        if step.via:
            steps.append(step)
        if not step.open or (step.via and step.via.hops == MAX_HOPS):
            continue
        leads = [(name, name, each) for name, each in _introduced(scope, step, asked, followed)]
        for name, route, holders in [*leads, *_known(view, scope, step, asked, followed)]:
            waiting += [
                each
                for each in _steps(view, step, name, route, holders, as_of)
                if each.id not in reached and each.score >= least
            ]
    return steps


def _introduced(
    scope: Scope, step: Step, asked: frozenset[str], followed: set[str]
) -> Iterator[tuple[str, list[Any]]]:
    """Yield each new name in a step, with the other atoms that hold it."""
    for spellings in names_in(step.text[:_READ_CHARS])[:_NAMES_FOLLOWED]:
        for name in spellings:
            if name.lower() in followed or stems(name) - stems("of the") <= asked:
                break
            holders = scope.db.execute(
                f"""
                SELECT item.id, item.body FROM knowledge_items_fts
                CROSS JOIN knowledge_items AS item ON item.num = knowledge_items_fts.rowid
                WHERE knowledge_items_fts MATCH :match
                  AND item.kind IN {kinds_sql(lambda kind: kind.is_statement)}
                  AND item.id != :own AND {scope.where}
                ORDER BY knowledge_items_fts.rowid LIMIT {_MOST_HOLDERS + 1}
                """,
                {**scope.params, "match": phrase(name) or '""', "own": step.id},
            ).fetchall()
            if holders:
                followed.add(name.lower())
                if len(holders) <= _MOST_HOLDERS:
                    yield name, holders
                break


def _known(
    view: View, scope: Scope, step: Step, asked: frozenset[str], followed: set[str]
) -> Iterator[tuple[str, str, list[Any]]]:
    """Yield each name that the graph leads to from a step, the way there, and its atoms.

    Words alone find neither an entity's other names nor the entities related to it.
    """
    for entity, name, route in reached_from(view, step.id):
        if name.lower() in followed or stems(name) <= asked:
            continue
        followed.add(name.lower())
        holders = scope.db.execute(
            f"""
            SELECT item.id, item.body FROM {MENTIONS} AS mention
            CROSS JOIN knowledge_items AS item ON item.id = mention.item_id
            WHERE mention.entity = :entity
              AND item.kind IN {kinds_sql(lambda kind: kind.is_statement)}
              AND item.id != :own AND {scope.where} LIMIT {_MOST_HOLDERS + 1}
            """,
            {**scope.params, "entity": entity, "own": step.id},
        ).fetchall()
        if 0 < len(holders) <= _MOST_HOLDERS:
            yield name, route, holders


def _steps(
    view: View, parent: Step, name: str, route: str, holders: list[Any], as_of: str | None
) -> Iterator[Step]:
    """Yield the best steps that `name` leads to, each as the side that leads its dispute."""
    pattern = literal_pattern(name)
    via = Via(parent.id, route, parent.via.hops + 1 if parent.via else 1)

    def weigh(atom_id: str, text: str) -> Step | None:
        found = pattern.search(text, 0, _READ_CHARS)
        if found is None:
            return None
        met = parent.open & stems(text[:_READ_CHARS])
        score = parent.score * _STEP * (1 if met else _UNASKED)
        score *= 1 if is_about(text, *found.span()) else _MENTIONED
        score *= 1 if is_whole(text, *found.span()) else _PARTIAL
        return Step(id=atom_id, text=text, score=score, open=parent.open - met, via=via)

    weighed = filter(None, (weigh(*holder) for holder in holders))
    leaders: set[str] = set()
    for step in sorted(weighed, key=lambda each: (-each.score, each.id))[: 3 * _STEPS_PER_NAME]:
        found = sides(view, step.id, as_of)
        # A name that only an outdated side holds leads nowhere.
        leader = weigh(found[0].id, found[0].text) if found else step
        if leader and leader.id not in leaders and len(leaders) < _STEPS_PER_NAME:
            leaders.add(leader.id)
            yield leader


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
