"""The one way that records get into files: under the lock, on a caught-up index."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any, TypedDict

import msgspec

from cdp_index.errors import BusyError, LimitError, RefusedError
from cdp_index.store.index.copies import keep_copy
from cdp_index.store.index.events import MAX_FILE_BYTES, forgotten_ids
from cdp_index.store.index.fresh import Index
from cdp_index.store.index.items import as_json
from cdp_index.store.index.private_folders import private_home
from cdp_index.store.index.snapshots import SnapshotLoader
from cdp_index.store.index.view import View
from cdp_index.store.records.audiences import is_tracked
from cdp_index.store.records.events import (
    FORMAT_VERSION,
    Clock,
    Event,
    new_id,
    turn_after,
    write_events,
)
from cdp_index.store.records.files import replace_file
from cdp_index.store.records.snapshots import Merged
from cdp_index.store.repo.git import author_name, is_ignored
from cdp_index.store.repo.projects import Project, Projects
from cdp_index.store.repo.root import Repository, private_folder
from cdp_index.store.repo.sections import Visibility

_CLOCK = Clock()


class Header(TypedDict):
    """The fields that every event starts with."""

    v: int
    id: str
    at: str
    by: str


class Writer:
    """Writes while no other process can. `view` sees each write as soon as it returns."""

    def __init__(self, index: Index, view: View, author: str = "") -> None:
        self.index, self.view = index, view
        self._author = author
        self._times: set[str] = set()
        self.repo = index.repo
        self.projects: Projects = index.projects(view.db)
        # What the caller should pass on to whoever asked for the write.
        self.warnings: list[str] = []

    def header(self, id: str | None = None) -> Header:
        """Return a new event's version, id, time and author."""
        self._author = self._author or author_name(self.repo)
        self._times.add(now := _CLOCK.now())
        return {"v": FORMAT_VERSION, "id": id or new_id(), "at": now, "by": self._author}

    def folder(self, project: Project, visibility: Visibility, part: str) -> Path:
        """Return `part` of the data folder that holds a project's records at this level."""
        if not is_tracked(visibility):
            private_folder(self.repo.local_dir)
            return private_home(self.repo, self.projects, project) / part
        folder = self.repo.root.joinpath(project.data_dir, part)
        if os.path.realpath(folder) != str(folder):
            raise RefusedError(
                f"{project.data_dir}/{part} is behind a symbolic link.",
                "Replace the link with a folder.",
            )
        return folder

    def append(
        self,
        stream: str,
        project: Project,
        visibility: Visibility,
        events: Sequence[Event],
        *,
        seen: Iterable[str] = (),
    ) -> str:
        """Write `events` as one new file of `stream`, index it, and return its path.

        They come after every event about their subjects, and about the records `seen`.
        The caller has put whatever they hold through `check_record`.
        """
        content = msgspec.json.Encoder().encode_lines(self._in_turn(stream, events, seen))
        return self.put(stream, project, visibility, content)

    def put(
        self, stream: str, project: Project, visibility: Visibility, content: bytes, name: str = ""
    ) -> str:
        """Write lines of events as they are, and index them. A recovered file has a `name`."""
        file = write_events(
            self.folder(project, visibility, stream),
            content,
            scratch=self._scratch(visibility),
            durable=project.settings.durability == "full",
            max_bytes=MAX_FILE_BYTES,
            name=name,
        )
        if is_tracked(visibility):
            # A sandbox may keep an agent out of the git folder. The record itself is stored.
            with suppress(OSError):
                keep_copy(self.repo, self.repo.key_of(file), project.slug, content)
        return self._index_file(file, stream, visibility)

    def _in_turn(
        self, stream: str, events: Sequence[Event], seen: Iterable[str]
    ) -> Iterator[Event]:
        """Order new events after all that they build on, whatever another machine's clock said."""
        subjects = {*seen, *(subject for event in events for subject in event.subjects())}
        latest: str = self.view.db.execute(
            """
            SELECT coalesce(max(coalesce(event_json ->> 'turn', event_json ->> 'at')), '')
            FROM events
            WHERE subject IN (SELECT value FROM json_each(:subjects)) AND stream = :stream
            """,
            {"subjects": as_json(list(subjects)), "stream": stream},
        ).get
        for event in events:
            if event.at not in self._times:
                # An imported event keeps its place in the past.
                yield event
            elif event.at <= latest:
                latest = turn_after(latest)
                yield msgspec.structs.replace(event, turn=latest)
            else:
                # It may be a copy of an older event, whose turn has passed.
                yield msgspec.structs.replace(event, turn=None)

    def rewrite(
        self,
        loader: "SnapshotLoader[Any]",
        project: Project,
        visibility: Visibility,
        changes: Mapping[str, bytes | None],
    ) -> str | None:
        """Set or, with None, remove a snapshot's lines by id. Return its path if it changed.

        The caller has put whatever they hold through `check_record`. Forgotten records leave.
        """
        file = self.folder(project, visibility, loader.name) / loader.file_name
        if file.is_symlink():
            raise RefusedError(f"{file} is a symbolic link.", "Replace it with a file.")
        before = _version(file)
        with file.open("rb") if before else BytesIO() as old:
            self._check_size(file, old.seek(0, os.SEEK_END), loader)
            forgotten = forgotten_ids(self.view.db, loader.tombstones)
            lines = Merged(old, changes, forgotten, loader.record)
            if lines.is_unchanged():
                return None
            self._check_size(file, lines.size, loader)

            def content(lines: Merged) -> Iterator[bytes]:
                yield from (line + b"\n" for line in lines)
                # Windows cannot replace an open file.
                old.close()
                # Lines are copied by their offsets, which an editor or git may have moved.
                if _version(file) != before:
                    raise BusyError(f"Another program was changing {file}.", "Try again.")

            durable = project.settings.durability == "full"
            replace_file(file, content(lines), scratch=self._scratch(visibility), durable=durable)
        del lines
        return self._index_file(file, loader.name, visibility)

    def _check_size(self, file: Path, size: int, loader: "SnapshotLoader[Any]") -> None:
        if size > loader.max_bytes:
            raise LimitError(
                f"{self.repo.key_of(file)} would be over {loader.max_bytes / 1e6:,.0f} MB.",
                "Sync this source into a project of its own.",
            )

    def _scratch(self, visibility: Visibility) -> Path:
        return self.index.store.folder if is_tracked(visibility) else self.repo.local_dir

    def _index_file(self, file: Path, stream: str, visibility: Visibility) -> str:
        path = self.repo.key_of(file)
        if not self.index.add(self.view.db, {path: stream}).indexed and not file.exists():
            raise BusyError(
                f"{path} was written, and at once removed, as by a commit and a switch of branch.",
                f"Write it again if this branch needs it. `git log --all -- {path}` may find it.",
            )
        if is_tracked(visibility) and _hidden(self.repo, path.rpartition("/")[0], self.projects):
            self.warnings.append(
                f"Git ignores {path}, so your team will not receive it. "
                "Change the ignore rule, or set `data_dir` in knowledge.json."
            )
        return path


def _version(file: Path) -> tuple[int, int] | None:
    try:
        found = file.stat()
    except FileNotFoundError:
        return None
    return found.st_size, found.st_mtime_ns


@lru_cache(maxsize=32)
def _hidden(repo: Repository, folder: str, _layout: Projects) -> bool:
    """Ask git once for each folder. A change of ignore rules gives a new `_layout`."""
    return is_ignored(repo, f"{folder}/0.ndjson")
