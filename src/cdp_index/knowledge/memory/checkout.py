"""The working tree as evidence sees it: read once for each write or check."""

import heapq
import os
import posixpath
import re
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from cdp_index.knowledge.code.annotations import without_annotations
from cdp_index.knowledge.code.symbols import Symbol, digest, language_of, parse
from cdp_index.knowledge.memory.naming import code_in
from cdp_index.knowledge.memory.values import Literal, literals, short_hash
from cdp_index.store.repo.git import GitError, git_paths
from cdp_index.store.repo.root import Repository

# Of a larger file, only its existence is checked.
MAX_BYTES = 2_000_000
_SKETCH_SIZE = 16
_NOT_SOURCE = ("node_modules", "__pycache__", "target", "venv")


class Definition(NamedTuple):
    """All that a file defines under one name, such as a method's overloads."""

    path: str
    qualified: str
    name: str
    code: str
    digest: str
    shape: str

    @property
    def mark(self) -> str:
        """A short hash of where it is."""
        return short_hash(f"{self.path}#{self.qualified}")


class Checkout:
    """The files of a repository now, whether committed or not."""

    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self._definitions: dict[str, dict[str, Definition]] = {}
        self._literals: dict[str, list[Literal]] = {}
        self._sketches: dict[str, str] = {}
        self._code: dict[str, str] = {}
        self._bare: dict[str, tuple[Symbol, ...]] = {}

    @cached_property
    def files(self) -> list[str]:
        """Every file that git does not ignore, outside the folders of records."""
        with suppress(GitError):
            listed = git_paths(self.repo, "ls-files", "-co", "--exclude-standard")
            return _citable(listed)
        found = []
        for folder, folders, names in os.walk(self.repo.root):
            folders[:] = [each for each in folders if each[0] != "." and each not in _NOT_SOURCE]
            start = os.path.relpath(folder, self.repo.root).replace(os.sep, "/")
            found += [posixpath.normpath(f"{start}/{name}") for name in names]
        return _citable(found)

    def exists(self, path: str) -> bool:
        """Say whether there is a file or a folder at `path`."""
        return os.path.exists(os.path.join(self.repo.root, path))

    def size(self, path: str) -> int | None:
        """Return the size of the regular file at `path`, if there is one."""
        file = os.path.join(self.repo.root, path)
        return os.path.getsize(file) if os.path.isfile(file) else None

    def text(self, path: str) -> str:
        """Return a file's text. One that is too large, or outside the repository, has none."""
        file = os.path.realpath(os.path.join(self.repo.root, path))
        with suppress(OSError):
            if file.startswith(self._inside) and 0 < (self.size(path) or 0) <= MAX_BYTES:
                with open(file, encoding="utf-8-sig", errors="replace") as source:
                    return source.read()
        return ""

    def definitions(self, path: str) -> dict[str, Definition]:
        """Return what a source file defines, by qualified name."""
        if path not in self._definitions:
            language, text = language_of(path), self.text(path)
            groups: dict[str, list[Symbol]] = {}
            for symbol in parse(text, language).symbols if language and text else ():
                groups.setdefault(symbol.qualified, []).append(symbol)
            self._definitions[path] = {
                qualified: Definition(
                    path,
                    qualified,
                    group[0].name,
                    " ".join(each.code for each in group),
                    digest(" ".join(sorted(each.digest for each in group))),
                    digest(" ".join(sorted(each.shape for each in group))),
                )
                for qualified, group in groups.items()
            }
        return self._definitions[path]

    def bare_digest(self, found: Definition) -> str:
        """Return the digest that `found` would have with no type annotations."""
        path = found.path
        if path not in self._bare:
            language, text = language_of(path) or "", self.text(path)
            bare = without_annotations(text, language)
            self._bare[path] = parse(bare, language).symbols if bare != text else ()
        digests = sorted(e.digest for e in self._bare[path] if e.qualified == found.qualified)
        return digest(" ".join(digests)) if digests else found.digest

    def code(self, path: str) -> str:
        """Return a file's text without its comments."""
        if path not in self._code:
            self._code[path] = code_in(path, self.text(path))
        return self._code[path]

    def literals(self, path: str) -> list[Literal]:
        """Return the values in a file, outside its comments."""
        if path not in self._literals:
            self._literals[path] = literals(self.code(path))
        return self._literals[path]

    def sketch(self, path: str) -> str:
        """Return a sample of a file's word pairs, as hashes. Similar files share most of it."""
        if path not in self._sketches:
            words = re.findall(r"\w+", self.code(path))
            hashes = {zlib.crc32(" ".join(pair).encode()) for pair in pairwise(["", *words])}
            lowest = heapq.nsmallest(_SKETCH_SIZE, hashes)
            self._sketches[path] = " ".join(f"{each & 0xFFFF:04x}" for each in lowest)
        return self._sketches[path]

    @cached_property
    def _inside(self) -> str:
        return os.path.join(os.path.realpath(self.repo.root), "")


def is_kin(path: str, other: str) -> bool:
    """Say whether what was at `path` could now be at `other`, going by their names."""
    (stem, suffix), (other_stem, other_suffix) = (
        posixpath.splitext(posixpath.basename(each)) for each in (path, other)
    )
    return suffix == other_suffix or stem == other_stem


def _citable(paths: Iterable[str]) -> list[str]:
    return sorted({p for p in paths if p.isprintable() and "/.knowledge/" not in f"/{p}"})
