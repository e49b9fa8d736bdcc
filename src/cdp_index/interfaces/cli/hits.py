"""How a hit looks, for every command that prints one."""

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cdp_index.interfaces.cli.frame import Invocation
from cdp_index.interfaces.cli.terminal import Part, Style, one_line, say, styled
from cdp_index.store.index.kinds import kind_of

if TYPE_CHECKING:
    from cdp_index import Hit
    from cdp_index.knowledge.memory.nearby import Note

EXCERPT_LINES = 3
PIPED_WIDTH = 240
# Long enough to name one commit among a million.
HASH_DIGITS = 12

_BADGES: dict[str, Style] = {
    "deprecated": "bad",
    "rejected": "bad",
    "retired": "bad",
    "reverted": "bad",
    "superseded": "bad",
}
_UNREMARKABLE = {"active", "fresh", "internal", "public"}


def badges(*labels: str) -> list[Part]:
    """Return ` [label]` for each status or visibility that a reader should notice."""
    return [
        styled(f" [{label}]", _BADGES.get(label, "warning"))
        for label in labels
        if label not in _UNREMARKABLE
    ]


def say_later(notes: Sequence["Note"], indent: str = "") -> None:
    """Print the newer atoms on an atom's subject."""
    for note in notes:
        say(indent, styled(f"later {note.id} ({note.at[:10]}): ", "warning"), one_line(note.text))


def dated(what: str | None, at: str | None, key: str | None) -> Part:
    """Return what an item is, its day and its key, for its first line."""
    words = (what, at and at[:10], key and f"key:{one_line(key)}")
    return styled("".join(f"  {word}" for word in words if word), "faint")


def say_hit(run: Invocation, hit: "Hit", query: str) -> None:
    """Print a hit, what disputes it, and how it was found if that was asked for."""
    from cdp_index.answers.search.results import companions

    kind = kind_of(hit.kind)
    if kind.is_file:
        _say_passage(run, hit, query)
    elif kind.is_commit:
        _say_commit(hit, query)
    else:
        _say_atom(hit, query)
    for reason in hit.drift:
        say(styled("        needs review: ", "warning"), one_line(reason))
    for other, disputes, day in companions(hit):
        label = f"conflicts with {other.id}" if disputes else f"later {other.id}"
        written = f" ({'later, ' * disputes}{day})" if day else ""
        say(styled(f"        {label}{written}: ", "warning"), one_line(other.text))
    if hit.explanation is not None:
        parts = "".join(f"  {name} {value:.4g}" for name, value in hit.explanation.items())
        say(styled(f"        score {hit.score:.4g}{parts}", "faint"))
        if via := hit.via:
            say(styled(f"        hop {via.hops}: {via.id} names {via.name}", "faint"))


def _say_atom(hit: "Hit", query: str) -> None:
    """Print the whole statement, as a part of one could mislead."""
    from cdp_index.answers.search.highlight import excerpt

    title = styled(f"  {hit.title}" if hit.title else "", "strong")
    labels = badges(hit.status, hit.freshness, hit.visibility)
    labels += badges(f"from {hit.owner}") if hit.owner else []
    what = hit.type if kind_of(hit.kind).is_statement else hit.kind
    say(styled(hit.id, "place"), dated(what, hit.at, hit.key), title, *labels)
    for _, text, spans in excerpt(one_line(hit.text), query, 1):
        say(" " * 8, *_highlight(text, spans, len(text)))


def _say_commit(hit: "Hit", query: str) -> None:
    """Print a commit's hash, day and subject, and the lines of its body that best match."""
    from cdp_index.answers.search.highlight import excerpt

    subject = styled(f"  {hit.title}" if hit.title else "", "strong")
    about = styled(f"  commit {(hit.at or '')[:10]}".rstrip(), "faint")
    say(styled(hit.id[:HASH_DIGITS], "place"), about, subject, *badges(hit.status, hit.visibility))
    if body := hit.text.removeprefix(hit.title or "").strip():
        for _, text, spans in excerpt(body, query, EXCERPT_LINES):
            say(" " * 8, *_highlight(text, spans, _text_width()))


def _say_passage(run: Invocation, hit: "Hit", query: str) -> None:
    """Print where a hit is, its title, and the lines of it that best match `query`."""
    from cdp_index.answers.search.highlight import excerpt

    lines = excerpt(hit.text, query, EXCERPT_LINES)
    first = hit.line or 1
    matched = max(lines, key=lambda line: len(line[2]))[0] if lines else 0
    place = run.place(hit.path, first + matched) if hit.path else hit.id
    title = styled(f"  {_name(hit, matched)}".rstrip(), "strong")
    say(styled(place, "place"), title, *badges(hit.status, hit.freshness, hit.visibility))
    width = _text_width()
    for offset, text, spans in lines:
        gutter = f"{first + offset:>6}  " if hit.path else " " * 8
        say(styled(gutter, "faint"), *_highlight(text, spans, width))


def _name(hit: "Hit", offset: int) -> str:
    """Return a document's title, with the page of a PDF, or the symbol at a line of the passage."""
    from cdp_index.knowledge.documents.formats import format_of

    match format_of(hit.path or ""):
        case None:
            from cdp_index.knowledge.code.outline import name_at

            return name_at(hit.path or "", hit.text, hit.heading or "", offset)
        case "pdf":
            return ", ".join(filter(None, [hit.title, hit.heading]))
    return hit.title or ""


def _text_width() -> int:
    try:
        columns = os.get_terminal_size(sys.stdout.fileno()).columns
    except OSError:
        return PIPED_WIDTH
    return max((columns or 80) - 10, 30)


def _highlight(text: str, spans: Sequence[tuple[int, int]], width: int) -> list[Part]:
    """Mark `spans` in at most `width` characters of `text`, which include the first span."""
    at = max(0, min(spans[0][0] - width // 4, len(text) - width)) if spans else 0
    stop = at + width
    parts: list[Part] = ["…" if at else ""]
    for start, end in spans:
        if at <= start < stop:
            parts += [text[at:start], styled(text[start : min(end, stop)], "match")]
            at = end
    return [*parts, text[at:stop], "…" if stop < len(text) else ""]
