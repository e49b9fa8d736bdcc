"""Which commits explain a place, and which files usually change with it."""

import math
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from cdp_index.answers.why.results import Companion, Subject, WhyItem
from cdp_index.knowledge.code.sources import read_source
from cdp_index.knowledge.history import touching
from cdp_index.knowledge.history.head import shallow_commits
from cdp_index.knowledge.history.lines import SECONDS, Tracer, ignored_revisions
from cdp_index.knowledge.history.touching import Commit
from cdp_index.store.index.kinds import COMMIT
from cdp_index.store.index.view import View
from cdp_index.store.records.text import shortened

_MESSAGE_CHARS = 600
_MOST_COMPANIONS = 5
# Lines that git writes. Sign-offs never reach the index.
_BOILERPLATE = re.compile(
    r"^(?:\(cherry picked from .*|This reverts commit \w+\.?|-{3,})$", re.MULTILINE
)
_REASON = re.compile(
    r"\b(?:because|since|so that|otherwise|instead|avoids?|prevents?|due to|in order to|caus\w+"
    r"|regression|workaround|work around|turns out|previously|no longer|the (?:problem|reason))\b",
    re.I,
)
_LOG_OF_CHANGES = re.compile(
    r"(?:^|/)(?:change(?:s|log)|history|news|release[-_]?notes|authors|contributors)"
    r"(?:\.(?:md|rst|txt|adoc))?$",
    re.I,
)
_PARTIAL = (
    "Git could not trace all of these lines: it needs the files' old contents, which a partial "
    f"clone lacks, and is given {SECONDS:g} seconds."
)


class Commits(NamedTuple):
    """The commits that explain most, and how many there are in all."""

    items: list[WhyItem]
    total: int
    notices: list[str]


class _Found(NamedTuple):
    commit: Commit
    reason: str
    # Lower comes first, whatever the weight.
    tier: int
    weight: float


# What changed the very lines, what began the place, what changed it, and what only passed by.
_LINES, _ORIGIN, _REASONS, _ROUTINE = range(4)


def commits_at(view: View, subjects: Sequence[Subject], known: set[str], limit: int) -> Commits:
    """Return the `limit` commits that best explain `subjects`, apart from the ids in `known`."""
    if not touching.has_commits(view):
        return Commits([], 0, [])
    repo = subjects[0].repo
    tracer = repo and Tracer(repo)
    listed = ignored_revisions(repo) if repo else ()
    ignored = {commit.hash for commit in touching.commits_named(view, listed)}
    found: list[_Found] = []
    notices: list[str] = []
    for subject in subjects:
        traced = _of_lines(view, tracer, subject, ignored, notices) if tracer else []
        found += traced or _of_path(view, subject, ignored)
    if tracer and not tracer.is_complete:
        notices.append(_PARTIAL)
    if repo and shallow_commits(repo) and all(each.tier != _ORIGIN for each in found):
        notices.append("This clone is shallow. `git fetch --unshallow` gets the older commits.")
    grouped: dict[str, list[_Found]] = {}
    for each in sorted(found, key=lambda each: (each.tier, -each.weight)):
        if each.commit.hash not in known:
            grouped.setdefault(each.commit.hash, []).append(each)
    items = [_item(group) for group in list(grouped.values())[:limit]]
    return Commits(items, len(grouped), list(dict.fromkeys(notices)))


def companions_of(view: View, subjects: Sequence[Subject]) -> list[Companion]:
    """Return the files that change with `subjects` far more often than they do otherwise."""
    paths = [path for subject in subjects for path in _paths(subject)]
    hashes = [
        commit.hash
        for commit in touching.commits_touching(view, paths)
        if commit.type is None and commit.file_count <= touching.SMALL_COMMIT_FILES
    ]
    if not hashes or "." in paths:
        return []
    own, least = len(hashes), max(2, len(hashes) // 15)
    others = max(touching.count_small_commits(view) - own, 1)
    ranked = sorted(
        (-together / math.sqrt(in_all), path, together)
        for path, together, in_all in touching.changed_with(view, hashes, least)
        if together / own > 2 * (in_all - together) / others
        and not _LOG_OF_CHANGES.search(path)
        and not f"{path}/".startswith(tuple(f"{each}/" for each in paths))
    )
    closest = [Companion(path, together, own) for _, path, together in ranked[:_MOST_COMPANIONS]]
    return sorted(closest, key=lambda each: -each.together)


def explanation(subject: str, message: str) -> str:
    """Return what a commit's message says after its subject."""
    text = _BOILERPLATE.sub("", message.strip().removeprefix(subject))
    return re.sub(r"\n\s*\n", "\n\n", text).strip()


def _paths(subject: Subject) -> list[str]:
    place = subject.place
    return [place.path, *place.former_paths] if place.path else []


def _of_path(view: View, subject: Subject, ignored: Collection[str]) -> list[_Found]:
    commits = touching.commits_touching(view, _paths(subject))
    # Files are added to a folder all the time, so only its oldest commit can have begun it.
    adding = [commit for commit in (commits[-1:] if subject.is_folder else commits) if commit.adds]
    origin = adding[-1] if adding and len(commits) < touching.MAX_COMMITS else None
    what = "the folder" if subject.is_folder else "the file"
    return [
        _Found(commit, f"added {what}", _ORIGIN, 0)
        if commit is origin
        else _Found(
            commit,
            f"changed {what}",
            _ROUTINE if commit.hash in ignored else _tier(commit),
            _weight(commit, age / len(commits)),
        )
        for age, commit in enumerate(commits)
    ]


def _of_lines(
    view: View, tracer: Tracer, subject: Subject, ignored: Collection[str], notices: list[str]
) -> list[_Found]:
    """Return what changed the lines that were asked about, and the definition around them."""
    place, spans = subject.place, {}
    if place.line and place.end_line and place.symbol:
        spans[place.line, place.end_line] = place.symbol
    if subject.lines:
        first, last = subject.lines
        spans.setdefault(
            subject.lines, f"lines {first}-{last}" if last > first else f"line {first}"
        )
    if not (spans and place.path and subject.repo and subject.repo.holds(place.path)):
        return []
    text, found = read_source(subject.repo, place.path).text, []
    for span, name in reversed(spans.items()) if text else ():
        if span[0] > (count := len(text.removesuffix("\n").split("\n"))):
            notices.append(f"{place.path} ends at line {count}.")
            continue
        trace = tracer.trace(place.path, text, *span, ignored)
        if trace.has_edits:
            notices.append(f"There are uncommitted edits to {name}.")
        commits = touching.commits_named(view, trace.changes)
        for age, commit in enumerate(commits):
            change = trace.changes[commit.hash]
            tier = {"introduced": _ORIGIN, "changed": _tier(commit)}.get(change, _ROUTINE)
            if span == subject.lines and tier != _ROUTINE:
                tier = _LINES
            share = trace.written[commit.hash] / max(trace.written.total(), 1)
            weight = _weight(commit, age / len(commits)) + 3 * math.sqrt(share)
            found.append(_Found(commit, f"{change} {name}", tier, weight))
    return found


def _tier(commit: Commit) -> int:
    return _ROUTINE if commit.type else _REASONS


def _weight(commit: Commit, age: float) -> float:
    """Return how much a commit is likely to explain. `age` runs from 0, the newest, to 1."""
    words = len(explanation(commit.subject, commit.message).split())
    return (
        math.log1p(min(words, 80)) / 2
        + min(len(_REASON.findall(commit.message[:2000])), 2) / 2
        + bool(commit.reverts or commit.reverted_by)
        - math.log(max(commit.file_count, 3))
        - age
    )


def _item(group: list[_Found]) -> WhyItem:
    commit = group[0].commit
    reasons = [each.reason for each in group]
    if commit.reverts:
        reasons.append(f"reverts {commit.reverts[:12]}")
    return WhyItem(
        id=commit.hash,
        kind=COMMIT.name,
        type=commit.type,
        title=shortened(commit.subject, _MESSAGE_CHARS),
        text=shortened(explanation(commit.subject, commit.message), _MESSAGE_CHARS),
        path=None,
        line=None,
        status=commit.status,
        visibility=commit.visibility,
        at=commit.at,
        reasons=tuple(dict.fromkeys(reasons)),
        superseded_by=(commit.reverted_by,) if commit.reverted_by else (),
        commit=commit.hash,
        author=commit.author,
    )
