"""Asking git what became of a file and of some of its lines.

`git log -L` does the walking. It loses lines that moved or were indented anew, so at such a commit
`git blame` looks one step back, and the walk starts again from where the lines were.
"""

import codecs
import os
import re
import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from cdp_index.knowledge.history.head import shallow_commits
from cdp_index.store.repo.git import GitError, run_git
from cdp_index.store.repo.root import Repository

SECONDS = 5.0
IGNORED_REVISIONS = ".git-blame-ignore-revs"
_MAX_COMMITS = 300
_MAX_COMPARED_LINES = 20_000
_HUNK = re.compile(r"^@@ -\d+,(\d+) \+(\d+),(\d+) @@", re.M)
_BLAMED = re.compile(r"^([0-9a-f]{40,}) (\d+) \d+ (\d+)\n(?:.*\n)*?filename (.*)$", re.M)
_LAYOUT = re.compile(r"""[\s"';]|,(?=\s*(?:[)\]}]|\Z))""")

Change = Literal["introduced", "changed", "moved", "already had"]


class Span(NamedTuple):
    """Some lines of a file, as they were at a commit."""

    commit: str
    path: str
    first: int
    last: int

    @property
    def size(self) -> int:
        """The number of lines."""
        return self.last - self.first + 1


class Trace(NamedTuple):
    """What each commit did to some lines, newest first."""

    changes: dict[str, Change]
    # How many of the lines, as they are now, each commit wrote.
    written: Counter[str]
    has_edits: bool


class _Step(NamedTuple):
    span: Span
    size_before: int
    # Both without their layout.
    removed: str
    added: str

    @property
    def is_lost(self) -> bool:
        """Whether git found little past for the lines, or took a whole changed block for it."""
        if not self.added or self.size_before <= self.span.size:
            return 2 * self.size_before < self.span.size
        return self.added in self.removed or self.size_before > 2 * self.span.size + 3


class Tracer:
    """Questions to git that share one time limit. `is_complete` says whether all were answered."""

    def __init__(self, repo: Repository) -> None:
        self._repo, self._deadline = repo, time.monotonic() + SECONDS
        self.is_complete = True

    def former_paths(self, path: str) -> list[str]:
        """Return the names that git knows a file by, newest first."""
        former = self._staged_from(path)
        options = ("-z", "--name-status", "--follow", "--format=", "--diff-filter=ACR")
        listed = self._git("log", "-M", *options, "--", f":(literal){(former or [path])[0]}")
        fields = list(filter(None, listed.split("\0")))
        for status, old in zip(fields[::3], fields[1::3], strict=False):
            # Before it was added or copied, the file had no history of its own.
            if not status.strip().startswith("R"):
                break
            former.append(old)
        return former

    def trace(self, path: str, text: str, first: int, last: int, ignored: Collection[str]) -> Trace:
        """Follow lines of `text`, the file as it is now, past the commits in `ignored`."""
        path = (self._staged_from(path) or [path])[0]
        # Given the working file, git would run the filters that its settings name.
        committed = self._git("cat-file", "blob", f"HEAD:{path}")
        numbers, has_edits = _committed_lines(committed, text, first, last)
        if not numbers:
            return Trace({}, Counter(), has_edits)
        span = Span("HEAD", path, min(numbers), max(numbers))
        written: Counter[str] = Counter()
        for source in self._blame(span, "HEAD", ignored):
            if source.commit not in ignored:
                written[source.commit] += source.size
        changes = dict(self._changes(span, ignored))
        for commit in written:
            changes.setdefault(commit, "changed")
        # Git charges the first commit of a shallow clone with everything older.
        for commit in changes.keys() & shallow_commits(self._repo):
            changes[commit] = "already had"
        return Trace(changes, written, has_edits)

    def _changes(self, span: Span, ignored: Collection[str]) -> Iterator[tuple[str, Change]]:
        steps = self._steps(span)
        while step := next(steps, None):
            commit, is_new = step.span.commit, not step.size_before
            if step.removed == step.added and not is_new:
                continue
            source, is_intact = self._source(step.span, ()) if step.is_lost else (None, False)
            if step.is_lost and not source and not is_new and commit in ignored:
                # Only now may git guess, since it would also match moved lines to any like them.
                source, _ = self._source(step.span, [commit])
            if is_new and not source:
                yield commit, "introduced"
            elif commit not in ignored and (step.size_before < step.span.size or not is_intact):
                is_move = source and step.size_before < step.span.size
                yield commit, "moved" if is_move else "changed"
            if source:
                steps = self._steps(source)
            elif step.added and step.size_before > 4 * step.span.size + 20:
                # They came with a rewrite of much else, whose past is not theirs.
                return

    def _steps(self, span: Span) -> Iterator[_Step]:
        lines = f"-L{span.first},{span.last}:{span.path}"
        options = ("--format=%x00%H", "--dst-prefix=b/", f"--max-count={_MAX_COMMITS}", lines)
        listed = self._git("log", "-M", *options, span.commit, "--")
        for entry in listed.split("\0")[1:]:
            head, _, patch = entry.partition("\n@@ ")
            if not (hunks := [tuple(map(int, each)) for each in _HUNK.findall(f"@@ {patch}")]):
                continue
            path = _unquoted(head.rpartition("\n+++ ")[2]).removeprefix("b/")
            yield _Step(
                Span(head.split()[0], path, hunks[0][1], hunks[-1][1] + hunks[-1][2] - 1),
                sum(hunk[0] for hunk in hunks),
                removed=_LAYOUT.sub("", "\n".join(re.findall(r"^-(.*)", patch, re.M))),
                added=_LAYOUT.sub("", "\n".join(re.findall(r"^\+(.*)", patch, re.M))),
            )

    def _source(self, span: Span, ignored: Collection[str]) -> tuple[Span | None, bool]:
        """Return where most of `span` was just before its commit, and if it was just the same."""
        blamed = self._blame(span, f"{span.commit}^!", ignored)
        pieces = [piece for piece in blamed if piece.commit != span.commit]
        if not pieces:
            return None, False
        main = max(pieces, key=lambda piece: piece.size)
        near = [
            piece
            for piece in pieces
            if piece[:2] == main[:2] and abs(piece.first - main.first) <= 2 * span.size
        ]
        kept = sum(piece.size for piece in near)
        if 2 * kept < span.size:
            return None, False
        source = main._replace(first=min(p.first for p in near), last=max(p.last for p in near))
        return source, kept == span.size == source.size

    def _blame(self, span: Span, revisions: str, ignored: Collection[str]) -> list[Span]:
        options = ["--incremental", "-w", "-M", "-C"]
        options += [f"-L{span.first},{span.last}", *(f"--ignore-rev={each}" for each in ignored)]
        return [
            Span(commit, _unquoted(path), int(first), int(first) + int(size) - 1)
            for commit, first, size, path in _BLAMED.findall(
                self._git("blame", *options, revisions, "--", span.path)
            )
        ]

    def _staged_from(self, path: str) -> list[str]:
        options = ("-z", "--cached", "--name-status", "--diff-filter=R")
        staged = self._git("diff", "-M", *options).split("\0")
        return [old for old, new in zip(staged[1::3], staged[2::3], strict=False) if new == path]

    def _git(self, *arguments: str) -> str:
        """Return what git printed in the time left, or nothing if it failed."""
        output = None
        if (left := self._deadline - time.monotonic()) > 0:
            with suppress(GitError):
                output = run_git(self._repo, *arguments, timeout=left)
        self.is_complete &= output is not None and time.monotonic() < self._deadline
        return os.fsdecode(output or b"")


def ignored_revisions(repo: Repository) -> set[str]:
    """Return the hashes of the commits that the repository says only reformatted it."""
    if not repo.holds(IGNORED_REVISIONS) or not os.path.isfile(repo.root / IGNORED_REVISIONS):
        return set()
    try:
        text = (repo.root / IGNORED_REVISIONS).read_text("utf-8-sig", errors="replace")
    except OSError:
        return set()
    return set(re.findall(r"^[ \t]*([0-9a-f]{40,64})\b", text.lower(), re.M))


def _unquoted(path: str) -> str:
    """Read a path that git may have written as a C string."""
    if not path.startswith('"'):
        return path.removesuffix("\t")
    return os.fsdecode(codecs.decode(os.fsencode(path[1:-1]), "unicode_escape").encode("latin-1"))


def _committed_lines(committed: str, text: str, first: int, last: int) -> tuple[list[int], bool]:
    """Return the numbers that some lines have in `committed`, and whether any was edited."""
    old, new = ([line.strip() for line in each.split("\n")] for each in (committed, text))
    wanted, count = range(first - 1, last), len(committed.removesuffix("\n").split("\n"))
    if old[:last] == new[:last]:
        return [index + 1 for index in wanted if index < count], False
    if not committed or len(old) + len(new) > 2 * _MAX_COMPARED_LINES:
        return [], bool(committed)
    numbers: list[int] = []
    has_edits = False
    for tag, old_start, old_end, start, end in SequenceMatcher(None, old, new).get_opcodes():
        inside = range(max(start, wanted.start), min(end, wanted.stop))
        if tag == "equal" or old_end - old_start == end - start:
            numbers += (old_start + index - start + 1 for index in inside)
        elif inside:
            numbers += range(old_start + 1, old_end + 1)
        has_edits |= tag != "equal" and (bool(inside) or wanted.start < start < wanted.stop)
    return [number for number in numbers if number <= count], has_edits
