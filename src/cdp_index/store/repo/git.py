"""The few questions that only git itself can answer."""

import os
import re
from collections.abc import Sequence
from functools import cache
from typing import IO, TYPE_CHECKING

from cdp_index.errors import CdpIndexError
from cdp_index.store.repo.root import INDEX_FOLDER, Repository

if TYPE_CHECKING:
    from subprocess import Popen

# A git hook exports these, and they would point our own calls at the wrong place.
_HOOK_VARIABLES = {"GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_PREFIX", "GIT_COMMON_DIR"}

# These undo each setting that would run a program, read a file elsewhere or reshape the output.
_SETTINGS = (
    "core.fsmonitor=false",
    f"core.hooksPath={os.devnull}",
    f"diff.orderFile={os.devnull}",
    f"mailmap.file={os.devnull}",
    "color.ui=false",
    "diff.relative=false",
    "i18n.logOutputEncoding=UTF-8",
    "log.date=default",
    "log.decorate=false",
    "log.follow=false",
    "log.mailmap=false",
    "log.showRoot=true",
    "log.showSignature=false",
    # A format such as %G? checks signatures.
    "format.pretty=medium",
)
_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--submodule=short")
_OPTIONS = {
    "blame": ("--no-textconv", "--no-ignore-revs-file"),
    "diff": _PLAIN_DIFF,
    "log": (*_PLAIN_DIFF, "--no-notes"),
    "show": (*_PLAIN_DIFF, "--no-notes"),
}
_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",
    # A partial clone fetches what it lacks. A git too old for the first obeys the second.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
    # Replacements and grafts belong to one clone, and would give it a history of its own.
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_GRAFT_FILE": os.path.join(os.devnull, "none"),
}


class GitError(CdpIndexError):
    """Git is missing, or refused a command."""

    code = "git"


def git_environment() -> dict[str, str]:
    """Return this process's environment, as git should inherit it."""
    return {key: value for key, value in os.environ.items() if key not in _HOOK_VARIABLES}


def run_git(
    repo: Repository, *arguments: str, feed: bytes = b"", timeout: float | None = None
) -> bytes:
    """Run git in the repository and return its output, or as much as came in `timeout` seconds.

    It fetches nothing, runs no program that a setting names, and never rewrites git's index.
    """
    from subprocess import PIPE, TimeoutExpired

    with start_git(repo, arguments, PIPE, PIPE) as process:
        try:
            return finish_git(process, arguments[0], feed, timeout)
        except TimeoutExpired:
            process.kill()
            return process.communicate()[0]


def start_git(
    repo: Repository, arguments: Sequence[str], feed: IO[bytes] | int, output: IO[bytes] | int
) -> "Popen[bytes]":
    """Start git as `run_git` would, and leave it running."""
    from subprocess import PIPE, Popen

    if repo.git_dir is None:
        raise GitError(f"{repo.root} is not a git repository.", "Run `git init` there first.")
    command, *rest = arguments
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    reads_files = command in ("blame", "diff", "status") and "--cached" not in rest
    variables = git_environment() | _VARIABLES
    if reads_files:
        variables |= _without_filters(repo, variables)
    try:
        return Popen(
            ["git", "--no-pager", *settings, command, *_OPTIONS.get(command, ()), *rest],
            cwd=repo.root,
            env=variables,
            stdin=feed,
            stdout=output,
            stderr=PIPE,
        )
    except FileNotFoundError:
        raise GitError("git is not installed.", "Install it and put it on PATH.") from None
    except OSError as error:
        raise GitError(f"git did not start: {error.strerror}.", "Check PATH.") from None


def finish_git(
    process: "Popen[bytes]", command: str, feed: bytes | None = None, timeout: float | None = None
) -> bytes:
    """Wait for a started git, and return the output that it sent to a pipe."""
    output, errors = process.communicate(feed, timeout)
    if process.returncode:
        cause = errors.decode(errors="replace").strip()
        raise GitError(f"git {command} failed: {cause}", "Fix that and try again.")
    return output


def _without_filters(repo: Repository, inherited: dict[str, str]) -> dict[str, str]:
    """Return variables that blank every filter, which git would run on the files that it reads."""
    names = os.fsdecode(run_git(repo, "config", "--list", "--name-only", "-z")).split("\0")
    # Unlike `-c`, these take any name.
    count = int(inherited.get("GIT_CONFIG_COUNT") or 0)
    variables: dict[str, str] = {}
    for name in names:
        if name.startswith("filter."):
            variables |= {f"GIT_CONFIG_KEY_{count}": name, f"GIT_CONFIG_VALUE_{count}": ""}
            count += 1
    return variables | {"GIT_CONFIG_COUNT": str(count)}


def git_paths(repo: Repository, command: str, *arguments: str) -> list[str]:
    """Run a git command that lists paths, and return them."""
    listed = run_git(repo, command, "-z", *arguments)
    return [os.fsdecode(path) for path in listed.split(b"\0") if path]


def is_ignored(repo: Repository, path: str) -> bool:
    """Say whether git would pass over a new file at `path`."""
    try:
        return bool(run_git(repo, "check-ignore", "--", path))
    except GitError:
        return False


def author_name(repo: Repository) -> str:
    """Return the name to put on this user's records. It is never an email address."""
    name = os.environ.get("CDP_INDEX_AUTHOR") or os.environ.get("GIT_AUTHOR_NAME")
    name = name or _configured_name(repo) or os.environ.get("USER") or os.environ.get("USERNAME")
    name = re.sub(r"<[^<>]*>|@\S*", "", (name or "")[:200].encode(errors="replace").decode())
    return " ".join(name.split()) or "unknown"


@cache
def _configured_name(repo: Repository) -> str:
    try:
        return run_git(repo, "config", "--get", "user.name").decode(errors="replace").strip()
    except GitError:
        return ""


def tracked_though_ignored(repo: Repository) -> list[str]:
    """Return the files that git tracks although an ignore rule matches them."""
    if repo.git_dir is None or not (repo.git_dir / "index").exists():
        return []
    try:
        return git_paths(repo, "ls-files", "--cached", "--ignored", "--exclude-standard")
    except GitError:
        # A checkout without a usable git, such as one mounted in a container, is still read.
        return []


def tracks_index_folder(repo: Repository) -> bool:
    """Say whether git tracks anything in the index folder, mostly without starting git."""
    if repo.git_dir is None or not (repo.git_dir / "index").exists():
        return False
    listing = (repo.git_dir / "index").read_bytes()
    # Versions 2 and 3 spell each path out. Version 4 and a split index do not.
    spelled_out = listing[7:8] in (b"\2", b"\3") and not any(repo.git_dir.glob("sharedindex.*"))
    if spelled_out and INDEX_FOLDER.encode() not in listing.lower():
        return False
    return bool(git_paths(repo, "ls-files", "--", f":(icase){INDEX_FOLDER}"))


def ignore_rule_files(repo: Repository) -> list[str]:
    """Return the files outside the working tree that can change what git ignores."""
    if repo.common_dir is None:
        return []
    home = os.path.expanduser("~")
    config = os.path.join(os.environ.get("XDG_CONFIG_HOME") or f"{home}/.config", "git")
    files = [str(repo.common_dir / "info" / "exclude"), f"{home}/.gitconfig"]
    files += [f"{config}/config", f"{config}/ignore"]
    try:
        chosen = run_git(repo, "config", "--global", "--path", "--get", "core.excludesFile")
    except GitError:
        return files
    return [*files, os.fsdecode(chosen).strip()]
