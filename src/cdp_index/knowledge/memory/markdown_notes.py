"""Reading the statements in a Markdown body, each with what it needs to stand alone."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
import pyromark

from cdp_index.knowledge.documents.passages import line_starts

_PARSER = pyromark.Markdown(
    options=pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_WIKILINKS
)
_BLOCKS = frozenset(
    {"Paragraph", "Heading", "List", "Item", "CodeBlock", "HtmlBlock", "BlockQuote", "Table"}
)
_DEEPEST = 12
_CONTEXT_CHARS = 200
# Bullets this short are words of their lead-in's sentence, not statements.
_FRAGMENT_WORDS = 4
_OUR_BLOCK = re.compile(r"(?s)<!-- cdp-index:start -->.*?(?:<!-- cdp-index:end -->|\Z)")
_LINK = r"(?:!?\[[^\[\]]*\]\([^()]*\)|\[[^\[\]]+\]\[[^\[\]]*\]|\[\[[^\[\]]*\]\]|<?https?://\S+)"
# Links alone, a link to a page with its blurb, basic-memory's relation, or Claude's `@file`.
_POINTER = re.compile(
    rf"(?:[\w .]{{1,30}}: )?(?:{_LINK}[ ,;|·.]*)++|@\S+"
    r"|\[[^\[\]]*\]\((?:https?:[^()]*|[^()]*\.mdc?|[^()#]*#[^()]*)\) ?[-—–:] .*"
    r"|(?:[a-z_]+|\"[^\"]+\") \[\[[^\[\]]*\]\](?: \(.*\))?"
)
_CONTENTS = re.compile(r"(?i)(?:table of )?contents|toc")
_EMPTY_HEADING = re.compile(r"(?i)observations|notes|(?:project |auto )?memory|[\w.-]+\.mdc?")
# Under such a heading a bullet means its opposite, so the heading must be read first.
_NEGATIVE = re.compile(
    r"(?i)(?<!and )(?<!& )\b(?:don['’]?ts?|not|never|avoid|anti-?patterns?|forbidden"
    r"|prohibited|banned|bad|wrong|mistakes|deprecated|rejected)\b|❌|🚫"
)
_OBSERVATION = re.compile(r"\[([^\W\d][\w /-]{1,40})\] +(?=\S)")
_TAG = re.compile(r"(?<!\S)#([^\W\d][\w/-]*)")
_TRAILING_TAGS = re.compile(r"(?: #[^\W\d][\w/-]*+){1,50}+(?= \([^()]*\)$|$)")


class Note(NamedTuple):
    """A statement. `heading` and `lead` are what it stood under; `text` already has them."""

    line: int
    text: str
    heading: str = ""
    lead: str = ""
    category: str | None = None
    tags: tuple[str, ...] = ()


class _Block(msgspec.Struct):
    kind: str
    line: int
    level: int = 0
    # Where its own words start and end.
    span: tuple[int, int] | None = None
    text: str = ""
    children: list["_Block"] = []


def read_notes(body: str, first_line: int, title: str | None) -> list[Note]:
    """Return the bullets of `body`, or its paragraphs if it has no bullets."""
    body = _OUR_BLOCK.sub(lambda found: "\n" * found[0].count("\n"), body)
    bullets: list[Note] = []
    paragraphs: list[Note] = []
    trail: list[_Block] = []
    heading, lead = title or "", ""
    for block in _blocks(body, first_line):
        if block.kind == "Heading":
            trail = [*(each for each in trail if each.level < block.level), block]
            heading = _heading(trail) or title or ""
        elif block.kind == "List" and not _CONTENTS.fullmatch(trail[-1].text if trail else ""):
            bullets += _listed(block, heading, lead)
        elif block.kind == "Paragraph" and _is_statement(block.text):
            paragraphs.append(_note(block.line, block.text, heading, ""))
        lead = block.text if block.kind == "Paragraph" and _is_lead(block) else ""
    return bullets or paragraphs


def _blocks(body: str, first_line: int) -> list[_Block]:
    source = body.encode()
    starts = line_starts(source)
    opened = [_Block("", 0)]
    events: Iterable[tuple[Any, Any]] = _PARSER.events_with_range(body)
    for event, span in events:
        tag: Any
        edge, tag = next(iter(event.items())) if isinstance(event, dict) else (event, {})
        name = next(iter(tag), None) if isinstance(tag, dict) else tag
        block = opened[-1]
        if edge == "Start" and name in _BLOCKS:
            line = first_line + bisect_right(starts, span["start"]) - 1
            level = int(tag[name]["level"][1]) if name == "Heading" else 0
            block.children.append(_Block(name, line, level))
            opened.append(block.children[-1])
        elif edge == "End" and name in _BLOCKS:
            _close(opened.pop(), source)
        elif block.kind == "Item" and block.children:
            # In a tight list, words that follow a code block are in no paragraph.
            if block.children[-1].kind != "Words":
                block.children.append(_Block("Words", block.line))
            _extend(block.children[-1], span)
        elif edge != "Rule":
            _extend(block, span)
    return opened[0].children


def _extend(block: _Block, span: dict[str, int]) -> None:
    start, end = block.span or (span["start"], span["end"])
    block.span = (start, max(end, span["end"]))


def _close(block: _Block, source: bytes) -> None:
    for each in (block, *(child for child in block.children if child.kind == "Words")):
        if each.span:
            text = source[each.span[0] : each.span[1]].decode()
            each.text = " ".join(re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", text).split())
    if block.kind == "Item":
        more = (each.text for each in block.children if each.kind in ("Paragraph", "Words"))
        block.text = " ".join(filter(None, [block.text, *more]))
    # Bold marks go, unless they are in code or a glob.
    is_bold = block.text.startswith("**") and block.text.find("**", 2) == len(block.text) - 2
    block.text = re.sub(
        r"(`[^`]*`)|(?<![\w/*])\*\*(?![\s/*])([^*]+)\*\*", r"\1\2", block.text
    ).strip()
    if is_bold and block.kind == "Paragraph" and not block.text.endswith((":", ".", "!")):
        block.text += ":"


def _is_lead(block: _Block) -> bool:
    is_short = len(block.text.split()) <= _FRAGMENT_WORDS
    return block.text.endswith(":") or (is_short and not re.search(r"=|\.$", block.text))


def _is_statement(text: str) -> bool:
    is_whole = len(text.split()) > 2 and not text.endswith(":")
    return is_whole and not _POINTER.fullmatch(text)


def _heading(trail: list[_Block]) -> str:
    """Return the last two headings. The file's title counts only where there is no other."""
    named = [each for each in trail if not _EMPTY_HEADING.fullmatch(each.text)]
    named = [each for each in named if each.level > 1] or named
    texts = (re.sub(r"^\d+[.)] ", "", each.text).strip(":=- ") for each in named[-2:])
    return " > ".join(text[:_CONTEXT_CHARS] for text in texts)


def _listed(block: _Block, heading: str, lead: str, depth: int = 0) -> Iterator[Note]:
    items = [each for each in block.children if not re.match(r"\[[ xX]\] ", each.text)]
    if lead and len(items) > 1 and all(map(_is_fragment, items)):
        yield _note(block.line, "; ".join(each.text for each in items), heading, lead)
        return
    for item in block.children:
        text = re.sub(r"^\[[xX]\] ", "Done: ", re.sub(r"^\[ \] ", "To check: ", item.text))
        lists = [each for each in item.children if each.kind == "List"]
        is_pointer = bool(_POINTER.fullmatch(text))
        # A bullet that only introduces others, or a code block, says nothing alone.
        is_label = (lists and _is_lead(item)) or (item.children and text.endswith(":"))
        if re.search(r"\w", text) and not is_pointer and not is_label:
            yield _note(item.line, text, heading, lead)
        inner = lead if is_pointer else _joined(lead, text)
        for each in lists if depth < _DEEPEST else ():
            yield from _listed(each, heading, inner, depth + 1)


def _is_fragment(item: _Block) -> bool:
    is_flat = all(each.kind == "Paragraph" for each in item.children)
    is_special = _POINTER.fullmatch(item.text) or _OBSERVATION.match(item.text)
    return is_flat and not is_special and 0 < len(item.text.split()) <= _FRAGMENT_WORDS


def _joined(lead: str, text: str) -> str:
    if len(lead) > _CONTEXT_CHARS:
        # The last sentence is the one that introduces the list.
        lead = re.split(r"(?<=[.!?]) (?=[A-Z])", lead)[-1][-2 * _CONTEXT_CHARS :]
    return f"{lead.rstrip(':.')}: {text}" if lead else text


def _note(line: int, text: str, heading: str, lead: str) -> Note:
    category, tags = None, []
    if found := _OBSERVATION.match(text):
        category, text = found[1].lower(), text[found.end() :]
        tags = _TAG.findall(text)
        text = _TRAILING_TAGS.sub("", text)
    text = _joined(lead, text)
    if _NEGATIVE.search(heading):
        text = f"{heading}: {text}"
    elif heading:
        text = f"{text} ({heading})"
    return Note(line, text, heading, lead, category, tuple(tags))
