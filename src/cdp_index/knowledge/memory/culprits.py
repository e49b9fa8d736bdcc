"""The commit that made an atom drift, and the lines that it changed."""

import difflib
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from cdp_index.knowledge.code.item import unfit
from cdp_index.knowledge.code.names import PROGRAMS, suffix_of
from cdp_index.knowledge.code.symbols import language_of, parse
from cdp_index.knowledge.memory.checkout import MAX_BYTES, Checkout
from cdp_index.knowledge.memory.events import Evidence, Named
from cdp_index.knowledge.memory.named import is_searched, lacking
from cdp_index.knowledge.memory.naming import holds
from cdp_index.knowledge.memory.sighting import Cause, examine
from cdp_index.knowledge.memory.values import absent, literals
from cdp_index.store.records.secrets import masked
from cdp_index.store.repo.git import GitError, run_git
from cdp_index.store.repo.root import Repository

_COMMITS = 200
_SECONDS = 30
_LINES = 12
_WIDTH = 200


class Culprit(NamedTuple):
    """A change. It has no `commit` if it is uncommitted, and nothing at all if it was not found."""

    commit: str | None = None
    subject: str | None = None
    lines: tuple[str, ...] = ()


class Version(Checkout):
    """One file as a commit had it."""

    def __init__(self, repo: Repository, revision: str, path: str) -> None:
        super().__init__(repo)
        self.files, self._content = [], None
        with suppress(GitError):
            self._content = run_git(repo, "cat-file", "-p", f"{revision}:./{path}")

    def exists(self, path: str) -> bool:
        return self._content is not None

    def size(self, path: str) -> int | None:
        return None if self._content is None else len(self._content)

    def text(self, path: str) -> str:
        if not self._content or (self.size(path) or 0) > MAX_BYTES:
            return ""
        return self._content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


class Past:
    """A repository's history, searched for a limited time."""

    def __init__(self, repo: Repository, may_show: Callable[[str], bool]) -> None:
        self._now, self._may_show = Checkout(repo), may_show
        self._versions: dict[tuple[str, str], Version] = {}
        self._deadline = time.monotonic() + _SECONDS

    def of_evidence(self, evidence: Evidence, cause: Cause, now: Evidence | None) -> Culprit:
        """Return the latest change that gave `evidence` this `cause`."""
        seen = evidence.seen
        if seen is None:
            return Culprit()

        def is_telling(line: str) -> bool:
            has_value = len(absent(seen.values, literals(line))) < len(seen.values)
            return has_value or any(holds(line, name) for name in (*seen.names, *seen.denied))

        def search(place: Evidence) -> Culprit | None:
            cited = Evidence(place.kind, place.target, seen=seen)
            return self._search(
                place.path or "",
                place.symbol if seen.digest else None,
                lambda version: examine(version, cited, ()).cause not in (cause, "gone"),
                is_telling,
            )

        return (now and search(now)) or search(evidence) or Culprit()

    def of_name(self, named: Named, last: str | None) -> Culprit:
        """Return the latest change that took `named` out of a file."""

        def search(path: str) -> Culprit | None:
            return self._search(
                path,
                None,
                lambda version: not lacking(version, named, path),
                lambda line: holds(line, named.text),
            )

        def paths() -> Iterator[str]:
            # Where it was last seen depends on when this index looked, so history is asked first.
            if not named.is_path:
                listed = self._log(f"-S{named.version or named.text}", "--format=", "--name-only")
                yield from filter(is_searched, dict.fromkeys(listed))
            yield from [last] if last else []

        return next(filter(None, map(search, paths())), Culprit())

    def _search(
        self,
        path: str,
        symbol: str | None,
        was_sound: Callable[[Checkout], bool],
        is_telling: Callable[[str], bool],
    ) -> Culprit | None:
        """Walk back through the versions of `path` to the first that `was_sound`."""
        if not self._may_show(path):
            return None
        after, found = self._now, Culprit()
        for entry in self._log("--format=%H %s", "--", f":(literal){path}"):
            commit, _, subject = entry.partition(" ")
            if time.monotonic() > self._deadline:
                break
            if (commit, path) not in self._versions:
                self._versions[commit, path] = Version(self._now.repo, commit, path)
            before = self._versions[commit, path]
            if was_sound(before):
                old, new = (_shown(each, path, symbol) for each in (before, after))
                return found._replace(lines=_changed(old, new, is_telling))
            after, found = before, Culprit(commit, masked(subject)[:_WIDTH])
        return None

    def _log(self, *arguments: str) -> list[str]:
        left = self._deadline - time.monotonic()
        if left <= 0:
            return []
        options = ("-z", f"-n{_COMMITS}", "--first-parent", "--relative", "--no-renames")
        try:
            listed = run_git(self._now.repo, "log", *options, *arguments, timeout=min(left, 5))
        except GitError:
            return []
        entries = (each.decode(errors="replace").strip() for each in listed.split(b"\0"))
        return list(filter(None, entries))


def _shown(version: Checkout, path: str, symbol: str | None) -> list[str]:
    """Return the lines of a file, or of one symbol in it, with any secret masked."""
    text = version.text(path)
    if unfit(path, text) == "sensitive":
        return []
    lines = masked(text, form="program" if suffix_of(path) in PROGRAMS else "settings").split("\n")
    if not symbol or not (language := language_of(path)):
        return lines if text else []
    found = [each for each in parse(text, language).symbols if each.qualified == symbol]
    return [line for each in found for line in lines[each.line - 1 : each.end_line]]


def _changed(
    old: Sequence[str], new: Sequence[str], is_telling: Callable[[str], bool]
) -> tuple[str, ...]:
    """Return the first changed lines: of the hunks that bear on the atom, if any do."""
    hunks = [
        [*(f"-{line}" for line in old[a:b]), *(f"+{line}" for line in new[c:d])]
        for tag, a, b, c, d in difflib.SequenceMatcher(None, old, new).get_opcodes()
        if tag != "equal"
    ]
    hunks = [[line[:_WIDTH].rstrip() for line in hunk if line[1:].strip()] for hunk in hunks]
    telling = []
    for hunk in hunks:
        first = next((n for n, line in enumerate(hunk) if is_telling(line[1:])), None)
        if first is not None:
            telling.append(hunk[first if len(hunk) > _LINES else 0 :])
    lines = [line for hunk in telling or hunks for line in hunk]
    return (*lines[:_LINES], "…") if len(lines) > _LINES else tuple(lines)
