"""`memory synthesize --assist`: a summary in a model's words, each sentence citing an atom."""

import msgspec

from cdp_index.answers.ai.answers import cited_statements
from cdp_index.answers.ai.chat import ChatModel
from cdp_index.answers.ai.quotes import Span, excerpts
from cdp_index.errors import ModelError
from cdp_index.knowledge.memory.remember import Remembered, remember
from cdp_index.knowledge.memory.tidying import summary_basis, summary_draft
from cdp_index.store.index.access import Access

_TASK = (
    "Summarise the sources in a few short statements, the most important first. For each, "
    "give the number of its source, a quote from that source which shows it, and its text."
)


def summarise(access: Access, model: ChatModel, tag: str, room: int) -> Remembered:
    """Write the summary, or nothing: one invented quote would leave a gap that no one sees."""
    basis = access.read(lambda view: summary_basis(view, tag))
    sources = [Span(text, 1) for text in excerpts([atom.text for atom in basis.atoms], room)]
    question = f"What holds about {basis.tag}?"
    kept, rejected = cited_statements(model, _TASK, question, sources, len(sources))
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
