"""Alerts, callouts and admonitions. Each spelling is rewritten as Obsidian's, line for line."""

import re
from collections.abc import Set
from typing import NamedTuple

from cdp_index.interfaces.viewer.rendering.tree import Node
from cdp_index.knowledge.documents.dialects import Syntax

TONES = {
    "note": (),
    "tip": ("tip", "hint", "success", "check", "done"),
    "important": ("important", "example"),
    "warning": ("warning", "attention", "question", "help", "faq"),
    "caution": ("caution", "danger", "error", "failure", "fail", "missing", "bug"),
    "aside": ("quote", "cite", "tab", "details"),
}
_DEEPEST = 8
_MARKER = re.compile(r"\[!([\w-]+)(?:\|[^\]]*)?\]([+-]?) *")
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*\Z)|~{3,})")
# MkDocs indents the content, and Docusaurus closes it.
_INDENTING = re.compile(r'( *)(!!!|\?\?\?\+?|===[+!]?) +(?=["\w])([\w-]*)[\w -]*(?:"(.*)")? *')
_CLOSING = re.compile(r"( *)(:{3,}) ?([A-Za-z][\w-]*)(?:\[(.*)\]|( .*))?(?:\{[^{}]*\})?")
_FOLDS = {"???": "-", "???+": "+"}


class Callout(NamedTuple):
    """`fold` is `-` for one that starts closed, and `+` for one that can be closed."""

    tone: str
    fold: str
    title: list[Node]
    content: list[Node]


def callout(quote: Node) -> Callout | None:
    """Return what a quotation that starts with `[!kind]` holds."""
    opening = quote.children[0].children if quote.children else []
    if not opening or opening[0].kind != "Text" or not (found := _MARKER.match(opening[0].value)):
        return None
    kind, first = found[1].lower(), opening[0]
    end = next((n for n, each in enumerate(opening) if each.kind.endswith("Break")), len(opening))
    words = first.value[found.end() :] or ("" if end > 1 else kind.capitalize())
    rest = [Node("Paragraph", children=opening[end + 1 :])] if opening[end + 1 :] else []
    return Callout(
        next((tone for tone, kinds in TONES.items() if kind in kinds), "note"),
        found[2],
        [Node("Text", words, first.line), *opening[1:end]],
        rest + quote.children[1:],
    )


def as_callouts(lines: list[str], syntax: Set[Syntax], depth: int = 0) -> list[str]:
    """Return as many lines, with each admonition outside code written as a callout."""
    done: list[str] = []
    fence = ""
    while len(done) < len(lines):
        line, written = lines[len(done)], None
        if found := _FENCE.match(line):
            closes = found[1].startswith(fence) and line.strip() == found[1]
            fence = found[1] if not fence else "" if closes else fence
        elif not fence and depth < _DEEPEST and len(line) < 500:
            place = lines, len(done), syntax, depth
            written = _indented(*place) or _closed(*place)
        done += written or [line]
    return done


def _indented(lines: list[str], at: int, syntax: Set[Syntax], depth: int) -> list[str] | None:
    if "admonitions" not in syntax or not (found := _INDENTING.fullmatch(lines[at])):
        return None
    indent, end = found[1] + " " * 4, at + 1
    for n in range(at + 1, len(lines)):
        if lines[n].strip():
            if not lines[n].expandtabs(4).startswith(indent):
                break
            end = n + 1
    if end == at + 1 and not (found[3] and found[4]):
        return None
    head = f"[!{found[3] or 'tab'}]{_FOLDS.get(found[2], '')} {found[4] or ''}"
    inner = [line.expandtabs(4)[len(indent) :] for line in lines[at + 1 : end]]
    return _quoted(found[1], head, as_callouts(inner, syntax, depth + 1))


def _closed(lines: list[str], at: int, syntax: Set[Syntax], depth: int) -> list[str] | None:
    if "directives" not in syntax or not (found := _CLOSING.fullmatch(lines[at].rstrip())):
        return None
    end = next((n for n in range(at, len(lines)) if lines[n].strip() == found[2]), len(lines))
    inner = [line.removeprefix(found[1]) for line in lines[at + 1 : end]]
    quoted = _quoted(
        found[1],
        f"[!{found[3]}] {found[4] or found[5] or ''}",
        as_callouts(inner, syntax, depth + 1),
    )
    return [*quoted, ""] if end < len(lines) else quoted


def _quoted(indent: str, head: str, inner: list[str]) -> list[str]:
    return [f"{indent}> {line}" for line in (head.rstrip(), *inner)]
