"""How a feature tells the catch-up which files it reads and what they become."""

from collections.abc import Sequence
from typing import Literal, Protocol

import apsw
import msgspec

from cdp_index.repo.projects import Project


class Problem(msgspec.Struct, frozen=True, kw_only=True):
    """Something wrong with one file. An error means that it, or the line, was skipped."""

    path: str
    line: int | None = None
    severity: Literal["warning", "error"]
    code: str
    message: str
    hint: str


class SourceFile(msgspec.Struct, frozen=True):
    """A new or changed file, decoded, without a BOM, and with LF line ends."""

    # From the repository root, with forward slashes.
    path: str
    project: Project
    text: str
    modified_at: str
    # True for a file of the local folder.
    is_private: bool = False


class Loader(Protocol):
    """Turns files into rows. Both methods run inside the catch-up's transaction."""

    name: str
    # File name endings, in lower case.
    suffixes: tuple[str, ...]
    # The part of each data folder that holds its files, or None for the whole working tree.
    data_folder: str | None
    max_bytes: int
    # Raised when the same file would now give other rows. Every file is then loaded again.
    revision: int

    def load(self, db: apsw.Connection, files: Sequence[SourceFile]) -> list[Problem]:
        """Index `files`, replacing whatever an earlier version of each gave."""

    def unload(self, db: apsw.Connection, paths: Sequence[str]) -> None:
        """Remove whatever the files at `paths` gave."""
