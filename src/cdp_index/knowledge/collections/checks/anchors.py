"""The places in a document that a link's `#fragment` can name."""

import re
import unicodedata
from functools import cached_property
from html import unescape

from cdp_index.knowledge.documents.dialects import GITHUB, Dialect, github_slug, numbered

slug = github_slug

_HEADING = re.compile(r"<h[1-6]\b[^<>]*>((?:[^<]++|<(?!/?h[1-6]))*+)")
_TAG = re.compile(r"<[^<>]*>")
_DECLARED = re.compile(
    r"""\s(?:id|name)\s?=\s?(?:"([^"<>]+)"|'([^'<>]+)'|([\w:.-]+))"""
    r"|\{(?::|/\*)? ?\\?#([^\s{}]+)[^{}\n]{0,200}\}"
    r"|<!-- ?#([^\s<>]+) ?-->"
    r"|(?:^|\s)(\^[\w-]+)[ \t]*$",
    re.M,
)
# Hugo can give the terms of a definition list anchors.
_TERM = re.compile(r"^(.+)\n\n?[ \t]*: ", re.M)
_FENCED = re.compile(r"^[ \t]*+(`{3,}+|~{3,}+)(?s:.*?)(?:^[ \t]*+\1|\Z)", re.M)
_ACCENT = re.compile("[\u0300-\u036f]")
_EMOJI = re.compile("[\u2600-\u27bf\U0001f000-\U0001faff]")
_FOOTNOTE = re.compile(r"^ {0,3}\[\^([^\[\]\s]+)\]:", re.M)
_FOOTNOTE_PREFIXES = ("", "fn-", "fn:", "fn", "fnref-", "fnref:", "fnref", "footnote-")
# What a heading ends with that is not its text: attributes, or a block's id.
_TRAILER = re.compile(r"\{[:#./ ][^{}]*\}\Z|\s\^[\w-]+\Z")
# The top of any page, a text search, a forge's line numbers, and a script's route.
_ALWAYS = re.compile(r"(?:top|readme|l\d+(?:c\d+)?(?:-l\d+(?:c\d+)?)?|:~:.*|[/!].*)?")
# Dendron's start and end of a note, its wildcard, and a field of its frontmatter.
_DENDRON = re.compile(r"\^begin|\^end|\*|>.*")

# What brings other text into a page: API references, snippets, macros, partials and shortcodes.
_INCLUDES = {
    "admonitions": r"(?m)^[ \t]*(?:::: ?\w|-+8<-+|\{!|\{%|\{\{.*\}\}$)",
    "components": r"""(?m)^import .*\.mdx?["']""",
    "shortcodes": r"(?m)^\{\{(?:%|< ?(?:include|readfile))(?!/\*| ?(?:rel)?ref)",
}


class Anchors:
    """One document's anchors. A page `on_site` also has the slugs that generators make."""

    def __init__(self, body: str, html: str, *, on_site: bool, dialect: Dialect = GITHUB) -> None:
        texts = [unescape(_TAG.sub("", text)).strip() for text in _HEADING.findall(html)]
        bare = [_TRAILER.sub("", text).strip() for text in texts]
        self.headings = dialect.slugs(bare)
        self._body, self._texts, self._bare, self._on_site = body, texts, bare, on_site
        # A site's sources are read on a forge too.
        self._slugs = {*self.headings, *(GITHUB.slugs(bare) if dialect != GITHUB else ())}
        self._dialect = dialect

    @cached_property
    def is_partial(self) -> bool:
        """Whether its site's build adds text, whose anchors cannot be known."""
        syntax, prose = self._dialect.syntax, _FENCED.sub("", self._body)
        return any(re.search(mark, prose) for of, mark in _INCLUDES.items() if of in syntax)

    def has(self, fragment: str) -> bool:
        """Say whether a link's decoded fragment names a place here."""
        name = _folded(fragment).removeprefix("user-content-")
        if name in self._slugs or _ALWAYS.fullmatch(name):
            return True
        return name in self._other_names or name.startswith(self._starts)

    @cached_property
    def _other_names(self) -> set[str]:
        names = {*self.headings, *numbered(map(slug, self._texts))}
        if self._on_site:
            plain = [_ACCENT.sub("", unicodedata.normalize("NFKD", text)) for text in self._bare]
            names.update(numbered(map(_hyphenated, plain)))
            names.update(numbered(re.sub(r"-+", "-", slug(text)).strip("-") for text in plain))
        if "shortcodes" in self._dialect.syntax:
            names.update(GITHUB.slugs([*self._bare, *map(str.strip, _TERM.findall(self._body))]))
        names.update("".join(groups) for groups in _DECLARED.findall(self._body))
        for number, note in enumerate(_FOOTNOTE.findall(self._body), start=1):
            names.update(f"{start}{end}" for start in _FOOTNOTE_PREFIXES for end in (note, number))
        return set(map(_folded, names))

    @cached_property
    def _starts(self) -> tuple[str, ...]:
        """A generator may spell an emoji out in words, so only what comes before it is known."""
        leads = (parts[0] for text in self._bare if len(parts := _EMOJI.split(text, 1)) > 1)
        return tuple(f"{lead}-" for lead in map(_hyphenated, leads) if lead and self._on_site)

    def has_wiki(self, fragment: str) -> bool:
        """Say the same of a wikilink's, which may spell a heading out, or chain several."""
        if self.has(slug(fragment.strip())) and slug(fragment) and fragment[0] != "^":
            return True
        # Dendron writes a range as start,offset:#end, and Obsidian a subheading as one#two.
        parts = (re.sub(r",\d+\Z", "", part).strip() for part in re.split(r":?#", fragment))
        return all(
            _DENDRON.fullmatch(part) or self.has(part) or (part[0] != "^" and self.has(slug(part)))
            for part in parts
        )


def _hyphenated(text: str) -> str:
    return re.sub(r"[\W_]+", "-", text.lower()).strip("-")


def _folded(name: str) -> str:
    # An emoji's variation selector survives in GitHub's slug, where nobody sees it.
    return unicodedata.normalize("NFC", name).lower().replace("\ufe0f", "")
