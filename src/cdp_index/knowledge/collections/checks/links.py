"""Links, images and wikilinks that lead nowhere. The network is never asked."""

import os
import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from html import unescape
from itertools import islice
from typing import NamedTuple

from cdp_index.knowledge.collections.checks.anchors import Anchors
from cdp_index.knowledge.collections.files import list_files
from cdp_index.knowledge.collections.items import Diagnostic, Item
from cdp_index.knowledge.documents.outline import Link, as_html, headings_and_links, html_links
from cdp_index.knowledge.documents.targets import (
    MARKDOWN,
    Candidate,
    candidates,
    climbs_out,
    document_keys,
    path_keys,
)
from cdp_index.store.repo.root import Repository

# Parsing is the cost, and a body with none of these has no link into the repository.
_MAY_LINK = re.compile(r"\](?:\]|[(:]\s*+(?!<?https?:))")
_MAY_LINK_IN_HTML = re.compile(r"(?i)(?:href|src)=[\"'](?!https?:)")
_ADDRESS = re.compile(
    r"""=["'](?:(?<=(?i:href)=.)|(?<=(?i:src)=.))(?!https?:)((?<=")[^"]*|[^']*)"""
)
_WIKILINK = re.compile(r"\[\[([^\[\]]*)\]\]")
_DEFINITION = re.compile(r"^ {0,3}\[([^\[\]\n]+)\]:", re.M)
_MAY_HAVE_ATTRIBUTE = re.compile(r"""=["'](?:(?<=(?i:href)=.)|(?<=(?i:src)=.))(?!https?:)""")
_INLINE = re.compile(r"\]\(([\w./-]+)\)")
_PLAIN_PATH = re.compile(r"[\w.][\w./-]*")
_MAX_EMBEDDED = 100


class Broken(NamedTuple):
    """A finding, with the keys of whatever would have mended it."""

    diagnostic: Diagnostic
    keys: frozenset[str]


class Links:
    """Checks documents' links, reading another document only when one needs it.

    `page` gives the document at a path, or None for one that this reader cannot read.
    """

    def __init__(self, repo: Repository, page: Callable[[str], Item | None]) -> None:
        self._repo, self._page = repo, page
        self._folders: dict[str, dict[str, str]] = {}
        self._anchors: dict[str, Anchors] = {}
        self._embeds: dict[str, list[str]] = {}
        self._plain: dict[tuple[str, str], bool] = {}
        self._answers: dict[str | tuple[str, ...], dict[str, list[str]]] = {}
        self._vaults: Counter[str] = Counter()

    def check(self, pages: Iterable[tuple[Item, Sequence[str]]]) -> list[Broken]:
        """Return what is broken in each page, given with the patterns of targets to let be."""
        found = [each for page, ignored in pages for each in self._check(page, ignored)]
        # A vault that answers none of the links to it is kept somewhere else.
        return [broken for broken, vault in found if not vault or self._vaults[vault]]

    def _check(self, page: Item, ignored: Sequence[str]) -> Iterator[tuple[Broken, str]]:
        if self._is_sound(page):
            return
        source = page.body.encode()
        offset, column = 0, 1
        for link in _links(page, source):
            meant = candidates(page.path, link.kind, link.target, link.label, page.metadata)
            written = [link.target, link.label] if link.kind == "wikilink" else [link.target]
            if not meant or any(fnmatchcase(text, each) for each in ignored for text in written):
                continue
            if fault := self._fault(page.path, link, meant):
                _, newline, rest = source[offset : link.start].rpartition(b"\n")
                offset, column = link.start, (1 if newline else column) + len(rest.decode())
                rule, message, hint, keys = fault
                finding = Diagnostic(
                    path=page.path, line=link.line, column=column, message=message, rule=rule,
                    severity="warning" if rule == "site-link" else "error", hint=hint,
                )  # fmt: skip
                yield Broken(finding, frozenset(keys)), meant[0].vault

    def _is_sound(self, page: Item) -> bool:
        """Clear most pages by their text or HTML. Only the others pay for positions."""
        if "[[" in page.body and any(
            candidates(page.path, "wikilink", name) or "|" in name
            for name in _WIKILINK.findall(page.body)
        ):
            return False
        folder = posixpath.dirname(page.path)
        if not _MAY_HAVE_ATTRIBUTE.search(page.body) and all(
            (inline := _INLINE.match(page.body, start.start()))
            and self._is_plain_file(folder, inline[1])
            for start in _MAY_LINK.finditer(page.body)
        ):
            return True
        for target in map(unescape, dict.fromkeys(_ADDRESS.findall(as_html(page.body)))):
            if self._is_plain_file(folder, target):
                continue
            meant = candidates(page.path, "link", target, "", page.metadata)
            if meant and self._fault(page.path, Link("link", target, "", 0), meant):
                return False
        return True

    def _is_plain_file(self, folder: str, target: str) -> bool:
        """Clear the commonest link, a relative path to a file, once for its folder."""
        if (folder, target) not in self._plain:
            path = posixpath.normpath(posixpath.join(folder, target))
            is_plain = _PLAIN_PATH.fullmatch(target) and not path.startswith("..")
            self._plain[folder, target] = bool(is_plain and self._existing(path))
        return self._plain[folder, target]

    def _fault(
        self, source: str, link: Link, meant: list[Candidate]
    ) -> tuple[str, str, str, list[str]] | None:
        shown, is_wiki = _shown(link), link.kind == "wikilink"
        is_outside = not is_wiki and climbs_out(source, link.target)
        # Only a site can lead such a link back inside, and then only its anchor can be wrong.
        if is_outside and not meant[0].fragment:
            return None
        unanchored = None
        for candidate, path in self._targets(meant):
            self._vaults[candidate.vault] += 1
            if not candidate.fragment or self._has(path, candidate.fragment, is_wiki=is_wiki):
                return None
            unanchored = unanchored or (candidate.fragment, path)
        if unanchored:
            message = f"{shown} names no heading or anchor of {unanchored[1]}."
            return "broken-anchor", message, self._nearest(*unanchored), [f"file:{unanchored[1]}"]
        keys = [each.key for each in meant]
        if is_wiki:
            hint = "Use a document's file name, title or alias."
            return "broken-wikilink", f"{shown} names no document.", hint, keys
        if is_outside:
            return None
        hint = "Correct it, or add it to `check.ignore_links` if a build makes it."
        address = re.split("[#?]", link.target)[0].lower()
        if address.startswith("/") and not address.endswith(MARKDOWN):
            return "site-link", f"{shown} is no file or page of this repository.", hint, keys
        rule = "broken-image" if link.kind == "image" else "broken-link"
        return rule, f"{shown} leads to no file.", hint, keys

    def _targets(self, meant: list[Candidate]) -> Iterator[tuple[Candidate, str]]:
        """Yield what answers by its path, and only then read every document for its other keys."""
        for candidate in meant:
            if candidate.key.startswith("file:"):
                if (path := self._existing(candidate.key[5:])) is not None:
                    yield candidate, path
            else:
                yield from ((candidate, p) for p in self._answering(candidate.key, path_keys))
        for candidate in meant:
            if candidate.key.startswith(("page:", "title:")):
                yield from ((candidate, p) for p in self._answering(candidate.key, self._keys))

    def _existing(self, path: str) -> str | None:
        """Look in listings, so that a wrong letter case fails on every system."""
        found = ""
        for name in filter(None, path.split("/")):
            if found not in self._folders:
                if not self._repo.holds(found):
                    # What lies beyond a link out of the repository is not ours to look at.
                    return found
                self._folders[found] = _listing(self._repo.root / found)
            if (entry := self._folders[found].get(unicodedata.normalize("NFC", name))) is None:
                return found if self._is_unfetched(found) else None
            found = posixpath.join(found, entry)
        return found

    def _is_unfetched(self, folder: str) -> bool:
        """A submodule is an empty folder until it is fetched."""
        has_submodules = ".gitmodules" in self._folders[""]
        return has_submodules and not self._folders[folder] and (self._repo.root / folder).is_dir()

    @cached_property
    def _files(self) -> list[str]:
        return list_files(self._repo, "")

    def _answering(self, key: str, keys_at: Callable[[str], list[str]]) -> list[str]:
        """Return the first files that have `key`. Only the kinds that links ask for are held."""
        # Reading every document is dear, so one reading serves both kinds that need it.
        kinds = key[: key.index(":") + 1] if keys_at is path_keys else ("page:", "title:")
        if kinds not in self._answers:
            paths = self._answers[kinds] = {}
            for path in self._files:
                for each in keys_at(path):
                    if each.startswith(kinds):
                        paths.setdefault(each, []).append(path)
        return self._answers[kinds].get(key, [])[:20]

    def _keys(self, path: str) -> list[str]:
        return keys_of(page) if (page := self._document(path)) else []

    def _document(self, path: str) -> Item | None:
        return self._page(path) if path.lower().endswith(MARKDOWN) else None

    def _has(self, path: str, fragment: str, *, is_wiki: bool) -> bool:
        """Look for an anchor in a document, and in the notes that it embeds with ![[note]]."""
        waiting = [path]
        for each in waiting:
            if not (page := self._document(each)):
                # What cannot be read may have any anchor.
                if each == path:
                    return True
                continue
            if each not in self._anchors:
                self._parse(page)
            anchors = self._anchors[each]
            if anchors.has_wiki(fragment) if is_wiki else anchors.has(fragment):
                return True
            waiting += [other for other in self._embeds[each] if other not in waiting]
            del waiting[_MAX_EMBEDDED:]
        return False

    def _parse(self, page: Item) -> None:
        links = headings_and_links(page.body, page.body_line)[1] if "![[" in page.body else []
        self._anchors[page.path] = Anchors(
            page.body, as_html(page.body), on_site=bool(page.metadata)
        )
        source, embedded = page.body.encode(), []
        for link in links:
            if link.kind == "wikilink" and source.startswith(b"!", link.start):
                meant = candidates(page.path, link.kind, link.target, link.label)
                embedded += [path for _, path in islice(self._targets(meant), 1)]
        self._embeds[page.path] = list(dict.fromkeys(embedded))[:_MAX_EMBEDDED]

    def _nearest(self, fragment: str, path: str) -> str:
        from difflib import get_close_matches

        names = [name[:100] for name in self._anchors[path].headings[:100]]
        close = get_close_matches(fragment[:100].lower(), names, n=1, cutoff=0.75)
        return f"Did you mean #{close[0]}?" if close else "Link to a heading that is there."


def keys_of(page: Item) -> list[str]:
    """Return the keys that a document answers to."""
    heading = re.search(r"^# +(.+)", page.body[:2000], re.M)
    return document_keys(page.path, page.metadata, heading[1] if heading else None)


def _links(page: Item, source: bytes) -> list[Link]:
    links: list[Link] = []
    if _MAY_LINK.search(page.body):
        links = headings_and_links(page.body, page.body_line)[1]
    if any(link.kind == "wikilink" for link in links):
        # In [[1]](url), or [[name]] beside a definition of [name], one pair of brackets is text.
        defined = {name.casefold() for name in _DEFINITION.findall(page.body)}
        links = [
            link
            for link in links
            if link.kind != "wikilink"
            or not (
                link.target.casefold() in defined
                or re.match(rb"\]?(?:\(|\[[^\[])", source[link.end : link.end + 3])
            )
        ]
    if "=" in page.body and _MAY_LINK_IN_HTML.search(page.body):
        links += html_links(page.body, page.body_line)
    return sorted(links, key=lambda link: link.start)


def _shown(link: Link) -> str:
    if link.kind != "wikilink":
        return f"The {link.kind} {link.target[:200]}"
    label = "" if link.label in ("", link.target) else f"|{link.label[:200]}"
    return f"[[{link.target[:200]}{label}]]"


def _listing(folder: os.PathLike[str]) -> dict[str, str]:
    try:
        return {unicodedata.normalize("NFC", name): name for name in os.listdir(folder)}
    except OSError:
        return {}
