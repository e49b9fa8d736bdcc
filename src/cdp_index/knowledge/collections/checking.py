"""`check`: running every kind of check, and gathering what they find."""

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import msgspec

from cdp_index.errors import CdpIndexError, NotFoundError, SettingsError
from cdp_index.knowledge.collections.catalog import Declared, declared, select
from cdp_index.knowledge.collections.checks.links import Links
from cdp_index.knowledge.collections.checks.rules import Rules
from cdp_index.knowledge.collections.checks.schemas import Schema
from cdp_index.knowledge.collections.checks.selection import BranchChanges, Selection, sources
from cdp_index.knowledge.collections.files import list_files, parse_item, read_text
from cdp_index.knowledge.collections.items import Diagnostic, DiagnosticError, Item, Origin
from cdp_index.knowledge.collections.reach import Reach, is_markdown
from cdp_index.knowledge.collections.storage import Collection
from cdp_index.knowledge.documents.codecs import frontmatter
from cdp_index.knowledge.documents.codecs.positions import locate
from cdp_index.knowledge.documents.loader import DocumentLoader
from cdp_index.knowledge.documents.sites import find_sites
from cdp_index.knowledge.documents.targets import MARKDOWN
from cdp_index.store.index import listing
from cdp_index.store.index.access import Access
from cdp_index.store.repo.collections import CollectionSettings, Scope, SqliteSidecarSettings
from cdp_index.store.repo.git import tracked_though_ignored
from cdp_index.store.repo.projects import ROOT_SLUG, Project, Projects, patterns
from cdp_index.store.repo.settings import SETTINGS_NAME

# Past this many, a document that is needed again is read again.
_MAX_CACHED_PAGES = 20_000


class Checked(msgspec.Struct, frozen=True, kw_only=True):
    """What `check` found, in file order. `items` counts the documents and rows that it read.

    `unchecked_links` counts the URLs, and the links that only a site's build could judge.
    """

    ok: bool
    items: int
    errors: int
    warnings: int
    diagnostics: list[Diagnostic]
    unchecked_links: int = 0


class RecordCheck(Protocol):
    """Finds the faults in record files, which other subjects own."""

    def __call__(
        self, access: Access, projects: Projects, *, conflicts: bool, changed: Set[str] | None
    ) -> list[Diagnostic]: ...


class Checker:
    """One run. Documents are read from their files, and only records through the index."""

    def __init__(
        self,
        access: Access,
        check_records: RecordCheck,
        selectors: Sequence[str],
        schema: Path | None,
        changed: str | None,
    ) -> None:
        self._check_records = check_records
        self._access, self._repo, self._schema = access, access.index.repo, schema
        self._pages = Pages(access)
        self._links = Links(self._repo, self._pages.get, self._pages.sites)
        self._projects = projects = self._pages.projects
        current = access.current(projects)
        self._is_global = access.all_projects or (current.slug == ROOT_SLUG and not access.project)
        self._ours = {
            project.slug: project
            for project in projects.all
            if self._is_global or project.slug in (current.slug, ROOT_SLUG)
        }
        self._known = declared(self._repo, self._ours.values())
        self._selection = Selection(selectors, self._known, current, self._repo, access.folder)
        self._changes = (
            None if changed is None else BranchChanges(self._repo, changed, self._pages.sites)
        )
        # A schema that the caller gave is the caller's mistake, not a finding.
        self._given = Schema(self._repo, schema) if schema else None
        # The files of the chosen items, then the chosen rows, then the items kept from the reader.
        self._members: set[str] = set()
        self._rows = 0
        self._hidden: set[str] = set()

    def run(self, *, conflicts: bool, ignore: Sequence[str]) -> Checked:
        """Check it all. Where several checks meet one fault, the first to report it stands."""
        found = list(self._broken_projects())
        for each in self._known:
            found += self._guarded(each, "collections", self._collection(each))
        for project in self._ours.values():
            for name, scope in project.settings.scopes.items():
                each = Declared(name, CollectionSettings(path=scope.path), project, self._repo)
                found += self._guarded(each, "scopes", self._scope(each, scope))
        paths = sorted(self._members.union(filter(self._is_chosen, self._pages.paths)))
        paths = [path for path in paths if path.lower().endswith(MARKDOWN)]
        found += self._documents(paths)
        found = [d for d in found if d.item not in self._hidden and not self._pages.hides(d.path)]
        found += self._records(conflicts=conflicts)
        unique: dict[object, Diagnostic] = {}
        for fault in filter(None, (self._graded(d) for d in found if d.rule not in ignore)):
            # The rows of a table share one place, so only their items tell them apart.
            row = "" if fault.path.lower().endswith((*MARKDOWN, ".json")) else fault.item
            unique.setdefault(
                (fault.path, fault.line, fault.column, fault.rule, fault.message, row), fault
            )
        errors = sum(fault.severity == "error" for fault in unique.values())
        return Checked(
            ok=not errors,
            items=self._rows + sum(not self._pages.hides(path) for path in paths),
            errors=errors,
            warnings=len(unique) - errors,
            diagnostics=sorted(unique.values()),
            unchecked_links=self._links.unchecked,
        )

    def _broken_projects(self) -> Iterator[Diagnostic]:
        for folder, error in self._projects.broken.items():
            if self._is_global and self._selection.overlaps(folder):
                path = f"{folder}/{SETTINGS_NAME}"
                line, _, cause = error.message.removeprefix(f"{path}:").partition(" ")
                number = int(line[:-1]) if line[:-1].isdecimal() else 1
                message = cause if line[:-1].isdecimal() or not line else error.message
                yield Diagnostic(
                    path=path, line=number, message=message, rule="settings", hint=error.hint
                )

    def _guarded(
        self, each: Declared, section: str, findings: Iterator[Diagnostic]
    ) -> Iterator[Diagnostic]:
        """Turn settings that cannot be used into one finding, so that the rest is checked."""
        try:
            yield from findings
        except DiagnosticError as error:
            yield error.diagnostic
        except SettingsError as error:
            path = each.settings_path
            if self._selection.paths or (section == "collections" and self._selection.ids(each)):
                line, column = locate(read_text(self._repo, path), "json", (section, each.name))
                yield Diagnostic(
                    path=path, line=line, column=column, rule="settings", hint=error.hint,
                    message=error.message.removeprefix(f"{path}: "),
                )  # fmt: skip

    def _collection(self, each: Declared) -> Iterator[Diagnostic]:
        selection = self._selection
        ids = selection.ids(each)
        if not (ids or selection.overlaps(each.path) or selection.has(each.settings_path)):
            return
        is_whole = None in ids or selection.has(each.path) or selection.has(each.settings_path)
        rules = Rules(each, self._schema)
        items, faults = self._read(each)
        named = {f"{each.name}/{item_id}" for item_id in ids if item_id}
        present = {i.selector for i in items} | {f.item for f in faults}
        if missing := named - (present - self._hidden):
            raise NotFoundError(
                f"There is no item {min(missing)[:200]!r}.",
                f"`cdp-index item list {each.name}` lists them.",
            )
        chosen = [
            item
            for item in items
            if is_whole or item.selector in named or any(map(selection.has, sources(item)))
        ]
        named.update(item.selector for item in chosen)

        def is_wanted(fault: Diagnostic) -> bool:
            return is_whole or fault.item in named or selection.has(fault.path)

        # A fault of the settings or of a database spoils every item.
        faults = [
            fault
            for fault in faults
            if is_wanted(fault) or not (fault.item or fault.path.endswith((*MARKDOWN, ".json")))
            or fault.rule == "settings"
        ]  # fmt: skip
        self._members.update(item.path for item in chosen if item.file)
        self._members.update(f.path for f in faults if f.rule == "frontmatter")
        self._rows += sum(item.file is None for item in chosen)
        yield from (fault for fault in faults if self._is_new(each, fault))
        yield from _name_rows(each, self._apply(rules, items, chosen, is_wanted))

    def _read(self, each: Declared) -> tuple[list[Item], list[Diagnostic]]:
        items, faults = [], []
        for found in Collection(each).items():
            if isinstance(found, Diagnostic):
                faults.append(found)
            elif self._pages.admit(found):
                items.append(found)
            else:
                self._hidden.add(found.selector)
        return items, faults

    def _scope(self, each: Declared, scope: Scope) -> Iterator[Diagnostic]:
        if not self._selection.overlaps(each.path):
            return
        rules = Rules.for_scope(each.name, scope, each.project, self._repo)
        if not (self._repo.root / each.path).is_dir():
            message = f"The path {each.path!r} of scope {each.name} is not a folder."
            raise SettingsError(message, "Create the folder, or correct `path`.")
        wanted = patterns(scope.include, scope.exclude)
        items = []
        for file in filter(wanted.match_file, self._files(each)):
            path = posixpath.join(each.path, file)
            item = Item(collection="", id="", metadata={}, body="", origin=Origin(path))
            if path.lower().endswith(MARKDOWN):
                item = self._pages.get(path) or item
            fault = self._pages.faults.get(path)
            if fault and self._selection.has(path) and self._is_new(each, fault):
                yield msgspec.structs.replace(fault, severity=scope.parse_failures)
            item_id = posixpath.splitext(file)[0]
            items.append(msgspec.structs.replace(item, collection=each.name, id=item_id, file=file))
        chosen = [item for item in items if self._selection.has(item.path)]
        chosen = [item for item in chosen if item.path not in self._pages.faults]
        yield from self._apply(rules, items, chosen, lambda fault: self._selection.has(fault.path))

    def _apply(
        self,
        rules: Rules,
        items: list[Item],
        chosen: list[Item],
        is_wanted: Callable[[Diagnostic], bool],
    ) -> Iterator[Diagnostic]:
        each, changes = rules.declared, self._changes
        if changes and not changes.touches_rules(each):
            chosen = [item for item in chosen if changes.touches_item(each, item)]
        for item in chosen:
            yield from rules.check_item(item)
        if each.settings.checks or each.settings.variants:
            files = [] if each.settings.table else self._files(each)
            asked = [each]

            def others(name: str) -> Iterable[str]:
                asked.append(select(self._known, name, each.project)[0])
                return self._ids(asked[-1])

            try:
                faults = rules.check_set(items, files, others)
            except CdpIndexError as error:
                raise SettingsError(error.message, error.hint) from None
            # Any change to the set can be what broke a rule about all of it.
            if not changes or any(
                changes.touches(c.path) or changes.touches_rules(c) for c in asked
            ):
                yield from filter(is_wanted, faults)

    def _ids(self, each: Declared) -> list[str]:
        items, faults = self._read(each)
        unread = [f.item for f in faults if f.item and not self._pages.hides(f.path)]
        unread = [name.partition("/")[2] for name in unread if name not in self._hidden]
        return [*(item.id for item in items), *unread]

    def _files(self, each: Declared) -> list[str]:
        folder = each.path
        files = list_files(self._repo, folder)
        return [file for file in files if not self._pages.hides(posixpath.join(folder, file))]

    def _is_new(self, each: Declared, fault: Diagnostic) -> bool:
        return self._changes is None or self._changes.may_cause(each, fault)

    def _is_chosen(self, path: str) -> bool:
        if path in self._members or not self._selection.has(path):
            return False
        owner = self._projects.owner(path)
        if owner is None or not owner.includes(path):
            return False
        return owner.slug in self._ours or not self._selection.everything

    def _documents(self, paths: list[str]) -> Iterator[Diagnostic]:
        changes, found = self._changes, list[Diagnostic]()
        # Without a collection to stand in for, a given schema is for the documents themselves.
        given = None if self._known and self._selection.everything else self._given

        def pages() -> Iterator[tuple[Item, Sequence[str]]]:
            """Check each document's fields on its way to `Links`, so that none need be kept."""
            for path in paths:
                page, fault = self._pages.get(path), self._pages.faults.get(path)
                if not changes or changes.touches(path):
                    if fault:
                        found.append(fault)
                    elif page and given and path not in self._members:
                        faults = given.check(page, page.metadata)
                        found.extend(msgspec.structs.replace(each, item="") for each in faults)
                # A symbolic link's text is checked where it lives, since its paths start there.
                if page and not os.path.islink(os.path.join(self._repo.root, path)):
                    yield page, self._owner(path).settings.check.ignore_links

        links = self._links.check(pages())
        yield from found
        for broken, keys in links:
            if not changes or changes.touches(broken.path) or not keys.isdisjoint(changes.keys):
                yield broken

    def _records(self, *, conflicts: bool) -> list[Diagnostic]:
        selection, changed = self._selection, self._changes.paths if self._changes else None
        if not (conflicts or any(selection.overlaps(p.data_dir) for p in self._ours.values())):
            return []
        found = self._check_records(
            self._access, self._projects, conflicts=conflicts, changed=changed
        )
        return [fault for fault in found if fault.rule == "conflict" or selection.has(fault.path)]

    def _graded(self, fault: Diagnostic) -> Diagnostic | None:
        grade = self._owner(fault.path).settings.check.rules.get(fault.rule, fault.severity)
        return None if grade == "off" else msgspec.structs.replace(fault, severity=grade)

    def _owner(self, path: str) -> Project:
        return self._projects.owner(path) or self._projects.root


def _name_rows(each: Declared, faults: Iterable[Diagnostic]) -> Iterator[Diagnostic]:
    """Start a finding in a database with its item, since a row has no line to point at."""
    databases = {each.path} if each.settings.table else set()
    for sidecar in each.settings.sidecars.values():
        if isinstance(sidecar, SqliteSidecarSettings):
            databases.add(posixpath.normpath(posixpath.join(each.project.path, sidecar.path)))
    for fault in faults:
        if fault.item and fault.path in databases:
            yield msgspec.structs.replace(fault, message=f"{fault.item[:200]}: {fault.message}")
        else:
            yield fault


class Pages:
    """The projects and Markdown files that the index would hold, read straight from the files."""

    def __init__(self, access: Access) -> None:
        repo, loaders = access.index.repo, access.index.loaders
        forced = [p for p in tracked_though_ignored(repo) if p.endswith((SETTINGS_NAME, *MARKDOWN))]
        lister = listing.Lister(repo, loaders, forced)
        listed = dict(lister.tree(listing.ROOT, listing.FOLDER, deep=True))
        self.projects = Projects(
            repo, (p for p, role in listed.items() if role == listing.SETTINGS)
        )
        self.paths = sorted(
            p for p, role in listed.items() if role == DocumentLoader.name and is_markdown(p)
        )
        folders = [listing.ROOT, *(p for p, role in listed.items() if role == listing.FOLDER)]
        self.sites = find_sites(repo.root, folders)[0]
        # What is wrong with the files that were read so far.
        self.faults: dict[str, Diagnostic] = {}
        self._repo, self._reach = repo, Reach(access, self.projects)
        self._items: dict[str, Item] = {}
        self._cached = lru_cache(_MAX_CACHED_PAGES)(self._read)

    def get(self, path: str) -> Item | None:
        """Return a document, or None if it is unreadable or not for this audience."""
        return self._items.get(path) or self._cached(path)

    def admit(self, item: Item) -> bool:
        """Say whether the audience may read a collection's item, and keep it to spare a read."""
        is_admitted = self._reach.admits(item)
        if is_admitted and item.file is not None:
            self._items[item.path] = item
        return is_admitted

    def hides(self, path: str) -> bool:
        """Say whether the file at `path` is kept from this audience."""
        return not self._reach.admits_file(path)

    def _read(self, path: str) -> Item | None:
        text = None
        try:
            text = read_text(self._repo, path)
            page = parse_item(text, collection="", item_id=path, path=path, file=path)
        except DiagnosticError as error:
            self.faults[path] = error.diagnostic
            if text is None or self.hides(path):
                return None
            # Broken frontmatter does not stop the body's links from being checked.
            header = found.header if (found := frontmatter.split(text)) else ""
            return Item(
                collection="", id=path, metadata={}, body=text[len(header) :],
                body_line=header.count("\n") + 1, origin=Origin(path), file=path,
            )  # fmt: skip
        return page if self._reach.admits(page) else None
