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
from cdp_index.agents.skills.facade import Skills
from cdp_index.agents.skills.install import HOST_FOLDERS
from cdp_index.errors import CdpIndexError
from cdp_index.store.records.files import replace_file
from cdp_index.store.repo.root import Repository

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
    repo: Repository, skills: Skills, host: str, *, remove: bool, dry_run: bool
) -> Connected:
    """Connect or disconnect a host. A file that cannot be used never stops the others."""
    name = hosts.host_named(host)
    by_file: dict[Path, list[Entry]] = {}
    for entry in hosts.host_entries(repo, name):
        by_file.setdefault(entry.file, []).append(entry)
    files = []
    for file, entries in by_file.items():
        path = repo.key_of(file)
        try:
            if remove and (other := _also_needed_by(repo, name, entries[0])):
                files.append(HostFile(path, "unchanged", note=f"{other} still needs its block."))
            else:
                files.append(_edit(repo, entries, remove=remove, dry_run=dry_run))
        except FAULTS as error:
            note = f"Left untouched: {reason(error)}. Mend it and run this again."
            files.append(HostFile(path, "skipped", note=note))
    files += _point_to_skills(repo, skills, name, remove=remove, dry_run=dry_run)
    ok = all(file.action != "skipped" for file in files)
    return Connected(name, files, [] if remove else _steps(repo, name), ok, dry_run)


def is_connected(repo: Repository, name: str) -> bool:
    """Say whether a host has our server or our hooks."""
    for entry in hosts.host_entries(repo, name):
        with suppress(*FAULTS):
            if not isinstance(entry, Instructions) and entry.found(read_text(repo, entry) or ""):
                return True
    return False


def _edit(repo: Repository, entries: Sequence[Entry], *, remove: bool, dry_run: bool) -> HostFile:
    first = entries[0]
    path, real = repo.key_of(first.file), Path(os.path.realpath(first.file))
    before = read_text(repo, first)
    text = stripped = before or ""
    if remove:
        stripped = _stripped(entries, text)
        after = before if stripped == text else restored(repo, real, stripped)
    else:
        for entry in entries:
            text = entry.added(text)
        # This also proves that the new text parses.
        after, stripped = text, text if text == before else _stripped(entries, text)
    note = None
    is_server = isinstance(first, JsonServer | TomlServer)
    if is_server and first.found(after or "") and first.removed(after or "") == after:
        note = "Its cdp-index server has your own changes, so it was kept as it is."
    if after == before:
        return HostFile(path, "unchanged", note=note)
    if before is not None and not os.access(real, os.W_OK):
        raise ValueError("it is read-only")
    if not dry_run:
        if not remove and _stripped(entries, before or "") == (before or ""):
            keep_undo(repo, real, before, stripped)
        _write(repo, real, after)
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


def _write(repo: Repository, file: Path, text: str | None) -> None:
    if text is not None:
        replace_file(file, text.encode())
        return
    file.unlink()
    if file.parent != repo.root:
        # Only an empty folder goes.
        with suppress(OSError):
            file.parent.rmdir()


def _also_needed_by(repo: Repository, name: str, entry: Entry) -> str | None:
    """Name another connected host that reads the same instruction file, perhaps by a link."""
    for other, host in hosts.HOSTS.items():
        theirs = os.path.realpath(repo.root / host.instructions)
        if other != name and theirs == os.path.realpath(entry.file) and is_connected(repo, other):
            return other
    return None


def _diff(path: str, before: str, after: str) -> str:
    # No context: a neighbouring line may hold another server's key.
    lines = difflib.unified_diff(
        before.splitlines(), after.splitlines(), path, path, n=0, lineterm=""
    )
    return "".join(f"{line}\n" for line in lines)


def _steps(repo: Repository, name: str) -> list[str]:
    steps = [hosts.HOSTS[name].next_step]
    program = hosts.server_entry(repo, name).entry["command"]
    if not os.path.isabs(program) and not hosts.on_path():
        steps.insert(0, f"{hosts.NOT_ON_PATH} {hosts.INSTALL}")
    if name == "codex" and (repo.root / "AGENTS.override.md").exists():
        steps.append("Codex reads AGENTS.override.md instead of AGENTS.md: copy the block there.")
    if name != hosts.DESKTOP:
        steps.append("Commit these files to connect every clone.")
    return [*steps, "Run `cdp-index doctor` to try the connection."]
