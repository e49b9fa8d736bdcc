"""`work`. Approving a candidate is left to a person."""

from typing import Literal

from cdp_index.api import KnowledgeBase
from cdp_index.errors import UsageError
from cdp_index.interfaces.mcp.tool import Arguments, tool


class Work(Arguments, frozen=True):
    action: Literal["start", "checkpoint", "finish", "list", "handoff", "take", "park", "resume"]
    goal: str | None = None
    done: str | None = None
    next: str | None = None
    blocker: str | None = None
    key: str | None = None


@tool(Work, writes=True)
def work(kb: KnowledgeBase, given: Work) -> object:
    """Track this branch's task. Leave a handoff for the next session, or take it. Resume by key."""
    notes = {"done": given.done, "next": given.next, "blocker": given.blocker}
    if given.action in ("list", "take", "resume") and (given.goal or any(notes.values())):
        raise UsageError(f"work: {given.action} records no text.", "Use checkpoint for that.")
    match given.action:
        case "start":
            return kb.work.start(given.goal or "", **notes)
        case "checkpoint":
            return kb.work.checkpoint(given.key, goal=given.goal, **notes)
        case "finish":
            return kb.work.finish(given.key, goal=given.goal, **notes)
        case "park":
            return kb.work.park(given.key, goal=given.goal, **notes)
        case "resume":
            return kb.work.resume(given.key or "")
        case "handoff":
            return kb.work.handoff(given.goal, **notes)
        case "take":
            return {"handoff": kb.work.take()}
        case "list":
            return kb.work.list()
