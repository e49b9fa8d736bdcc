"""Recognizing decision records, and the status that retires a document."""

import posixpath
import re
from urllib.parse import unquote

from cdp_index.knowledge.documents.formats import MARKDOWN_SUFFIXES
from cdp_index.knowledge.documents.outline import Outline
from cdp_index.store.records.dates import read_date

_RETIRED = ("superseded", "deprecated", "rejected")
_WORDS = r"super[sc]eded|deprecated|rejected|accepted|approved|adopted|proposed|pending|draft"
# Emoji, emphasis, a bullet or a date may come first.
_STATED = re.compile(rf"[\W\d_]*(?:status\W+)?({_WORDS})(?![^\W_])", re.I)
_CHOICE = re.compile(rf"(?:[|/]|\bor\b)[\W_]{{0,8}}(?:{_WORDS})\b", re.I)
_PARTLY = re.compile(r"\b(?:partly|partial(?:ly)?|in parts?)\b", re.I)
_LATER = re.compile(r"(?:[,;.(→>—–-]|\b(?:now|then|later))\W{0,4}(super[sc]eded\W+by)", re.I)
_STATUS_LINE = re.compile(
    r"^(?:[-*+>|] ?|#{2,6} )?[*_]{0,2}status[*_]{0,2} ?[:|][*_]{0,2}(.+)", re.I | re.M
)
_DATE_LINE = re.compile(r"^(?:[-*+>|] ?)?[*_]{0,2}date[*_]{0,2} ?[:|](.+)", re.I | re.M)
_TARGET = re.compile(
    r"\]\(\s*(?:<([^>\n]+)>|([^)\s]+))|\[\[([^\]|#\n]+)|(?<![^\s`])([\w./%-]+\.mdx?)\b(?!\])"
    r"|(?:(?<![^\s`<])|link:|xref:)([\w./%-]+\.(?:rst|adoc))\b|:doc:`(?:[^`<]*<)?([\w./-]+)"
)
_QUOTED = re.compile(r"<!--.*?(?:-->|\Z)|(```|~~~).*?(?:\1|\Z)", re.S)
_ORNAMENTS = " :.0123456789"
_MAX_HEADINGS = 50
_FOLDER = re.compile(r"(?:^|/)(?:adrs?|(?:[\w-]*[-_])?decision(?:s|[-_]records?|[-_]log))/", re.I)
_NOT_A_RECORD = re.compile(r"(?:^|/)(?:readme|_?index|(?:[\w-]*[-_])?template)\.\w+$", re.I)


def status_lines(body: str, first_line: int, parts: Outline, is_markdown: bool) -> list[str]:
    """Return the lines of the Status section, else a `Status:` line near the top."""
    headings = parts.headings
    for number, heading in enumerate(headings):
        # Below another section, the heading is about that section.
        if heading.text.lower().strip(_ORNAMENTS) == "status" and all(
            above.level >= heading.level for above in headings[1:number]
        ):
            end = headings[number + 1].line - first_line if headings[number + 1 :] else None
            section = "\n".join(body.split("\n")[heading.line - first_line + 1 : end])
            lines = _QUOTED.sub("", section[:10_000]).split("\n")
            return [_inline_links(line[:500], body) for line in lines if line.strip()][:20]
        if number > _MAX_HEADINGS:
            break
    top = body[:2000]
    if "status" not in top.lower():
        return []
    if not is_markdown and headings[1:]:
        top = "\n".join(top.split("\n")[: headings[1].line - first_line])
    top = _QUOTED.sub("", top)
    found = _STATUS_LINE.search(top)
    # Under a section's heading, the line is about that section.
    if found is None or re.search(r"(?m)^##+ (?!(?i:meta))", top[: found.start()].lstrip()[1:]):
        return []
    return [_inline_links(found[1][:500].strip(" |"), body)]


def stated_date(body: str) -> str | None:
    """Return the time of a `Date:` line above the first section, as adr-tools and MADR write it."""
    top = re.split(r"\n(?:##+|==+) |\n\n\w.*\n[-~^]{3,}\n", _QUOTED.sub("", body[:2000]).lstrip())[
        0
    ]
    found = _DATE_LINE.search(top)
    try:
        return found and read_date(found[1].strip(" \r|*_"))
    except ValueError:
        return None


def read_status(path: str, lines: list[str]) -> tuple[str | None, str | None]:
    """Return the status that `lines` state, in lower case, and the successor that they link to."""
    lines = [re.sub(r"~~.*?~~|^\W*\[ \].*", "", line) for line in lines]
    stated = [
        (found[1].lower().replace("ceded", "seded"), number)
        for number, line in enumerate(lines)
        if (found := _STATED.match(line)) and not _CHOICE.match(line[found.end() :].lstrip(" *_`"))
    ]
    # A legend lists the statuses that other documents may have.
    if not stated or (len({word for word, _ in stated}) > 1 and _NOT_A_RECORD.search(path)):
        return None, None
    for word, number in stated:
        line = lines[number]
        later = _LATER.search(line)
        replaced = later or (word == "superseded" and re.search(r"(?i)eded\W+(by|\d)", line))
        if replaced and not _PARTLY.search(line):
            rest = line[later.start() :] if later else line
            return "superseded", _successor(path, [rest, *lines[number + 1 : number + 2]])
    word, number = _current(stated, lines)
    if word in _RETIRED and _PARTLY.search(lines[number]):
        return "accepted", None
    return word, _successor(path, lines[number : number + 2]) if word == "superseded" else None


def item_status(stated: str | None) -> str:
    """Return the status in the index: only a retired document is not active."""
    return stated if stated in _RETIRED else "active"


def is_decision(path: str, stated: str | None, parts: Outline) -> bool:
    """Say whether a document is a decision record, by its folder, name or sections."""
    lowered = path.lower()
    if "adr" in lowered or "decision" in lowered:
        named = re.match(r"adr[-_ ]?\d", posixpath.basename(lowered))
        if named or _FOLDER.search(path):
            return not _NOT_A_RECORD.search(path)
    if len(parts.headings) < 2:
        return False
    sections = {heading.text.lower().partition(" ")[0] for heading in parts.headings}
    return (
        "decision" in sections
        and bool(stated or sections & {"status", "context", "consequences"})
        and not _NOT_A_RECORD.search(path)
    )


def resolve(path: str, target: str) -> str | None:
    """Return the path from the root of a link's `target`, unless it leads elsewhere."""
    target = unquote(target.partition("#")[0].strip())
    if not target or re.match(r"[a-zA-Z][\w+.-]*:|//", target):
        return None
    joined = posixpath.normpath(posixpath.join(posixpath.dirname(path), target)).lstrip("/")
    if joined.split("/")[0] in ("", ".", ".."):
        return None
    if joined.lower().endswith((*MARKDOWN_SUFFIXES, ".rst", ".adoc")):
        return joined
    return joined + (".rst" if path.endswith(".rst") else ".md")


def _inline_links(line: str, body: str) -> str:
    """Spell the first reference link of `line` with its target."""
    link = re.search(r"\[([^\[\]]+)\](?![(\[\]])", line.replace("][]", "]"))
    target = link and re.search(rf"(?im)^\[{re.escape(link[1])}\]: *(\S{{1,500}})", body)
    return f"{line} []({target[1]})" if target else line


def _current(stated: list[tuple[str, int]], lines: list[str]) -> tuple[str, int]:
    """Pick the last entry of a dated history, else the first status stated."""
    dated = [
        (day[0], number, word)
        for word, number in stated
        if (day := re.search(r"\d{4}-\d\d-\d\d", lines[number]))
    ]
    if not dated:
        return stated[0]
    _, number, word = max(dated)
    return word, number


def _successor(path: str, lines: list[str]) -> str | None:
    # What this record itself supersedes or amends is not its successor.
    text = re.split(r"(?i)\b(?:super[sc]edes|amends)\b", "\n".join(lines))[0]
    found = _TARGET.search(text)
    return resolve(path, found[found.lastindex or 0]) if found else None
