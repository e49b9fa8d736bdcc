"""`search`, `show` and `why`."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from cdp_index.answers.search.highlight import excerpt
from cdp_index.api import KnowledgeBase
from cdp_index.interfaces.encoding import plain
from cdp_index.interfaces.mcp.tool import Arguments, keywords, tool
from cdp_index.store.index.kinds import kind_of

PAGE_BYTES = 16_000
LINES = 3
LINE_CHARS = 160


class Search(Arguments, frozen=True):
    query: str
    limit: Annotated[int, Meta(ge=1, le=50)] = 10
    mode: Literal["auto", "lexical", "semantic"] = "auto"
    kind: Annotated[str | None, Meta(description="document, code, commit, memory")] = None
    type: Annotated[str | None, Meta(description="e.g. decision")] = None
    tag: str | None = None
    status: str | None = None
    path: Annotated[str | None, Meta(description="Folder")] = None
    filter: Annotated[str | tuple[str, ...] | None, Meta(description="e.g. year>=1966")] = None
    as_of: Annotated[str | None, Meta(description="Memory as at this date")] = None
    since: Annotated[str | None, Meta(description="Date, or 30d")] = None
    until: str | None = None


class Show(Arguments, frozen=True):
    reference: Annotated[str, Meta(description="id, path or path:12-40")]


class Why(Arguments, frozen=True):
    reference: Annotated[str, Meta(description="path, path#symbol, path:line or symbol")]
    limit: Annotated[int, Meta(ge=1, le=50)] = 10


@tool(Why, terse=True)
def why(kb: KnowledgeBase, given: Why) -> object:
    """Why some code is as it is: decisions, comments, commits, documents, and files that change
    with it. Ask before changing it.
    """
    return kb.why(given.reference, given.limit)


@tool(Search, terse=True, abridge=lambda found, given: abridged(found, given.query))
def search(kb: KnowledgeBase, given: Search) -> object:
    """Search documents, code, commits and memory by question or keywords;
    "phrase" requires, -word excludes. confident=false: no good match.
    """
    return kb.search(**keywords(given))


@tool(Show, terse=True)
def show(kb: KnowledgeBase, given: Show) -> object:
    """Read any hit whole. To read on, pass the reply's `next`."""
    shown = kb.show(given.reference)
    content: dict[str, Any] = plain(shown)
    page = shown.text.encode()[:PAGE_BYTES].decode(errors="ignore")
    if len(page) == len(shown.text):
        return content
    # End on a whole line, unless one line fills the page.
    page = page.rpartition("\n")[0] or page
    last = shown.line + page.count("\n")
    content |= {"text": page, "end_line": last, "truncated": True}
    if last < shown.end_line:
        content["next"] = f"{shown.id}:{last + 1}-{shown.end_line}"
    return content


def abridged(found: dict[str, Any], query: str) -> dict[str, Any]:
    """Shorten the hits after the first. One that lost text has `cut`."""
    hits = found["hits"]
    return found | {"hits": [*hits[:1], *(_brief(hit, query) for hit in hits[1:])]}


def _brief(hit: dict[str, Any], query: str) -> dict[str, Any]:
    kind = kind_of(hit["kind"])
    if not (kind.is_file or kind.is_commit):
        # A part of a statement could mislead.
        return hit
    brief = hit | {"at": hit["at"] and hit["at"][:10]}
    text, title = hit["text"], hit["title"] or ""
    if kind.is_commit:
        text = text.removeprefix(title).strip()
    else:
        is_repeated = (hit["heading"] or "").startswith(title) or hit["path"].endswith(title)
        brief["title"] = None if is_repeated else title
    return brief | _best_lines(text, query, hit["line"] if kind.is_file else None)


def _best_lines(text: str, query: str, line: int | None) -> dict[str, Any]:
    best = excerpt(text, query, LINES)
    if not best:
        return {"text": None}
    first, last = best[0][0], best[-1][0]
    # Blank lines stay, so that the lines can be counted from `line`.
    kept = {at: _around(words, spans[0][0] if spans else 0) for at, words, spans in best}
    shown = "\n".join(kept.get(at, "") for at in range(first, last + 1))
    place = {"line": line + first, "end_line": line + last} if line else {}
    is_cut = shown.split() != text.split()
    return {"text": shown, **place, "cut": is_cut or None}


def _around(line: str, match: int) -> str:
    start = max(0, min(match - LINE_CHARS // 4, len(line) - LINE_CHARS))
    stop = start + LINE_CHARS
    return ("…" if start else "") + line[start:stop] + ("…" if stop < len(line) else "")
