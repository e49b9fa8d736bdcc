"""The headings of plain text, in whichever of the common habits it is written."""

import re
from collections.abc import Iterator

from cdp_index.knowledge.documents.outline import headings_and_links, pipe_tables
from cdp_index.knowledge.documents.passages import Heading, Structure
from cdp_index.knowledge.documents.readers import asciidoc, rst

_NUMBERED = re.compile(r"(\d{1,2}(?:\.\d{1,2}){0,4})\.? +[A-Z]")
_MAX_HEADING_CHARS = 72


def read(body: str, first_line: int) -> Structure:
    """Return the structure of `body`, which starts at line `first_line` of its file."""
    if re.match(r"\n*= \S", body):
        return asciidoc.read(body, first_line)
    # A lone `#` further down is as likely to be a comment in an example.
    if re.match(r"\n*# \S.*\n\n", body) or re.search(r"(?m)^## \w.*\n\n", body):
        headings = headings_and_links(body, first_line)[0]
    elif (found := rst.read(body, first_line)).headings:
        return found
    else:
        headings = list(_standing_alone(body.split("\n"), first_line))
    title = headings[0].text if headings and headings[0].level == 1 else None
    return Structure(headings, pipe_tables(body, first_line), title)


def _standing_alone(lines: list[str], first_line: int) -> Iterator[Heading]:
    """Yield the short lines that open the file, are numbered, or are in capitals."""
    texts = ["", *(line.strip() for line in lines), ""]
    is_first = True
    for number, text in enumerate(texts[1:-1]):
        if not text:
            continue
        below = texts[number + 2]
        if not texts[number] and len(text) <= _MAX_HEADING_CHARS and text[-1] not in ".,;":
            line = first_line + number
            numbered = _NUMBERED.match(text)
            if numbered and not below:
                yield Heading(2 + numbered[1].count("."), text, line)
            elif is_first and not below and text[0].isalnum() and text[-1] != ":":
                yield Heading(1, text, line)
            elif text.isupper() and not below.isupper() and re.fullmatch(r"\w[\w &/'?-]+:?", text):
                yield Heading(2, text.rstrip(":"), line)
        is_first = False
