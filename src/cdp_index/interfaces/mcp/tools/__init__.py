"""Every tool, by set. `default` is always served, and `serve --tools` adds the others.

A set that is named for a stream, such as `feedback`, is also served where there is such data.
"""

from collections.abc import Container, Iterable

from cdp_index.errors import UsageError
from cdp_index.interfaces.mcp.tool import Tool
from cdp_index.interfaces.mcp.tools import (
    ai,
    analytics,
    collections,
    feedback,
    finding,
    graph,
    memory,
    skills,
    transcripts,
    work,
)

TOOL_SETS: dict[str, tuple[Tool, ...]] = {
    "default": (
        finding.search,
        finding.show,
        memory.context,
        finding.why,
        memory.remember,
        memory.revise,
        work.work,
    ),
    "feedback": (feedback.feedback,),
    "analytics": (analytics.analytics,),
    "collections": (
        collections.items,
        collections.edit_item,
        collections.fix,
        collections.check,
        collections.inspect,
    ),
    "graph": graph.TOOLS,
    "skills": (skills.skills, skills.create_skill, skills.run_skill),
    "transcripts": (transcripts.transcripts,),
    "ai": (ai.ask, ai.extract, ai.extract_text, ai.ingest_text, ai.verdicts, ai.synthesize),
}
_FOR_DATA = ("feedback", "analytics")


def select_tools(sets: Iterable[str] = (), streams: Container[str] = ()) -> list[Tool]:
    """Return the default tools, those for the data in `streams`, then those of `sets`."""
    tools: dict[str, Tool] = {}
    for name in ("default", *(each for each in _FOR_DATA if each in streams), *sets):
        if name not in TOOL_SETS:
            raise UsageError(
                f"There is no tool set {name!r}.", f"The sets are: {', '.join(TOOL_SETS)}."
            )
        tools |= {tool.name: tool for tool in TOOL_SETS[name]}
    return list(tools.values())


def reading_tools(sets: Iterable[str] = ()) -> list[Tool]:
    """Return the tools for an export, whose data may change while it is served."""
    tools = select_tools(sets, _FOR_DATA)
    if any(each in tools for each in (collections.items, skills.skills, transcripts.transcripts)):
        raise UsageError(
            "The collections, skills and transcripts tools read a working tree, not an export.",
            "Serve the repository, or leave that set out.",
        )
    if ai.ask in tools:
        raise UsageError(
            "The ai tools call your model, so they are not served from an export or to the public.",
            "Leave that set out.",
        )
    return [tool for tool in tools if not tool.writes]
