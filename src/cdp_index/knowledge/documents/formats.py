"""Which files are documents, and in what format, by their names alone."""

import re
from typing import Literal

Format = Literal["markdown", "rules", "rst", "asciidoc", "text", "notebook", "pdf"]

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx")
_BY_SUFFIX: dict[str, Format] = {
    **dict.fromkeys(MARKDOWN_SUFFIXES, "markdown"),
    **dict.fromkeys((".mdc", ".cursorrules"), "rules"),
    **dict.fromkeys((".rst", ".rest"), "rst"),
    **dict.fromkeys((".adoc", ".asciidoc"), "asciidoc"),
    **dict.fromkeys((".txt", ".text"), "text"),
    ".ipynb": "notebook",
    ".pdf": "pdf",
}
_CHANGELOG = r"change[-_]?log|changes|news|history|release[-_]?notes|releases|whatsnew"
# In lower case these are as likely to be programs, such as `bin/install`.
_CAPITALIZED = (
    rf"(?=[A-Z])(?i:{_CHANGELOG}|about|architecture|authors|bugs|building|code[-_]of[-_]conduct"
    r"|contributing|contributors|copyright|credits|design|developing|faq|governance|hacking"
    r"|install|maintainers|notes|notice|releasing|roadmap|security|support|thanks|todo"
    r"|upgrading|usage)"
)
# Patterns are compiled on first use, since most commands list no folder.
_KNOWN_NAME = (
    rf"(?:(?i:read_?me|licen[cs]e|copying|changelog)|{_CAPITALIZED})(?:[-_][\w-]+)?"
    r"|(?:README|INSTALL|LICENSE|COPYING|NEWS|CHANGES|ChangeLog)\.(?:[A-Z\d][\w.-]*|[a-z]{4,}\d*)"
)
_PROGRAM_OR_DATA = r"(?i).*\.(?:html?|json|ya?ml|toml|docx|java|tmpl|template|jinja2?|orig|lock)"
_NOT_PROSE = (
    r"(?:.*[-_.])?(?:requirements?|constraints|reqs|deps|dict|dictionary|(?:stop_?)?words|wordlist"
    r"|vocab|merges|(?:sha\d*|md5|check)sums?|(?:allow|deny|white|black|block)list|lock)"
    r"(?:[-_.].*)?|cmake(?:lists|cache)|robots|(?:app-)?ads|runtime|version|bindep|apt|packages"
    r"|conanfile|meson_options|manifest|llms-full|sources|top_level|entry_points|requires"
)
_OTHERS_FOLDER = r"(?:^|/)(?:_?vendor(?:ed)?|third[-_]?party|\.ipynb_checkpoints|[^/]*\.egg-info)/"
_DATA_FOLDER = (
    r"(?:^|/)(?:_*(?:tests?|testing|test[-_]?data|fixtures?|snapshots|stopwords)_*|golden"
    r"|spec/reference|requirements|templates|_sources)/"
)


def format_of(path: str) -> Format | None:
    """Return the format of the document at `path`, or None if the file is no document."""
    name = path.rpartition("/")[2]
    stem, dot, suffix = name.lower().rpartition(".")
    found = _BY_SUFFIX.get(dot + suffix)
    if found == "markdown":
        return found
    if found is None:
        if not re.fullmatch(_KNOWN_NAME, name) or re.fullmatch(_PROGRAM_OR_DATA, name):
            return None
        found = "text"
    elif found in ("text", "pdf") and not stem.startswith("readme"):
        # These suffixes also hold lists, settings, and what a test expects.
        if re.search(_DATA_FOLDER, path.lower()):
            return None
        if found == "text" and re.fullmatch(_NOT_PROSE, stem):
            return None
    return None if re.search(_OTHERS_FOLDER, path.lower()) else found


def is_changelog(path: str) -> bool:
    """Say whether a document lists releases, by its name."""
    return bool(re.match(rf"(?i)(?:{_CHANGELOG})(?![a-z])", path.rpartition("/")[2]))


def name_of(path: str) -> str:
    """Return a document's file name, less the suffix of its format."""
    name = path.rpartition("/")[2]
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and dot + suffix.lower() in _BY_SUFFIX else name
