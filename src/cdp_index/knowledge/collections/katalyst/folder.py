"""Reading the files of a `.katalyst/` folder."""

import os
import posixpath
from typing import Any

from cdp_index.errors import InputError
from cdp_index.knowledge.collections.files import read_text
from cdp_index.knowledge.collections.items import DiagnosticError
from cdp_index.knowledge.documents.codecs import frontmatter
from cdp_index.store.repo.root import Repository

FOLDER = ".katalyst"
_SUFFIXES = {"yaml": (".yaml", ".yml"), "json": (".json",), "both": (".yaml", ".yml", ".json")}


class Folder:
    """One `.katalyst/` folder. `skipped` gathers all that is not carried over."""

    def __init__(self, repo: Repository, project: str) -> None:
        self.repo, self.project = repo, project
        self.path = posixpath.join(project, FOLDER)
        self.skipped: list[str] = []
        self.config_path = next(
            (path for name, path in self.files("") if name == "config"), f"{self.path}/config.yaml"
        )
        # Every other file is read by this one's rules, so a fault in it stops the conversion.
        exists = os.path.lexists(repo.root / self.config_path)
        self.config = self._decode(self.config_path) if exists else {}
        self.keep_to(self.config, self.config_path, "schemas", "bases", "storage", "listing")

    def skip(self, where: str, reason: str) -> None:
        """Name something that is not carried over."""
        if (line := f"{where}: {reason}") not in self.skipped:
            self.skipped.append(line)

    def keep_to(self, values: dict[str, Any], where: str, *known: str) -> None:
        """Name each key of `values` that the converter does not read."""
        for key in values:
            if key not in known:
                self.skip(where, f"`{key[:80]}` is not a setting that can be converted.")

    def mapping(self, value: object, where: str, key: str) -> dict[str, Any]:
        """Return `value` if it is a mapping. Name it if it is anything else but empty."""
        if value and not isinstance(value, dict):
            self.skip(where, f"`{key}` is not a mapping.")
        return value if isinstance(value, dict) else {}

    def files(self, below: str) -> list[tuple[str, str]]:
        """Return the stem and path of each YAML or JSON file in a subfolder, YAML first."""
        folder = posixpath.join(self.path, below)
        is_usable = "\0" not in folder and self.repo.holds(folder)
        if not (is_usable and os.path.isdir(self.repo.root / folder)):
            return []
        parts = [posixpath.splitext(name) for name in sorted(os.listdir(self.repo.root / folder))]
        return [
            (stem, posixpath.join(folder, stem + suffix))
            for wanted in _SUFFIXES["both"]
            for stem, suffix in parts
            if suffix.lower() == wanted and not stem.startswith(".")
        ]

    def read(self, path: str) -> dict[str, Any] | None:
        """Return a file's mapping, or name its fault."""
        try:
            return self._decode(path)
        except InputError as error:
            self.skipped.append(str(error))
            return None

    def schemas(self) -> dict[str, str]:
        """Return the path of each schema by its name."""
        block = self._block("schemas")
        found: dict[str, str] = {}
        if block["discovery"] != "explicit":
            preferred = _SUFFIXES[block["format"]]
            for name, path in self.files("schemas"):
                if name not in found or not found[name].endswith(preferred):
                    found[name] = path
        for name, given in block["defs"].items():
            stated = given.get("path") if isinstance(given, dict) else given
            if not isinstance(stated, str):
                self.skip(self.config_path, f"The schema `{name}` is not given as a path.")
                continue
            places = [
                posixpath.join(top, stated.replace("\\", "/")) for top in (self.project, self.path)
            ]
            existing = (place for place in places if os.path.isfile(self.repo.root / place))
            found[name] = posixpath.normpath(next(existing, places[0]))
        return found

    def bases(self) -> list[tuple[str, str, dict[str, Any]]]:
        """Return the name, file and settings of each base."""
        found: dict[str, tuple[str, str, dict[str, Any]]] = {}
        for key in ("bases", "storage"):
            block = self._block(key if key in self.config or key == "bases" else "bases")
            if key in self.config:
                for name, value in block["defs"].items():
                    values = self.mapping(value, self.config_path, name)
                    found.setdefault(name, (name, self.config_path, values))
            for name, path in self.files(key):
                if block["discovery"] == "explicit":
                    self.skip(path, "It is not in use, since `discovery` is explicit.")
                elif not path.lower().endswith(_SUFFIXES[block["format"]]):
                    self.skip(path, f"It is not in use, since `format` is {block['format']}.")
                elif name in found:
                    self.skip(path, f"{found[name][1]} has a base of the same name.")
                elif (read := self.read(path)) is not None:
                    found[name] = name, path, read
        return list(found.values())

    def _block(self, key: str) -> dict[str, Any]:
        where = self.config_path
        block = self.mapping(self.config.get(key), where, key)
        self.keep_to(block, where, "discovery", "format", "defs")
        chosen: dict[str, Any] = {"defs": self.mapping(block.get("defs"), where, "defs")}
        for name, choices in ("discovery", ("convention", "explicit")), ("format", (*_SUFFIXES,)):
            chosen[name] = str(block.get(name) or choices[0]).strip().lower()
            if chosen[name] not in choices:
                raise InputError(
                    f"{where}: `{key}.{name}` is {chosen[name][:60]!r}.",
                    f"Use one of: {', '.join(choices)}.",
                )
        return chosen

    def _decode(self, path: str) -> dict[str, Any]:
        language = "json" if path.lower().endswith(".json") else "yaml"
        try:
            text = read_text(self.repo, path)
            # The frontmatter codec brings its limits on depth, aliases and repeated keys.
            return frontmatter.decode(frontmatter.Frontmatter(language, "---", text, 1))
        except DiagnosticError as error:
            raise InputError(error.message, error.hint) from None
        except frontmatter.FrontmatterError as error:
            message = error.message.replace("The frontmatter", "The file")
            raise InputError(f"{path}:{error.line}: {message}", error.hint) from None
