"""How each tool reads Markdown: the syntax that it knows, and the anchors of its headings."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

Syntax = Literal[
    "admonitions",  # !!! note, ??? note and === "Tab", each over an indented block
    "alerts",  # > [!NOTE]
    "block_ids",  # ^id at the end of a block
    "callouts",  # > [!any]- With a title
    "comments",  # %%hidden%%
    "components",  # MDX: tags and imports, and no indented code
    "directives",  # :::note
    "embeds",  # ![[note]]
    "highlights",  # ==marked==
    "label_first",  # [[label|target]]
    "shortcodes",  # {{< name >}}
]

_NOT_IN_SLUG = re.compile(r"[^\w -]+")


def github_slug(heading: str) -> str:
    """Return GitHub's anchor for a heading's text."""
    if heading.isascii():
        return _NOT_IN_SLUG.sub("", heading.lower()).replace(" ", "-")
    kept = (
        char
        for char in heading.lower()
        if char in " -_" or char.isalnum() or unicodedata.category(char)[0] == "M"
    )
    return "".join(kept).replace(" ", "-")


def _mkdocs_slug(heading: str) -> str:
    plain = unicodedata.normalize("NFKD", heading).encode("ascii", "ignore").decode()
    return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", plain).strip().lower())


class Dialect(NamedTuple):
    """One tool's Markdown. Formulas, `{#id}`, wikilinks and bare URLs are read in all of them."""

    name: str
    syntax: frozenset[Syntax]
    slug: Callable[[str], str] = github_slug
    # What stands between a repeated heading's slug and its number.
    repeat_mark: str = "-"

    def slugs(self, headings: Iterable[str]) -> list[str]:
        """Return the anchor of each of a page's headings, given as plain text."""
        return list(numbered(map(self.slug, headings), self.repeat_mark))


def numbered(slugs: Iterable[str], mark: str = "-") -> Iterator[str]:
    """Tell repeats apart: usage, usage-1, usage-2."""
    repeats: Counter[str] = Counter()
    taken: set[str] = set()
    for first in slugs:
        name = first
        # MkDocs numbers an empty slug too.
        while name in taken or (mark == "_" and not name):
            repeats[first] += 1
            name = f"{first}{mark}{repeats[first]}"
        taken.add(name)
        yield name


GITHUB = Dialect("github", frozenset({"alerts"}))
MKDOCS = Dialect("mkdocs", frozenset({"alerts", "admonitions"}), _mkdocs_slug, "_")
DOCUSAURUS = Dialect("docusaurus", frozenset({"alerts", "components", "directives"}))
HUGO = Dialect("hugo", frozenset({"alerts", "callouts", "shortcodes"}))
OBSIDIAN = Dialect(
    "obsidian", frozenset({"alerts", "block_ids", "callouts", "comments", "embeds", "highlights"})
)
DENDRON = Dialect("dendron", frozenset({"alerts", "block_ids", "embeds", "label_first"}))
DIALECTS = {each.name: each for each in (GITHUB, MKDOCS, DOCUSAURUS, HUGO, OBSIDIAN, DENDRON)}
