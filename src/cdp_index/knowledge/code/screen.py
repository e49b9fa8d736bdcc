"""Judging from its path, the settings and `.gitattributes` whether a file is passed over."""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from cdp_index.knowledge.code.names import PROGRAMS, suffix_of, unwanted
from cdp_index.store.records.checks import is_sensitive_path
from cdp_index.store.repo.collections import JsonSidecarSettings
from cdp_index.store.repo.projects import Projects, patterns
from cdp_index.store.repo.root import Repository

_MAX_ATTRIBUTES_CHARACTERS = 200_000
_ATTRIBUTE = re.compile(r"\s(-?)linguist-(generated|vendored)(?:=(\w+))?(?!\S)")


class _Rule(NamedTuple):
    pattern: str
    reason: str
    is_set: bool


class Screen:
    """Called with a path, it returns why that file is passed over, or None."""

    def __init__(self, repo: Repository, projects: Projects) -> None:
        self._repo = repo
        self._data_folders = tuple(f"{project.data_dir}/" for project in projects.all)
        self._sidecars = list(_sidecar_places(repo, projects))
        self._rules: dict[str, list[_Rule]] = {}

    def __call__(self, path: str) -> str | None:
        """Judge the file at `path`."""
        if is_sensitive_path(path):
            return "sensitive"
        if any(path.startswith(start) and path.endswith(ends) for start, ends in self._sidecars):
            return "sidecar"
        # A project's data folder is called `data` by default, and so are many packages.
        if path.startswith(self._data_folders) and suffix_of(path) not in PROGRAMS:
            return "records"
        reason, stated = unwanted(path), self._stated(path)
        if reason and stated.get(reason, True):
            return reason
        return next((reason for reason, is_set in stated.items() if is_set), None)

    def _stated(self, path: str) -> dict[str, bool]:
        """Return what the attributes say. A later line wins, and so does a deeper file."""
        stated = {}
        for start in (0, *(slash.end() for slash in re.finditer("/", path))):
            folder = path[:start]
            if folder not in self._rules:
                self._rules[folder] = list(_rules(f"{self._repo.root}/{folder}.gitattributes"))
            for rule in self._rules[folder]:
                with suppress(ValueError, re.error):
                    if patterns((rule.pattern,)).match_file(path[start:]):
                        stated[rule.reason] = rule.is_set
        return stated


def _rules(place: str) -> Iterator[_Rule]:
    text = ""
    if os.path.isfile(place) and not os.path.islink(place):
        with suppress(OSError), open(place, encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_MAX_ATTRIBUTES_CHARACTERS)
    for line in text.splitlines():
        for minus, reason, value in _ATTRIBUTE.findall(line):
            pattern = line.split()[0]
            # Each wildcard multiplies the time that a failing match takes.
            if pattern[0] not in "#!" and len(re.findall(r"\*+", pattern)) <= 6:
                yield _Rule(pattern, reason, not minus and value != "false")


def _sidecar_places(repo: Repository, projects: Projects) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield how the paths of sidecars start and end.

    A sidecar is as private as its document. The settings decide, and not the documents that are
    there, so that one whose document is excluded or deleted stays out too.
    """
    for project in projects.all:
        for name, collection in project.settings.collections.items():
            for sidecar in collection.sidecars.values():
                given = (sidecar.path or collection.path or name).replace("\\", "/")
                path = posixpath.normpath(posixpath.join(project.path, given.replace("\0", "")))
                real = os.path.relpath(os.path.realpath(repo.root / path), repo.root)
                for place in {path, real.replace(os.sep, "/")}:
                    if isinstance(sidecar, JsonSidecarSettings):
                        yield "" if place == "." else f"{place}/", (".json",)
                    else:
                        yield place, (place, f"{place}-wal", f"{place}-journal")
