"""What to read first in a repository where nothing is recorded."""

import re
from pathlib import PurePosixPath

import msgspec

from cdp_index.answers.context.entries import Entry, passage_entry
from cdp_index.answers.context.tokens import cut_to
from cdp_index.answers.search.hits import read_hit
from cdp_index.answers.search.places import Place
from cdp_index.store.index.kinds import all_of
from cdp_index.store.index.view import View

_DOCUMENTS = 6
# The names under which projects introduce themselves, in the order to read them.
_INTRODUCTIONS = (
    "readme", "architecture", "design", "overview", "contributing", "development", "hacking",
    "quickstart", "gettingstarted", "tutorial", "usage", "index",
)  # fmt: skip
_ASIDE = re.compile(
    r"(?<![a-z])(?:licen[cs]e|copying|notice|authors|conduct|security|change(?:s|log)|history|news"
    r"|templates?|requirements|examples?|tests?|testing|fixtures)(?![a-z])"
)
# An agent has read these already.
_LOADED_BY_HOSTS = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
# How far into a document its lead is looked for.
_PASSAGES = 4
# Badges, titles and directives start with no word, or with one that is followed by a colon.
_PROSE = re.compile(r"(?:> )?[*_`\[]{0,2}(?![a-z]+:)[^\W\d_]")
_LEAST_PROSE_CHARS = 40
# A title, with or without a blank line below it.
_TITLE = re.compile(r"(?:(?:[=~*#^-]{3,}\n)?.+\n[=~*#^-]{3,} *(?:\n|$)|[#=]{1,6} .*\n?)*")
# What follows such a heading is one answer, and not what the document is about.
_QUESTION = re.compile(r"(?i)(?!\W*(?:what(?: is|'s| are)|why)\b).*\?\W*", re.DOTALL)
_LICENCE = re.compile(r"(?i)\W*(?:copyright\b|(?:[\w-]+ ){0,4}?[\w-]*licen[sc]ed under)")


def tour_entries(view: View, tokens: int) -> list[Entry]:
    """Return the lead of the README, in `tokens`, and shorter ones of the main documents."""
    rows = view.db.execute(
        f"""
        SELECT item.path, item.id FROM knowledge_items AS item
        WHERE {all_of("item", lambda kind: kind.is_prose)}
          AND item.path IS NOT NULL AND {view.in_scope("item")}
          AND item.status NOT IN ('superseded', 'deprecated', 'rejected')
        """
    )
    ids: dict[str, str] = dict(rows)
    # A second file of one name is a copy, a translation or about one folder.
    by_name: dict[str, str] = {}
    for path in sorted(ids, key=_reading_order):
        by_name.setdefault(PurePosixPath(path.lower()).stem, path)
    main = list(by_name.values())[:_DOCUMENTS]
    # A licence or an example is named only where there is nothing better.
    main = [path for path in main if not _reading_order(path)[0]] or main[:1]
    return [_lead(view, ids[path], tokens // 4 if at else tokens) for at, path in enumerate(main)]


def _reading_order(path: str) -> tuple[bool, int, int, str]:
    file = PurePosixPath(path.lower())
    name = re.sub("[^a-z]", "", file.stem)
    folders = [part for part in file.parts[:-1] if part not in ("doc", "docs", ".github")]
    is_aside = bool(_ASIDE.search(str(file))) or any(part[0] == "." for part in folders)
    is_aside |= PurePosixPath(path).name in _LOADED_BY_HOSTS
    if name in _INTRODUCTIONS:
        # A folder's README is about that folder.
        depth = 2 * (len(file.parts) - 1) if name == "readme" else len(folders)
        return is_aside, depth, _INTRODUCTIONS.index(name), path
    return is_aside, len(folders) + 1, len(_INTRODUCTIONS), path


def _lead(view: View, item_id: str, tokens: int) -> Entry:
    ordinal, line, paragraph = _first_prose(view, item_id)
    hit = read_hit(view, Place(id=item_id, score=0.0), ordinal)
    paragraph, line = paragraph or hit.text, line or hit.line or 1
    text = cut_to(paragraph, tokens)
    shown = text if text == paragraph else text + "…"
    end_line = line + text.count("\n")
    return passage_entry(msgspec.structs.replace(hit, text=shown, line=line, end_line=end_line))


def _first_prose(view: View, item_id: str) -> tuple[int, int, str]:
    """Return the first paragraph of sentences, after its passage's ordinal and its line."""
    passages = view.db.execute(
        """
        SELECT ordinal, line, text FROM passages
        WHERE item_num = (SELECT num FROM knowledge_items WHERE id = :id)
        ORDER BY ordinal LIMIT :most
        """,
        {"id": item_id, "most": _PASSAGES},
    )
    for ordinal, line, text in passages:
        for found in re.finditer(r"^.+(?:\n.+)*", text, re.MULTILINE):
            paragraph = _TITLE.sub("", found[0], count=1)
            start = found.end() - len(paragraph)
            is_tagged = re.match(r"<h\d", paragraph)
            title = re.sub("<[^<>]*>", "", paragraph) if is_tagged else text[found.start() : start]
            if _QUESTION.fullmatch(title):
                return 0, 0, ""
            if _is_prose(paragraph):
                return ordinal, line + text.count("\n", 0, start), paragraph
    return 0, 0, ""


def _is_prose(paragraph: str) -> bool:
    if _LICENCE.match(paragraph) or re.search(r"^[=~*#-]{3,}$", paragraph, re.MULTILINE):
        return False
    return bool(_PROSE.match(paragraph)) and len(paragraph) >= _LEAST_PROSE_CHARS
