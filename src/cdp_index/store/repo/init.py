"""`init`: giving a folder its settings file."""

import os
import posixpath
import re
from contextlib import suppress

import msgspec

from cdp_index.errors import UsageError
from cdp_index.store.repo.projects import Projects
from cdp_index.store.repo.root import Repository
from cdp_index.store.repo.settings import SETTINGS_NAME


class Initialized(msgspec.Struct, frozen=True):
    """The files that `init` created, and what their owner should know."""

    created: list[str]
    notes: list[str]


def initialize(
    repo: Repository, projects: Projects, slug: str | None, here: str = ""
) -> Initialized:
    """Give a settings file to the project `slug`, the `projects/NAME` around `here`, or the root.

    An existing file is left alone.
    """
    folder = _folder(repo, projects, slug) if slug else _project_around(here)
    name = f"{folder}/{SETTINGS_NAME}".lstrip("/")
    file = repo.root / name
    notes = [
        "Knowledge is `internal` by default, which is as open as this repository: "
        "anyone who can clone it can read it."
    ]
    if os.path.lexists(file):
        return Initialized([], notes)
    settings = {"version": 1, "title": file.parent.name if folder else repo.name}
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(msgspec.json.format(msgspec.json.encode(settings)) + b"\n")
    return Initialized([name], notes)


def _project_around(here: str) -> str:
    parts = here.split("/")
    return "/".join(parts[:2]) if len(parts) > 1 and parts[0] == "projects" else ""


def _folder(repo: Repository, projects: Projects, slug: str) -> str:
    """Return the folder of a known project, a folder given by path, or `projects/SLUG`."""
    with suppress(UsageError):
        return projects.named(slug).path
    folder = posixpath.normpath(slug if "/" in slug else f"projects/{slug}")
    if not re.fullmatch(r"\w[\w./-]*", slug) or not repo.holds(folder):
        raise UsageError(
            f"{slug!r} cannot name a project.",
            "Give a slug, such as web, or a folder from the root, such as apps/web.",
        )
    return folder
