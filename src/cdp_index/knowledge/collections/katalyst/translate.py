"""Spelling Katalyst's bases as collections and scopes."""

import os
import posixpath
import re
import unicodedata
from typing import Any

import msgspec

from cdp_index.errors import SettingsError, UsageError
from cdp_index.knowledge.collections.checks.kinds.base import FileCheck
from cdp_index.knowledge.collections.checks.registry import parse_check
from cdp_index.knowledge.collections.filters import parse_filters
from cdp_index.knowledge.collections.katalyst.folder import FOLDER, Folder
from cdp_index.store.repo.collections import CollectionSettings, Scope
from cdp_index.store.repo.settings import SETTINGS_NAME

_LISTING = {"filterTypeMismatch": "on_type_mismatch", "sortMissing": "sort_missing"}
_SHARED = ("schema", "checks", "listing", "variants", "useExhaustiveVariants")
_SIDECAR = ("type", "path", "merge", "required")
_BY_ID = "{id}.json"
_UNMATCHED = {"kind": "filesystem_unmatched_files"}
_MAX_GLOBS = 100


class Translation:
    """The settings that a folder's bases come to. `schemas` gives each schema's new path."""

    def __init__(self, folder: Folder, schemas: dict[str, str]) -> None:
        self.collections: dict[str, dict[str, Any]] = {}
        self.scopes: dict[str, dict[str, Any]] = {}
        self.notes: list[str] = []
        self._folder, self._schemas, self._skip = folder, schemas, folder.skip
        self._listing = self._read_listing(folder.config, folder.config_path)
        for name, path, base in folder.bases():
            self._base(name, path, base)

    def _base(self, name: str, where: str, base: dict[str, Any]) -> None:
        folder = self._folder
        folder.keep_to(base, where, "type", "root", "path", "collections", "filesystemChecks")
        if not base:
            self.notes.append(f"{where}: the base {name} is empty.")
        kind = str(base.get("type") or "filesystem").strip().lower()
        if kind not in ("filesystem", "sqlite"):
            self._skip(where, f"The base {name} has the type {kind[:60]!r}, which has no backend.")
            return
        root = str(base.get("path") or base.get("root") or ".")
        inline = folder.mapping(base.get("collections"), where, "collections")
        sources = [(each, where, values or {}) for each, values in inline.items()]
        for each, path in folder.files(f"bases/{name}") + folder.files(f"storage/{name}"):
            sources.append((each, path, folder.read(path)))
        for each, path, values in sources:
            place = f"{path}, collection {each}"
            if isinstance(values, dict):
                convert = self._table if kind == "sqlite" else self._files
                convert(each, place, values, root)
            elif values is not None:
                self._skip(place, "It is not a mapping.")
        for number, entry in enumerate(_listed(base.get("filesystemChecks")), 1):
            place = f"{where}, filesystemChecks {number}"
            if kind == "sqlite" or not isinstance(entry, dict):
                self._skip(place, "It must be a mapping, in a filesystem base.")
            else:
                self._scope(f"{name}-{number}", place, entry, root)

    def _files(self, name: str, where: str, values: dict[str, Any], root: str) -> None:
        self._folder.keep_to(values, where, "path", "pattern", "sidecars", *_SHARED)
        path = self._path(where, root, str(values.get("path") or name))
        globs = _globs(values.get("pattern") or "*.md")
        if len(globs) != 1:
            self._skip(where, "Its pattern has alternatives. Declare a collection for each.")
        if path is None or len(globs) != 1:
            return
        rules = self._rules(where, values)
        # Katalyst takes a file outside the pattern for an error, and its `fix` always sorts keys.
        if _UNMATCHED not in rules.setdefault("checks", []):
            rules["checks"].append(dict(_UNMATCHED))
        deeper = [f"{globs[0]}/*"] if _takes_folders(globs[0]) else []
        if deeper:
            self.notes.append(f"{where}: files in deeper folders are now let be, not errors.")
        if sidecars := self._sidecars(where, values.get("sidecars"), root, path):
            rules["sidecars"] = sidecars
        let_be = deeper + _sidecar_globs(sidecars, path)
        settings = {"path": path, "pattern": globs[0], **self._excluding(path, let_be), **rules}
        self._add(where, name, settings | {"key_order": "sorted"}, CollectionSettings)

    def _sidecars(
        self, where: str, given: object, root: str, folder: str
    ) -> dict[str, dict[str, Any]]:
        """Return a collection's sidecars. Here a namespace is the sidecar's name."""
        sidecars: dict[str, dict[str, Any]] = {}
        for name, entry in self._folder.mapping(given, where, "sidecars").items():
            place = f"{where}, sidecar {name}"
            values = self._folder.mapping(entry, place, name)
            kind = str(values.get("type")).strip().lower()
            if kind not in ("json", "sqlite"):
                self._skip(place, "Its `type` must be json or sqlite.")
                continue
            convert = self._json_sidecar if kind == "json" else self._sqlite_sidecar
            source, merge = convert(place, values, root, folder), _merge(name, values.get("merge"))
            if merge is None:
                self._skip(place, "Its `merge` must have either `namespace` or `topLevel: true`.")
            if source is None or merge is None:
                continue
            name, policy = merge
            settings = {"type": kind, **source, "merge": policy}
            settings["required"] = _boolean(values.get("required") or False)
            if name in sidecars:
                self._skip(place, f"Another sidecar has the name or namespace {name[:80]}.")
            elif self._fits(place, {"sidecars": {name: settings}}, CollectionSettings):
                sidecars[name] = settings
                if f"{source.get('path')}/".startswith(f"{FOLDER}/"):
                    self.notes.append(f"{place}: {source['path']} is still in use where it is.")
        return sidecars

    def _json_sidecar(
        self, where: str, values: dict[str, Any], root: str, folder: str
    ) -> dict[str, Any] | None:
        self._folder.keep_to(values, where, "root", *_SIDECAR)
        below, name = posixpath.split(str(values.get("path") or _BY_ID).replace("\\", "/"))
        if name != _BY_ID or "{" in below:
            self._skip(where, f"Its `path` must end in {_BY_ID}, with no other placeholder.")
            return None
        start = (root, str(values["root"])) if values.get("root") else (folder,)
        path = self._path(where, *start, below)
        return None if path is None else {} if path == folder else {"path": path}

    def _sqlite_sidecar(
        self, where: str, values: dict[str, Any], root: str, _folder: str
    ) -> dict[str, Any] | None:
        self._folder.keep_to(values, where, "table", "key", "attributes", *_SIDECAR)
        if lacking := [key for key in ("path", "table", "key") if not values.get(key)]:
            self._skip(where, f"It has no `{lacking[0]}`.")
            return None
        if (path := self._path(where, root, str(values["path"]))) is None:
            return None
        settings = {"path": path, "table": values["table"], "key": values["key"]}
        if isinstance(attributes := values.get("attributes"), list):
            attributes = {str(column): column for column in attributes}
        columns = _columns(self._folder.mapping(attributes, where, "attributes"), "")
        return settings | ({"attributes": columns} if columns else {})

    def _table(self, name: str, where: str, values: dict[str, Any], root: str) -> None:
        folder = self._folder
        folder.keep_to(values, where, "table", "id", "attributes", "content", *_SHARED)
        if (path := self._path(where, root)) is None:
            return
        settings = {
            "path": path,
            "table": values.get("table") or name,
            "id": values.get("id", "id"),
        }
        if isinstance(attributes := values.get("attributes"), list):
            settings["attributes"] = attributes
        elif attributes:
            settings["attributes"] = _columns(folder.mapping(attributes, where, "attributes"), "")
        if isinstance(content := values.get("content"), dict):
            folder.keep_to(content, where, "kind", "column")
            content = content.get("column")
        settings |= {"content": content} if content else {}
        self._add(
            where, name, settings | self._rules(where, values, is_table=True), CollectionSettings
        )

    def _scope(self, default: str, where: str, entry: dict[str, Any], root: str) -> None:
        known = ("name", "path", "include", "exclude", "parseFailures", "checks")
        self._folder.keep_to(entry, where, *known)
        path, include = (
            self._path(where, root, str(entry.get("path") or ".")),
            _globs(entry.get("include")),
        )
        if not include:
            self._skip(where, "It has no `include`.")
        if path is None or not include:
            return
        settings = {"path": path, "include": _shallow(include)}
        settings |= self._excluding(path, _shallow(_globs(entry.get("exclude"))))
        if entry.get("parseFailures"):
            settings["parse_failures"] = str(entry["parseFailures"]).lower()
        checks = self._checks(where, entry.get("checks"))
        self._add(where, str(entry.get("name") or default), settings | {"checks": checks}, Scope)

    def _rules(
        self, where: str, values: dict[str, Any], *, is_table: bool = False
    ) -> dict[str, Any]:
        variants = []
        for number, given in enumerate(_listed(values.get("variants")), 1):
            place = f"{where}, variant {number}"
            variant = self._folder.mapping(given, place, "variants")
            self._folder.keep_to(variant, place, "when", "schema", "checks")
            if when := self._when(place, variant.get("when")):
                variants.append({"when": when, **self._schema_and_checks(place, variant, is_table)})
        rules = self._schema_and_checks(where, values, is_table)
        rules |= {"variants": variants} if variants else {}
        if exhaustive := values.get("useExhaustiveVariants"):
            rules["exhaustive_variants"] = _boolean(exhaustive)
        return rules | self._listing | self._read_listing(values, where)

    def _when(self, where: str, given: object) -> list[str]:
        when = _listed(given.get("where") if isinstance(given, dict) and len(given) == 1 else given)
        if not when or not all(isinstance(each, str) for each in when):
            self._skip(where, "`when` is not a list of filters.")
            return []
        try:
            parse_filters(when)
        except UsageError as error:
            self._skip(where, str(error))
            return []
        return when

    def _schema_and_checks(
        self, where: str, values: dict[str, Any], is_table: bool
    ) -> dict[str, Any]:
        rules = {
            "schema": values.get("schema") and self._schema(where, values["schema"]),
            "checks": self._checks(where, values.get("checks"), is_table=is_table),
        }
        return {key: rule for key, rule in rules.items() if rule}

    def _schema(self, where: str, name: object) -> str | None:
        if str(name) not in self._schemas:
            self._skip(where, f"There is no usable schema {str(name)[:80]!r}.")
        return self._schemas.get(str(name))

    def _checks(self, where: str, given: object, *, is_table: bool = False) -> list[dict[str, Any]]:
        checks = []
        for check in _listed(given):
            if not isinstance(check, dict) or not isinstance(check.get("kind"), str):
                self._skip(where, f"The check {str(check)[:80]} has no `kind`.")
                continue
            if check["kind"] == "object":
                check = check | {"schema": self._schema(where, check.get("schema"))}
                if not check["schema"]:
                    continue
            try:
                parsed = parse_check(check, where)
            except SettingsError as error:
                hint = error.hint if len(error.hint) < 200 else ""
                self._skip(
                    where, f"{error.message.removeprefix(where).lstrip(':. ')} {hint}".rstrip()
                )
                continue
            if is_table and isinstance(parsed, FileCheck):
                self._skip(where, f"{parsed.kind} is about files, and a table has none.")
            else:
                checks.append(check)
        return checks

    def _read_listing(self, values: dict[str, Any], where: str) -> dict[str, Any]:
        listing = self._folder.mapping(values.get("listing"), where, "listing")
        self._folder.keep_to(listing, where, *_LISTING)
        return {
            ours: str(listing[key]).lower() for key, ours in _LISTING.items() if listing.get(key)
        }

    def _path(self, where: str, *parts: str) -> str | None:
        path = posixpath.normpath(posixpath.join(*parts).replace("\\", "/"))
        repo, from_root = self._folder.repo, posixpath.join(self._folder.project, path)
        if "\0" in path or posixpath.isabs(path) or not repo.holds(from_root):
            self._skip(where, f"Its path {path[:200]!r} leaves the repository.")
            return None
        if not os.path.exists(repo.root / from_root):
            self.notes.append(f"{where}: {path} does not exist yet.")
        return path

    def _excluding(self, path: str, globs: list[str]) -> dict[str, Any]:
        """Keep the settings themselves from counting as unmatched files."""
        ours = {SETTINGS_NAME, f"{FOLDER}/", ".knowledge/", *self._schemas.values()}
        prefix = "" if path == "." else f"{path}/"
        globs += [
            f"/{each.removeprefix(prefix)}" for each in sorted(ours) if each.startswith(prefix)
        ]
        return {"exclude": globs} if globs else {}

    def _fits(self, where: str, settings: dict[str, Any], shape: type[msgspec.Struct]) -> bool:
        try:
            msgspec.convert(settings, shape)
        except msgspec.ValidationError as error:
            self._skip(where, f"It has a wrong value: {error}.")
            return False
        return True

    def _add(
        self, where: str, name: str, settings: dict[str, Any], shape: type[msgspec.Struct]
    ) -> None:
        """File `settings` under a usable spelling of `name`."""
        if not self._fits(where, settings, shape):
            return
        table = self.scopes if shape is Scope else self.collections
        spelled = (
            re.sub(r"[^\w.-]+", "-", unicodedata.normalize("NFC", name)).strip("-.")[:90]
            or "unnamed"
        )
        choices = (spelled, *(f"{spelled}-{number}" for number in range(2, len(table) + 2)))
        free = next(each for each in choices if each not in table)
        if free != unicodedata.normalize("NFC", name):
            self.notes.append(f"{where}: it is now called {free}.")
        table[free] = settings


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _boolean(value: object) -> object:
    return {"true": True, "yes": True, "false": False, "no": False}.get(str(value).lower(), value)


def _merge(name: str, given: object) -> tuple[str, str] | None:
    """Return a sidecar's name here, and its `merge`."""
    if not isinstance(given, dict):
        policy = {"namespace": "namespace", "toplevel": "top-level"}.get(
            str(given or "namespace").lower().replace("-", "")
        )
        return (name, policy) if policy else None
    stated = {key: value for key, value in given.items() if _boolean(value)}
    if stated.keys() <= {"namespace"}:
        return str(stated.get("namespace", name)), "namespace"
    is_top_level = stated.keys() == {"topLevel"} and _boolean(stated["topLevel"]) is True
    return (name, "top-level") if is_top_level else None


def _sidecar_globs(sidecars: dict[str, dict[str, Any]], folder: str) -> list[str]:
    """Keep the sidecars inside a collection's folder from counting as unmatched files."""
    prefix = "" if folder == "." else f"{folder}/"
    files = (
        each["path"] if each["type"] == "sqlite" else f"{each.get('path', folder)}/**/*.json"
        for each in sidecars.values()
    )
    inside = (file for file in map(posixpath.normpath, files) if file.startswith(prefix))
    return sorted({f"/{file.removeprefix(prefix)}" for file in inside})


def _globs(given: object) -> list[str]:
    """Spell globs in .gitignore's syntax, where only a leading slash keeps `*.md` to one folder."""
    pending, done = [str(each) for each in _listed(given)], list[str]()
    while pending:
        glob = pending.pop(0)
        braces = re.search(r"\{([^{}]*,[^{}]*)\}", glob)
        if braces and len(pending) < _MAX_GLOBS > len(done):
            left, right = glob[: braces.start()], glob[braces.end() :]
            pending[:0] = [left + each + right for each in braces[1].split(",")]
        else:
            done.append(
                glob if glob.startswith("**/") else "/" + glob.removeprefix("./").lstrip("/")
            )
    return done


def _takes_folders(glob: str) -> bool:
    """Say whether a glob ends in a lone `*`, which in .gitignore takes whole folders too."""
    return glob.endswith("/*") and "**" not in glob


def _shallow(globs: list[str]) -> list[str]:
    """Keep each such glob to its own folder. They go first, since a later line wins."""
    wide = sorted(filter(_takes_folders, globs), key=lambda glob: glob.count("/"))
    kept = [line for glob in wide for line in (glob, f"!{glob}/*")]
    return kept + [glob for glob in globs if glob not in wide]


def _columns(attributes: dict[str, Any], above: str) -> dict[str, Any]:
    """Flatten attributes to a map from a dotted field to its column."""
    columns: dict[str, Any] = {}
    for field, source in attributes.items():
        if isinstance(source, dict) and isinstance(source.get("columns"), dict):
            columns |= _columns(source["columns"], f"{above}{field}.")
        else:
            columns[above + field] = source.get("column") if isinstance(source, dict) else source
    return columns
