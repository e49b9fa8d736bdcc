"""The `ai` set, which calls the repository's configured model."""

from typing import Annotated

import msgspec
from msgspec import Meta

from cdp_index.api import KnowledgeBase
from cdp_index.interfaces.mcp.tool import Arguments, tool

_DOCUMENTS_SHOWN = 20


class Question(Arguments, frozen=True):
    question: str


class Documents(Arguments, frozen=True):
    paths: Annotated[tuple[str, ...], Meta(description="Files or folders; else all")] = ()
    limit: Annotated[int, Meta(ge=0, le=50, description="Documents to read in this call")] = 5


class Text(Arguments, frozen=True):
    text: str
    visibility: str = "internal"
    dry_run: bool = False


class Tag(Arguments, frozen=True):
    tag: str


@tool(Question, open_world=True)
def ask(kb: KnowledgeBase, given: Question) -> object:
    """Have the project's model answer from its knowledge, with checked quotes, or decline."""
    return kb.ai.ask(given.question)


@tool(Documents, writes=True, open_world=True)
def extract(kb: KnowledgeBase, given: Documents) -> object:
    """Infer graph entities and relationships from new or changed documents. Call again while
    `pending` is above 0.
    """
    done = kb.ai.extract(given.paths, limit=given.limit)
    left = [each for each in done.documents if each.status in ("pending", "failed")]
    pending = sum(each.status == "pending" for each in left)
    return msgspec.structs.asdict(done) | {"documents": left[:_DOCUMENTS_SHOWN], "pending": pending}


@tool(Text, writes=True, open_world=True)
def extract_text(kb: KnowledgeBase, given: Text) -> object:
    """Infer graph entities and relationships from a text, and record them."""
    return kb.ai.extract_text(given.text, visibility=given.visibility, dry_run=given.dry_run)


@tool(Text, writes=True, open_world=True)
def ingest_text(kb: KnowledgeBase, given: Text) -> object:
    """Turn raw notes into inferred memory atoms."""
    return kb.ai.ingest_text(given.text, visibility=given.visibility, dry_run=given.dry_run)


@tool(Arguments, open_world=True)
def verdicts(kb: KnowledgeBase, given: Arguments) -> object:
    """Propose verdicts on disputed memory, for a person to accept. Nothing is stored."""
    return {"verdicts": kb.ai.verdicts()}


@tool(Tag, writes=True, open_world=True)
def synthesize(kb: KnowledgeBase, given: Tag) -> object:
    """Write an inferred, cited summary of the atoms with a tag."""
    return kb.ai.synthesize(given.tag)
