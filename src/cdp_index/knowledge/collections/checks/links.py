"""Links, images and wikilinks that lead nowhere. The network is never asked."""

import os
import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from html import unescape
from itertools import islice
from typing import Any, NamedTuple

from cdp_index.knowledge.collections.checks.anchors import Anchors
from cdp_index.knowledge.collections.files import list_files
from cdp_index.knowledge.collections.items import Diagnostic, Item
from cdp_index.knowledge.documents.dialects import GITHUB, Dialect
from cdp_index.knowledge.documents.outline import Link, as_html, headings_and_links, html_links
from cdp_index.knowledge.documents.sites import NO_SITE, Site, site_at
from cdp_index.knowledge.documents.targets import (
    MARKDOWN,
    REF,
    Candidate,
    candidates,
    climbs_out,
    document_keys,
    path_keys,
)
from cdp_index.knowledge.documents.written import (
    links_in,
    may_add_links,
    undefined_references,
    unnested,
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
_URL = re.compile(r"""(?:href|src)=["']https?:""")
_HEADING = re.compile(r"^# +(.+)", re.M)
_MAX_EMBEDDED = 100
# A page that waits is parsed twice, so past this many the documents are read ahead instead.
_MAX_WAITING = 200
_ERRORS = ("broken-link", "broken-image", "broken-anchor", "broken-wikilink")
# The kinds of key that only reading a document reveals.
_READ_KEYS = ("page:", "title:", "site:")


class _Fault(NamedTuple):
    rule: str
    message: str = ""
    hint: str = ""
    keys: Sequence[str] = ()


_UNCHECKED = _Fault("")


class _TooEarlyError(Exception):
    """A link needs the keys of documents that are yet to be checked."""


class Broken(NamedTuple):
    """A finding, with the keys of whatever would have mended it."""

    diagnostic: Diagnostic
    keys: frozenset[str]


class Links:
    """Checks documents' links, reading another document only when one needs it.

    `page` gives the document at a path, or None for one that this reader cannot read.
    """

    def __init__(
        self, repo: Repository, page: Callable[[str], Item | None], sites: Sequence[Site]
    ) -> None:
        self._repo, self._page, self._sites = repo, page, sites
        # How many links could be called neither sound nor broken.
        self.unchecked = 0
        self._folders: dict[str, dict[str, str]] = {}
        self._anchors: dict[str, Anchors] = {}
        self._embeds: dict[str, list[str]] = {}
        self._plain: dict[tuple[str, str], bool] = {}
        self._answers: dict[str | tuple[str, ...], dict[str, list[str]]] = {}
        self._vaults: Counter[str] = Counter()
        # The frontmatter and first heading of each page so far, which give its keys.
        self._heads: dict[str, tuple[Mapping[str, Any], str | None]] = {}
        self._may_wait = False

    def check(self, pages: Iterable[tuple[Item, Sequence[str]]]) -> list[Broken]:
        """Return what is broken in each page, given with the patterns of targets to let be."""
        found: list[tuple[Broken, str]] = []
        waiting: list[tuple[Item, Sequence[str]]] = []
        # A link that only titles and addresses can settle waits, so that no page is read twice.
        for page, ignored in pages:
            self._heads[page.path] = page.metadata, _heading(page)
            self._may_wait, unchecked = len(waiting) < _MAX_WAITING, self.unchecked
            try:
                found += list(self._check(page, ignored))
            except _TooEarlyError:
                self.unchecked = unchecked
                waiting.append((page, ignored))
        self._may_wait = False
        found += [each for page, ignored in waiting for each in self._check(page, ignored)]
        # A vault that answers none of the links to it is kept somewhere else.
        broken = [each for each, vault in found if not vault or self._vaults[vault]]
        self.unchecked += len(found) - len(broken)
        return broken

    def _check(self, page: Item, ignored: Sequence[str]) -> Iterator[tuple[Broken, str]]:
        site, source = site_at(self._sites, page.path), page.body.encode()
        if "://" in page.body:
            self.unchecked += len(_URL.findall(as_html(unnested(page.body, site.dialect))))
        faults = [*self._link_faults(page, site, ignored), *_reference_faults(page, site, ignored)]
        offset, column = 0, 1
        for link, fault, vault in sorted(faults, key=lambda each: each[0].start):
            if fault is _UNCHECKED:
                self.unchecked += 1
                continue
            _, newline, rest = source[offset : link.start].rpartition(b"\n")
            offset, column = link.start, (1 if newline else column) + len(rest.decode())
            finding = Diagnostic(
                path=page.path, line=link.line, column=column, message=fault.message,
                rule=fault.rule, severity="error" if fault.rule in _ERRORS else "warning",
                hint=fault.hint,
            )  # fmt: skip
            yield Broken(finding, frozenset(fault.keys)), vault

    def _link_faults(
        self, page: Item, site: Site, ignored: Sequence[str]
    ) -> Iterator[tuple[Link, _Fault, str]]:
        has_more = may_add_links(page.body, site.dialect)
        if not has_more and self._is_sound(page, site):
            return
        links = _links(page, site.dialect)
        plain = {link.start for link in (_links(page, GITHUB) if has_more else links)}
        for link in links:
            written = [link.target, link.label] if link.kind == "wikilink" else [link.target]
            if link.target.startswith(("http:", "https:")) or _is_ignored(written, ignored):
                continue
            meant = candidates(page.path, link.kind, link.target, link.label, page.metadata, site)
            if not meant:
                if link.kind != "wikilink":
                    yield link, _UNCHECKED, ""
            elif fault := self._fault(page, link, meant):
                yield link, _on_site(fault, link, site, link.start in plain), meant[0].vault

    def _is_sound(self, page: Item, site: Site) -> bool:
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
            meant = candidates(page.path, "link", target, "", page.metadata, site)
            if not meant or self._fault(page, Link("link", target, "", 0), meant):
                return False
        return True

    def _is_plain_file(self, folder: str, target: str) -> bool:
        """Clear the commonest link, a relative path to a file, once for its folder."""
        if (folder, target) not in self._plain:
            path = posixpath.normpath(posixpath.join(folder, target))
            is_plain = _PLAIN_PATH.fullmatch(target) and not path.startswith("..")
            self._plain[folder, target] = bool(is_plain and self._existing(path))
        return self._plain[folder, target]

    def _fault(self, page: Item, link: Link, meant: list[Candidate]) -> _Fault | None:
        source, metadata = page.path, page.metadata
        shown, is_wiki = _shown(link), link.kind == "wikilink"
        unanchored = []
        for candidate, path in self._targets(meant):
            self._vaults[candidate.vault] += 1
            if not candidate.fragment or self._has(path, candidate.fragment, is_wiki=is_wiki):
                return None
            unanchored.append((candidate, path))
        if any(self._anchors[path].is_partial for _, path in unanchored):
            return _UNCHECKED
        if unanchored:
            candidate, path = unanchored[0]
            anywhere = candidates(source, link.kind, link.target, link.label, metadata)
            rule = (
                "broken-anchor"
                if any(each in anywhere for each, _ in unanchored)
                else "site-anchor"
            )
            message = f"{shown} names no heading or anchor of {path}."
            return _Fault(rule, message, self._nearest(candidate.fragment, path), [f"file:{path}"])
        keys = [each.key for each in meant]
        if is_wiki:
            hint = "Use a document's file name, title or alias."
            return _Fault("broken-wikilink", f"{shown} names no document.", hint, keys)
        if climbs_out(source, link.target):
            return _UNCHECKED
        hint = "Correct it, or add it to `check.ignore_links` if a build makes it."
        address = re.split("[#?]", link.target)[0].lower()
        if address.startswith("/") and not address.endswith(MARKDOWN):
            message = f"{shown} is no file or page of this repository."
            return _Fault("site-link", message, hint, keys)
        rule = "broken-image" if link.kind == "image" else "broken-link"
        return _Fault(rule, f"{shown} leads to no file.", hint, keys)

    def _targets(self, meant: list[Candidate]) -> Iterator[tuple[Candidate, str]]:
        """Yield what answers by its path, and only then read every document for its other keys."""
        for candidate in meant:
            if candidate.key.startswith("file:"):
                if (path := self._existing(candidate.key[5:])) is not None:
                    yield candidate, path
            elif not candidate.key.startswith("site:"):
                yield from ((candidate, p) for p in self._answering(candidate.key, path_keys))
        for candidate in meant:
            if candidate.key.startswith(_READ_KEYS):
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
        kinds = key[: key.index(":") + 1] if keys_at is path_keys else _READ_KEYS
        if kinds not in self._answers:
            if self._may_wait and kinds == _READ_KEYS:
                raise _TooEarlyError
            paths = self._answers[kinds] = {}
            for path in self._files:
                for each in keys_at(path):
                    if each.startswith(kinds):
                        paths.setdefault(each, []).append(path)
        return self._answers[kinds].get(key, [])[:20]

    def _keys(self, path: str) -> list[str]:
        if path in self._heads:
            return document_keys(path, *self._heads[path], site_at(self._sites, path))
        page = self._document(path)
        return keys_of(page, site_at(self._sites, path)) if page else []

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
            if each not in self._embeds:
                self._parse(page)
            anchors = self._anchors[each]
            if anchors.has_wiki(fragment) if is_wiki else anchors.has(fragment):
                return True
            waiting += [other for other in self._embeds[each] if other not in waiting]
            del waiting[_MAX_EMBEDDED:]
        return False

    def _parse(self, page: Item) -> None:
        links = headings_and_links(page.body, page.body_line)[1] if "![[" in page.body else []
        dialect, html = site_at(self._sites, page.path).dialect, as_html(page.body)
        if (flat := unnested(page.body, dialect)) != page.body:
            html = max(html, as_html(flat), key=lambda text: text.count("</h"))
        on_site = bool(page.metadata)
        self._anchors[page.path] = Anchors(page.body, html, on_site=on_site, dialect=dialect)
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


def keys_of(page: Item, site: Site = NO_SITE) -> list[str]:
    """Return the keys that a document answers to."""
    return document_keys(page.path, page.metadata, _heading(page), site)


def _heading(page: Item) -> str | None:
    found = _HEADING.search(page.body, 0, 2000)
    return found[1] if found else None


def _on_site(fault: _Fault, link: Link, site: Site, is_plain: bool) -> _Fault:
    """Give a link that only its dialect reads a rule of its own, which is a warning."""
    if fault.rule and REF.fullmatch(link.target):
        return fault._replace(rule="broken-ref")
    # What a shortcode holds is often TOML, whose tables look like wikilinks.
    if fault.rule == "broken-wikilink" and "shortcodes" in site.dialect.syntax:
        return _UNCHECKED
    if fault.rule == "broken-link" and site.rewrites_links and "." not in link.target:
        return _UNCHECKED
    return fault._replace(rule="nested-link") if fault.rule in _ERRORS and not is_plain else fault


def _is_ignored(written: Sequence[str], patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(text, each) for each in patterns for text in written)


def _reference_faults(
    page: Item, site: Site, ignored: Sequence[str]
) -> Iterator[tuple[Link, _Fault, str]]:
    for link in undefined_references(page.body, page.body_line, site.dialect):
        if not _is_ignored([link.target], ignored):
            message = f"The reference [{link.target}] has no definition."
            hint = "Add a line such as `[label]: address`, or write the first bracket as `\\[`."
            fault = _Fault("undefined-reference", message, hint)
            yield link, _UNCHECKED if site.adds_references else fault, ""


def _links(page: Item, dialect: Dialect) -> list[Link]:
    source, links = page.body.encode(), links_in(page.body, page.body_line, dialect)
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
