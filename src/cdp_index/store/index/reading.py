"""Reading one user's file, or saying why it cannot be read."""

import os
import stat
from datetime import UTC, datetime
from functools import cache
from typing import Literal

from msgspec.structs import replace

from cdp_index.store.index.listing import BAD_NAME, FOLDER_ROLES, OUTSIDE_LINK
from cdp_index.store.index.loader import Loader, Problem, SourceFile, is_streaming
from cdp_index.store.records.text import undecodable_line, with_lf
from cdp_index.store.records.times import timestamp
from cdp_index.store.repo.projects import Project
from cdp_index.store.repo.root import Repository


def read_source(
    repo: Repository, path: str, project: Project, loader: Loader
) -> SourceFile | Problem | None:
    """Read `path` for `loader`. None means that there is nothing to read or to report."""
    reading = loader.reading(path)
    found = read_or_fault(repo, path, project, loader)
    if not isinstance(found, Problem) or reading.on_fault == "error":
        return found
    return None if reading.on_fault == "silent" else replace(found, severity="warning")


def read_or_fault(
    repo: Repository, path: str, project: Project, loader: Loader
) -> SourceFile | Problem | None:
    """Like `read_source`, but give every fault as an error, however quiet the loader would be."""
    place, reading = os.path.join(repo.root, path), loader.reading(path)
    try:
        found = os.lstat(place)
        if stat.S_ISLNK(found.st_mode):
            return _link_problem(repo, path, loader)
        if not stat.S_ISREG(found.st_mode):
            return _skipped(path, "unreadable", "This is not a regular file.", "Exclude it.")
        if found.st_size > reading.max_bytes:
            limit = f"{reading.max_bytes / 1e6:.0f} MB"
            return _skipped(path, "too_large", f"The file is over {limit}.", "Split or exclude it.")
        is_streamed = (
            loader.data_folder is not None
            and is_streaming(loader)
            and found.st_size > loader.max_held_bytes
        )
        with open(place, "rb", buffering=0) as file:
            data = file.read() if reading.as_bytes else None
            text = "" if is_streamed else file.read().decode("utf-8-sig")
    except FileNotFoundError:
        return None
    except OSError as error:
        cause = f"The file cannot be read: {error.strerror}."
        return _skipped(path, "unreadable", cause, "Check its permissions.")
    except UnicodeDecodeError as error:
        line = undecodable_line(error)
        hint = "Save it as UTF-8, or exclude it if it is binary."
        return _skipped(path, "not_utf8", "The file is not UTF-8 text.", hint, line=line)
    if "\0" in text:
        hint = "Exclude it, or save it as UTF-8 if it is text."
        return _skipped(path, "binary", "The file is binary: it holds NUL bytes.", hint)
    text = with_lf(text)
    modified = datetime.fromtimestamp(min(max(found.st_mtime, 0), 2**34), UTC)
    is_private = loader.data_folder is not None and path.startswith(private_prefix(repo))
    streamed = place if is_streamed else None
    return SourceFile(path, project, text, timestamp(modified), is_private, None, streamed, data)


def entry_problem(repo: Repository, path: str, role: str) -> Problem | None:
    """Say what is wrong with a listed path that no loader reads, if anything is."""
    place = repo.root / path
    if role == OUTSIDE_LINK:
        return _link_out(path)
    if role == BAD_NAME:
        return _skipped(path, "not_utf8", "The name is not UTF-8.", "Rename it.")
    if role in FOLDER_ROLES and os.path.isdir(place) and not os.access(place, os.R_OK | os.X_OK):
        return _skipped(path, "unreadable", "The folder cannot be read.", "Check its permissions.")
    return None


@cache
def private_prefix(repo: Repository) -> str:
    """Return what the indexed path of every private record starts with."""
    return f"{repo.key_of(repo.private_dir)}/"


def _link_problem(repo: Repository, path: str, loader: Loader) -> Problem | None:
    # No link is followed: its target could be a file that git or the settings keep out.
    target = os.path.realpath(repo.root / path)
    if not os.path.exists(target):
        return _skipped(path, "dangling_link", "The link leads nowhere.", "Repair or delete it.")
    if not repo.holds(target):
        return _link_out(path)
    if loader.data_folder is None and loader.claims(target):
        return None
    return _skipped(path, "link", "Links are not followed.", "Use a copy of its target.", "warning")


def _link_out(path: str) -> Problem:
    cause = "The link leads out of the repository."
    return _skipped(path, "outside_link", cause, "Copy its target in, or exclude it.")


def _skipped(
    path: str,
    code: str,
    cause: str,
    hint: str,
    severity: Literal["warning", "error"] = "error",
    line: int | None = None,
) -> Problem:
    message = f"{cause} It was skipped."
    return Problem(path=path, line=line, severity=severity, code=code, message=message, hint=hint)
