"""A collection whose items are Markdown files."""

import posixpath
from collections.abc import Iterator
from functools import cached_property

from cdp_index.collections.catalog import Declared
from cdp_index.collections.files import list_files, parse_item, read_text
from cdp_index.collections.items import Diagnostic, DiagnosticError, Item
from cdp_index.errors import NotFoundError
from cdp_index.repo.projects import patterns


class MarkdownBackend:
    """The files below a folder that match a pattern."""

    def __init__(self, declared: Declared) -> None:
        self._declared, self._repo, self._folder = declared, declared.repo, declared.path

    def items(self) -> Iterator[Item | Diagnostic]:
        for item_id, files in self._files.items():
            for file in files:
                try:
                    yield self._read(item_id, file)
                except DiagnosticError as error:
                    yield error.diagnostic

    def get(self, item_id: str) -> Item:
        if item_id not in self._files:
            raise NotFoundError(
                f"Collection {self._declared.name} has no item {item_id[:200]!r}.",
                f"`cdp-index item list {self._declared.name}` lists them.",
            )
        return self._read(item_id, self._files[item_id][0])

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        settings = self._declared.settings
        wanted = patterns((settings.pattern, *(f"!{line}" for line in settings.exclude)))
        files: dict[str, list[str]] = {}
        for file in filter(wanted.match_file, list_files(self._repo, self._folder)):
            files.setdefault(posixpath.splitext(file)[0], []).append(file)
        return dict(sorted(files.items()))

    def _read(self, item_id: str, file: str) -> Item:
        path, name = posixpath.join(self._folder, file), self._declared.name
        text = read_text(self._repo, path)
        return parse_item(text, collection=name, item_id=item_id, path=path, file=file)
