"""Checks on where files are and what they are called."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from os.path import exists
from typing import Any, Literal

from cdp_index.knowledge.collections.catalog import Declared
from cdp_index.knowledge.collections.checks.kinds.base import (
    Count,
    FileCheck,
    Members,
    Text,
    Texts,
    listed,
    out_of_bounds,
    require_bounds,
    shown,
)
from cdp_index.knowledge.collections.checks.kinds.fields import as_text, clashes, entries
from cdp_index.knowledge.collections.items import MISSING, Diagnostic, Item, pointer_of, value_at
from cdp_index.knowledge.collections.patterns import compile_pattern
from cdp_index.store.repo.projects import patterns

_Target = Literal["filename", "filename-ext", "parent-dir"]
_Targets = Literal["filename", "filename-ext", "parent-dir", "path-segments"]
_STYLES = {
    "kebab": r"[a-z0-9]+(-[a-z0-9]+)*",
    "snake": r"[a-z0-9]+(_[a-z0-9]+)*",
    "screaming-snake": r"[A-Z0-9]+(_[A-Z0-9]+)*",
    "camel": r"[a-z][a-zA-Z0-9]*",
    "pascal": r"[A-Z][a-zA-Z0-9]*",
    "point": r"[a-z0-9]+(\.[a-z0-9]+)*",
}


def _composed(text: str) -> str:
    """macOS may store an accent apart from its letter."""
    return unicodedata.normalize("NFC", text)


def _names(item: Item, target: _Targets) -> list[str]:
    *folders, name = _composed(item.file or "").split("/")
    if target == "parent-dir":
        return [posixpath.basename(posixpath.dirname(_composed(item.path)))]
    name = name if target == "filename-ext" else posixpath.splitext(name)[0]
    return [*folders, name] if target == "path-segments" else [name]


class NameCheck(FileCheck, frozen=True, kw_only=True):
    """A check on each name that `target` picks."""

    target: _Targets = "filename"

    def fault(self, name: str) -> str:
        """End the sentence "The name x must ...", or return "" if all is well."""
        raise NotImplementedError

    def check_item(self, item: Item, declared: Declared) -> Iterator[Diagnostic]:
        for name in _names(item, self.target):
            if fault := self.fault(name):
                yield item.finding(self.kind, f"The name {shown(name)} must {fault}.")


class NameCase(NameCheck, frozen=True, tag="filesystem_name_case"):
    """The name is written in this `style`. `lower` only forbids capitals."""

    style: Literal["kebab", "snake", "screaming-snake", "camel", "pascal", "point", "lower"]

    def fault(self, name: str) -> str:
        style = _STYLES.get(self.style)
        fits = re.fullmatch(style, name) if style else name == name.lower()
        return "" if fits else f"be in {self.style} case"


class NameAffix(NameCheck, frozen=True, tag="filesystem_name_affix"):
    """The name starts with `prefix` and ends with `suffix`. Give at least one."""

    prefix: str = ""
    suffix: str = ""

    def __post_init__(self) -> None:
        if not (self.prefix or self.suffix):
            raise ValueError("it needs prefix or suffix")

    def fault(self, name: str) -> str:
        if not name.startswith(self.prefix):
            return f"start with {shown(self.prefix)}"
        return "" if name.endswith(self.suffix) else f"end with {shown(self.suffix)}"


class NameLength(NameCheck, frozen=True, tag="filesystem_name_length"):
    """The name has from `min` to `max` characters. Give at least one bound."""

    min: Count | None = None
    max: Count | None = None

    def __post_init__(self) -> None:
        require_bounds(self.min, self.max)

    def fault(self, name: str) -> str:
        bound = out_of_bounds(len(name), self.min, self.max)
        return bound and f"have {bound} characters, not {len(name)}"


class NameRegex(NameCheck, frozen=True, tag="filesystem_name_regex"):
    """The whole name matches `pattern`."""

    pattern: Text

    def __post_init__(self) -> None:
        compile_pattern(self.pattern)

    def fault(self, name: str) -> str:
        fits = compile_pattern(self.pattern).fullmatch(name)
        return "" if fits else f"match {shown(self.pattern)}"


def _matches_field(
    rule: str, item: Item, field: str, target: _Target, slugify: bool = False
) -> Iterator[Diagnostic]:
    value, (name,) = value_at(item.metadata, field), _names(item, target)
    if value is MISSING:
        if not item.is_partial:
            yield item.finding(rule, f"The field {field} is missing. It must give {shown(name)}.")
        return
    wanted = _composed(as_text(value))
    if slugify:
        wanted = re.sub(r"[\W_]+", "-", wanted.lower()).strip("-")
    if name != wanted:
        message = f"The name is {shown(name)}, but the field {field} gives {shown(wanted)}."
        yield item.finding(rule, message, pointer=pointer_of(field, item.metadata))


class NameMatchesField(FileCheck, frozen=True, tag="filesystem_name_matches_field"):
    """The name is the value of `field`.

    `slugify` first lowers its case and puts a hyphen for each run of other than letters and digits.
    """

    field: Text = "slug"
    transform: Literal["none", "slugify"] = "none"
    target: _Target = "filename"

    def check_item(self, item: Item, declared: Declared) -> Iterator[Diagnostic]:
        return _matches_field(self.kind, item, self.field, self.target, self.transform != "none")


class ParentMatchesField(FileCheck, frozen=True, tag="filesystem_parent_dir_matches_field"):
    """The name of the file's folder is the value of `field`."""

    field: Text

    def check_item(self, item: Item, declared: Declared) -> Iterator[Diagnostic]:
        return _matches_field(self.kind, item, self.field, "parent-dir")


class ParentIn(FileCheck, frozen=True, tag="filesystem_parent_dir_in"):
    """The name of the file's folder is one of `values`."""

    values: Texts

    def check_item(self, item: Item, declared: Declared) -> Iterator[Diagnostic]:
        if (name := _names(item, "parent-dir")[0]) not in self.values:
            message = f"The folder is {shown(name)}, but must be one of {listed(self.values)}."
            yield item.finding(self.kind, message)


class ExtensionIn(FileCheck, frozen=True, tag="filesystem_extension_in"):
    """The file's extension is one of `values`, such as `.md`, in either case."""

    values: Texts

    def __post_init__(self) -> None:
        if not all(value.startswith(".") for value in self.values):
            raise ValueError("each of its values must start with a dot")

    def check_item(self, item: Item, declared: Declared) -> Iterator[Diagnostic]:
        if not item.path.lower().endswith(tuple(value.lower() for value in self.values)):
            yield item.finding(self.kind, f"The extension must be one of {listed(self.values)}.")


class PathCharset(FileCheck, frozen=True, tag="filesystem_path_charset"):
    """The path below the folder has only the characters in `allow`, or none of the texts in `deny`.

    Give one of the two. Slashes are always allowed.
    """

    allow: Texts | Text | None = None
    deny: Texts | Text | None = None

    def __post_init__(self) -> None:
        if (self.allow is None) == (self.deny is None):
            raise ValueError("it needs allow or deny, and not both")

    def check_item(self, item: Item, declared: Declared) -> Iterator[Diagnostic]:
        path = _composed(item.file or "")
        wrong = [text for text in self.deny or () if text in path]
        if self.allow:
            wrong = sorted(set(path) - {"/", *"".join(self.allow)})
        if wrong:
            yield item.finding(self.kind, f"The path must not contain {listed(wrong)}.")


class PathDepth(FileCheck, frozen=True, tag="filesystem_path_depth"):
    """The file is from `min` to `max` folders deep, where 0 is flat. Give at least one bound."""

    min: Count | None = None
    max: Count | None = None

    def __post_init__(self) -> None:
        require_bounds(self.min, self.max)

    def check_item(self, item: Item, declared: Declared) -> Iterator[Diagnostic]:
        depth = (item.file or "").count("/")
        if bound := out_of_bounds(depth, self.min, self.max):
            yield item.finding(self.kind, f"The file's depth is {depth}, but must be {bound}.")


class ReferencedFilesExist(FileCheck, frozen=True, tag="filesystem_referenced_files_exist"):
    """Each of `fields`, or each entry of its list, is a path from the item's folder that exists.

    Items without the field are let be.
    """

    fields: Texts

    def check_item(self, item: Item, declared: Declared) -> Iterator[Diagnostic]:
        for field in self.fields:
            for pointer, value in entries(item, field):
                if fault := self._fault(value, item, declared):
                    message = f"The field {field} names {shown(value)}, which {fault}."
                    yield item.finding(self.kind, message, pointer=pointer)

    def _fault(self, value: Any, item: Item, declared: Declared) -> str:
        if not isinstance(value, str) or not 0 < len(value) < 4096 or "\0" in value:
            return "is not a path"
        path = posixpath.join(posixpath.dirname(item.path), value.replace("\\", "/"))
        if not declared.repo.holds(path):
            return "is outside the repository"
        return "" if exists(declared.repo.root / path) else "does not exist"


class IndexFileRequired(FileCheck, frozen=True, tag="filesystem_index_file_required"):
    """Every folder that holds an item has a file called `name`."""

    name: Text = "_index.md"

    def check_set(self, members: Members) -> Iterator[Diagnostic]:
        files = set(members.files)
        firsts = {posixpath.dirname(item.file or ""): item for item in reversed(members.items)}
        for folder, item in sorted(firsts.items()):
            if posixpath.join(folder, self.name) not in files:
                where = posixpath.dirname(item.path) or "."
                yield item.finding(self.kind, f"The folder {where} has no {self.name}.")


class UniqueFilename(FileCheck, frozen=True, tag="filesystem_unique_filename"):
    """No two items have the same file name, less its extension, whatever their folders."""

    def check_set(self, members: Members) -> Iterator[Diagnostic]:
        holders = defaultdict(list)
        for item in members.items:
            holders[_names(item, "filename")[0]].append(item)
        for name, items in holders.items():
            for item, rivals in clashes(items):
                yield item.finding(self.kind, f"The name {shown(name)} is also that of {rivals}.")


class UnmatchedFiles(FileCheck, frozen=True, tag="filesystem_unmatched_files"):
    """Each file in the folder fits `exclude`, a scope's `include` or a collection's `pattern`."""

    def check_set(self, members: Members) -> Iterator[Diagnostic]:
        declared, folder = members.declared, members.declared.path
        include, exclude = patterns(tuple(members.include)), patterns(declared.settings.exclude)
        for file in members.files:
            if not (include.match_file(file) or exclude.match_file(file)):
                yield Diagnostic(
                    path=posixpath.join(folder, file),
                    message=f"The file does not fit {listed(members.include)}.",
                    rule=self.kind,
                    hint=f"Move it, or add it to the `exclude` of {declared.name}.",
                )


KINDS = (
    ExtensionIn, NameCase, NameAffix, NameLength, NameRegex, NameMatchesField, ParentIn,
    ParentMatchesField, PathCharset, PathDepth, ReferencedFilesExist, IndexFileRequired,
    UniqueFilename, UnmatchedFiles,
)  # fmt: skip
