"""Splicing YAML at the parser's positions. JSON is edited as the flow YAML that it is."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import yaml12
from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from cdp_index.knowledge.collections.changes import Spelled, UneditableError
from cdp_index.knowledge.documents.codecs.frontmatter import Frontmatter

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
# Text to us, but a boolean or a number to the YAML 1.1 of many site generators.
_OLD_TYPES = re.compile(r"(?i)y|n|yes|no|on|off|[0-9][0-9_:.]*|0b[01_]+")
_OPENING_COMMENT = re.compile(r"(?:[ \t]+[|>][-+0-9]*)?([ \t]+#.*)")
_LINE_REST = re.compile(r"[ \t]*(?P<comma>,?)[ \t]*(?:#.*)?\n")


class Node(NamedTuple):
    """A value's place in the source. `style` is a scalar's quote, or `flow` or `block`."""

    start: int
    end: int
    style: str = ""
    entries: Sequence["Entry"] = ()
    text: str = ""


class Entry(NamedTuple):
    """A member of a mapping or a list. `gap` is just past its colon or dash."""

    slot: str | int
    start: int
    gap: int
    value: Node


def put(found: Frontmatter, pointer: Sequence[str | int], fields: Mapping[str, Any]) -> str:
    """Write the value that `fields` has at `pointer`, adding its key or list entry if need be."""
    source, is_json = found.source, found.format == "json"
    node = _parse(found)
    value: Any = fields
    for depth, slot in enumerate(pointer, 1):
        value = value[slot]
        entry = _entry(node, slot)
        if entry is None:
            return _append(source, node, slot, value, is_json)
        if depth == len(pointer) or not entry.value.entries:
            return _replace(source, node, entry, value, is_json)
        node = entry.value
    return source


def remove(found: Frontmatter, pointer: Sequence[str | int]) -> str:
    """Take out the entry at `pointer`, if it is written there."""
    source, parent = found.source, _parse(found)
    for slot in pointer[:-1]:
        step = _entry(parent, slot)
        parent = step.value if step else Node(0, 0)
    entry = _entry(parent, pointer[-1])
    if entry is None:
        return source
    at, end = parent.entries.index(entry), entry.value.end
    before, after = parent.entries[:at], parent.entries[at + 1 :]
    rest = _LINE_REST.match(source, end)
    if rest and not _lead(source, entry.start).strip():
        source = source[: entry.start - len(_lead(source, entry.start))] + source[rest.end() :]
        if parent.style == "flow" and before and not rest["comma"]:
            cut = before[-1].value.end
            return source[:cut] + source[cut:].replace(",", "", 1)
        return source
    if after:
        return source[: entry.start] + source[after[0].start :]
    return source[: before[-1].value.end if before else entry.start] + source[end:]


def key_spans(found: Frontmatter) -> list[tuple[str, int, int]]:
    """Return each top-level key with the text that moves with it, such as the comment above."""
    source, root = found.source, _parse(found)
    if root.style == "flow":
        return [(str(entry.slot), entry.start, entry.value.end) for entry in root.entries]
    spans, floor = [], 0
    for entry in root.entries:
        start = source.rfind("\n", 0, entry.start) + 1
        while start > floor and _lead(source, start - 1).lstrip().startswith("#"):
            start -= len(_lead(source, start - 1)) + 1
        floor = _line_end(source, entry.value.end)
        spans.append((str(entry.slot), start, floor))
    return spans


def _replace(source: str, parent: Node, entry: Entry, value: Any, is_json: bool) -> str:
    old = entry.value
    quote = old.entries[0].value.style if old.entries else old.style
    written = spell(value, quote, is_json=is_json, flow=parent.style == "flow")
    if old.style in ("block", "|", ">"):
        comment = _OPENING_COMMENT.match(source, entry.gap)
        end = max(old.end, comment.end() if comment else 0)
        return f"{source[: entry.gap]} {written}{comment[1] if comment else ''}{source[end:]}"
    space = " " if old.start == old.end else ""
    return source[: old.start] + space + written + source[old.end :]


def _append(source: str, parent: Node, slot: str | int, value: Any, is_json: bool) -> str:
    last = parent.entries[-1] if parent.entries else None
    flow = parent.style == "flow"
    lead = _lead(source, last.start) if last else ""
    if isinstance(slot, int):
        written = spell(value, last.value.style if last else "", is_json=is_json, flow=flow)
        written = written if flow else f"- {written}"
    elif flow:
        written = spell({slot: value}, is_json=is_json)[1:-1]
    else:
        written = _block(slot, value, " " * len(lead))
    if not flow:
        at = _line_end(source, last.value.end) if last else len(source)
        return f"{source[:at]}{' ' * len(lead)}{written}\n{source[at:]}"
    if last is None:
        if parent.end > len(source):
            return f"{written}\n{source}"
        return source[: parent.end - 1] + written + source[parent.end - 1 :]
    end = last.value.end
    rest = _LINE_REST.match(source, end)
    if rest is None or lead.strip():
        return f"{source[:end]}, {written}{source[end:]}"
    closed = source[:end] + ("" if rest["comma"] else ",") + rest[0]
    return f"{closed}{lead}{written}{rest['comma']}\n{source[rest.end() :]}"


def _block(key: str, value: Any, indent: str) -> str:
    if not (isinstance(value, dict) and value):
        return f"{spell(key)}: {spell(value)}"
    inner = indent + "  "
    lines = (f"\n{inner}{_block(name, each, inner)}" for name, each in value.items())
    return f"{spell(key)}:{''.join(lines)}"


def spell(value: Any, quote: str = "", *, is_json: bool = False, flow: bool = False) -> str:
    """Spell a value on one line. Text takes `quote`, the style of what it replaces, if it can."""

    def inner(member: Any) -> str:
        return spell(member, quote, is_json=is_json, flow=True)

    if isinstance(value, list):
        return f"[{', '.join(map(inner, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inner(key)}: {inner(each)}" for key, each in value.items()) + "}"
    if isinstance(value, Spelled):
        return value.spelling
    if isinstance(value, str) and not is_json and value.isprintable():
        if quote == "'":
            return "'" + value.replace("'", "''") + "'"
        if quote != '"' and _is_plain(value, flow):
            return value
    written = json.dumps(value, ensure_ascii=False)
    return _UNPRINTABLE.sub(lambda mark: f"\\u{ord(mark[0]):04x}", written)


def _is_plain(text: str, flow: bool) -> bool:
    if not re.match(r"[\w/.]", text) or re.search(r": |:$| #| $", text):
        return False
    if (_OLD_TYPES.fullmatch(text) and text.count(".") < 2) or (flow and set(text) & set(",[]{}?")):
        return False
    return bool(yaml12.parse_yaml(f"key: {text}") == {"key": text})


def _parse(found: Frontmatter) -> Node:
    # Only positions are wanted, so what this parser would balk at is masked, keeping lengths.
    source = _UNPRINTABLE.sub("x", found.source)
    tabs = r"\t" if found.format == "json" else r"(?<=\S)[ \t]+"
    source = re.sub(tabs, lambda blank: " " * len(blank[0]), source)
    shift = int(found.format == "json" and not source.lstrip().startswith("{"))
    try:
        stream = iter(list(YAML(typ="safe", pure=True).parse(f"{{{source}}}" if shift else source)))
    except YAMLError:
        raise UneditableError("its YAML takes a form that only an editor can change") from None
    first = next((event for event in stream if isinstance(event, events.NodeEvent)), None)
    if not isinstance(first, events.MappingStartEvent):
        return Node(0, 0, "block")
    return _node(source, first, stream, shift)


def _node(source: str, event: Any, stream: Iterator[Any], shift: int) -> Node:
    start, end = event.start_mark.index - shift, event.end_mark.index - shift
    if not isinstance(event, events.CollectionStartEvent):
        # A block scalar's end lies past the blank lines that follow it.
        end = start + len(source[start:end].rstrip(" \t\n"))
        return Node(start, end, getattr(event, "style", "") or "", (), getattr(event, "value", ""))
    entries: list[Entry] = []
    while not isinstance(following := next(stream), events.CollectionEndEvent):
        value = first = _node(source, following, stream, shift)
        slot: str | int = len(entries)
        begins = gap = first.start
        if isinstance(event, events.MappingStartEvent):
            slot, value = first.text, _node(source, next(stream), stream, shift)
            colon = re.compile(r"\s*:").match(source, first.end)
            gap = colon.end() if colon else first.end
        elif not event.flow_style:
            since = entries[-1].value.end if entries else source.rfind("\n", 0, start) + 1
            marks = re.compile(r"#.*|-(?=\s)").finditer(source, since, first.start + 1)
            begins = max((mark.start() for mark in marks if mark[0] == "-"), default=start)
            gap = begins + 1
        entries.append(
            Entry(slot, begins, gap, Node(gap, gap) if value.start == value.end else value)
        )
    if event.flow_style:
        return Node(start, following.end_mark.index - shift, "flow", entries)
    return Node(start, entries[-1].value.end, "block", entries)


def _entry(node: Node, slot: str | int) -> Entry | None:
    return next((entry for entry in node.entries if entry.slot == slot), None)


def _lead(source: str, at: int) -> str:
    """Return what precedes `at` on its line."""
    return source[source.rfind("\n", 0, at) + 1 : at]


def _line_end(source: str, at: int) -> int:
    return source.find("\n", at) + 1 or len(source)
