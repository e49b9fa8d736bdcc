"""What a link means, as forges, site generators, Obsidian and Dendron read it.

Nothing here looks at a file. A link gives candidate keys, a document answers to keys, and the
first candidate that something answers to is the link's target. A key is one of:

    file:docs/setup.md    any file or folder, spelled exactly
    page:docs/setup       a document's address on a site
    site:web:guide/setup  its address on the site whose settings are in web/
    name:setup            the end of a document's path, in any letter case
    title:getting set up  a title or an alias, in any letter case
"""

import posixpath
import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote

from cdp_index.knowledge.documents.addresses import address_keys, name_keys, page_keys, ref_keys
from cdp_index.knowledge.documents.formats import MARKDOWN_SUFFIXES
from cdp_index.knowledge.documents.sites import NO_SITE, Site

MARKDOWN = MARKDOWN_SUFFIXES
# Hugo's link to a page. One with other arguments, such as a language, is not read.
REF = re.compile(
    r"""\{\{[<%]\s*+(?:rel)?ref\s++(?:path=)?["`]?([^"`{}<>=\n]{1,500}?)["`]?\s{0,9}[>%]\}\}(#[\w-]+)?"""
)
_PAGE_SUFFIX = re.compile(r"(?i)\.(?:md|markdown|mdx|html?)\Z")
_FOLDER_PAGES = ("index", "_index", "readme")
# Site generators serve these folders' files from the site's root.
_SERVED_AT_ROOT = ("", "static", "public")
# A scheme, another host, or a template's placeholder.
_ELSEWHERE = re.compile(r"\A(?:[A-Za-z][A-Za-z0-9+.-]*:|//|\$)|\{[{%]|\$\{|<%")
# Double brackets also hold arrays, shell tests, citations and directives.
_NO_NAME = re.compile(
    r"[\[\]{};=$\"\n]|\A[\s'-]|\A[\d\s,.]{0,3}\Z"
    r"|\A[\d\s.]*,[\d\s,.]*\Z|\A_?(?i:toc)_?\Z"
)
_VAULT = re.compile(r"dendron://([^/]*)/")
_DOTTED = re.compile(r"[\w-]+(?:\.[\w*-]+)+(?:#.*)?")


class Candidate(NamedTuple):
    """A key that a link may mean, and the place in that document."""

    key: str
    fragment: str = ""
    # The Dendron vault that the link names.
    vault: str = ""


def candidates(
    source: str,
    kind: str,
    target: str,
    label: str = "",
    metadata: Mapping[str, Any] | None = None,
    site: Site = NO_SITE,
) -> list[Candidate]:
    """Return what a link in the document at `source` may mean, the likeliest first.

    There is none for a link to somewhere else. `metadata` is the source's frontmatter.
    """
    if kind == "wikilink":
        meant = _wikilink(source, target.removesuffix("\\"), label, site)
        return list(dict.fromkeys(meant))
    if "shortcodes" in site.dialect.syntax and (ref := REF.fullmatch(target)):
        path, _, fragment = (ref[1] + (ref[2] or "")).partition("#")
        pages = ref_keys(site, source, path) if path else [f"file:{source}"]
        return [Candidate(key, fragment) for key in dict.fromkeys(pages)]
    if _ELSEWHERE.search(target):
        return []
    address, _, fragment = target.strip().partition("#")
    path = unquote(address.partition("?")[0])
    keys = [*_link_keys(source, path, metadata or {})] if path else [f"file:{source}"]
    keys += address_keys(site, source, path, metadata or {}) if path else ()
    return [Candidate(key, unquote(fragment)) for key in dict.fromkeys(keys)]


def climbs_out(source: str, target: str) -> bool:
    """Say whether a link, read as a plain path, leads above the repository's root."""
    return _join(posixpath.dirname(source), unquote(re.split("[#?]", target)[0])) is None


def path_keys(path: str) -> list[str]:
    """Return the keys that any file answers to by its path alone."""
    is_document = path.lower().endswith(MARKDOWN)
    stem = _PAGE_SUFFIX.sub("", path) if is_document else path
    parts = _folded(stem).split("/")
    keys = [f"file:{path}", *(f"name:{'/'.join(parts[n:])}" for n in range(len(parts)))]
    if is_document:
        keys.append(f"page:{_composed(stem)}")
        if parts[-1] in _FOLDER_PAGES:
            keys.append(f"page:{_composed(posixpath.dirname(path))}")
    return keys


def document_keys(
    path: str, metadata: Mapping[str, Any], title: str | None = None, site: Site = NO_SITE
) -> list[str]:
    """Return every key that a document answers to. `title` is its first heading."""
    keys = path_keys(path)
    if site.static:
        keys += dict.fromkeys([*page_keys(site, path, metadata), *name_keys(site, path)])
    if not metadata:
        return [*keys, f"title:{_folded(title)}"] if title else keys
    names = [*_texts(metadata, "title", "aliases", "alias", "id", "slug"), title]
    addresses = [*_addresses(path, metadata), *_texts(metadata, "aliases", "redirect_from")]
    keys += (f"page:{_page(address)}" for address in addresses)
    keys += (f"title:{_folded(name)}" for name in names if name)
    return list(dict.fromkeys(keys))


def _link_keys(source: str, path: str, metadata: Mapping[str, Any]) -> Iterator[str]:
    folder = posixpath.dirname(source)
    names_a_file = path.lower().endswith(MARKDOWN)
    # Zola starts a path from its content folder with @/.
    if path.startswith(("/", "@/")):
        parts = folder.split("/")[:20] if folder else []
        # A site's root may be any folder above the document.
        bases = [
            posixpath.join(*parts[:depth], served)
            for depth in range(len(parts) + 1)
            for served in _SERVED_AT_ROOT
        ]
        path = path.removeprefix("@").lstrip("/")
    else:
        bases = [folder]
        if metadata and not names_a_file:
            # On a site a page is a folder, and its links start from there.
            pages = [*_addresses(source, metadata), _PAGE_SUFFIX.sub("", source)]
            bases += [page.strip("/") for page in pages]
    for base in bases:
        if (joined := _join(base, path)) is not None:
            # A folder's page comes before the folder, as only a page has anchors.
            if not names_a_file:
                yield f"page:{_page(joined)}"
            yield f"file:{joined}"


def _wikilink(source: str, target: str, label: str, site: Site) -> Iterator[Candidate]:
    if _VAULT.match(label):
        yield from _note(source, label)
    elif label in ("", target):
        yield from _note(source, target)
    else:
        # Obsidian writes [[target|label]], and Dendron [[label|target]].
        first = list(_note(source, target))
        second = [each for each in _note(source, label) if not each.key.startswith("title:")]
        is_label_first = "label_first" in site.dialect.syntax or _DOTTED.fullmatch(label)
        yield from second + first if is_label_first else first + second


def _note(source: str, text: str) -> Iterator[Candidate]:
    vault = _VAULT.match(text)
    name, _, fragment = text[vault.end() if vault else 0 :].partition("#")
    if not name.strip():
        if fragment:
            yield Candidate(f"file:{source}", fragment)
        return
    if _NO_NAME.search(name) or "://" in name or "*" in name:
        return
    name = name.strip()
    keys = []
    # The dotted name topic.markdown only looks like a file's.
    for stem in (name, _PAGE_SUFFIX.sub("", name)) if name.lower().endswith(MARKDOWN) else (name,):
        if (beside := _join(posixpath.dirname(source), stem)) is not None:
            keys.append(f"page:{_composed(beside)}")
        folded = _folded(stem.lstrip("/") if stem[:1] != "." else beside or stem)
        # GitHub's wikis spell a space in a file's name as a hyphen.
        keys += [f"name:{folded}", f"name:{folded.replace(' ', '-')}"]
    keys.append(f"title:{_folded(name)}")
    for key in keys:
        yield Candidate(key, fragment, vault[1] if vault else "")


def _addresses(path: str, metadata: Mapping[str, Any]) -> list[str]:
    """Return the addresses that frontmatter gives a page, in place of its path."""
    slugs = (posixpath.join(posixpath.dirname(path), slug) for slug in _texts(metadata, "slug"))
    return [*_texts(metadata, "permalink", "path", "url"), *slugs]


def _texts(metadata: Mapping[str, Any], *fields: str) -> Iterator[str]:
    for field in fields:
        if (value := metadata.get(field)) is None:
            continue
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, str | int) and each != "":
                yield str(each)


def _join(folder: str, path: str) -> str | None:
    joined = posixpath.normpath(posixpath.join(folder, path))
    return None if joined.split("/")[0] == ".." else "" if joined == "." else joined


def _page(address: str) -> str:
    page = re.sub(r"(?:(?:\A|/)index)?\.html?\Z", "", address.strip("/"))
    return _composed(page)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _folded(text: str) -> str:
    return " ".join(_composed(text).casefold().split())
