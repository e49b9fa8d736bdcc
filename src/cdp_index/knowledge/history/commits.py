"""Commits as items, with their changed paths and each path's last date."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

import apsw
import msgspec

from cdp_index.knowledge.history import messages
from cdp_index.knowledge.history.log import MAX_CHANGES, Commit
from cdp_index.store.index.items import Item, as_json, drop_items, put_items, with_terms
from cdp_index.store.records.audiences import strictest
from cdp_index.store.records.checks import is_sensitive_path
from cdp_index.store.records.times import timestamp
from cdp_index.store.repo.projects import ROOT_SLUG, Project, Projects
from cdp_index.store.repo.root import NEVER_LISTED
from cdp_index.store.repo.sections import Visibility

# How many of its paths find a commit in a search, and are shown with it.
MAX_NAMED_PATHS = 20
_LONGEST_TITLE = 200
_EPOCH = datetime(1970, 1, 1)
_LAST_SECOND = 253_402_300_799


class Place(NamedTuple):
    """A changed path. `name` is None if it is not listed."""

    name: str | None
    visibility: Visibility
    is_held_back: bool
    is_record: bool = False


# Settings that cannot be read may have been keeping their project private, and may have put
# its records anywhere.
_BROKEN = Place(None, "restricted", is_held_back=True, is_record=True)


class Places:
    """Judges paths by today's settings, whichever were in force at the commit."""

    def __init__(self, projects: Projects) -> None:
        self._projects = projects
        self.root = _within(projects.root)
        # Where a commit may have been, if its files are not all known.
        self.anywhere = {*map(_within, projects.all), *(_BROKEN for _ in projects.broken)}
        # The folders in which a change can hide a commit from someone.
        self.watched = [
            ".knowledge",
            *projects.broken,
            *(each.data_dir for each in projects.all),
            *(each.path for each in projects.all if _within(each) != self.root),
        ]
        folders = "|".join(re.escape(project.data_dir) for project in projects.all)
        self._record = re.compile(
            rf"(?:{folders})/(?:\.git\w+|[^/]+/.+\.ndjson)$|(?:.*/)?\.knowledge/"
        )
        self.judge = lru_cache(maxsize=50_000)(self._judge)

    def basis(self) -> object:
        """Return all that a judgement depends on."""
        return sorted(self._projects.broken), [
            (p.path, p.data_dir, p.settings.include, p.settings.exclude, _within(p))
            for p in self._projects.all
        ]

    def _judge(self, raw: bytes) -> Place:
        path = raw.decode(errors="backslashreplace")
        owner = self._projects.owner(path)
        if owner is None:
            return _BROKEN
        if self._record.match(path):
            return _within(owner)._replace(is_record=True)
        is_listed = (
            owner.includes(path)
            and not is_sensitive_path(path)
            and set(path.split("/")).isdisjoint(NEVER_LISTED)
        )
        return _within(owner, path if is_listed else None)


def _within(project: Project, name: str | None = None) -> Place:
    return Place(name, project.settings.visibility, "history" not in project.settings.share)


class Entry(msgspec.Struct, gc=False):
    """A commit, ready to store."""

    item: Item
    author: str
    file_count: int
    # The path, git's letter, and the path before a rename.
    changes: list[tuple[str, str, str | None]]
    claims: list[tuple[str | None, str | None]]


class Batch(msgspec.Struct):
    """The hashes that were read, each with whether it is garbled, and those that became items."""

    read: list[tuple[str, bool]]
    entries: list[Entry]


def entry_of(commit: Commit, places: Places, *, is_merge: bool, is_blind: bool) -> Entry | None:
    """Describe a commit, unless it changed only our records. `is_blind`: its files are unknown."""
    touched = [] if is_blind else commit.changes
    every = [places.judge(path) for _, path, _ in touched]
    every += [places.judge(old) for _, _, old in touched if old]
    if every and all(place.is_record for place in every):
        return None
    every += places.anywhere if is_blind or len(touched) == MAX_CHANGES else [places.root]
    # What a merge brings in belongs to the commits that made it.
    changes = [] if is_merge or is_blind else _listed(commit, places)
    paths = [path for path, _, _ in changes[:MAX_NAMED_PATHS]]
    text, author = messages.readable(commit.message), messages.author_of(commit.author)
    subject, _, body = text.partition("\n")
    subject = subject[:_LONGEST_TITLE].strip()
    at = _date(commit.seconds)
    item = Item(
        id=commit.hash,
        project=ROOT_SLUG,
        kind="commit",
        type=_type(subject, body, is_merge, messages.is_bot(author, commit.address)),
        title=subject,
        body=text,
        keywords=" ".join(paths),
        visibility=strictest(*{place.visibility for place in every}),
        occurred_at=at,
        updated_at=at,
        payload={"author": author, "paths": paths},
        is_held_back=any(place.is_held_back for place in every),
    )
    count = 0 if is_merge else len(touched)
    return Entry(with_terms(item), author, count, changes, messages.revert_claims(subject, body))


def put_commits(db: apsw.Connection, batch: Batch) -> None:
    """Note that these commits were read, and store those of them that became items."""
    entries = batch.entries
    nums = put_items(db, [entry.item for entry in entries])
    rows = list(zip(nums, entries, strict=True))
    db.executemany(
        "INSERT INTO commits (item_num, hash, author, at, file_count) VALUES (?, ?, ?, ?, ?)",
        [(num, e.item.id, e.author, e.item.updated_at, e.file_count) for num, e in rows],
    )
    db.executemany(
        "INSERT OR IGNORE INTO commit_paths (item_num, path, change, old_path) VALUES (?, ?, ?, ?)",
        [(num, *change) for num, entry in rows for change in entry.changes],
    )
    db.executemany(
        "INSERT INTO revert_claims (item_num, ordinal, hash, subject) VALUES (?, ?, ?, ?)",
        [(num, at, *claim) for num, entry in rows for at, claim in enumerate(entry.claims)],
    )
    db.executemany(
        "INSERT OR IGNORE INTO commits_read (hash, is_garbled) VALUES (?, ?)",
        batch.read,
    )
    db.execute(
        """
        INSERT INTO path_dates (path, at)
        SELECT path, max(at) FROM commits CROSS JOIN commit_paths USING (item_num)
        WHERE commits.item_num >= :first GROUP BY path
        ON CONFLICT (path) DO UPDATE SET at = max(at, excluded.at);
        """,
        {"first": min(nums, default=None)},
    )


def drop_commits(db: apsw.Connection, hashes: Sequence[str]) -> None:
    """Forget these commits, and date their paths by the commits that remain."""
    dated = db.execute(
        """
        SELECT json_group_array(DISTINCT path)
        FROM commits JOIN commit_paths USING (item_num) JOIN path_dates USING (path, at)
        WHERE hash IN (SELECT value FROM json_each(:hashes))
        """,
        {"hashes": as_json(hashes)},
    ).get
    drop_items(db, hashes, "commit")
    db.execute(
        """
        DELETE FROM commits_read WHERE hash IN (SELECT value FROM json_each(:hashes));
        DELETE FROM path_dates WHERE path IN (SELECT value FROM json_each(:paths));
        INSERT INTO path_dates (path, at)
        SELECT path, max(at) FROM commit_paths JOIN commits USING (item_num)
        WHERE path IN (SELECT value FROM json_each(:paths)) GROUP BY path;
        """,
        {"hashes": as_json(hashes), "paths": dated},
    )


def _listed(commit: Commit, places: Places) -> list[tuple[str, str, str | None]]:
    """Return the changes that may be named. A rename with one side hidden shows the other."""
    changes: list[tuple[str, str, str | None]] = []
    for letter, new, old in commit.changes:
        path, old_path = places.judge(new).name, places.judge(old).name if old else None
        if path:
            changes.append((path, "A" if old and not old_path else letter, old_path))
        elif old_path:
            changes.append((old_path, "D", None))
    return changes


def _type(subject: str, body: str, is_merge: bool, is_bot: bool) -> str | None:
    if is_merge and messages.is_bare_merge(subject, body):
        return "merge"
    if is_bot:
        return "bot"
    return "minor" if messages.is_minor(subject, body) else None


def _date(seconds: bytes) -> str:
    # Git gives nothing for a date that it cannot parse, and accepts years that Python does not.
    since_1970 = min(int(seconds[:20]), _LAST_SECOND) if seconds.isdigit() else 0
    return timestamp(_EPOCH + timedelta(seconds=since_1970))
