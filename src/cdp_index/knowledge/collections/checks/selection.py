"""What one run of `check` was asked about: the paths and items named, and a branch's changes."""

import os
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from cdp_index.errors import SettingsError, UsageError
from cdp_index.knowledge.collections.catalog import Declared, select
from cdp_index.knowledge.collections.checks.links import keys_of
from cdp_index.knowledge.collections.files import parse_item
from cdp_index.knowledge.collections.items import Diagnostic, DiagnosticError, Item
from cdp_index.knowledge.documents.sites import Site, site_at
from cdp_index.knowledge.documents.targets import MARKDOWN, path_keys
from cdp_index.store.repo.collections import CollectionSettings, SqliteSidecarSettings, Variant
from cdp_index.store.repo.git import GitError, git_paths, run_git
from cdp_index.store.repo.projects import Project
from cdp_index.store.repo.root import Repository
from cdp_index.store.repo.settings import SETTINGS_NAME


def within(path: str, folder: str) -> bool:
    """Say whether `path` is `folder` or lies below it. The root is ""."""
    return not folder or path == folder or path.startswith(f"{folder}/")


class Selection:
    """Collections, items and paths. A name that is both a collection and a path is the first."""

    def __init__(
        self,
        selectors: Sequence[str],
        known: list[Declared],
        current: Project,
        repo: Repository,
        folder: str,
    ) -> None:
        self.everything = not selectors
        self.paths: set[str] = set() if selectors else {""}
        # By project and collection. None stands for every item.
        self._ids: dict[tuple[str, str], set[str | None]] = {}
        names = {each.name for each in known}
        for selector in selectors:
            name, _, rest = selector.replace("\\", "/").rstrip("/").partition("/")
            place = os.path.join(repo.root, folder, selector)
            is_file, exists = os.path.isfile(place), os.path.lexists(place)
            has_item = exists and os.path.isfile(f"{place}.md")
            if name in names and (not rest or not exists or (has_item and not is_file)):
                declared, item_id = select(known, selector, current)
                self._ids.setdefault((declared.project.slug, name), set()).add(item_id)
            elif exists and (path := repo.relative(place)) is not None:
                self.paths.add(path)
            else:
                raise UsageError(
                    f"{selector[:200]!r} is no collection, file or folder of this repository.",
                    f"The collections are: {', '.join(sorted(names))}."
                    if names
                    else "Give a path from the working directory, or nothing to check it all.",
                )

    def ids(self, declared: Declared) -> set[str | None]:
        """Return the ids that were named in a collection, with None if it was named whole."""
        return self._ids.get((declared.project.slug, declared.name), set())

    def has(self, path: str) -> bool:
        """Say whether `path` was named, or lies in a folder that was."""
        if "" in self.paths:
            return True
        while path and path not in self.paths:
            path = posixpath.dirname(path.rstrip("/"))
        return bool(path)

    def overlaps(self, folder: str) -> bool:
        """Say whether anything at or below `folder` was named."""
        return self.has(folder) or any(within(path, folder) for path in self.paths)


class BranchChanges:
    """The difference between the working tree and the commit where it left `ref`."""

    def __init__(self, repo: Repository, ref: str, sites: Sequence[Site] = ()) -> None:
        self._repo = repo
        # This also refuses a folder that is not in git.
        untracked = git_paths(repo, "ls-files", "--others", "--exclude-standard")
        try:
            self._base = (
                run_git(repo, "merge-base", "--end-of-options", ref, "HEAD").decode().strip()
            )
        except (GitError, ValueError):
            raise UsageError(
                f"{ref[:100]!r} is not a commit that shares history with HEAD.",
                "Give a branch such as origin/main. A shallow clone must fetch its history first.",
            ) from None
        self._sites = sites
        self._differing = git_paths(repo, "diff", "--name-only", "--no-renames", self._base, "--")
        self.paths = frozenset([*self._differing, *untracked])

    def touches(self, path: str) -> bool:
        """Say whether the file, or anything in the folder, at `path` changed."""
        return f"file:{path}" in self._path_keys

    def touches_rules(self, each: Declared) -> bool:
        """Say whether something changed that bears on every item of a collection."""
        settings, named = each.settings, [SETTINGS_NAME]
        layers: list[CollectionSettings | Variant] = [settings, *settings.variants]
        for layer in layers:
            named += filter(None, [layer.schema, *(check.get("schema") for check in layer.checks)])
        named += (
            s.path for s in settings.sidecars.values() if isinstance(s, SqliteSidecarSettings)
        )
        with suppress(SettingsError):
            return any(self.touches(each.resolve(path)) for path in named)
        return True

    def touches_item(self, each: Declared, item: Item) -> bool:
        """Say whether an item's file changed, or a sidecar, which may be gone now."""
        if each.settings.sidecars and _stem(item.path) in self._stems:
            return True
        return any(map(self.touches, sources(item)))

    def may_cause(self, each: Declared, fault: Diagnostic) -> bool:
        """Say whether a fault in a collection's storage can be this branch's work."""
        if fault.rule == "settings" or self.touches(fault.path) or self.touches_rules(each):
            return True
        return fault.rule.startswith("sidecar") and _stem(fault.path) in self._stems

    @cached_property
    def _stems(self) -> set[str]:
        return set(map(_stem, self.paths))

    @cached_property
    def keys(self) -> set[str]:
        """The link keys that the changed files answered to before."""
        keys = set(self._path_keys)
        paths = [p for p in self._differing if p.lower().endswith(MARKDOWN) and p.isprintable()]
        feed = "".join(f"{self._base}:{path}\n" for path in paths).encode()
        blobs, at = run_git(self._repo, "cat-file", "--batch", feed=feed), 0
        for path in paths:
            header = blobs[at : blobs.index(b"\n", at)]
            at += len(header) + 1
            if not header.endswith(b" missing"):
                size = int(header.rpartition(b" ")[2])
                with suppress(DiagnosticError, UnicodeDecodeError):
                    text = blobs[at : at + size].decode("utf-8-sig").replace("\r\n", "\n")
                    page = parse_item(text, collection="", item_id=path, path=path, file=path)
                    keys.update(keys_of(page, site_at(self._sites, path)))
                at += size + 1
        return keys

    @cached_property
    def _path_keys(self) -> set[str]:
        keys = set()
        for path in self.paths:
            keys.update(path_keys(path))
            while path:
                path = path.rpartition("/")[0]
                keys.add(f"file:{path}")
        return keys


def sources(item: Item) -> list[str]:
    """Return the files that an item was read from."""
    return [item.path, *(origin.path for origin in item.origins.values())]


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
