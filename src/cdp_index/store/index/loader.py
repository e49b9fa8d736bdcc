"""How a feature tells the catch-up which files it reads and what they become."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, Protocol, TypeGuard, runtime_checkable

import apsw
import msgspec

from cdp_index.store.repo.projects import Project, Projects
from cdp_index.store.repo.root import Repository

RECORD_SUFFIX = ".ndjson"
Progress = Callable[[str, int, int], None]


class Problem(msgspec.Struct, frozen=True, kw_only=True):
    """Something wrong with one file. An error means that it, or the line, was skipped."""

    path: str
    line: int | None = None
    severity: Literal["warning", "error"]
    code: str
    message: str
    hint: str


def replace_problems(db: apsw.Connection, paths: Sequence[str], found: Sequence[Problem]) -> None:
    """Store `found` in place of the problems of `paths`."""
    db.execute(
        "DELETE FROM problems WHERE path IN (SELECT value FROM json_each(:paths))",
        {"paths": msgspec.json.encode(paths).decode()},
    )
    db.executemany(
        "INSERT INTO problems (path, line, severity, code, message, hint)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        map(msgspec.structs.astuple, found),
    )


class Extras(msgspec.Struct):
    """What other files add to one file. A change to any of it loads that file again."""

    # The companions: every path that was consulted, present or not.
    paths: list[str] = []
    fields: dict[str, Any] = {}
    # The file that each field came from.
    sources: dict[str, str] = {}
    # Each file that states a visibility, with the value, or None if it cannot be read.
    visibilities: list[tuple[str, object]] = []
    problems: list[Problem] = []
    # A companion was locked, and must be read again even if it does not change.
    retry: bool = False


class SourceFile(msgspec.Struct, frozen=True):
    """A new or changed file, decoded, without a BOM, and with LF line ends."""

    # From the repository root, with forward slashes.
    path: str
    project: Project
    text: str
    modified_at: str
    # True for a file of the local folder.
    is_private: bool = False
    extras: Extras | None = None
    # Set in place of `text` for a large file of a `Streaming` loader: where to read it.
    place: str | None = None
    # Set in place of `text` for a file that is read `as_bytes`.
    data: bytes | None = None


class Reading(msgspec.Struct, frozen=True, kw_only=True):
    """How a file is read, and how loudly one that cannot be read is reported."""

    max_bytes: int
    as_bytes: bool = False
    on_fault: Literal["error", "warning", "silent"] = "error"


class Loader(Protocol):
    """Turns files into rows. Both methods run inside the catch-up's transaction."""

    name: str
    # The part of each data folder that holds its files, or None for the whole working tree.
    data_folder: str | None
    # Raised when the same file would now give other rows. Every file is then loaded again.
    revision: int

    def claims(self, path: str) -> bool:
        """Say from its path alone whether a file is its own. The first to claim one has it."""

    def admits(self, path: str, project: Project) -> bool:
        """Say whether its project's settings let a claimed file of the working tree in."""

    def reading(self, path: str) -> Reading:
        """Say how a claimed file is read."""

    def load(self, db: apsw.Connection, files: Sequence[SourceFile]) -> list[Problem]:
        """Index `files`, replacing whatever an earlier version of each gave."""

    def unload(self, db: apsw.Connection, paths: Sequence[str]) -> None:
        """Remove whatever the files at `paths` gave."""


class RecordLoader:
    """What the loaders of a data folder have in common."""

    max_bytes: int

    def claims(self, path: str) -> bool:
        """Say whether `path` is named like a file of records."""
        return path.lower().endswith(RECORD_SUFFIX)

    def admits(self, path: str, project: Project) -> bool:
        """No setting keeps records out."""
        return True

    def reading(self, path: str) -> Reading:
        """Say how a file of records is read."""
        return Reading(max_bytes=self.max_bytes)


class Source(Protocol):
    """Hands the index items that are not files, such as commits."""

    name: str

    def stamp(self, repo: Repository) -> str:
        """Return what changes whenever its items would. Every read asks, so it must be cheap."""

    def catch_up(
        self,
        db: apsw.Connection,
        repo: Repository,
        projects: Projects,
        progress: Progress | None,
        stop: Callable[[], bool] | None,
    ) -> bool:
        """Update its items, in transactions of its own. False means that `stop` ended it early.

        It is called under the catch-up lock, when its stamp or any settings file has changed.
        """


@runtime_checkable
class Eager(Protocol):
    """A source that can start on its items while many files are being read."""

    def started(
        self, db: apsw.Connection, repo: Repository, projects: Projects
    ) -> AbstractContextManager[Source]:
        """Lend the source to use in place of this one, for one catch-up that has no `stop`."""


class Streaming(Loader, Protocol):
    """A loader that finds a file's changed lines itself, and so needs only one at a time."""

    # A larger file is handed over by its `place`.
    max_held_bytes: int


@runtime_checkable
class Screening(Protocol):
    """A loader that passes over some of the files that it claims, without reading them."""

    def screen(self, repo: Repository, projects: Projects) -> Callable[[str], str | None]:
        """Return, for one listing, what gives the reason to pass over a path, or None."""


class Late(Loader, Protocol):
    """A loader of many files that matter less. They wait until the rest of the index is whole."""

    batch_characters: int


ExtrasReader = Callable[[str], Extras | None]


class Composing(Loader, Protocol):
    """A loader whose files can have companions. The index itself knows nothing of sidecars."""

    def extras(self, repo: Repository, projects: Projects) -> ExtrasReader | None:
        """Return a reader for one catch-up, or None if no file has companions."""


# Every write asks these three, and `isinstance` is slow on a protocol.
def is_late(loader: object) -> TypeGuard[Late]:
    """Say whether `loader` is `Late`."""
    return hasattr(loader, "batch_characters")


def is_streaming(loader: object) -> TypeGuard[Streaming]:
    """Say whether `loader` is `Streaming`."""
    return hasattr(loader, "max_held_bytes")


def is_composing(loader: object) -> TypeGuard[Composing]:
    """Say whether `loader` is `Composing`."""
    return hasattr(loader, "extras")
