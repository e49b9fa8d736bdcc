"""Every tool, by set. `default` is always served, and `serve --tools` adds the others."""

from collections.abc import Iterable

from cdp_index.errors import UsageError
from cdp_index.interfaces.mcp.tool import Tool
from cdp_index.interfaces.mcp.tools import finding, memory

TOOL_SETS: dict[str, tuple[Tool, ...]] = {
    "default": (
        finding.search,
        finding.show,
        memory.context,
        memory.remember,
        memory.revise,
    ),
}


def select_tools(sets: Iterable[str] = ()) -> list[Tool]:
    """Return the default tools, then those of `sets`."""
    tools: dict[str, Tool] = {}
    for name in ("default", *sets):
        if name not in TOOL_SETS:
            raise UsageError(
                f"There is no tool set {name!r}.", f"The sets are: {', '.join(TOOL_SETS)}."
            )
        tools |= {tool.name: tool for tool in TOOL_SETS[name]}
    return list(tools.values())
