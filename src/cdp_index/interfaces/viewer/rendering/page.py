"""A whole document: its HTML, its headings, and the notes that it embeds."""

import re
from functools import cache
from html import escape
from typing import NamedTuple

from markupsafe import Markup

from cdp_index.answers.browse.facade import Browse
from cdp_index.answers.search.show import Shown
from cdp_index.interfaces.viewer.rendering.addresses import Addresses
from cdp_index.interfaces.viewer.rendering.parts import part
from cdp_index.interfaces.viewer.rendering.safety import cleaned
from cdp_index.interfaces.viewer.rendering.source import plain_markdown
from cdp_index.interfaces.viewer.rendering.tree import Node, parse
from cdp_index.interfaces.viewer.rendering.writer import Passage, Writer
from cdp_index.knowledge.documents.dialects import DIALECTS, Dialect
from cdp_index.knowledge.documents.targets import MARKDOWN
from cdp_index.knowledge.graph.derived.links import Followed

# Past any of these, an embed is a link.
_EMBED_DEPTH, _EMBEDS, _EMBEDDED_CHARS = 3, 200, 5_000_000
_HEADING = re.compile(r'<h([1-6])(?: id="([^"<>]*)")?>((?:[^<]++|<(?!/?h[1-6]))*+)</h\1>')
_UNLOADED = re.compile(r'<span class="unloaded"[^<>]*>[^<]*</span>')


class Section(NamedTuple):
    """A heading, for the table of contents."""

    level: int
    text: str
    slug: str


class Rendered(NamedTuple):
    """A document's HTML and headings."""

    html: Markup
    sections: list[Section]


def render(browse: Browse, item: Shown, passage: Passage) -> Rendered:
    """Render a document, less the title that its page shows."""
    page = _Page(browse)
    linked = page.document(item.id)
    above = item.total_lines - len(linked.body.removesuffix("\n").split("\n"))
    html = page.write([(item.id, "")], parse(plain_markdown(linked), above + 1), passage)
    html, sections = _with_anchors(html, item.title or "", DIALECTS[linked.dialect])
    return Rendered(cleaned(html, page.given), sections)


class _Page:
    """What a document shares with those that it embeds. All are read for `browse`'s audience."""

    def __init__(self, browse: Browse) -> None:
        self.document, self._folder = cache(browse.document), cache(browse.folder)
        self.given: set[str] = set()
        self._embeds = self._chars = 0

    def write(self, trail: list[tuple[str, str]], blocks: list[Node], passage: Passage) -> str:
        """Write the last of a trail of embeds, each of which is an id and a fragment."""
        document = trail[-1][0]
        addresses = Addresses(document, self.document(document).links, self._is_folder, self.given)
        return Writer(addresses, lambda link: self._embed(trail, link), passage).write(blocks)

    def _is_folder(self, path: str) -> bool:
        found = self._folder(path, 1)
        return bool(found.total or found.folders)

    def _embed(self, trail: list[tuple[str, str]], link: Followed) -> str:
        is_full = self._embeds >= _EMBEDS or self._chars > _EMBEDDED_CHARS
        is_note = (link.path or "").lower().endswith(MARKDOWN)
        place = (link.id or "", link.fragment)
        if is_full or not is_note or place in trail or len(trail) > _EMBED_DEPTH:
            return ""
        linked = self.document(place[0])
        self._embeds += 1
        self._chars += len(linked.body)
        blocks = part(parse(plain_markdown(linked), 1), link.fragment)
        html = self.write([*trail, place], blocks, Passage())
        # Its headings are not this page's, and must not take their anchors.
        return re.sub(r"<(h[1-6])\b", r'<\1 class="embedded"', html)


def _words(heading: str) -> str:
    """Return a heading's text, without what stands in for its badges if it has any other."""
    return Markup(_UNLOADED.sub("", heading)).striptags() or Markup(heading).striptags()


def _with_anchors(html: str, title: str, dialect: Dialect) -> tuple[str, list[Section]]:
    texts = [_words(found[3]) for found in _HEADING.finditer(html)]
    headings, sections = zip(texts, dialect.slugs(texts), strict=True), []

    def name(found: re.Match[str]) -> str:
        level, (words, made) = int(found[1]), next(headings)
        own = Markup(found[2] or "").unescape() or made
        other = f'<span id="{escape(made)}"></span>' if made != own else ""
        if found.start() == 0 and words == title:
            places = "".join(re.findall(r'<span id="[^"]*"></span>', found[3]))
            return f'<span id="{escape(own)}"></span>{other}{places}'
        sections.append(Section(level, words, own))
        return f'<h{level} id="{escape(own)}">{other}{found[3]}</h{level}>'

    return _HEADING.sub(name, html), sections
