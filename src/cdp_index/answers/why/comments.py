"""What the code says of a place. It is read from the index, where secrets are masked."""

import posixpath
import re
import textwrap
import time
from collections.abc import Iterator
from typing import NamedTuple

from cdp_index.answers.why.results import Subject, WhyItem
from cdp_index.knowledge.code.outline import first_of_code
from cdp_index.store.index.items import as_json, stable_id
from cdp_index.store.index.kinds import CODE
from cdp_index.store.index.view import View
from cdp_index.store.records.text import shortened

_COMMENT_CHARS = 1200
_NEARBY_LINES = 12
_MOST_INSIDE = 2
_INSIDE_WORDS = 8
_LABEL_WORDS = 2
# The files that speak for their folder.
_FRONT_FILES = ("__init__.py", "doc.go", "mod.rs", "lib.rs", "package-info.java", "index.ts")
_DECORATION = re.compile(r"\s*(?:@|#\[|\[|template\b|(?:static|export|private|public)\b[\w *]*$)")
_PREAMBLE = re.compile(r"""\s*(?:$|#!|<\?|---|["']use |#\s*(?:ifndef|define \w+$|pragma))""")
_DEFINES = (
    r"\b(?:class|(?:def)?module|struct|interface|trait|enum|type|function|def|fn|func|const)\s+"
)
_SECONDS = 2.0
# Elixir's documentation, which its lexer takes for any other string.
_DOC_ATTRIBUTE = re.compile(
    r'^ *@(?:module)?doc (?:~[sS])?(?:"""(.*?)"""|"([^"\n]+)")', re.M | re.S
)
_OPENING = re.compile(
    r"""^\s*(?:[rRuU]?(?:\"{3}|'{3})|/\*+!?|//+!?|\#+|<!--|--+|;+|%+|\(\*+|\{-|=begin|dnl\b)"""
)
_CLOSING = re.compile(r"""(?:\"{3}|'{3}|\*+/|-->|\*\)|-\}|=end)\s*$""")
# Words for a tool, or for a lawyer.
_DIRECTIVE = re.compile(
    r"\s*(?:-\*-|vim?:|(?:en)?coding[:=]|frozen_string_literal|(?:type|mypy|ruff|fmt|pylint|pragma"
    r"|pyright|flake8|isort|rubocop|go|typed):\s?\S|noqa|nolint|eslint-|prettier-|@ts-|@flow"
    r"|shellcheck |<reference |SPDX-|[-=*#~_/ ]+$"
    r"|</?(?:summary|remarks|inheritdoc) ?/?>\s*$)"
)
_LICENCE = re.compile(
    r"copyright:?\s*(?:\(c\)|©|\d{4})|^\s*(?-i:Copyright) |(?:^\s*\(c\)|©) ?\d{4}"
    r"|[:@]copyright\b|@licen[sc]e\b|licen[sc]ed (?:under|to)|all rights reserved"
    r"|^\W*(?:the )?(?:MIT|BSD|ISC|Apache|[AL]?GPL)[\w .-]{0,12}licen[sc]ed?\b"
    r"|(?:released|distributed) under [\w ,.-]{0,40}licen[sc]e"
    r"|permission (?:is hereby|to use)|free software|provided .as is|^:?licen[sc]e:"
    r"|source code is (?:governed|licensed)|redistribution|warrant(?:y|ies)|of the licen[sc]e",
    re.I | re.M,
)


class Comment(NamedTuple):
    """Comment lines that belong together, without their markers."""

    line: int
    end_line: int
    text: str
    # Whether code comes before it on its first line.
    is_trailing: bool
    is_docstring: bool


def comments_at(view: View, subject: Subject) -> Iterator[WhyItem]:
    """Yield the comments on the lines, the definition, the file or the folder, closest first."""
    place = subject.place
    if not place.path or subject.missing:
        return
    paths = [place.path]
    if subject.is_folder:
        paths = [posixpath.normpath(f"{place.path}/{name}") for name in _FRONT_FILES]
    rows = view.db.execute(
        f"""
        SELECT item.id, item.path, item.body, item.status, item.visibility FROM json_each(:ids)
        CROSS JOIN knowledge_items AS item ON item.id = value
        WHERE {view.visible("item")}
        """,
        {"ids": as_json([stable_id(CODE.name, path) for path in paths])},
    )
    for item_id, path, body, status, visibility in list(rows):
        reasons: dict[Comment, str] = {}
        for comment, reason in _chosen(subject, path, body or ""):
            reasons.setdefault(comment, reason)
        for comment, reason in reasons.items():
            yield WhyItem(
                id=item_id,
                kind=CODE.name,
                type="docstring" if comment.is_docstring else "comment",
                title=None,
                text=shortened(comment.text, _COMMENT_CHARS),
                path=path,
                line=comment.line,
                end_line=comment.end_line,
                status=status,
                visibility=visibility,
                at=None,
                reasons=(reason,),
            )


def _chosen(subject: Subject, path: str, text: str) -> list[tuple[Comment, str]]:
    place, lines = subject.place, text.split("\n")
    namesake = _namesake(path, lines)
    reach = max(place.end_line or 0, (subject.lines or (0, 0))[1], namesake or 0)
    comments = comments_in(path, text, reach + 200)
    found = []
    if subject.lines:
        first, last = subject.lines
        near = [each for each in comments if each.line <= last and each.end_line >= first]
        near = [*_over(comments, lines, first, place.line or 1), *near]
        found += [(each, f"at line {max(first, each.line)}") for each in near]
    if place.line and place.end_line:
        own = _on_definition(comments, lines, place.line, place.end_line)
        found += [(each, f"describes {place.symbol}") for each in own]
        if not subject.lines:
            # A place may span several overloads, each under its own `///`.
            body = [c for c in comments if not lines[c.line - 1].lstrip().startswith("///")]
            inside = _inside(body, own, place.line, place.end_line)
            found += [(each, f"inside {place.symbol}") for each in inside]
    if found:
        return found
    found = [(each, "opens the file") for each in _opening(comments, lines) if not _is_label(each)]
    if namesake and not found:
        own = _on_definition(comments, lines, namesake, len(lines))
        found = [(each, "describes what the file is named for") for each in own]
    return found


def _over(comments: list[Comment], lines: list[str], line: int, top: int) -> list[Comment]:
    """Return the comment that heads the paragraph of code in which `line` is."""
    above = [each for each in comments if top <= each.end_line < line and not each.is_trailing]
    between = lines[above[-1].end_line : line - 1] if above else []
    is_near = len(between) <= _NEARBY_LINES and all(map(str.strip, between))
    return [each for each in above[-1:] if is_near and not each.is_docstring]


def _on_definition(
    comments: list[Comment], lines: list[str], first: int, last: int
) -> list[Comment]:
    """Return the comment above a definition, the one beside it, and its docstring."""
    top = first
    while 1 < top <= len(lines) and _DECORATION.match(lines[top - 2]):
        top -= 1
    # A `/** … */` block belongs to the next definition, even across blank lines.
    above = top - 1
    while 0 < above <= len(lines) and not lines[above - 1].strip():
        above -= 1
    found = [
        each
        for each in comments
        if (each.line == first and not each.is_docstring)
        or (top - 1 <= each.end_line < first and _may_head(each, lines))
        or (each.end_line == above and lines[each.line - 1].lstrip().startswith("/**"))
        or (
            lines[each.line - 1].lstrip().startswith("@doc")
            and 0 < first - each.end_line <= _NEARBY_LINES
            and first_of_code(lines, each.line - 1, min(first, len(lines))) == first - 1
        )
    ]
    # A docstring follows the signature, or the assignment if that is all there is.
    for each in comments:
        if each.is_docstring and first <= each.line <= last + 1:
            before = "\n".join(lines[first - 1 : each.line - 1])
            is_for_next = lines[each.line - 1].lstrip().startswith(("///", "/**", "@doc"))
            if not is_for_next and len(re.findall(_DEFINES, before)) <= 1:
                return [*found, each]
    return found


def _may_head(comment: Comment, lines: list[str]) -> bool:
    """Say whether a comment can be about what follows it, as Python's docstrings are not."""
    if comment.is_docstring:
        return lines[comment.line - 1].lstrip().startswith(("///", "/**"))
    return not comment.is_trailing


def _inside(comments: list[Comment], own: list[Comment], first: int, last: int) -> list[Comment]:
    """Return the longest comments in a body. A short one mostly says what, and not why."""
    inside = [
        each
        for each in comments
        if first < each.line <= last and each not in own and not each.is_docstring
        if len(each.text.split()) >= _INSIDE_WORDS
    ]
    return sorted(sorted(inside, key=lambda each: -len(each.text))[:_MOST_INSIDE])


def _opening(comments: list[Comment], lines: list[str]) -> list[Comment]:
    """Return the first comment, if no code comes before it."""
    if not comments or comments[0].is_trailing:
        return []
    # A licence or a directive may come first, and those are not among `comments`.
    before = re.sub(r"(?s)/\*.*?(?:\*/|\Z)", "", "\n".join(lines[: comments[0].line - 1]))
    is_first = all(
        _PREAMBLE.match(line) or re.match(r"\s*(?:#(?![a-z])|//|--|;)", line)
        for line in before.split("\n")
    )
    return comments[:1] if is_first else []


def _is_label(comment: Comment) -> bool:
    """Say whether a comment only names the lines below it, as "Module dependencies." does."""
    words = re.sub(r"(?m)^\s*@(?:api )?\w+$", "", comment.text).split()
    return len(words) <= _LABEL_WORDS and not comment.is_docstring


def _namesake(path: str, lines: list[str]) -> int | None:
    """Return the line that defines what the file is named for, as `RetryQueue` in retry_queue."""
    words = re.findall(r"[^\W_]+", posixpath.basename(path).partition(".")[0])
    pattern = re.compile(rf"{_DEFINES}(?:\w+(?:::|\.))*{'_?'.join(words)}\b(?!::|\.\w)", re.I)
    numbers = (number for number, line in enumerate(lines, 1) if pattern.search(line[:200]))
    return next(numbers, None) if words else None


def comments_in(path: str, text: str, last_line: int) -> list[Comment]:
    """Return the comments that start at or before `last_line`, but for licences and directives."""
    blocks: list[Comment] = []
    for piece in _pieces(path, text, last_line):
        last = blocks[-1] if blocks else None
        if last and piece.line == last.end_line:
            blocks[-1] = last._replace(end_line=piece.end_line, text=last.text + piece.text)
        elif last and _continues(last, piece):
            joined = last.text.rstrip() + "\n" * (piece.line - last.end_line) + piece.text
            blocks[-1] = last._replace(end_line=piece.end_line, text=joined)
        else:
            blocks.append(piece)
    if path.endswith((".ex", ".exs")):
        blocks = sorted([*blocks, *_doc_attributes(text, last_line)])
    cleaned = (block._replace(text=_prose(block)) for block in blocks)
    return [block for block in cleaned if re.search(r"[^\W\d_]", block.text)]


def _doc_attributes(text: str, last_line: int) -> Iterator[Comment]:
    line, at = 1, 0
    for found in _DOC_ATTRIBUTE.finditer(text):
        line, at = line + text.count("\n", at, found.start()), found.start()
        if line > last_line:
            return
        yield Comment(line, line + found[0].count("\n"), found[1] or found[2] or "", False, True)


def _continues(last: Comment, piece: Comment) -> bool:
    """Say whether `piece` is more of `last`. Some lexers give a block or a doc comment in bits."""
    if last.text.startswith("/*") and "*/" not in last.text:
        return True
    if piece.line != last.end_line + 1 or last.is_trailing or piece.is_trailing:
        return False
    if last.is_docstring or piece.is_docstring:
        return last.text.startswith("//") and last.text[:3] == piece.text[:3]
    return True


def _pieces(path: str, text: str, last_line: int) -> Iterator[Comment]:
    from pygments import token
    from pygments.lexers import find_lexer_class_for_filename, get_lexer_by_name

    known = find_lexer_class_for_filename(posixpath.basename(path), text[:2000])
    # Scripts and settings with no known suffix nearly all comment as a shell does.
    lexer = known() if known else get_lexer_by_name("js" if text.startswith("/") else "sh")
    not_prose = (token.Comment.Preproc, token.Comment.PreprocFile, token.Comment.Hashbang)
    line, code_line, comment_line = 1, 0, 0
    deadline = time.monotonic() + _SECONDS
    for _, kind, value in lexer.get_tokens_unprocessed(text + "\n"):
        if line > max(last_line, comment_line + 1) or time.monotonic() > deadline:
            return
        if shown := value.strip():
            first = line + value[: value.index(shown)].count("\n")
            last = first + shown.count("\n")
            is_docstring = kind in token.String.Doc
            if is_docstring or (kind in token.Comment and kind not in not_prose):
                comment_line = last
                if not shown.startswith("#!"):
                    yield Comment(first, last, value.lstrip("\n"), first == code_line, is_docstring)
            elif kind not in token.String.Affix:
                code_line = last
        line += value.count("\n")


def _prose(comment: Comment) -> str:
    first, *rest = _CLOSING.sub("", comment.text.rstrip()[:20_000]).split("\n")
    if not comment.is_docstring or first.startswith("/"):
        rest = [re.sub(r"^\s*\*+(?!\S)", "", _OPENING.sub("", line)) for line in rest]
    lines = [_OPENING.sub("", first).strip(), *textwrap.dedent("\n".join(rest)).split("\n")]
    kept = [line.rstrip().removesuffix("*/") for line in lines if not _DIRECTIVE.match(line)]
    paragraphs = re.split(r"\n{2,}", "\n".join(kept).strip())
    legal = [at for at, paragraph in enumerate(paragraphs) if _LICENCE.search(paragraph)]
    if legal:
        del paragraphs[legal[0] : legal[-1] + 1]
    return "\n\n".join(paragraphs)
