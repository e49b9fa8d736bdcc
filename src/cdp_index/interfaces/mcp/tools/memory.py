"""`remember`, `revise` and `context`. No argument overrules the write checks."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from cdp_index.api import KnowledgeBase
from cdp_index.errors import RefusedError, UsageError
from cdp_index.interfaces.encoding import plain, to_json
from cdp_index.interfaces.mcp.tool import Arguments, keywords, tool
from cdp_index.knowledge.memory.events import AtomType, Provenance
from cdp_index.knowledge.memory.remember import Remembered
from cdp_index.store.records.audiences import parse_level, readable_by

_TAKES = {
    "edit": ("text",),
    "retire": ("reason",),
    "confirm": (),
    "resolve": ("others", "verdict"),
}


class Remember(Arguments, frozen=True):
    text: str
    title: str | None = None
    type: AtomType | None = None
    key: str | None = None
    supersedes: list[str] | None = None
    tags: list[str] | None = None
    evidence: list[str] | None = None
    reasoning: str | None = None
    alternatives: list[str] | None = None
    confidence: float | None = None
    provenance: Provenance | None = None
    visibility: str | None = None


class Revise(Arguments, frozen=True):
    id: str
    action: Literal["edit", "retire", "confirm", "resolve"]
    text: str | None = None
    reason: str | None = None
    others: list[str] | None = None
    verdict: Literal["replace", "both-hold"] | None = None


class Context(Arguments, frozen=True):
    task: str | None = None
    # With more, a reply could be cut to size, and would then lose its closing line.
    budget: Annotated[int, Meta(le=6000)] = 1500


@tool(Remember, writes=True)
def remember(kb: KnowledgeBase, given: Remember) -> object:
    """Record one lasting fact or decision. A reused key replaces its atom. evidence: paths, URLs.
    Settle any `similar` now.
    """
    require_writable(kb, given.visibility or "internal")
    return _with_settling_call(kb.memory.remember(**keywords(given)))


@tool(Revise, writes=True)
def revise(kb: KnowledgeBase, given: Revise) -> object:
    """Edit (text), retire (reason), confirm or resolve (others, verdict) an atom."""
    for name in ("text", "reason", "others", "verdict"):
        if getattr(given, name) and name not in _TAKES[given.action]:
            action = next(action for action, names in _TAKES.items() if name in names)
            raise UsageError(
                f"revise: `{name}` does not go with {given.action}.",
                f"Leave it out, or use the action {action}.",
            )
    match given.action:
        case "edit":
            return _with_settling_call(kb.memory.revise(given.id, given.text))
        case "retire":
            return kb.memory.retire(given.id, given.reason)
        case "confirm":
            return kb.memory.confirm(given.id)
        case "resolve":
            return kb.memory.resolve(given.id, given.others, given.verdict or "replace")


@tool(Context, terse=True)
def context(kb: KnowledgeBase, given: Context) -> object:
    """Constraints, knowledge and the files to start from, for a task or a whole pasted issue,
    in `budget` tokens. Call it first.
    """
    pack = kb.context(given.task, given.budget)
    content: dict[str, Any] = plain(pack)
    # The text holds every item and its source; repeating them would pass the budget.
    del content["items"]
    return content


def require_writable(kb: KnowledgeBase, visibility: str) -> None:
    """Refuse a write that this server could not read back."""
    if parse_level(visibility) not in (levels := readable_by(parse_level(kb.audience))):
        raise RefusedError(
            f"This server cannot write {parse_level(visibility)} records.",
            f"Set `visibility` to {' or '.join(levels)}, or ask the user to record it.",
        )


def _with_settling_call(wrote: Remembered) -> Remembered:
    def call(**more: object) -> str:
        return f"revise {to_json({'id': wrote.id, 'action': 'resolve', **more}).decode()}"

    judging = call(others=["SIMILAR_ID"], verdict="replace|both-hold")
    return msgspec.structs.replace(
        wrote, settle=wrote.settle and call(), settle_similar=wrote.settle_similar and judging
    )
