"""What a document says: links, frontmatter references, and observation and relation lines."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from cdp_index.knowledge.documents.outline import code_lines
from cdp_index.knowledge.documents.sites import NO_SITE, Site
from cdp_index.knowledge.documents.targets import MARKDOWN, candidates
from cdp_index.knowledge.documents.written import links_in, may_add_links
from cdp_index.knowledge.graph.derived.facts import Facts, Target
from cdp_index.knowledge.graph.derived.keys import Documents, number_keys

# Under these keys a bare name or number is a reference. Elsewhere it must look like a link.
_REFERRING = re.compile(
    r"requires?|required_by|depends(?:_on)?|dependencies|prerequisites|supersedes|superseded_by"
    r"|replaces|replaced_by|obsoletes|obsoleted_by|updates|updated_by|amends|amended_by|extends"
    r"|implements|blocks|blocked_by|parents?|children|part_of|related(?:_\w+)?|relates_to"
    r"|see_also|references|refs|links|next|prev|previous|up"
)
# These describe the document itself.
_OWN = frozenset({
    "title", "id", "slug", "permalink", "path", "url", "alias", "aliases", "redirect_from",
    "description", "desc", "summary", "tags", "tag", "keywords", "created", "updated", "date",
})  # fmt: skip
_WRITTEN_LINK = re.compile(r"\[\[([^\[\]|]+)(?:\|([^\[\]]*))?\]\]|\]\(([^()\s]+)\)")
_FILE_NAME = re.compile(r"[^/]\.(?!html?\Z)[a-z][a-z0-9]{0,9}\Z", re.I)
_PATH = re.compile(r"[^\s:]*(?:/[^\s:]*\.[a-z]\w*|\.(?:mdx?|markdown))(?:#\S*)?", re.I)
_OBSERVATION = re.compile(r"\[(?<=[-*+] \[)([^\W\d_][\w /-]{1,39})\] +(\S.*)")
_RELATION = re.compile(
    r'\s*[-*+] +(?:"([\w -]{1,60})"|([^\W\d][\w-]{0,59}(?: [\w-]+){0,3}))'
    r" +\[\[[^\[\]]+\]\](?: +\(.*\))?\s*"
)
_TAG = re.compile(r"(?<!\S)#([^\W\d][\w/-]*)")
# These bound the time that patterns and scans take on a huge value, line or section.
_MAX_VALUE_CHARS = 20_000
_MAX_PATH_CHARS = 500
_MAX_RELATION_CHARS = 1000
_MAX_SECTION_LINES = 500


class Link(NamedTuple):
    """A row of `links`."""

    kind: str
    target: str
    label: str
    line: int


class Page(NamedTuple):
    """A document as the index holds it. `line` is where its body starts."""

    path: str
    header: str
    metadata: Mapping[str, Any]
    body: str
    line: int
    superseded_by: str | None
    links: Sequence[Link]
    site: Site = NO_SITE


def read_page(facts: Facts, page: Page, documents: Documents) -> None:
    """Add what `page` says to `facts`."""
    for key, value in page.metadata.items():
        if value and key not in _OWN:
            _read_field(facts, page, documents, key, value)
    page = _as_on_site(page)
    has_wikilinks = any(link.kind == "wikilink" for link in page.links)
    relations = _relations(page) if has_wikilinks else {}
    folder = posixpath.dirname(page.path)
    for kind, written, label, line in page.links:
        if kind == "wikilink":
            keys = _keys_from(folder, kind, written, label, page.site)
        elif written.partition("#")[0].endswith(MARKDOWN) and not page.site.static:
            keys = _keys_from(folder, kind, written.partition("#")[0], "", NO_SITE)
        else:
            meant = candidates(page.path, kind, written, "", page.metadata, page.site)
            keys = [each.key for each in meant]
        target = documents.resolve(facts, keys)
        if not target and kind != "wikilink":
            target = _file(facts, keys, line)
        if target:
            type = relations.get(line) or ("embeds" if kind == "image" else "links_to")
            facts.relate(type, target, line)
            if target.path == page.superseded_by:
                facts.relate("superseded_by", target, line)
    if page.superseded_by and (target := documents.resolve(facts, [f"file:{page.superseded_by}"])):
        facts.relate("superseded_by", target, page.line)
    for category, content, line in _observations(page):
        facts.observations.append((category, content, line))
        for tag in _TAG.findall(content):
            facts.relate("tagged", facts.shared("tag", tag.lower(), line), line)


def _as_on_site(page: Page) -> Page:
    """The index holds CommonMark's links, whatever the site, so a dialect's are read here."""
    dialect = page.site.dialect
    differs = may_add_links(page.body, dialect) or "comments" in dialect.syntax
    if not (differs and page.path.lower().endswith(MARKDOWN)):
        return page
    found = (each for each in links_in(page.body, page.line, dialect) if each.target[:1] != "#")
    return page._replace(links=[Link(e.kind, e.target, e.label, e.line) for e in found])


def may_observe(body: str) -> bool:
    """Say cheaply whether a body can have an observation line."""
    return _OBSERVATION.search(body) is not None


def field_line(header: str, key: str) -> int:
    """Return the line of the frontmatter that sets a key, which is a pattern."""
    found = re.search(rf"""(?im)^\s*?["']?{key}["']? *[:=]""", header)
    return header.count("\n", 0, found.end()) + 1 if found else 1


@lru_cache(maxsize=10_000)
def _keys_from(folder: str, kind: str, target: str, label: str, site: Site) -> list[str]:
    """Return the keys of a link that means the same in every document of a folder."""
    source = posixpath.join(folder, "\0")
    keys = [each.key for each in candidates(source, kind, target, label, site=site)]
    # A link to one of the document's own headings leads to no other.
    return keys[: keys.index(f"file:{source}")] if f"file:{source}" in keys else keys


def _read_field(facts: Facts, page: Page, documents: Documents, key: str, value: object) -> None:
    type = _type(key)
    for text, is_path, keys in _references(page.path, value, bool(_REFERRING.fullmatch(type))):
        line = field_line(page.header, re.escape(key))
        target = documents.resolve(facts, keys)
        if not target and is_path:
            # A plain path to code is spelled from the root.
            target = _file(facts, keys if text.startswith(".") else keys[::-1], line)
        if target and type:
            facts.relate(type, target, line)


def _references(
    source: str, value: object, is_referring: bool
) -> Iterator[tuple[str, bool, list[str]]]:
    """Yield each reference in a field: its text, whether it is a path, and its keys."""

    def keys(kind: str, target: str, label: str = "", start: str = source) -> list[str]:
        return [each.key for each in candidates(start, kind, target, label)]

    for entry in value if isinstance(value, list) else [value]:
        # YAML reads an unquoted [[name]] as a list in a list.
        while isinstance(entry, list) and len(entry) == 1:
            entry = entry[0] if isinstance(entry[0], list) else f"[[{entry[0]}]]"
        if isinstance(entry, bool) or not isinstance(entry, str | int):
            continue
        text = str(entry)[:_MAX_VALUE_CHARS]
        if "]" in text:
            for name, label, address in _WRITTEN_LINK.findall(text):
                yield (
                    text,
                    False,
                    keys("link", address) if address else keys("wikilink", name, label),
                )
        elif is_referring or "/" in text or "." in text:
            for part in filter(None, (each.strip() for each in text.split(","))):
                if len(part) < _MAX_PATH_CHARS and _PATH.fullmatch(part):
                    yield part, True, keys("link", part) + keys("link", part, start="")
                elif is_referring:
                    yield part, False, number_keys(source, part) + keys("wikilink", part)


def _file(facts: Facts, keys: list[str], line: int) -> Target | None:
    """Claim the file that a path leads to, if it is no document."""
    path = next((key.removeprefix("file:") for key in keys if key.startswith("file:")), "")
    if path.lower().endswith(MARKDOWN) or not _FILE_NAME.search(posixpath.basename(path)):
        return None
    return facts.shared("file", path, line)


@lru_cache(maxsize=1000)
def _type(text: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()))


def _relations(page: Page) -> dict[int, str]:
    """Return the type of each line such as `- depends_on [[Other]]`."""
    lines, types = page.body.split("\n"), {}
    for link in page.links:
        at = link.line - page.line
        if link.kind == "wikilink" and (
            found := _RELATION.fullmatch(lines[at], 0, _MAX_RELATION_CHARS)
        ):
            quoted, plain = found.groups()
            # Elsewhere, several words or a capital before a link are a sentence.
            is_word = plain and plain.islower() and " " not in plain
            if quoted or is_word or _heading_above(lines, at) == "relations":
                types[link.line] = _type(quoted or plain)
    return types


def _heading_above(lines: list[str], at: int) -> str:
    above = (lines[n] for n in range(at, max(at - _MAX_SECTION_LINES, -1), -1))
    return next((line.strip("# ").lower() for line in above if line.startswith("#")), "")


def _observations(page: Page) -> Iterator[tuple[str, str, int]]:
    """Yield the category, text and line of each line such as `- [decision] Use SQLite`."""
    body, line, offset = page.body, page.line, 0
    code: set[int] | None = None
    for found in _OBSERVATION.finditer(body):
        line += body.count("\n", offset, found.start())
        offset = found.start()
        if body[body.rfind("\n", 0, offset) + 1 : offset - 2].strip():
            continue
        if code is None:
            code, defined = code_lines(body, page.line), body.lower()
        # With a definition, the brackets are a link.
        if line not in code and f"[{found[1].lower()}]:" not in defined:
            yield found[1].strip().lower(), found[2].strip(), line
