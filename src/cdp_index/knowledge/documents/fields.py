"""What a document's frontmatter and sidecars say about it."""

import re
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from cdp_index.knowledge.documents.codecs import frontmatter
from cdp_index.store.index.loader import Extras, Problem, SourceFile
from cdp_index.store.records.audiences import LEVELS, strictest
from cdp_index.store.records.dates import read_date
from cdp_index.store.repo.sections import Visibility


class Fields:
    """One file's frontmatter, asked for by keys in any letter case. Gathers its warnings."""

    def __init__(
        self,
        file: SourceFile,
        *,
        has_frontmatter: bool = True,
        mend: Callable[[str], str] | None = None,
    ) -> None:
        self.problems: list[Problem] = []
        self.values: dict[str, Any] = {}
        self.header = ""
        self._file = file
        self._unread = ""
        self._offsets: dict[str, int] = {}
        if has_frontmatter and (found := frontmatter.split(file.text)):
            self.header = found.header
            if mend and found.format == "yaml":
                found = replace(found, source=mend(found.source))
            try:
                self.values = frontmatter.decode(found)
            except frontmatter.FrontmatterError as error:
                self._unread = found.source
                self._warn(error.line, error.code, error.message, error.hint)
        # The sidecars' fields. The frontmatter's own are `values`.
        self.added = self._from_sidecars(file.extras) if file.extras else {}
        self._all = {k: v for k, v in self.added.items() if not isinstance(v, dict)} | self.values
        self._keys = {_folded(key): key for key in self._all}

    def add_stated(self, stated: dict[str, str]) -> None:
        """Take in the fields that a format's own markup states. The frontmatter outranks them."""
        self.values = stated | self.values
        self._all |= self.values
        self._keys = {_folded(key): key for key in self._all}

    def get(self, *names: str) -> Any:
        """Return the value of the first of `names` that has one."""
        key = self._first(names)
        return None if key is None else self._all[key]

    def text(self, *names: str) -> str | None:
        """Return a field as one line of text."""
        key = self._first(names)
        return None if key is None else self._scalar(key, self._all[key]) or None

    def texts(self, *names: str) -> list[str]:
        """Return the entries of all of `names`, each a list or a comma-separated string."""
        entries: list[str] = []
        for name in names:
            if key := self._keys.get(name):
                value = self._all[key]
                parts = re.split(r"[,;]|\s(?=#)", value) if isinstance(value, str) else value
                parts = parts if isinstance(parts, list) else [parts]
                entries += filter(None, (self._scalar(key, part) for part in parts))
        return entries

    def date(self, *names: str) -> str | None:
        """Return a field as a timestamp. One that cannot be read for certain is a warning."""
        key = self._first(names)
        if key is None:
            return None
        value = self._all[key]
        # A template's placeholder is not a mistake.
        if isinstance(value, dict | bool) or re.match(r"[{<$]|(?i:yyyy)", str(value)):
            return None
        try:
            return read_date(value)
        except ValueError as error:
            message = f"`{key}` is {str(value)[:60]!r}, which {error}."
            self._warn(self._line(key), "bad_date", message, "Write it as YYYY-MM-DD.")
            return None

    def visibility(self) -> Visibility:
        """Return the document's level. A sidecar can narrow it, and never widens it."""
        level = self._own_visibility()
        for path, value in self._file.extras.visibilities if self._file.extras else ():
            stated = str(value).strip().lower()
            named = next((each for each in LEVELS if each == stated), None)
            if named is None:
                level = self._fail_closed(
                    "restricted" if "restricted" in stated else level,
                    f"The visibility in {path} cannot be read",
                    f"Repair it. The levels are: {', '.join(LEVELS)}.",
                )
            elif (level := strictest(level, named)) != named:
                message = f"{path} says {named}, but a sidecar cannot widen {level}."
                self._warn(1, "bad_visibility", message, "State it in the frontmatter.")
        return level

    def _from_sidecars(self, extras: Extras) -> dict[str, Any]:
        self.problems += extras.problems
        for key in sorted(extras.fields.keys() & self.values.keys()):
            message = f"`{key}` is in both the frontmatter and {extras.sources[key]}."
            self._warn(self._line(key), "bad_sidecar", message, "Remove or rename one.")
        return {key: value for key, value in extras.fields.items() if key not in self.values}

    def _own_visibility(self) -> Visibility:
        """Return the stated level, else the project's. A doubtful one is at least private."""
        default = self._file.project.settings.visibility
        if self._unread and re.search(r"(?i)visibility", self._unread):
            named = re.search(r"(?i)visibility\W{0,20}restricted", self._unread)
            cause = "The frontmatter mentions visibility but cannot be read"
            return self._fail_closed("restricted" if named else default, cause, "Repair it.")
        keys = [key for key in self.values if _folded(key) == "visibility"]
        if not keys:
            return default
        level = strictest(*(self._level(key, default) for key in keys))
        if level in ("private", "restricted") and not self._failed_closed:
            self._warn(
                self._line(keys[0]),
                "private_in_git",
                f"This {level} document is kept from agents and exports, but git still shows it.",
                "Move it out of the repository if collaborators must not read it.",
            )
        return level

    @property
    def _failed_closed(self) -> bool:
        return any(problem.code == "bad_visibility" for problem in self.problems)

    def _level(self, key: str, default: Visibility) -> Visibility:
        stated = str(self.values[key]).strip().lower()
        for level in LEVELS:
            if level == stated:
                return level
        return self._fail_closed(
            "restricted" if "restricted" in stated else default,
            f"`{key}` is {'empty' if self.values[key] is None else repr(stated[:60])}",
            f"Use one of: {', '.join(LEVELS)}.",
        )

    def _fail_closed(self, floor: Visibility, cause: str, hint: str) -> Visibility:
        level = strictest("private", floor)
        message = f"{cause}, so the document is treated as {level}."
        self._warn(self._line("visibility"), "bad_visibility", message, hint)
        return level

    def _first(self, names: tuple[str, ...]) -> str | None:
        for name in names:
            key = self._keys.get(name)
            if key is not None and self._all[key] not in (None, "", []):
                return key
        return None

    def _scalar(self, key: str, value: object) -> str:
        if isinstance(value, str):
            return " ".join(value.split())
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, int | float):
            # The title 1.10 or the tag 007 is text that YAML took for a number.
            start = self._offset(key)
            written = re.findall(r"(?<![\w.])-?\d+(?:\.\d+)?", self.header[start : start + 200])
            return next((text for text in written if float(text) == value), str(value))
        return ""

    def _offset(self, key: str) -> int:
        if key not in self._offsets:
            pattern = rf"""(?im)^[ \t{{:]{{0,8}}["']?{re.escape(key)}\b"""
            found = re.search(pattern, self.header or self._file.text)
            self._offsets[key] = found.start() if found else 0
        return self._offsets[key]

    def _line(self, key: str) -> int:
        return self._file.text.count("\n", 0, self._offset(key)) + 1

    def _warn(self, line: int, code: str, message: str, hint: str) -> None:
        path = self._file.path
        self.problems.append(
            Problem(path=path, line=line, severity="warning", code=code, message=message, hint=hint)
        )


def _folded(key: str) -> str:
    return key.lower().replace("_", "").replace("-", "").replace(" ", "")
