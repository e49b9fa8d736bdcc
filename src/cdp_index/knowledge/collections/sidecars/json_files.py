"""A JSON file for each item, beside it or in a folder that mirrors the collection."""

import os
import posixpath
from collections.abc import Iterator, Set
from typing import Any

from cdp_index.knowledge.collections.catalog import Declared
from cdp_index.knowledge.collections.files import list_files, read_text
from cdp_index.knowledge.collections.items import Diagnostic, DiagnosticError, Pointer
from cdp_index.knowledge.collections.sidecars.sidecar import MISSING_RULE
from cdp_index.knowledge.documents.codecs import json_values
from cdp_index.knowledge.documents.codecs.positions import locate
from cdp_index.store.repo.collections import JsonSidecarSettings
from cdp_index.store.repo.projects import patterns
from cdp_index.store.repo.settings import SETTINGS_NAME


class JsonSidecar:
    """The file `FOLDER/ID.json`, which holds one object."""

    def __init__(self, declared: Declared, name: str, settings: JsonSidecarSettings) -> None:
        self._declared, self._repo, self._name = declared, declared.repo, name
        self._folder = declared.resolve(settings.path) if settings.path else declared.path
        self._prefix = posixpath.join(self._folder, "")
        self._is_required = settings.required
        self._texts: dict[str, str] = {}
        self._held: dict[str, bool] = {}

    def open(self) -> None:
        if self._is_required and not os.path.isdir(self._repo.root / self._folder):
            message = f"The folder of sidecar {self._name} does not exist."
            hint = "Create it, or correct `path`."
            raise DiagnosticError(
                Diagnostic(path=self._folder, message=message, rule=MISSING_RULE, hint=hint)
            )

    def path_of(self, item_id: str) -> str:
        return f"{self._prefix}{item_id}.json"

    def read(self, item_id: str) -> dict[str, Any] | None:
        path = self.path_of(item_id)
        folder, _, name = path.rpartition("/")
        if name == SETTINGS_NAME or not os.path.lexists(f"{self._repo.root}/{path}"):
            return None
        if folder not in self._held:
            self._held[folder] = self._repo.holds(folder)
        if not self._held[folder]:
            raise _fault(path, "A link leads this path out of the repository.", "Copy it in.")
        if item_id not in self._texts:
            self._texts[item_id] = read_text(self._repo, path)
        try:
            fields = json_values.decode(self._texts[item_id])
        except json_values.JsonError as error:
            message = f"The sidecar {error.message}."
            raise _fault(path, message, error.hint, error.line, error.column) from None
        if not isinstance(fields, dict):
            raise _fault(path, "The sidecar is not a JSON object.", 'Write it as {"key": value}.')
        return fields

    def may_hold(self, item_id: str, field: str) -> bool:
        text = self._texts.get(item_id)
        return text is None or field in text.lower()

    def position(self, item_id: str, pointer: Pointer) -> tuple[int, int]:
        return locate(self._texts[item_id], "json", pointer)

    def orphans(self, item_ids: Set[str]) -> Iterator[Diagnostic]:
        if not os.path.isdir(self._repo.root / self._folder):
            return
        declared = self._declared
        files = list_files(self._repo, self._folder)
        # A file beside a page that is no item, such as an excluded one, is that page's.
        taken = item_ids | {posixpath.splitext(f)[0] for f in files if f[-5:].lower() != ".json"}
        let_be = patterns((SETTINGS_NAME, "*.schema.json", *declared.settings.exclude))
        others = self._other_uses()
        for file in files:
            path, item_id = self._prefix + file, file[:-5]
            if file[-5:].lower() != ".json" or (file.endswith(".json") and item_id in taken):
                continue
            if not let_be.match_file(file) and not path.startswith(others):
                yield Diagnostic(
                    path=path,
                    severity="warning",
                    message=f"This file is the sidecar of no item of {declared.name}.",
                    rule="sidecar-orphan",
                    hint="Name it as an item's id plus .json, delete it, or list it in `exclude`.",
                )

    def files(self, item_id: str) -> tuple[str, ...]:
        path = self.path_of(item_id)
        return () if posixpath.basename(path) == SETTINGS_NAME else (path,)

    def _other_uses(self) -> tuple[str, ...]:
        """Return the starts of the paths below the folder that the settings use otherwise."""
        project = self._declared.project
        given: list[str | None] = []
        for each in project.settings.collections.values():
            given += [each.schema, *(variant.schema for variant in each.variants)]
            given += [sidecar.path for sidecar in each.sidecars.values()]
        paths = [posixpath.normpath(posixpath.join(project.path, p)) for p in given if p]
        starts = (p if p.endswith(".json") else f"{p}/" for p in (*paths, project.data_dir))
        return tuple(start for start in starts if not self._prefix.startswith(start))


def _fault(path: str, message: str, hint: str, line: int = 1, column: int = 1) -> DiagnosticError:
    return DiagnosticError(
        Diagnostic(path=path, line=line, column=column, message=message, rule="sidecar", hint=hint)
    )
