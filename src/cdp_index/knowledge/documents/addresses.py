"""Where a generator serves a page, and which page or file an address on its site means."""

import posixpath
import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

from cdp_index.knowledge.documents.sites import Site

_SUFFIX = re.compile(r"(?i)(?:\.(?:md|markdown|mdx|html?))\Z")
_FOLDER_PAGE = re.compile(r"(?i)(?:\A|/)(?:_?index|readme)\Z")
# Docusaurus drops 01- from a name, but not from a date or a version.
_NUMBER_PREFIX = re.compile(r"(?<![^/])(?!\d+[-_.]\d)\d+ *[-_.]+ *(?=[^-_.\s/])")
_POST_DATE = re.compile(r"(?<![^/])(\d{4})[-/](\d\d?)[-/](\d\d?)[-/]")
# Pages that are not Markdown, and so are known only as files.
_OTHER_PAGES = {
    "hugo": (".html", ".adoc", ".org", ".rst"),
    "docusaurus": (".js", ".jsx", ".tsx"),
}
_LANGUAGE = re.compile(r"\.[a-z]{2}(?:-[a-zA-Z]{2,4})?\Z")


def page_keys(site: Site, path: str, metadata: Mapping[str, Any]) -> list[str]:
    """Return the keys of the addresses at which a site serves the document at `path`."""
    return [_key(site, address) for address in _addresses(site, path, metadata)]


def address_keys(site: Site, source: str, path: str, metadata: Mapping[str, Any]) -> Iterator[str]:
    """Yield the keys of what a link's path may mean on the site of the document at `source`."""
    if path.startswith("@site/"):
        yield f"file:{_within(site.root, path[6:])}"
    elif site.static:
        own = _addresses(site, source, metadata)
        # Whether a page's address ends in a slash is up to its host.
        starts = [*map(posixpath.dirname, own), *own] if path[0] != "/" else [""]
        folder = site.content_folder(source) or ""
        folders = dict.fromkeys([folder, *(each for each in site.content if "*" not in each)])
        if _SUFFIX.search(path) and site.tool != "mkdocs":
            yield f"file:{_within(folder, path)}"
        for start in dict.fromkeys(starts):
            for address in _unprefixed(site, _within("", posixpath.join(start, path))):
                if not path.lower().endswith((".md", ".mdx")) or site.tool == "hugo":
                    yield _key(site, _page(address))
                yield from (f"file:{_within(each, address)}" for each in site.static)
                names = (_page(address) + each for each in _OTHER_PAGES.get(site.tool, ()))
                yield from (f"file:{_within(each, name)}" for name in names for each in folders)


def ref_keys(site: Site, source: str, path: str) -> Iterator[str]:
    """Yield what Hugo's `ref` may mean: a page beside this one, from the top, or by its name."""
    folder = site.content_folder(source) or ""
    beside = posixpath.dirname(source).removeprefix(folder)
    for start in (beside, posixpath.dirname(beside), ""):
        yield _key(site, _page(_within("", posixpath.join(start, path))))
    if "/" not in (name := _page(path.removeprefix("/").rstrip("/"))):
        yield _key(site, f"*/{name}")


def name_keys(site: Site, path: str) -> list[str]:
    """Return the key by which a `ref` finds a page from anywhere in its site."""
    if "shortcodes" not in site.dialect.syntax:
        return []
    return [_key(site, f"*/{posixpath.basename(_addresses(site, path, {})[0])}")]


def _addresses(site: Site, path: str, metadata: Mapping[str, Any]) -> list[str]:
    """Return a page's addresses from its content folder, the one that its path gives first."""
    if not site.static:
        return []
    stem = _SUFFIX.sub("", path.removeprefix(site.content_folder(path) or "").lstrip("/"))
    given = {
        k: str(v) for k in ("id", "slug", "url") if isinstance(v := metadata.get(k), str | int)
    }
    if site.tool == "docusaurus":
        found = [stem, *_on_docusaurus(stem, given)]
    elif site.tool == "hugo":
        page = _page(_LANGUAGE.sub("", stem))
        aliases = metadata.get("aliases")
        moved = [given.get("slug"), *(aliases if isinstance(aliases, list) else [])]
        found = [page, *(posixpath.join(posixpath.dirname(page), str(m)) for m in moved if m)]
        found += [given["url"]] if "url" in given else []
        sections = (each for name, each in site.permalinks if page.startswith(f"{name}/"))
        found += (_permalink(each, page, metadata) for each in sections)
    else:
        found = [stem]
    return list(dict.fromkeys(_page(_within("", each)) for each in found))


def _permalink(pattern: str, page: str, metadata: Mapping[str, Any]) -> str:
    folder, name = posixpath.split(page)
    title = re.sub(r"[^\w.]+", "-", re.sub(r"[^\w\s.-]", "", str(metadata.get("title", name))))
    slug, date = metadata.get("slug"), str(metadata.get("date") or name)
    parts = {
        "year": date[:4], "month": date[5:7], "day": date[8:10], "section": page.partition("/")[0],
        "sections": folder, "title": title, "slug": slug or title, "filename": name,
        "contentbasename": name, "slugorfilename": slug or name,
        "slugorcontentbasename": slug or name,
    }  # fmt: skip
    return re.sub(r":([a-z]+)", lambda found: str(parts.get(found[1], found[0])), pattern)


def _on_docusaurus(stem: str, given: Mapping[str, str]) -> Iterator[str]:
    folder, name = posixpath.split(_NUMBER_PREFIX.sub("", stem))
    if "slug" in given:
        yield posixpath.join(folder, given["slug"])
    elif name.lower() == posixpath.basename(folder).lower():
        yield folder
    yield posixpath.join(folder, given.get("id", name))
    yield posixpath.join(folder, name)
    yield _POST_DATE.sub(r"\1/\2/\3/", stem)


def _unprefixed(site: Site, address: str) -> Iterator[str]:
    yield address
    for prefix in filter(None, site.prefixes):
        if found := re.match(rf"(?:{prefix})(?:/|\Z)", address):
            yield (address := address[found.end() :])


def _within(folder: str, path: str) -> str:
    """Join as a browser does, which cannot climb above the top."""
    return posixpath.join(folder, posixpath.normpath(f"/{path}").lstrip("/")).rstrip("/")


def _page(address: str) -> str:
    return _FOLDER_PAGE.sub("", _SUFFIX.sub("", address))


def _key(site: Site, address: str) -> str:
    if site.tool == "hugo":
        address = address.lower().replace(" ", "-")
    return f"site:{site.root}:{unicodedata.normalize('NFC', address)}"
