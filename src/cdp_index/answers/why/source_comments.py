"""Source text as comments and docstrings, in any language that Pygments knows."""

import posixpath
import re
import textwrap
import time
from collections.abc import Iterator
from typing import NamedTuple

_SECONDS = 2.0
_OPENING = re.compile(
    r"""^\s*(?:[rRuU]?(?:\"{3}|'{3})|/\*+!?|//+!?|\#+|<!--|--+|;+|%+|\(\*+|\{-|=begin|dnl\b)"""
)
_CLOSING = re.compile(r"""(?:\"{3}|'{3}|\*+/|-->|\*\)|-\}|=end)\s*$""")
# Words for a tool, or for a lawyer.
_DIRECTIVE = re.compile(
    r"\s*(?:-\*-|vim?:|(?:en)?coding[:=]|frozen_string_literal|(?:type|mypy|ruff|fmt|pylint|pragma"
    r"|pyright|flake8|isort|rubocop|go|typed):\s?\S|noqa|nolint|eslint-|prettier-|@ts-|@flow"
    r"|shellcheck |<reference |SPDX-|[-=*#~_/ ]+$)"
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
    cleaned = (block._replace(text=_prose(block)) for block in blocks)
    return [block for block in cleaned if re.search(r"[^\W\d_]", block.text)]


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
