"""Spelling users' text so that it stays text in a terminal, a spreadsheet or a Markdown page."""

import re

# Controls other than tab, and the marks that reorder or break a line.
_UNSAFE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# Inline syntax of CommonMark, GitHub, MDX and page templates, then what starts a block.
_MARKUP = r"[\\`*_\[\]<>&|~${}#@]|^[-+=:]|(?<=\d)[.)](?= |$)|:(?=//)|(?<=www)\."


def clean(text: str) -> str:
    """Spell out each control character, line breaks included."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def csv_cell(value: object) -> object:
    """Return `value` as a cell that no spreadsheet takes for a formula."""
    if not isinstance(value, str):
        return value.hex() if isinstance(value, bytes) else value
    text = "\n".join(map(clean, value.replace("\r\n", "\n").split("\n")))
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith("\t")
    return f"'{text}" if is_formula else text


def markdown_text(text: str) -> str:
    """Return `text` as one line of Markdown that shows its characters and does nothing."""
    line = clean(" ".join(text.split()))
    return re.sub(_MARKUP, lambda found: "&lt;" if found[0] == "<" else f"\\{found[0]}", line)
