"""`skills`, `create_skill` and `run_skill`. No tool writes or approves a script."""

from typing import Annotated

from msgspec import Meta

from cdp_index.api import KnowledgeBase
from cdp_index.interfaces.mcp.tool import Arguments, tool


class Named(Arguments, frozen=True):
    name: Annotated[str | None, Meta(description="Omit to list all")] = None


class NewSkill(Arguments, frozen=True, kw_only=True):
    name: Annotated[str, Meta(description="lowercase-with-hyphens")]
    description: Annotated[str, Meta(description="What it does and when to use it")]
    text: Annotated[str, Meta(description="Instructions in Markdown")]


class Script(Arguments, frozen=True, kw_only=True):
    name: str
    script: Annotated[str | None, Meta(description="Needed if there are several")] = None
    arguments: tuple[str, ...] = ()
    timeout: Annotated[float, Meta(gt=0, le=600, description="Seconds")] = 50


@tool(Named)
def skills(kb: KnowledgeBase, given: Named) -> object:
    """List this repository's skills, or read one."""
    return kb.skills.list() if given.name is None else kb.skills.show(given.name)


@tool(NewSkill, writes=True)
def create_skill(kb: KnowledgeBase, given: NewSkill) -> object:
    """Save a procedure worth repeating as a skill."""
    return kb.skills.create(given.name, given.description, given.text)


@tool(Script, destructive=True, open_world=True)
def run_skill(kb: KnowledgeBase, given: Script) -> object:
    """Run a skill's script. If it is not approved, ask the user; never approve it yourself."""
    return kb.skills.run(given.name, given.script, given.arguments, given.timeout)
