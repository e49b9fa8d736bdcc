"""Answers and summaries, made only of statements whose quotes are in their sources."""

from collections.abc import Callable, Sequence

import msgspec

from cdp_index.answers.ai.chat import TEXT, ChatModel, consult, one_of, record, several
from cdp_index.answers.ai.quotes import Span, excerpts
from cdp_index.answers.search.results import Conflict, Hit, SearchResult, companions
from cdp_index.answers.workspace.peers import Peers
from cdp_index.errors import ModelError
from cdp_index.knowledge.graph.inferred import is_inferred_record
from cdp_index.knowledge.memory.atoms import present_provenance, read_atoms
from cdp_index.knowledge.memory.nearby import Note
from cdp_index.knowledge.memory.remember import Remembered, remember
from cdp_index.knowledge.memory.tidying import summary_basis, summary_draft
from cdp_index.store.index.access import Access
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
_SUMMARY_TASK = (
    "Summarise the sources in a few short statements, the most important first. For each, "
    "give the number of its source, a quote from that source which shows it, and its text."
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
    # Newer atoms on the source's subject, which may correct it.
    later: tuple[Note, ...] = ()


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
    """Return the first hit and as many more as fit, each with its rivals and later notes."""
    sources: list[Hit] = []
    ranked = {hit.id: hit for hit in hits}
    for hit in hits:
        others = [
            ranked.get(other.id) or _beside(hit, other, disputes)
            for other, disputes, _ in companions(hit)
        ]
        fresh = [each for each in (hit, *others) if all(each.id != old.id for old in sources)]
        room -= sum(len(each.text) for each in fresh)
        if sources and room < 0:
            break
        sources += fresh
    return sources


def _beside(hit: Hit, other: Conflict | Note, disputes: bool) -> Hit:
    """Return an atom that came with `hit` as a source of its own."""
    source = msgspec.structs.replace(
        hit, id=other.id, text=other.text, path=None, line=None, later=()
    )
    if disputes:
        return source
    return msgspec.structs.replace(source, status="active", freshness="fresh", conflicts=())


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
        later=hit.later,
    )


def summarise(access: Access, model: ChatModel, tag: str, room: int) -> Remembered:
    """Write the summary, or nothing: one invented quote would leave a gap that no one sees."""
    basis = access.read(lambda view: summary_basis(view, tag))
    sources = [Span(text, 1) for text in excerpts([atom.text for atom in basis.atoms], room)]
    question = f"What holds about {basis.tag}?"
    kept, rejected = cited_statements(model, _SUMMARY_TASK, question, sources, len(sources))
    if rejected or not kept:
        raise ModelError(
            f"The summary by {model.name} is not backed by quotes from the atoms.",
            "Nothing was written. Try again, or leave out --assist.",
        )
    draft = summary_draft(basis, [(text, basis.atoms[index]) for text, index, _ in kept])
    quotes = "".join(f"\n[{basis.atoms[index].id}] {quote.text}" for _, index, quote in kept)
    draft = msgspec.structs.replace(draft, reasoning=f"Inferred by {model.name} from:{quotes}")
    if unused := len(sources) - len({index for _, index, _ in kept}):
        # A reader must not take the summary for all that holds.
        draft = msgspec.structs.replace(draft, text=f"{draft.text}\nAtoms not covered: {unused}.")
    return access.write(lambda writer: remember(writer, access, draft, allow_sensitive=False))
