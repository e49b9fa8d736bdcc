"""Changing a Markdown file's frontmatter or body, and no byte besides.

Each edit is read back before it is returned. One that would alter anything else is refused.
"""

import difflib
import re
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

import msgspec

from cdp_index.knowledge.collections.changes import UneditableError, same
from cdp_index.knowledge.documents.codecs import frontmatter
from cdp_index.knowledge.documents.codecs.frontmatter import Frontmatter, FrontmatterError
from cdp_index.store.records.text import with_lf

# Each step parses the frontmatter again, so a field that needs more is written whole.
MAX_STEPS = 25
_BOM = "\ufeff"
_LINE_END = re.compile(r"\r\n|\r|\n")


def edit(text: str, fields: Mapping[str, Any], body: str | None = None) -> str:
    """Return `text` with exactly these `fields`, and this `body` if one is given."""

    def change(found: Frontmatter) -> str:
        held = frontmatter.decode(found)
        for key in {**held, **fields}:
            if key not in held or key not in fields or not same(held[key], fields[key]):
                found = _edit_field(found, key, fields)
        return found.source

    return _rewrite(text, change, fields, body)


def reorder(text: str, first: Sequence[str] | None) -> str:
    """Put the keys of `first` ahead of the others, or with None sort them all."""
    found = frontmatter.split(normalized(text))
    fields = frontmatter.decode(found) if found else {}

    def rank(key: str) -> tuple[int, str]:
        if first is None:
            return 0, key
        return first.index(key) if key in first else len(first), ""

    def change(found: Frontmatter) -> str:
        spans = _editor(found).key_spans(found)
        ordered = sorted(spans, key=lambda span: rank(span[0]))
        source: str = found.source
        for (_, start, end), (_, since, until) in reversed(list(zip(spans, ordered, strict=True))):
            source = source[:start] + found.source[since:until] + source[end:]
        return source

    return text if sorted(fields, key=rank) == [*fields] else _rewrite(text, change, fields, None)


def end_with_one_newline(text: str) -> str:
    """Drop blank lines at the end, or add the missing line end. An empty file stays empty."""
    content = text.rstrip()
    if not content.removeprefix(_BOM):
        return text
    # Spaces that end the last line are its own.
    if ending := _LINE_END.search(text, len(content)):
        return text[: ending.end()]
    return text + _first_ending(text)


def normalized(text: str) -> str:
    """Return `text` without a BOM and with LF line ends."""
    return with_lf(text.removeprefix(_BOM))


def _rewrite(
    text: str, change: Callable[[Frontmatter], str], fields: Mapping[str, Any], body: str | None
) -> str:
    plain = normalized(text)
    found = frontmatter.split(plain)
    body = plain[len(found.header) if found else 0 :] if body is None else normalized(body)
    # Empty fences keep a body that starts like frontmatter from being read as such.
    if found is None and (fields or frontmatter.split(body)):
        found = Frontmatter("yaml", "---\n---\n", "", 2)
    try:
        header = _header(found, change(found)) if found else ""
        if header and body and not header.endswith("\n"):
            header += "\n"
        result = _with_line_ends(text, header + body)
        read = frontmatter.split(normalized(result))
        intact = same(frontmatter.decode(read) if read else {}, fields)
    except FrontmatterError as error:
        raise UneditableError(f"it would no longer be readable. {error.message[:-1]}") from None
    if not intact or normalized(result)[len(read.header) if read else 0 :] != body:
        raise UneditableError("something else would change too, as through a YAML alias")
    return result


def _header(found: Frontmatter, source: str) -> str:
    start = sum(len(line) + 1 for line in found.header.split("\n")[: found.line - 1])
    start = found.header.index(found.source, start)
    return found.header[:start] + source + found.header[start + len(found.source) :]


def _edit_field(found: Frontmatter, key: str, fields: Mapping[str, Any]) -> Frontmatter:
    editor = _editor(found)
    for step in range(MAX_STEPS + 1):
        held = frontmatter.decode(found)
        if key not in fields:
            return msgspec.structs.replace(found, source=editor.remove(found, [key]))
        if key in held and same(held[key], fields[key]):
            break
        inner = _difference(held.get(key), fields[key]) if step < MAX_STEPS else ([], False)
        pointer, removes = [key, *inner[0]], inner[1]
        source = editor.remove(found, pointer) if removes else None
        if source in (None, found.source):
            # What an alias or a merge key supplies is not written here, and is replaced whole.
            source = editor.put(found, pointer[:-1] if removes else pointer, fields)
        found = msgspec.structs.replace(found, source=source)
    return found


def _difference(old: Any, new: Any) -> tuple[list[str | int], bool]:
    """Return the first place where two values differ, and whether it is to be removed."""
    slot: Any
    if isinstance(old, dict) and isinstance(new, dict) and new:
        for slot in new:
            if slot not in old:
                return [slot], False
        for slot in old:
            if slot not in new:
                return [slot], True
        slot = next(key for key in new if not same(old[key], new[key]))
    elif isinstance(old, list) and isinstance(new, list) and new:
        shared = min(len(old), len(new))
        slot = next((at for at in range(shared) if not same(old[at], new[at])), shared)
        if len(old) > len(new) or slot == len(old):
            return [slot], len(old) > len(new)
    else:
        return [], False
    pointer, removes = _difference(old[slot], new[slot])
    return [slot, *pointer], removes


def _editor(found: Frontmatter) -> ModuleType:
    # Each loads a parser that only an edit needs.
    if found.format == "toml":
        from cdp_index.knowledge.collections.editing import in_toml

        return in_toml
    from cdp_index.knowledge.collections.editing import in_yaml

    return in_yaml


def _with_line_ends(original: str, plain: str) -> str:
    """Give `plain` the BOM and line ends of `original`, line by line where they are mixed."""
    bom = _BOM if original.startswith(_BOM) else ""
    endings, usual = _LINE_END.findall(original), _first_ending(original)
    if len(set(endings)) < 2:
        return bom + plain.replace("\n", usual)
    old, new = normalized(original).split("\n")[:-1], plain.split("\n")
    chosen = [usual] * (len(new) - 1)
    # The unchanged tail is matched directly, since a diff of a long body is slow.
    kept = 0
    while kept < min(len(old), len(chosen)) and old[-1 - kept] == new[-2 - kept]:
        chosen[-1 - kept] = endings[-1 - kept]
        kept += 1
    matcher = difflib.SequenceMatcher(None, old[: len(old) - kept], new[: len(chosen) - kept])
    for tag, since, until, start, end in matcher.get_opcodes():
        if tag != "insert" and until - since == end - start:
            chosen[start:end] = endings[since:until]
    return bom + "".join(line + ending for line, ending in zip(new, [*chosen, ""], strict=True))


def _first_ending(text: str) -> str:
    ending = _LINE_END.search(text)
    return ending[0] if ending else "\n"
