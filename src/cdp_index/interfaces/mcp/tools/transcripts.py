"""`transcripts`. Only a person turns them on or off."""

from typing import Annotated, Literal

from msgspec import Meta

from cdp_index.api import KnowledgeBase
from cdp_index.errors import UsageError
from cdp_index.interfaces.mcp.tool import Arguments, tool


class Said(Arguments, frozen=True):
    query: str | None = None
    reference: Annotated[str | None, Meta(description="A hit's, to read it in full")] = None
    limit: Annotated[int, Meta(ge=1, le=50)] = 10
    around: Annotated[int, Meta(ge=0, le=20, description="Messages on each side")] = 2
    host: Literal["claude-code", "codex", "gemini"] | None = None
    role: Literal["user", "assistant"] | None = None


@tool(Said)
def transcripts(kb: KnowledgeBase, given: Said) -> object:
    """Search what was said in this user's earlier agent sessions here. It is unreviewed talk,
    which may have been wrong.
    """
    if given.reference is not None:
        return kb.transcripts.show(given.reference, given.around)
    if given.query is None:
        raise UsageError("transcripts: nothing was asked.", "Give `query` or `reference`.")
    return kb.transcripts.search(given.query, given.limit, host=given.host, role=given.role)
