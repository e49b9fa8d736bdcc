"""A document as safe HTML, with links that lead to the viewer's pages.

The sanitizer runs last, so that no other step can let anything through.
"""

import re
from collections.abc import Sequence
from html import escape, unescape
from typing import NamedTuple
from urllib.parse import unquote

import nh3
import pyromark
from markupsafe import Markup

from cdp_index.interfaces.viewer.filters import ID_PREFIX, address, anchor, item_address
from cdp_index.knowledge.collections.checks.anchors import Anchors, slug
from cdp_index.knowledge.graph.derived.links import Followed

_PARSER = pyromark.Markdown(
    options=pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_GFM
)
_TAGS = nh3.ALLOWED_TAGS - {"area", "map", "nav", "header", "footer", "aside", "article"}
_ATTRIBUTES = {**nh3.ALLOWED_ATTRIBUTES, "*": {"id", "title", "lang", "dir"}, "details": {"open"}}
_ALERTS = {f"markdown-alert-{kind}" for kind in ("note", "tip", "important", "warning", "caution")}
_CLASSES = {"span": {"unloaded"}, "div": {"footnote-definition"}, "blockquote": _ALERTS}
_HEADING = re.compile(r"<h([1-6])>((?:[^<]++|<(?!/?h[1-6]))*+)</h\1>")
_IMAGE = re.compile(r"<img\b[^<>]*>", re.I)
_IMAGE_FIELD = re.compile(r"""\s(src|alt)=(?:"([^"]*)"|'([^']*)')""", re.I)
# Obsidian and Dendron name a paragraph by ending it with ^name.
_BLOCK_ID = re.compile(r" (\^[\w-]+)(?=</(?:p|li|h[1-6])>)")
_OUTSIDE = re.compile(r"(?i)https?://|mailto:")


class Section(NamedTuple):
    """A heading, for the table of contents."""

    level: int
    text: str
    slug: str


class Rendered(NamedTuple):
    """A document's HTML and headings."""

    html: Markup
    sections: list[Section]


def render(document: str, title: str, body: str, links: Sequence[Followed]) -> Rendered:
    """Render the body of the document with this id. The page shows its `title` already."""
    pages, images = {}, {}
    for n, each in enumerate(links):
        is_wiki = each.link.kind == "wikilink"
        key = f"wikilink-{n}" if is_wiki else unquote(each.link.target)
        if each.path:
            is_heading = is_wiki and not each.fragment.startswith("^")
            pages[key] = item_address(each.path) + anchor(
                slug(each.fragment) if is_heading else each.fragment
            )
        elif each.files and each.link.kind == "image":
            images[key] = address(f"/images/{document}", target=each.link.target)

    def keep(tag: str, attribute: str, value: str) -> str | None:
        if attribute == "src":
            return images.get(unquote(value))
        if attribute == "id":
            return value.lower()
        if attribute != "href" or _OUTSIDE.match(value):
            return value
        return anchor(unquote(value[1:])) if value[:1] == "#" else pages.get(unquote(value))

    html, sections = _with_anchors(_PARSER.html(_without_wikilinks(body, links)), title)
    html = _BLOCK_ID.sub(r'<span id="\1"></span>', html)
    html = _IMAGE.sub(lambda found: _image(found[0], images), html)
    clean = nh3.clean(
        _without_styles_and_inputs(html),
        tags=_TAGS,
        attributes=_ATTRIBUTES,
        allowed_classes=_CLASSES,
        attribute_filter=keep,
        url_schemes={"http", "https", "mailto"},
        id_prefix=ID_PREFIX,
    )
    return Rendered(Markup(clean), sections)


def _without_wikilinks(body: str, links: Sequence[Followed]) -> str:
    """Write each wikilink as a plain link, since HTML would not tell the two apart."""
    source, parts, done = body.encode(), [], 0
    for n, each in sorted(enumerate(links), key=lambda pair: pair[1].link.start):
        link = each.link
        # Brackets that lead nowhere may be an array or a citation, and stay as written.
        if link.kind == "wikilink" and each.path and link.start >= done:
            # Dendron puts the label first, and Obsidian last.
            note = link.label.partition("#")[0].rpartition("/")[2].lower()
            is_reversed = "." in note and each.path.lower().endswith(f"{note}.md")
            label = link.target.removesuffix("\\") if is_reversed else link.label
            words = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", label or link.target)
            parts += [source[done : link.start], f"[{words}](wikilink-{n})".encode()]
            done = link.end
    return b"".join([*parts, source[done:]]).decode(errors="replace")


def _with_anchors(html: str, title: str) -> tuple[str, list[Section]]:
    headings = "".join(found[0] for found in _HEADING.finditer(html))
    slugs, sections = iter(Anchors("", headings, on_site=False).headings), []

    def name(found: re.Match[str]) -> str:
        level, words, own = int(found[1]), Markup(found[2]).striptags(), next(slugs)
        if found.start() == 0 and words == title:
            return f'<span id="{escape(own)}"></span>'
        sections.append(Section(level, words, own))
        return f'<h{level} id="{escape(own)}">{found[2]}</h{level}>'

    return _HEADING.sub(name, html), sections


def _image(tag: str, images: dict[str, str]) -> str:
    """Return an image in the repository as it is, and any other as words."""
    fields = {name.lower(): unescape(a or b) for name, a, b in _IMAGE_FIELD.findall(tag)}
    source = fields.get("src", "")
    if unquote(source) in images:
        return tag
    words = escape(fields.get("alt") or source[:80])
    return f'<span class="unloaded" title="{escape(source[:300])}">Image not loaded: {words}</span>'


def _without_styles_and_inputs(html: str) -> str:
    html = re.sub(r'<(t[hd]) style="text-align: (\w+)">', r'<\1 align="\2">', html)
    html = html.replace('<input disabled="" type="checkbox" checked=""/>', "☑")
    return html.replace('<input disabled="" type="checkbox"/>', "☐")
