"""Which commits and staged files hold a record's lines. Nothing is ever fetched."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from cdp_index.store.records.batching import batched
from cdp_index.store.repo.git import git_paths, run_git
from cdp_index.store.repo.root import Repository

_PLAIN_DIFF = ("--name-only", "--no-renames", "--no-textconv", "--no-ext-diff")
_EVERY_COMMIT = ("--all", "--reflog")
# Record files, and the copies that a merge or an editor makes of them.
_RECORDS = "*.ndjson*"
_BLOBS_AT_ONCE = 20


class History:
    """Looks through the objects of this clone for lines that match `pattern`."""

    def __init__(self, repo: Repository, pattern: str) -> None:
        self._repo, self._pattern = repo, pattern
        self._search = re.compile(pattern.encode()).search

    def paths(self) -> list[str]:
        """Return every path at which git has seen the lines."""
        if self._lacking:
            # `log -G` gives up at the first file that is not here.
            found = [(blob, path) for blob, path in self._objects if ".ndjson" in path]
            holding = self._holding({blob for blob, _ in found})
            return sorted({path for blob, path in found if blob in holding})
        wanted = (*_PLAIN_DIFF, f"-G{self._pattern}", "--", _RECORDS)
        walk = (*_EVERY_COMMIT, "--full-history", "--root", "--no-show-signature", "--format=")
        paths = git_paths(self._repo, "log", "--no-follow", *walk, *wanted)
        paths += git_paths(self._repo, "diff", "--cached", *wanted)
        return sorted({path for path in paths if "\n" not in path})

    def staged(self, paths: Sequence[str]) -> list[str]:
        """Return the paths whose staged copy, or a side of whose conflict, holds the lines."""
        entries = git_paths(self._repo, "ls-files", "--stage", "--", *_literal(paths))
        found = [(each.split()[1], each.partition("\t")[2]) for each in entries if paths]
        holding = self._holding({blob for blob, _ in found})
        return list(dict.fromkeys(path for blob, path in found if blob in holding))

    def commits(self, paths: Sequence[str]) -> list[str]:
        """Return the commits whose trees hold the lines, newest first. Stashes count."""
        if not paths:
            return []
        listed = run_git(self._repo, "rev-list", *_EVERY_COMMIT, "--format=%T").decode()
        trees = dict(re.findall(r"commit (\w+)\n(\w+)", listed))
        found = list(self._blobs_at(set(trees.values()) - self._lacking, paths))
        holding = self._holding({blob for _, blob in found})
        held = {tree for tree, blob in found if blob in holding}
        return [commit for commit, tree in trees.items() if tree in held]

    def gaps(self) -> list[str]:
        """Say which parts of the history are not in this clone, and so were not searched."""
        gaps = []
        if self._lacking:
            gaps.append(
                f"This is a partial clone: the files and folders in its history that were never "
                f"downloaded ({len(self._lacking):,}) were not searched."
            )
        if os.path.exists(f"{self._repo.common_dir}/shallow"):
            gaps.append("This is a shallow clone: its older commits were not searched.")
        return [f"{gap} To list every commit, forget again in a full clone." for gap in gaps]

    @cached_property
    def _objects(self) -> list[tuple[str, str]]:
        """A partial clone's objects and their paths. One that it lacks starts with `?`."""
        common = self._repo.common_dir
        if not (common and any(common.glob("objects/pack/*.promisor"))):
            return []
        every = ("--objects", "--missing=print", "--indexed-objects", *_EVERY_COMMIT)
        lines = os.fsdecode(run_git(self._repo, "rev-list", *every)).split("\n")
        return [line.partition(" ")[::2] for line in lines]

    @cached_property
    def _lacking(self) -> set[str]:
        return {name[1:] for name, _ in self._objects if name.startswith("?")}

    def _blobs_at(self, trees: Collection[str], paths: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Yield each tree with its blobs at `paths`. A diff from nothing opens none of them."""
        empty = run_git(self._repo, "hash-object", "-t", "tree", "--stdin").decode().strip()
        feed = "".join(f"{empty} {tree}\n" for tree in trees).encode()
        diff = ("diff-tree", "--stdin", "-r", "--no-renames", "--", *_literal(paths))
        tree = ""
        for line in os.fsdecode(run_git(self._repo, *diff, feed=feed)).split("\n"):
            if line.startswith(":"):
                yield tree, line.split()[3]
            elif line:
                tree = line.split()[1]

    def _holding(self, blobs: set[str]) -> set[str]:
        holding = set()
        for batch in batched(sorted(blobs - self._lacking), _BLOBS_AT_ONCE):
            output = run_git(self._repo, "cat-file", "--batch", feed="\n".join(batch).encode())
            end = -1
            for blob in batch:
                start = output.index(b"\n", end + 1) + 1
                size = output[end + 1 : start].split()[-1]
                end = start + int(size) if size.isdigit() else start - 1
                if self._search(output, start, end):
                    holding.add(blob)
        return holding


def _literal(paths: Sequence[str]) -> list[str]:
    return [f":(literal){path}" for path in paths]
