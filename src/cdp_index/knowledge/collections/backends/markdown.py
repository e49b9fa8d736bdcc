"""A collection whose items are Markdown files."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from cdp_index.errors import RefusedError, UsageError
from cdp_index.knowledge.collections.catalog import Declared
from cdp_index.knowledge.collections.changes import Keys, UneditableError, applied
from cdp_index.knowledge.collections.editing import frontmatter as editing
from cdp_index.knowledge.collections.files import MAX_FILE_BYTES, list_files, parse_item, read_text
from cdp_index.knowledge.collections.items import Diagnostic, DiagnosticError, Item
from cdp_index.store.index.database import translating_errors
from cdp_index.store.records.files import replace_file
from cdp_index.store.repo.projects import patterns

# Also what Windows refuses, since the repository may be checked out there.
_BAD_NAME = re.compile(
    r'(?i)^(?:|(?:con|prn|aux|nul|com\d|lpt\d)(?:\..*)?)$|[. ]$|[\x00-\x1f\x7f<>:"\\|?*]'
)


class MarkdownBackend:
    """The files below a folder that match a pattern."""

    def __init__(self, declared: Declared) -> None:
        self._declared, self._repo, self._folder = declared, declared.repo, declared.path
        # The file of each id that was asked for or listed. One item costs no full listing.
        self._found: dict[str, str | None] = {}

    def items(self) -> Iterator[Item | Diagnostic]:
        for item_id, files in self._files.items():
            self._found[item_id] = files[0]
            for file in files:
                self._found.setdefault(file, file)
                try:
                    yield self._read(item_id, file)
                except DiagnosticError as error:
                    yield error.diagnostic

    def get(self, item_id: str) -> Item:
        file = self._file(item_id)
        return self._read(posixpath.splitext(file)[0], file)

    def draft(self, item_id: str, metadata: Mapping[str, Any], body: str) -> Item:
        file = self._new_file(item_id)
        path = posixpath.join(self._folder, file)
        text = _edited(path, "", lambda empty: editing.edit(empty, metadata, body))
        name, item_id = self._declared.name, posixpath.splitext(file)[0]
        return parse_item(text, collection=name, item_id=item_id, path=path, file=file)

    def add(self, item: Item) -> None:
        place = self._place(posixpath.join(self._folder, self._new_file(item.id)))
        text = _edited(item.path, "", lambda empty: editing.edit(empty, item.metadata, item.body))
        with translating_errors(place):
            replace_file(place, editing.end_with_one_newline(text).encode())
        self._forget_files()

    def update(
        self, item_id: str, values: Mapping[Keys, Any], unset: Sequence[Keys], body: str | None
    ) -> None:
        item = self.get(item_id)
        fields = applied(item.metadata, values, unset)
        if body and not body.endswith(("\n", "\r")):
            body += "\n"
        self.rewrite(item, lambda text: editing.edit(text, fields, body))

    def delete(self, item_id: str) -> None:
        place = self._place(posixpath.join(self._folder, self._file(item_id)))
        with translating_errors(place):
            place.unlink()
        self._forget_files()

    def rewrite(self, item: Item, change: Callable[[str], str], *, write: bool = True) -> bool:
        """Pass the item's file, with its BOM and line ends, through `change`. Say if it differs."""
        place = self._repo.root / item.path
        with translating_errors(place):
            old = place.read_bytes().decode()
            new = _edited(item.path, old, change)
            if write and new != old:
                if not place.stat().st_mode & 0o200:
                    raise RefusedError(f"{item.path} is read-only.", "Make it writable first.")
                replace_file(self._place(item.path), new.encode())
        return new != old

    def _file(self, item_id: str) -> str:
        """Return the file of an id, which may come with its extension."""
        if item_id not in self._found:
            near = list_files(self._repo, self._folder, item_id)
            same = [file for file in near if posixpath.splitext(file)[0] == item_id]
            same += [file for file in near if file == item_id]
            self._found[item_id] = next(filter(self._is_item, same), None)
        if file := self._found[item_id]:
            return file
        raise self._declared.missing(item_id)

    def _forget_files(self) -> None:
        self._found.clear()
        self.__dict__.pop("_files", None)

    def _new_file(self, item_id: str) -> str:
        name, settings = self._declared.name, self._declared.settings
        if any(_BAD_NAME.search(part) or len(part.encode()) > 200 for part in item_id.split("/")):
            raise UsageError(
                f"{item_id[:200]!r} cannot be an item's id.",
                "Give a file name below the collection's folder that every system allows.",
            )
        endings = (posixpath.splitext(settings.pattern)[1], ".md")
        stem = next((item_id[: -len(e)] for e in endings if e and item_id.endswith(e)), item_id)
        files = (stem + ending for ending in endings if re.fullmatch(r"\.\w+", ending))
        file = next(filter(self._is_item, files), None)
        if file is None:
            raise UsageError(
                f"The file of {item_id[:200]!r} would not belong to collection {name}.",
                f"Choose an id that fits {settings.pattern} and is not excluded.",
            )
        place = self._place(posixpath.join(self._folder, file))
        # Names that differ only in case are one file on macOS and Windows.
        if os.path.lexists(place) or stem.casefold() in map(str.casefold, self._files):
            raise RefusedError(
                f"Collection {name} already has an item {stem[:200]!r}.",
                "Use `item update`, or choose another id.",
            )
        return file

    def _place(self, path: str) -> Path:
        """Return where to write `path`, unless that would be somewhere else than it says."""
        place = self._repo.root / path
        inside = os.path.relpath(place, self._repo.root / self._folder)
        expected = os.path.join(os.path.realpath(self._repo.root / self._folder), inside)
        if os.path.realpath(place) != expected or not self._repo.holds(path):
            raise RefusedError(
                f"{path} passes a symbolic link, or is not in the working tree.",
                "Nothing was changed. Edit the file that it leads to.",
            )
        return place

    def _is_item(self, file: str) -> bool:
        settings = self._declared.settings
        if settings.pattern == "*.md" and not settings.exclude and ".md/" not in file:
            # The usual case spares the import of the matcher.
            return file.endswith(".md")
        wanted = patterns((settings.pattern,), settings.exclude)
        return bool(wanted.match_file(file))

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for file in filter(self._is_item, list_files(self._repo, self._folder)):
            files.setdefault(posixpath.splitext(file)[0], []).append(file)
        return dict(sorted(files.items()))

    def _read(self, item_id: str, file: str) -> Item:
        path, name = posixpath.join(self._folder, file), self._declared.name
        text = read_text(self._repo, path)
        return parse_item(text, collection=name, item_id=item_id, path=path, file=file)


def _edited(path: str, text: str, change: Callable[[str], str]) -> str:
    try:
        new = change(text)
        if len(new.encode()) > MAX_FILE_BYTES:
            raise UneditableError(f"it would be over {MAX_FILE_BYTES / 1e6:.0f} MB")
    except UneditableError as error:
        raise DiagnosticError(
            Diagnostic(
                path=path, message=f"The file cannot be edited: {error}.", rule="uneditable",
                hint="Nothing was changed. Edit it by hand.",
            )
        ) from None  # fmt: skip
    return new
