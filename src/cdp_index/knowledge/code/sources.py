"""Finding source files, and reading those that a person wrote."""

import os
import posixpath
import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from cdp_index.knowledge.code.names import MAX_SOURCE_BYTES
from cdp_index.knowledge.code.symbols import language_of
from cdp_index.knowledge.collections.files import list_files
from cdp_index.store.repo.git import tracked_though_ignored
from cdp_index.store.repo.root import NEVER_LISTED, Repository

GO_MODULE = "go.mod"
_GENERATED_NAME = re.compile(r"(?:[.-]min\.[cm]?js|_pb2(?:_grpc)?\.pyi?|\.pb\.go)$")
_GENERATED_HEAD = re.compile(
    rb"^[ \t]*(?:#|//|/?\*).*(?:@generated\b|(?i:generated\b.*\bdo not (?:edit|modify)))", re.M
)
_HEAD_BYTES = 1000
_MINIFIED_LINE_BYTES = 500


class Source(NamedTuple):
    """A file's bytes, or why they are not to be parsed."""

    content: bytes = b""
    skipped: str | None = None

    @property
    def text(self) -> str:
        """The content. A stray byte in a comment should not cost the file its symbols."""
        return self.content.decode(errors="replace")


def list_sources(repo: Repository) -> list[str]:
    """Return the source and `go.mod` files among `list_own_files`."""
    return list_own_files(
        repo, lambda path: bool(language_of(path)) or posixpath.basename(path) == GO_MODULE
    )


def list_own_files(repo: Repository, is_wanted: Callable[[str], bool] = bool) -> list[str]:
    """Return the regular files that git does not ignore, in this repository alone."""

    @cache
    def is_ours(folder: str) -> bool:
        parent, name = posixpath.split(folder)
        return not folder or (
            is_ours(parent)
            and name not in NEVER_LISTED
            and not os.path.islink(repo.root / folder)
            and not os.path.lexists(repo.root / folder / ".git")
        )

    return sorted(
        path
        for path in {*list_files(repo, ""), *tracked_though_ignored(repo)}
        if is_wanted(path)
        and path.isprintable()
        and is_ours(posixpath.dirname(path))
        and os.path.isfile(place := os.path.join(repo.root, path))
        and not os.path.islink(place)
    )


def read_source(repo: Repository, path: str) -> Source:
    """Read the regular file at `path`."""
    if _GENERATED_NAME.search(path):
        return Source(skipped="generated")
    try:
        with open(os.path.join(repo.root, path), "rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_SOURCE_BYTES:
                return Source(skipped="over 1 MB")
            content = file.read()
    except OSError:
        return Source(skipped="unreadable")
    if b"\0" in content:
        return Source(skipped="not UTF-8 text")
    if reason := machine_written(content):
        return Source(skipped=reason)
    return Source(content)


def machine_written(content: bytes) -> str | None:
    """Return "generated" or "minified", if the content shows itself to be."""
    if _GENERATED_HEAD.search(content, 0, _HEAD_BYTES):
        return "generated"
    if len(content) > _MINIFIED_LINE_BYTES * (content.count(b"\n") + 4):
        return "minified"
    return None
