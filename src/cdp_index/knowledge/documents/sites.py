"""Finding a repository's sites by their settings files, which are searched and never run."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from cdp_index.knowledge.documents.dialects import DIALECTS, Dialect

MAX_DEPTH = 3
MAX_SETTINGS_BYTES = 1_000_000
_MARKS = re.compile(
    r"(?P<mkdocs>mkdocs\.ya?ml)|(?P<docusaurus>docusaurus\.config\.[cm]?[jt]s)"
    r"|(?P<hugo>(?:hugo|config)\.(?:toml|ya?ml|json)|config)"
    r"|(?P<obsidian>\.obsidian)|(?P<dendron>dendron\.yml)"
)
_HUGO_FILE = re.compile(r"(?:hugo|config|module|languages(?:\.[\w-]+)?)\.(?:toml|ya?ml|json)")
_HOOK_FOLDERS = ("layouts/_markup", "layouts/_default/_markup")
_PERMALINK = re.compile(r"""(?<![\w-])([\w-]++)["']? *[:=] *["']?((?:[\w./-]*/)?:[a-z][\w:./-]*)""")
_LOCALE = r"[a-z]{2}(?:-[a-zA-Z]{2,4})?"
_MAX_VALUES = 100


class Site(msgspec.Struct, frozen=True):
    """The documents that one tool reads. Every path starts at the repository's root."""

    tool: str = "github"
    root: str = ""
    # The folders from which pages' addresses start. `*` stands for any part of a name.
    content: tuple[str, ...] = ()
    # The folders whose files are served from the site's root.
    static: tuple[str, ...] = ()
    # Patterns for what may stand, in this order, before a page's address.
    prefixes: tuple[str, ...] = ()
    # A plugin defines reference links that no page does.
    adds_references: bool = False
    # A template of its own decides where a relative link leads.
    rewrites_links: bool = False
    # Each section that has a pattern for its pages' addresses, such as /:year/:slug/.
    permalinks: tuple[tuple[str, str], ...] = ()

    @property
    def dialect(self) -> Dialect:
        """The Markdown that its pages are written in."""
        return DIALECTS[self.tool]

    def content_folder(self, path: str) -> str | None:
        """Return the deepest of its content folders that holds `path`."""
        patterns = (re.escape(f"{each}/".lstrip("/")) for each in self.content)
        found = [m[0] for each in patterns if (m := re.match(each.replace(r"\*", "[^/]*"), path))]
        return max(found, key=len).rstrip("/") if found else None


NO_SITE = Site()


def site_at(sites: Sequence[Site], path: str) -> Site:
    """Return the site of the document at `path`: the one whose content folder is nearest."""
    found = [(len(at), site) for site in sites if (at := site.content_folder(path)) is not None]
    return max(found, key=lambda each: each[0])[1] if found else NO_SITE


def find_sites(root: Path, folders: Iterable[str]) -> tuple[list[Site], list[str]]:
    """Return the sites whose settings are in `folders`, and the files that were read for them."""
    sites, read = [], []
    for folder in sorted({posixpath.normpath(each) for each in folders}):
        # Hugo's config/_default belongs to the site above it.
        if folder.count("/") >= MAX_DEPTH or folder.endswith("config/_default"):
            continue
        settings = _Settings(root, "" if folder == "." else folder)
        marks = {m.lastgroup: m[0] for name in settings.names if (m := _MARKS.fullmatch(name))}
        sites += [
            s for tool, of in _TOOLS.items() if tool in marks and (s := of(settings, marks[tool]))
        ]
        read += settings.read
    return sites, read


class _Settings:
    """One folder's settings. A search for `key: value` reads YAML, TOML and JavaScript alike."""

    def __init__(self, root: Path, folder: str) -> None:
        self._root, self.folder, self.text = root, folder, ""
        self.read: list[str] = []
        self.names = self.listing("")

    def listing(self, below: str) -> list[str]:
        with suppress(OSError):
            return sorted(os.listdir(self._root / self.folder / below))
        return []

    def load(self, *names: str) -> None:
        self.text = ""
        for path in self.paths(names):
            place = self._root / path
            with suppress(OSError):
                if place.is_file() and place.resolve().is_relative_to(self._root.resolve()):
                    self.read.append(path)
                    with place.open(encoding="utf-8-sig", errors="replace") as file:
                        self.text += file.read(MAX_SETTINGS_BYTES) + "\n"
        self.text = re.sub(r"(?m)^[ \t]*(?:#|//).*", "", self.text)

    def values(self, key: str) -> list[str]:
        """Return the texts that are given to a key anywhere, alone or in brackets."""
        pattern = rf"""(?i)\b{key}["']?[ \t]*[:=][ \t]*(\[[^\[\]]*\]|"[^"\n]*"|'[^'\n]*'|[^\s,]+)"""
        values = (
            part.strip(" \t\n\"'`")
            for value in re.findall(pattern, self.text)
            for part in value.strip("[]").split(",")
        )
        return list(dict.fromkeys(filter(None, values)))[:_MAX_VALUES]

    def paths(self, names: Iterable[str]) -> tuple[str, ...]:
        joined = (posixpath.normpath(posixpath.join(self.folder, name)) for name in names)
        inside = (p for p in joined if p.split("/")[0] not in ("..", "") and p.count("*") < 3)
        return tuple(dict.fromkeys("" if path == "." else path for path in inside))

    def routes(self, key: str, *usual: str) -> str:
        """Return a pattern for the paths in a key's addresses."""
        paths = (re.sub(r"\A(?:\w+:)?//[^/]*", "", each).strip("/") for each in self.values(key))
        return "|".join([*map(re.escape, sorted(filter(None, paths), key=len)[::-1]), *usual])


def _mkdocs(settings: _Settings, name: str) -> Site:
    settings.load(name)
    content = settings.paths(settings.values("docs_dir")[:1] or ["docs"])
    adds = re.search(r"mkdocstrings|autorefs|auto_append|INHERIT|\bhooks:", settings.text)
    prefixes = (settings.routes("site_url"),)
    return Site("mkdocs", settings.folder, content, content, prefixes, bool(adds))


def _docusaurus(settings: _Settings, name: str) -> Site:
    settings.load(name)
    content = [
        "docs",
        "blog",
        "src/pages",
        "*versioned_docs/*",
        "i18n/*/docusaurus-plugin-content-docs/*",
    ]
    prefixes = (
        settings.routes("baseUrl"),
        settings.routes("routeBasePath", "docs", "blog"),
        r"next|\d+\.[\dx.]+",
    )
    return Site(
        "docusaurus",
        settings.folder,
        settings.paths([*content, *(each for each in settings.values("path") if "*" not in each)]),
        settings.paths(settings.values("staticDirectories") or ["static"]),
        prefixes,
    )


def _hugo(settings: _Settings, name: str) -> Site | None:
    # Many programs have a config.toml.
    if not any(each.startswith(("hugo.", "content")) for each in settings.names):
        return None
    settings.load(
        *(
            posixpath.join(folder, each)
            for folder in ("", "config/_default")
            for each in settings.listing(folder)
            if _HUGO_FILE.fullmatch(each)
        )
    )
    if not (name.startswith("hugo.") or settings.values("baseURL")):
        return None
    mounted = [each for each in settings.values("source") if "content" in each]
    content = settings.paths(["content", *settings.values("contentDir"), *mounted])
    static = settings.paths(["static", "assets", *settings.values(r"staticDir\d*")])
    prefixes = (settings.routes("baseURL"), _LOCALE)
    hooked = any("render-link.html" in settings.listing(each) for each in _HOOK_FOLDERS)
    return Site(
        "hugo",
        settings.folder,
        content,
        (*static, *content),
        prefixes,
        rewrites_links=hooked,
        permalinks=tuple(_PERMALINK.findall(settings.text)[:_MAX_VALUES]),
    )


def _vault(tool: str) -> Callable[[_Settings, str], Site]:
    return lambda settings, _: Site(tool, settings.folder, (settings.folder,))


_TOOLS: dict[str, Callable[[_Settings, str], Site | None]] = {
    "mkdocs": _mkdocs,
    "docusaurus": _docusaurus,
    "hugo": _hugo,
    "dendron": _vault("dendron"),
    "obsidian": _vault("obsidian"),
}
