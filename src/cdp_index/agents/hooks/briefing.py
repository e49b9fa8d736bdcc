"""How a handoff and a task read at the start of a session."""

from cdp_index.agents.work.handoffs import Handoff
from cdp_index.agents.work.tasks import Task
from cdp_index.answers.context.entries import quote
from cdp_index.answers.context.tokens import count_tokens, cut_to

_HEADINGS = {
    "stated": "Handoff",
    "failed": "Handoff from a session that failed",
    "abandoned": "Handoff from a session that was abandoned",
}


def work_text(handoff: Handoff | None, task: Task | None, budget: int) -> str:
    """Write out where work stands. Only if it passes `budget` are the longest fields cut."""
    each = budget
    while count_tokens(text := _text(handoff, task, each)) > budget and each:
        each = each * 4 // 5
    return text


def _text(handoff: Handoff | None, task: Task | None, tokens: int) -> str:
    text, told = "", {}
    if handoff:
        told = _fields(handoff) | {"not committed": ", ".join(handoff.files)}
        text = f"## {_HEADINGS[handoff.reason]}, {handoff.created_at[:10]}\n{_lines(told, tokens)}"
    if task:
        fields = {name: value for name, value in _fields(task).items() if told.get(name) != value}
        text += f"## Active task {task.key}\n{_lines(fields, tokens)}"
    return text


def _fields(work: Handoff | Task) -> dict[str, str | None]:
    return {"goal": work.goal, "done": work.done, "next": work.next, "blocker": work.blocker}


def _lines(fields: dict[str, str | None], tokens: int) -> str:
    lines = []
    for name, value in fields.items():
        if value:
            kept = cut_to(value, tokens)
            lines.append(f"- {name}: {quote(kept if kept == value else kept + '…')}\n")
    return "".join(lines)
