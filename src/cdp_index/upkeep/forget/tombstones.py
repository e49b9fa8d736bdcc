"""Tombstones, this machine's own copy of each, and the commit that sends the team theirs."""

import os
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import apsw
import msgspec

from cdp_index.knowledge.feedback.records import TRIAGE_STREAM, TriageEvent
from cdp_index.knowledge.graph.erasure import GraphLine
from cdp_index.knowledge.graph.events import STREAM as GRAPH_STREAM
from cdp_index.knowledge.graph.events import GraphEvent
from cdp_index.knowledge.memory.events import STREAM, MemoryEvent
from cdp_index.store.index.copies import read_copies
from cdp_index.store.index.items import as_json
from cdp_index.store.index.writer import Writer
from cdp_index.store.records.audiences import readable_by
from cdp_index.store.records.events import Forget
from cdp_index.store.repo.git import git_paths
from cdp_index.store.repo.root import Repository

_EVENTS: dict[str, Any] = {
    STREAM: MemoryEvent,
    GRAPH_STREAM: GraphEvent,
    TRIAGE_STREAM: TriageEvent,
}
_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


def buried_ids(db: apsw.Connection, *, is_private: bool) -> set[tuple[str, str]]:
    """Return the stream and id of each tombstone in the local folder, or in the working tree."""
    rows = db.execute(
        "SELECT stream, subject FROM events WHERE is_private = :is_private"
        " AND instr(event_json, 'forget') AND event_json ->> 'op' = 'forget'",
        {"is_private": is_private},
    )
    return set(rows)


def unkept(db: apsw.Connection) -> set[tuple[str, str]]:
    """Return the tombstones that only the working tree has, such as a teammate's."""
    return buried_ids(db, is_private=False) - buried_ids(db, is_private=True)


def keep_locally(writer: Writer, buried: Iterable[tuple[str, str]]) -> None:
    """Repeat tombstones as private events, which no branch, stash or reset takes away."""
    streams: dict[str, list[Forget]] = {}
    for stream, target in sorted(buried):
        streams.setdefault(stream, []).append(Forget(**writer.header(), target=target))
    for stream, events in streams.items():
        writer.append(stream, writer.projects.root, "private", events)


def tombstone_files(db: apsw.Connection, ids: Iterable[str] | None = None) -> set[str]:
    """Return the files of the working tree that hold a tombstone, of `ids` if they are given."""
    rows = db.execute(
        """
        SELECT path FROM events
        WHERE NOT is_private AND instr(event_json, 'forget') AND event_json ->> 'op' = 'forget'
          AND (:every OR subject IN (SELECT value FROM json_each(:ids)))
        """,
        {"every": ids is None, "ids": as_json(list(ids or ()))},
    )
    return {path for (path,) in rows}


def uncommitted(repo: Repository, paths: Sequence[str]) -> dict[str, str]:
    """Return git's two status letters for each of `paths` that differs from the last commit."""
    wanted = set(filter(repo.holds, paths))
    folders = {f":(literal){os.path.dirname(path) or '.'}" for path in wanted}
    if not folders:
        return {}
    listing = ("--porcelain", "--untracked-files=all", "--no-renames", "--", *sorted(folders))
    entries = git_paths(repo, "status", *listing)
    return dict(sorted((entry[3:], entry[:2]) for entry in entries if entry[3:] in wanted))


def commit_command(repo: Repository, changes: dict[str, str]) -> str | None:
    """Return the shell command that commits these changes and no others."""
    git = ["git"] if os.path.realpath(".") == str(repo.root) else ["git", "-C", str(repo.root)]
    # Git refuses a path that it no longer knows.
    unstaged = [path for path, status in changes.items() if status[1] != " "]
    lasting = [path for path, status in changes.items() if status != "AD"]
    steps = [[*git, "add", "--", *unstaged]] if unstaged else []
    # A merge or a rebase takes the staged files into its own commit.
    if lasting and not any(os.path.exists(f"{repo.git_dir}/{name}") for name in _UNDER_WAY):
        steps.append([*git, "commit", "-m", "Forget a record", "--", *lasting])
    return " && ".join(map(shlex.join, steps)) or None


def bury_graph_records(writer: Writer, lines: Sequence[GraphLine]) -> None:
    """Put a tombstone beside each record that lacks one, so a private id stays private."""
    db = writer.view.db
    buried = {place: buried_ids(db, is_private=place) for place in (False, True)}
    homes: dict[tuple[str, bool], dict[str, None]] = {}
    for line in lines:
        if (GRAPH_STREAM, line.subject) not in buried[False] and not (
            line.is_private and (GRAPH_STREAM, line.subject) in buried[True]
        ):
            homes.setdefault((line.project, line.is_private), {})[line.subject] = None
    for (slug, is_private), ids in homes.items():
        events = [Forget(**writer.header(), target=each) for each in ids]
        project = writer.projects.named(slug)
        writer.append(GRAPH_STREAM, project, "private" if is_private else "internal", events)


def spare_records(writer: Writer, prefix: str) -> dict[str, str]:
    """Return the ids with this start that the spare copies name, each with its stream."""
    found: dict[str, str] = {}
    is_readable = "internal" in readable_by(writer.view.audience)
    for copy in read_copies(writer.repo) if prefix and is_readable else ():
        stream = copy.origin.path.split("/")[-3]
        for line in copy.lines if stream in _EVENTS else ():
            with suppress(msgspec.DecodeError, UnicodeError):
                subjects = msgspec.json.decode(line, type=_EVENTS[stream]).subjects()
                found |= {each: stream for each in subjects if each.startswith(prefix)}
    return found
