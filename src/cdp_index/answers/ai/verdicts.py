"""`memory conflicts --assist`: verdicts for a person to accept. None is stored."""

from collections.abc import Sequence

import msgspec

from cdp_index.answers.ai.chat import TEXT, ChatModel, consult, one_of, record
from cdp_index.answers.ai.quotes import Span, excerpts
from cdp_index.errors import ModelError, ModelOutageError
from cdp_index.knowledge.memory.atoms import Atom, read_atoms
from cdp_index.knowledge.memory.disputes import open_disputes
from cdp_index.knowledge.memory.remember import settle_command
from cdp_index.store.index.access import Access
from cdp_index.store.index.items import as_json

_TASK = (
    "These recorded statements seem to disagree. Give the number of the one to keep, a quote "
    "from it, a short reason, and a verdict: replace if it makes the others out of date, "
    "both-hold if all can be true at once, or unsure."
)


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    """A proposal for the dispute that atom `id` leads. `settle` is the command that accepts it."""

    id: str
    verdict: str
    reason: str
    keep: str | None = None
    quote: str | None = None
    settle: str | None = None
    model: str
    provenance: str = "inferred"


class _Reply(msgspec.Struct, frozen=True):
    keep: str
    quote: str
    reason: str
    verdict: str


def propose_all(access: Access, model: ChatModel, limit: int, room: int) -> list[Verdict]:
    """Judge the newest disputes, as far as `access` may see them."""
    disputes = access.read(
        lambda view: [
            read_atoms(view, [side.id for side in sides]) for sides in open_disputes(view)[:limit]
        ]
    )
    return [_propose(model, sides, room) for sides in disputes]


def _propose(model: ChatModel, sides: Sequence[Atom], room: int) -> Verdict:
    """Judge one dispute. A reply that cannot be used gives the verdict `unsure`."""
    texts = excerpts([atom.text for atom in sides], room)
    listed = {
        str(number): {"text": text, "recorded": atom.at, "how": atom.provenance}
        for number, (atom, text) in enumerate(zip(sides, texts, strict=True), 1)
    }
    verdicts = one_of(("replace", "both-hold", "unsure"))
    schema = record(keep=one_of(list(listed)), quote=TEXT, reason=TEXT, verdict=verdicts)

    def unsure(reason: str) -> Verdict:
        return Verdict(id=sides[0].id, verdict="unsure", reason=reason, model=model.name)

    try:
        reply = consult(model, _TASK, as_json(listed), schema, _Reply)
    except ModelOutageError:
        raise
    except ModelError as error:
        return unsure(error.message)
    if reply.verdict == "unsure":
        return unsure(reply.reason)
    quote = Span(listed[reply.keep]["text"], 1).quoted(reply.quote)
    if quote is None:
        return unsure("The model's quote is not in the atom.")
    keep = sides[int(reply.keep) - 1].id
    # The others are named, since the dispute may have sides that the model was not shown.
    others = " ".join(atom.id for atom in sides if atom.id != keep)
    return Verdict(
        id=sides[0].id,
        verdict=reply.verdict,
        reason=reply.reason,
        keep=keep,
        quote=quote.text,
        settle=f"{settle_command(keep)} {others}" + " --both-hold" * (reply.verdict == "both-hold"),
        model=model.name,
    )
