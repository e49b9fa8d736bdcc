"""A document's tree as HTML, which is not yet safe."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from html import escape, unescape
from typing import Any, NamedTuple

from cdp_index.answers.browse.images import IMAGE_SUFFIXES
from cdp_index.interfaces.viewer.rendering.addresses import Addresses
from cdp_index.interfaces.viewer.rendering.callouts import callout
from cdp_index.interfaces.viewer.rendering.code import coloured
from cdp_index.interfaces.viewer.rendering.formulas import formula
from cdp_index.interfaces.viewer.rendering.parts import BLOCK_ID
from cdp_index.interfaces.viewer.rendering.tree import Node
from cdp_index.knowledge.graph.derived.links import Followed

# The id of the place that a hit opens at. No heading's slug has this sign.
PASSAGE = "~passage"
_TAGS = {
    "Paragraph": "p",
    "Item": "li",
    "Emphasis": "em",
    "Strong": "strong",
    "Strikethrough": "del",
}
_EMPTY = {"HardBreak": "<br>\n", "Rule": "<hr>\n"}
_HEADING_ID = re.compile(r"\{(?::|/\*)? ?#([^\s{}*]+)[^{}]{0,200}\}\Z")
_HTML_PIECE = re.compile(r"(?s)(<!--.*?(?:-->|\Z)|<[^<>]*>|[<\n])|([^<\n]+)")
_HTML_TAG = re.compile(r"<(a|img)\s[^<>]*>", re.I)
_HTML_FIELD = re.compile(r"""\s([a-z]{1,20})=(?:"([^"]*)"|'([^']*)'|([^\s"'>]+))""", re.I)
# Obsidian gives an image's size as the last part of its label.
_SIZE = re.compile(r"(?:\A|\|)(\d{1,4})(?:x\d{1,4})?\Z")
_LONGEST_LINKED = 5000


class Passage(NamedTuple):
    """The lines of a file to mark, and the one of them that the page opens at."""

    lines: range = range(0)
    focus: int = 0


@dataclass
class Writer:
    """`embed` gives the HTML of a note that this one shows."""

    addresses: Addresses
    embed: Callable[[Followed], str]
    passage: Passage = field(default_factory=Passage)
    _is_in_link: bool = False
    _has_passage: bool = False
    _footnotes: dict[str, int] = field(default_factory=dict)

    def write(self, nodes: Iterable[Node]) -> str:
        """Return the HTML of some nodes."""
        return "".join([self._node(node) for node in nodes])

    def _node(self, node: Node) -> str:
        if node.kind in _EMPTY:
            return _EMPTY[node.kind]
        if write := _WRITERS.get(node.kind):
            return write(self, node)
        inner, tag = self.write(node.children), _TAGS.get(node.kind)
        return f"<{tag}>{inner}</{tag}>" if tag else inner

    def _start(self, line: int, more: int = 0) -> str:
        """Return the passage's anchor, if these lines are the first to reach it."""
        if self._has_passage or not self.passage.lines or line + more < self.passage.focus:
            return ""
        self._has_passage = True
        return f'<span id="{PASSAGE}"></span>'

    def _mark(self, html: str, line: int) -> str:
        is_marked = line in self.passage.lines and html
        return self._start(line) + (f'<mark class="passage">{html}</mark>' if is_marked else html)

    def _text(self, node: Node) -> str:
        text, place = node.value, ""
        if found := BLOCK_ID.search(text):
            text, place = text[: found.start()], f'<span id="{found[1]}"></span>'
        html = escape(text, quote=False) if self._is_in_link else _with_links(text)
        return self._mark(html, node.line) + place

    def _space(self, node: Node) -> str:
        return self._mark("\n", node.line)

    def _code(self, node: Node) -> str:
        return self._mark(f"<code>{escape(node.value)}</code>", node.line)

    def _formula(self, node: Node) -> str:
        drawn = formula(node.value, is_block=node.kind == "DisplayMath")
        return self._start(node.line, node.value.count("\n")) + drawn

    def _heading(self, node: Node) -> str:
        tag, own = node.value["level"].lower(), ""
        last = node.children[-1] if node.children else node
        if last.kind == "Text" and (found := _HEADING_ID.search(last.value)):
            last.value, own = last.value[: found.start()].rstrip(), f' id="{escape(found[1])}"'
        return f"<{tag}{own}>{self.write(node.children)}</{tag}>\n"

    def _list(self, node: Node) -> str:
        items = self.write(node.children)
        return (
            f"<ul>{items}</ul>" if node.value is None else f'<ol start="{node.value}">{items}</ol>'
        )

    def _task(self, node: Node) -> str:
        return "☑ " if node.value else "☐ "

    def _table(self, node: Node) -> str:
        sides = [
            "" if side == "None" else f' align="{side.lower()}"' for side in map(str, node.value)
        ]

        def row(of: Node, tag: str) -> str:
            cells = zip(sides, of.children, strict=False)
            written = (f"<{tag}{side}>{self.write(cell.children)}</{tag}>" for side, cell in cells)
            return f"<tr>{''.join(written)}</tr>\n"

        head = "".join(row(each, "th") for each in node.children[:1])
        body = "".join(row(each, "td") for each in node.children[1:])
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"

    def _quote(self, node: Node) -> str:
        if not (found := callout(node)):
            return f"<blockquote>{self.write(node.children)}</blockquote>"
        title, content = self.write(found.title), self.write(found.content)
        classes = f'class="callout {found.tone}"'
        if not found.fold:
            return f'<div {classes}><p class="caption">{title}</p>{content}</div>'
        is_open = found.fold == "+" or 'class="passage"' in content
        return (
            f"<details {classes}{' open' * is_open}><summary>{title}</summary>{content}</details>"
        )

    def _code_block(self, node: Node) -> str:
        info = node.value["Fenced"] if isinstance(node.value, dict) else ""
        language = re.split(r"[\s,{}:]", info.lstrip("{. "))[0].lower()
        code = node.text.removesuffix("\n")
        first = node.children[0].line if node.children else node.line
        if language == "math":
            return self._formula(Node("DisplayMath", code, first))
        # A diagram takes the place of its lines, so the anchor stands before them.
        is_diagram = language == "mermaid"
        start = self._start(first, code.count("\n")) if is_diagram else ""
        lines = (self._mark(html, n) for n, html in enumerate(coloured(code, language), first))
        classes, html = "code diagram" if is_diagram else "code", "\n".join(lines)
        return f'{start}<div class="{classes}"><pre><code>{html}</code></pre></div>'

    def _footnote(self, node: Node) -> str:
        name = node.value.lower()
        number = self._footnotes.setdefault(name, len(self._footnotes) + 1)
        if node.kind == "FootnoteReference":
            return f"<sup>{_link(self.addresses.href(f'#fn-{name}'), str(number))}</sup>"
        inner = f"<sup>{number}</sup>{self.write(node.children)}"
        return f'<div class="footnote" id="fn-{escape(name)}">{inner}</div>'

    def _reference(self, node: Node) -> str:
        kind, target = node.value["link_type"], node.value["dest_url"]
        if "WikiLink" in kind:
            return self._wikilink(node, target)
        if node.kind == "Image":
            return self._start(node.line) + _image(self.addresses.src(target), target, node.text)
        before, self._is_in_link = self._is_in_link, True
        words, self._is_in_link = self.write(node.children), before
        href = self.addresses.href(f"mailto:{target}" if kind == "Email" else target)
        return _link(href, words, node.value["title"])

    def _wikilink(self, node: Node, target: str) -> str:
        label, name = node.text.strip(), target.removesuffix("\\")
        followed = self.addresses.wikilink(target, label)
        if node.kind == "Image" and name.lower().endswith(IMAGE_SUFFIXES):
            return self._start(node.line) + _image(self.addresses.image(followed), name, label)
        # Brackets that lead nowhere may be an array or a citation, and stay as written.
        if not (followed and followed.path):
            return self._mark(escape(node.written), node.line)
        # Dendron puts the label first, and Obsidian last.
        note = label.partition("#")[0].rpartition("/")[2].lower()
        is_reversed = "." in note and followed.path.lower().endswith(f"{note}.md")
        words = self._mark(escape(name if is_reversed else label or name), node.line)
        link = _link(self.addresses.page(followed), words)
        shown = self.embed(followed) if node.kind == "Image" else ""
        return f'<div class="embed"><p class="caption">{link}</p>{shown}</div>' if shown else link

    def _html(self, node: Node) -> str:
        if edge := re.match(r"(?i)<(/?)a[\s>]", node.value):
            self._is_in_link = node.kind == "InlineHtml" and not edge[1] and "href" in node.value
        pieces, line = [], node.line
        for markup, words in _HTML_PIECE.findall(node.value):
            pieces.append(self._mark(words, line) if words.strip() else markup or words)
            line += markup.count("\n")
        return _HTML_TAG.sub(self._html_tag, "".join(pieces))

    def _html_tag(self, tag: re.Match[str]) -> str:
        fields = {n.lower(): unescape("".join(v)) for n, *v in _HTML_FIELD.findall(tag[0])}
        if tag[1].lower() == "img":
            source = fields.get("src", "")
            sizes = {name: fields[name] for name in ("width", "height", "align") if name in fields}
            return _image(self.addresses.src(source), source, fields.get("alt", ""), **sizes)
        href = self.addresses.href(fields.get("href", ""))
        own = fields.get("id") or fields.get("name", "")
        return _opening("a", href=href, id=own, title=fields.get("title", ""))


_WRITERS: dict[str, Callable[[Writer, Node], str]] = {
    "Text": Writer._text,
    "SoftBreak": Writer._space,
    "Code": Writer._code,
    "InlineMath": Writer._formula,
    "DisplayMath": Writer._formula,
    "Heading": Writer._heading,
    "List": Writer._list,
    "TaskListMarker": Writer._task,
    "Table": Writer._table,
    "BlockQuote": Writer._quote,
    "CodeBlock": Writer._code_block,
    "FootnoteReference": Writer._footnote,
    "FootnoteDefinition": Writer._footnote,
    "Link": Writer._reference,
    "Image": Writer._reference,
    "Html": Writer._html,
    "InlineHtml": Writer._html,
}


def _opening(tag: str, **fields: str) -> str:
    written = "".join(f' {name}="{escape(value)}"' for name, value in fields.items() if value)
    return f"<{tag}{written}>"


def _link(href: str, html: str, title: str = "") -> str:
    return f"{_opening('a', href=href, title=title)}{html}</a>"


def _image(src: str, target: str, label: str, **fields: str) -> str:
    """Return an image in the repository as it is, and any other as words."""
    if size := _SIZE.search(label):
        label, fields["width"] = label[: size.start()], size[1]
    if src:
        return _opening("img", src=src, alt=label, **fields)
    words = escape(label or target[:80])
    return f'<span class="unloaded" title="{escape(target[:300])}">Image not loaded: {words}</span>'


def _with_links(text: str) -> str:
    """Return text as HTML, with its bare addresses as links."""
    may_link = len(text) < _LONGEST_LINKED and re.search(r"://|www\.|\w@\w", text)
    parts, done = [], 0
    for found in (may_link and _linkify().match(text)) or ():
        # Without a scheme, setup.py would pass for a site.
        if found.schema in ("http:", "https:", "mailto:") or found.raw.startswith("www."):
            parts += [escape(text[done : found.index]), _link(found.url, escape(found.raw))]
            done = found.last_index
    return "".join(parts) + escape(text[done:], quote=False)


def _linkify() -> Any:
    from linkify_it import LinkifyIt

    return LinkifyIt()
