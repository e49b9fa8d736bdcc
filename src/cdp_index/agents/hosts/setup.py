"""`connect`: putting our entries in a host's files, or taking them out."""

import difflib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from cdp_index.agents.hosts import catalog as hosts
from cdp_index.agents.hosts.entries import Entry, Instructions, JsonServer, TomlServer
from cdp_index.agents.hosts.files import FAULTS, keep_undo, read_text, reason, restored
from cdp_index.agents.hosts.own_file import OwnFile
from cdp_index.agents.hosts.user import USER_STEPS, user_entries
from cdp_index.agents.hosts.variables import to_pass
from cdp_index.agents.skills.facade import Skills
from cdp_index.agents.skills.install import HOST_FOLDERS
from cdp_index.errors import CdpIndexError
from cdp_index.store.records.files import replace_file
from cdp_index.store.repo.root import APP, Repository, config_folder

Action = Literal["created", "changed", "deleted", "unchanged", "skipped"]


class HostFile(msgspec.Struct, frozen=True):
    """What happened to one file, or would. `path` is from the root, if it is under it."""

    path: str
    action: Action
    diff: str = ""
    note: str | None = None


class Connected(msgspec.Struct, frozen=True):
    """The outcome of `connect`. It is `ok` unless a file was skipped."""

    host: str
    files: list[HostFile]
    # What the person must still do.
    steps: list[str]
    ok: bool
    dry_run: bool


def connect(
    repo: Repository,
    skills: Skills,
    host: str,
    keys: Sequence[str],
    *,
    remove: bool,
    dry_run: bool,
    user: bool,
) -> Connected:
    """Connect or disconnect a host. A file that cannot be used never stops the others.

    `keys` names the variables of the models that this user has approved.
    """
    name = hosts.host_named(host)
    by_file: dict[Path, list[Entry]] = {}
    for entry in wanted(repo, name, keys, user=user):
        by_file.setdefault(entry.file, []).append(entry)
    files = []
    for file, entries in by_file.items():
        path = shown(repo, file, user=user)
        try:
            if remove and not user and (other := _also_needed_by(repo, name, entries[0])):
                files.append(HostFile(path, "unchanged", note=f"{other} still needs its block."))
            else:
                files.append(edit(repo, entries, remove=remove, dry_run=dry_run, user=user))
        except FAULTS as error:
            note = f"Left untouched: {reason(error)}. Mend it and run this again."
            files.append(HostFile(path, "skipped", note=note))
    if not user:
        files += _point_to_skills(repo, skills, name, remove=remove, dry_run=dry_run)
    ok = all(file.action != "skipped" for file in files)
    return Connected(name, files, [] if remove else _steps(repo, name, user=user), ok, dry_run)


def wanted(repo: Repository, name: str, keys: Sequence[str], *, user: bool) -> list[Entry]:
    """Return a host's entries, with all that this repository and this user add to them."""
    entries: list[Entry] = []
    for entry in user_entries(repo, name) if user else hosts.host_entries(repo, name):
        if isinstance(entry, JsonServer | TomlServer):
            entries.append(entry._replace(passes=to_pass(name, keys)))
        elif isinstance(entry, Instructions) and entry.file.name == "CLAUDE.md":
            entries.append(entry._replace(hides_rules=_claude_reads_agents_file(repo)))
        else:
            entries.append(entry)
    return entries


def shown(repo: Repository, file: Path, *, user: bool) -> str:
    """Spell the path of a host's file."""
    return file.as_posix() if user else repo.key_of(file)


def is_connected(repo: Repository, name: str, *, user: bool = False) -> bool:
    """Say whether a host has our server or our hooks."""
    for entry in user_entries(repo, name) if user else hosts.own_entries(repo, name):
        with suppress(*FAULTS):
            if entry.found(read_text(repo, entry, user=user) or ""):
                return True
    return False


def _claude_reads_agents_file(repo: Repository) -> bool:
    """Say whether the team has rules in AGENTS.md, which Claude Code reads for want of its own."""
    rules = Instructions(repo.root / "AGENTS.md")
    if (repo.root / ".claude" / "CLAUDE.md").exists():
        return False
    try:
        return rules.has_more(read_text(repo, rules) or "")
    except FAULTS:
        return rules.file.exists()


def edit(
    repo: Repository,
    entries: Sequence[Entry],
    *,
    user: bool,
    remove: bool = False,
    dry_run: bool = False,
) -> HostFile:
    """Put entries in the file that they share, or take them out. Raises one of `FAULTS`."""
    first = entries[0]
    path, real = shown(repo, first.file, user=user), Path(os.path.realpath(first.file))
    undo_folder = config_folder() if user else repo.local_dir
    before = read_text(repo, first, user=user)
    text = stripped = before or ""
    if remove:
        stripped = _stripped(entries, text)
        after = before if stripped == text else restored(undo_folder, real, stripped)
    else:
        for entry in entries:
            text = entry.added(text)
        # This also proves that the new text parses.
        after, stripped = text, text if text == before else _stripped(entries, text)
    note = None
    if isinstance(first, JsonServer | TomlServer) and first.found(first.removed(after or "")):
        note = "Its cdp-index server has your own changes, so it was kept as it is."
    if isinstance(first, OwnFile) and after and not first.found(after):
        note = "It is your own, so it was kept."
    if after == before:
        return HostFile(path, "unchanged", note=note)
    if before is not None and not os.access(real, os.W_OK):
        raise ValueError("it is read-only")
    if not dry_run:
        if not remove and _stripped(entries, before or "") == (before or ""):
            keep_undo(undo_folder, real, before, stripped)
        _write(real, after, None if user else repo.root)
    action: Action = "created" if before is None else "deleted" if after is None else "changed"
    return HostFile(path, action, _diff(path, before or "", after or ""), note)


def _point_to_skills(
    repo: Repository, skills: Skills, name: str, *, remove: bool, dry_run: bool
) -> Iterator[HostFile]:
    folder = HOST_FOLDERS[name][:1]
    sharers = [
        other for other in HOST_FOLDERS if other != name and HOST_FOLDERS[other][:1] == folder
    ]
    try:
        if remove and (other := next((each for each in sharers if is_connected(repo, each)), None)):
            for change in skills.install([name], remove=True, dry_run=True):
                yield HostFile(change.path, "unchanged", note=f"{other} reads this folder too.")
            return
        for change in skills.install([name], remove=remove, dry_run=dry_run):
            if change.action == "kept":
                yield HostFile(change.path, "unchanged", note="It is your own, so it was kept.")
            else:
                yield HostFile(change.path, change.action)
    except CdpIndexError as error:
        yield HostFile(folder[0], "skipped", note=str(error))


def _stripped(entries: Sequence[Entry], text: str) -> str:
    for entry in reversed(entries):
        text = entry.removed(text)
    return text


def _write(file: Path, text: str | None, root: Path | None) -> None:
    if text is not None:
        replace_file(file, text.encode())
        return
    file.unlink()
    # Only empty folders under the root go.
    with suppress(OSError):
        for folder in file.parents:
            if root in folder.parents:
                folder.rmdir()


def _also_needed_by(repo: Repository, name: str, entry: Entry) -> str | None:
    """Name another connected host that reads the same file, perhaps by a link."""
    for other in hosts.HOSTS:
        theirs = [os.path.realpath(each.file) for each in hosts.host_entries(repo, other)]
        if other != name and os.path.realpath(entry.file) in theirs and is_connected(repo, other):
            return other
    return None


def _diff(path: str, before: str, after: str) -> str:
    # No context: a neighbouring line may hold another server's key.
    lines = difflib.unified_diff(
        before.splitlines(), after.splitlines(), path, path, n=0, lineterm=""
    )
    return "".join(f"{line}\n" for line in lines)


def _steps(repo: Repository, name: str, *, user: bool) -> list[str]:
    steps = [USER_STEPS[name] if user else hosts.HOSTS[name].next_step]
    # Only Claude Desktop is given the program's full path.
    is_found = name == hosts.DESKTOP and hosts.server_entry(repo, name).entry["command"] != APP
    if not is_found and not hosts.on_path():
        steps.insert(0, f"{hosts.NOT_ON_PATH} {hosts.INSTALL}")
    if name == "codex" and not user and (repo.root / "AGENTS.override.md").exists():
        steps.append("Codex reads AGENTS.override.md instead of AGENTS.md: copy the block there.")
    if name != hosts.DESKTOP and not user:
        steps.append("Commit these files to connect every clone.")
    return [*steps, f"Run `cdp-index doctor`{' in a repository' * user} to try the connection."]
