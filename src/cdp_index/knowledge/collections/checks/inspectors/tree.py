"""`file_tree`: folders, extensions and naming, from paths alone."""

import posixpath
import re
from collections.abc import Callable, Sequence

import msgspec

from cdp_index.errors import UsageError
from cdp_index.knowledge.collections.checks.inspectors.counts import tally
from cdp_index.store.repo.projects import patterns

# The first that fits. A single lower-case word fits several styles, so it has its own name.
_STYLES = {
    "one word": re.compile(r"[a-z0-9]+"),
    "kebab": re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)+"),
    "snake": re.compile(r"[a-z0-9]+(?:_[a-z0-9]+)+"),
    "point": re.compile(r"[a-z0-9]+(?:\.[a-z0-9]+)+"),
    "screaming-snake": re.compile(r"[A-Z0-9]+(?:_[A-Z0-9]+)*"),
    "camel": re.compile(r"[a-z][a-zA-Z0-9]*"),
    "pascal": re.compile(r"[A-Z][a-zA-Z0-9]*"),
    "with spaces": re.compile(r".*\s.*", re.S),
}


class TreeProfile(msgspec.Struct, frozen=True):
    """Each tally counts files. A `depth` of 0 is flat."""

    depth: int
    folders: dict[str, int]
    extensions: dict[str, int]
    naming: dict[str, int]


def extension(file: str) -> str:
    """Return the extension with its dot, in lower case."""
    return posixpath.splitext(file)[1].lower()


def file_tree(files: Sequence[str]) -> TreeProfile:
    """Profile paths below one folder."""
    return TreeProfile(
        depth=max((file.count("/") for file in files), default=0),
        folders=tally(posixpath.dirname(file) or "." for file in files),
        extensions=tally(extension(file) or "none" for file in files),
        naming=tally(map(_style, files)),
    )


def selection(text: str) -> Callable[[str], bool]:
    """Read a folder, a glob, `ext = ".csv"` or `path under "dir"` as a test of a path."""
    text = text.strip().replace("\\", "/")
    if named := re.fullmatch(r"""ext\s*==?\s*["']?\.?([^"']+)["']?""", text):
        return lambda file: file.lower().endswith(f".{named[1].lower()}")
    if under := re.fullmatch(r"""path\s+under\s+["']?([^"']+)["']?""", text):
        text = under[1]
    elif re.search(r"[*?\[]", text):
        # Each wildcard multiplies the time that a failing match takes.
        if len(re.findall(r"\*+", text)) > 6:
            raise UsageError("The selection has more than 6 wildcards.", "Simplify it.")
        try:
            return patterns((text,)).match_file
        except (ValueError, re.error):
            raise UsageError(
                f"The selection {text[:80]!r} is not a glob.", "Globs follow .gitignore."
            ) from None
    folder = posixpath.normpath(text).strip("/")
    return lambda file: folder in (".", file) or file.startswith(f"{folder}/")


def _style(file: str) -> str:
    stem = posixpath.splitext(posixpath.basename(file))[0]
    other = "lower" if stem == stem.lower() else "mixed"
    return next((name for name, rule in _STYLES.items() if rule.fullmatch(stem)), other)
