"""`ask`: an answer made only of statements whose quotes are in the retrieved text."""

from collections.abc import Callable, Sequence

import msgspec

from cdp_index.answers.ai.chat import TEXT, ChatModel, consult, one_of, record, several
from cdp_index.answers.ai.quotes import Span
from cdp_index.answers.search.results import Hit, SearchResult
from cdp_index.answers.workspace.peers import Peers
from cdp_index.knowledge.graph.inferred import is_inferred_record
from cdp_index.knowledge.memory.atoms import present_provenance, read_atoms
from cdp_index.store.index.items import as_json
from cdp_index.store.index.kinds import kind_of
from cdp_index.store.index.view import View
from cdp_index.store.records.secrets import masked

_MAX_STATEMENTS = 5
_TASK = (
    "Answer the question from the sources alone, in as few statements as it needs. "
    "For each statement, give the number of its source, a quote from that source which "
    "shows it, and its text as a sentence in the source's language. "
    "If sources disagree, give both sides. "
    "If they do not hold the answer, give no statements."
)


class AnswerCitation(msgspec.Struct, frozen=True, kw_only=True):
    """The words behind a statement. `text` has `[number]` after that statement."""

    number: int
    id: str
    kind: str
    quote: str
    path: str | None
    line: int | None
    status: str
    freshness: str
    disputed: bool
    # The source is itself a model's guess, which nobody has confirmed.
    inferred: bool
    owner: str | None = None


class Answer(msgspec.Struct, frozen=True, kw_only=True):
    """A model's answer, or the reason for giving none."""

    answered: bool
    text: str | None = None
    citations: list[AnswerCitation] = []
    reason: str | None = None
    # The statements that were left out, because their quotes were not in their sources.
    rejected: int = 0
    # None if no model was called.
    model: str | None = None
    provenance: str = "inferred"


class Statement(msgspec.Struct, frozen=True):
    """A model's sentence, and the quote from source number `source` that it rests on."""

    source: str
    quote: str
    text: str


class _Reply(msgspec.Struct, frozen=True):
    statements: list[Statement]


def cited_statements(
    model: ChatModel, task: str, subject: str, sources: Sequence[Span], most: int
) -> tuple[list[tuple[str, int, Span]], int]:
    """Return each supported statement with its source's index and quote, and how many failed."""
    numbers = [str(number) for number in range(1, len(sources) + 1)]
    schema = record(statements=several(record(source=one_of(numbers), quote=TEXT, text=TEXT), most))
    # JSON keeps a source's text from posing as another source, or as the question.
    listed = {number: source.text for number, source in zip(numbers, sources, strict=True)}
    data = as_json({"sources": listed, "question": subject})
    kept, rejected = [], 0
    for statement in dict.fromkeys(consult(model, task, data, schema, _Reply).statements):
        index, text = int(statement.source) - 1, " ".join(statement.text.split())
        quote = sources[index].quoted(statement.quote)
        if text and quote and sources[index].backs(text, quote):
            kept.append((text, index, quote))
        else:
            rejected += 1
    return kept, rejected


def answer(
    model: ChatModel, question: str, found: SearchResult, room: int, inferred: Callable[[Hit], bool]
) -> Answer:
    """Answer from the best hits that fit in `room` characters."""
    if not found.confident or not found.hits:
        return Answer(answered=False, reason="Nothing that the model may read matches well enough.")
    hits = _sources(found.hits, room)
    sources = [Span(masked(hit.text), hit.line or 1) for hit in hits]
    kept, rejected = cited_statements(model, _TASK, masked(question), sources, _MAX_STATEMENTS)
    if not kept:
        reason = "The model found no answer in the sources."
        if rejected:
            reason = "The sources do not back what the model said."
        return Answer(answered=False, reason=reason, rejected=rejected, model=model.name)
    return Answer(
        answered=True,
        text=" ".join(f"{text} [{number}]" for number, (text, _, _) in enumerate(kept, 1)),
        citations=[
            _citation(number, hits[index], quote, inferred(hits[index]))
            for number, (_, index, quote) in enumerate(kept, 1)
        ],
        rejected=rejected,
        model=model.name,
    )


def is_inferred(view: View, peers: Peers, hit: Hit) -> bool:
    """Say whether a hit is an atom or a part of the graph that only a model vouches for."""
    if kind_of(hit.kind).is_statement:
        atoms = [peers.atom(hit)] if hit.owner else read_atoms(view, [hit.id])
        return any(atom and present_provenance(atom) == "inferred" for atom in atoms)
    return is_inferred_record(view, hit.id)


def _sources(hits: Sequence[Hit], room: int) -> list[Hit]:
    """Return the first hit and as many more as fit, each with every side of its dispute."""
    sources: list[Hit] = []
    for hit in hits:
        sides = [hit] + [
            msgspec.structs.replace(hit, id=side.id, text=side.text, path=None, line=None)
            for side in hit.conflicts
        ]
        room -= sum(len(side.text) for side in sides)
        if sources and room < 0:
            break
        sources += sides
    return sources


def _citation(number: int, hit: Hit, quote: Span, inferred: bool) -> AnswerCitation:
    return AnswerCitation(
        number=number,
        id=hit.id,
        kind=hit.kind,
        quote=quote.text,
        path=hit.path,
        line=quote.line if kind_of(hit.kind).is_prose else hit.line,
        status=hit.status,
        freshness=hit.freshness,
        disputed=bool(hit.conflicts),
        inferred=inferred,
        owner=hit.owner,
    )
