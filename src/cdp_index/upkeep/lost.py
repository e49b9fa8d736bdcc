"""Records that git discarded before they were committed: naming them, and bringing them back."""

from contextlib import suppress
from pathlib import Path

import msgspec

from cdp_index.errors import UsageError
from cdp_index.store.index.access import Access
from cdp_index.store.index.copies import (
    MAX_DAYS,
    Copy,
    erase_copies,
    names_in_git,
    prune,
    read_copies,
)
from cdp_index.store.index.fresh import Index
from cdp_index.store.index.writer import Writer
from cdp_index.store.repo.git import GitError
from cdp_index.store.repo.root import Repository
from cdp_index.upkeep.forget.resurrected import tombstoned
from cdp_index.upkeep.stray_folders import heir_of

_NAMED = 10
_HINT = (
    "`cdp-index doctor --recover` brings them back, and `--discard` deletes their copies. "
    f"Otherwise those are kept for {MAX_DAYS} days."
)


class _Line(msgspec.Struct, frozen=True):
    op: str = "unreadable"
    id: str = ""
    atom: str = ""
    item: str = ""
    target: str = ""


def check_lost(
    index: Index, *, recover: bool = False, discard: bool = False
) -> list[tuple[str, bool, str, str, bool]]:
    """Return the fields of a finding, if anything was lost. It may be meant, so it is no fault."""

    def check(writer: Writer) -> list[tuple[str, bool, str, str, bool]]:
        if not (lost := _lost(writer)):
            return []
        named = _named(lost, [copy.origin.path for copy in lost])
        if recover:
            named = _named(lost, [_put_back(writer, copy) for copy in lost])
            return [("lost", True, f"Records brought back: {named}", "Commit them.", True)]
        if discard:
            for copy in lost:
                copy.file.unlink(missing_ok=True)
            return [("lost", True, f"Lost records deleted for good: {named}", "", True)]
        return [("lost", True, f"Records lost before they were committed: {named}", _HINT, False)]

    if recover and discard:
        raise UsageError("Lost records cannot be both recovered and discarded.", "Choose one.")
    if next(read_copies(index.repo), None) is None:
        return []
    try:
        return Access(index=index, audience="restricted").write(check)
    except GitError as error:
        message = f"Lost records could not be looked for. {error.message}"
        return [("lost", not (recover or discard), message, error.hint, False)]


def _lost(writer: Writer) -> list[Copy]:
    """Return the copies of files that are in no checkout, commit or stash."""
    repo, db = writer.repo, writer.view.db
    # A read-only checkout is still examined.
    with suppress(PermissionError):
        prune(repo)
        # A teammate's tombstone arrives by a pull, with no `forget` here.
        erase_copies(repo, tombstoned(db))
    rows = db.execute("SELECT DISTINCT path FROM events")
    here = {path.rpartition("/")[2] for (path,) in rows}
    gone = [
        copy
        for copy in read_copies(repo)
        if copy.lines and copy.file.name not in here and not _is_in_place(repo, copy)
    ]
    held = names_in_git(repo, "--all", "--reflog") if gone else set()
    return [copy for copy in gone if copy.file.name not in held]


def _is_in_place(repo: Repository, copy: Copy) -> bool:
    """Say whether the checkout that wrote the file, wherever it is now, still has it."""
    shared = repo.common_dir or repo.root
    roots: list[Path] = [repo.root, shared.parent]
    if copy.origin.worktree:
        folder = shared / copy.origin.worktree
        with suppress(FileNotFoundError):
            roots.append((folder / (folder / "gitdir").read_text("utf-8").strip()).parent)
    return any((root / copy.origin.path).exists() for root in roots)


def _put_back(writer: Writer, copy: Copy) -> str:
    """Write the file into its project, or into what that has become, and return its path."""
    origin = copy.origin
    own = (project for project in writer.projects.all if project.slug == origin.project)
    project = next(own, None) or heir_of(writer, origin.path)
    content = b"".join(line + b"\n" for line in copy.lines)
    return writer.put(origin.path.split("/")[-3], project, "internal", content, copy.file.name)


def _named(lost: list[Copy], paths: list[str]) -> str:
    """Count the events, and name the first few. No text is shown: the reader may be anyone."""
    names = []
    for copy, path in zip(lost, paths, strict=True):
        for text in copy.lines:
            line = _Line()
            with suppress(msgspec.DecodeError, UnicodeError):
                line = msgspec.json.decode(text, type=_Line)
            subject = line.atom or line.item or line.target or line.id
            names.append(f"{line.op} {subject} in {path}")
    more = f"; and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return f"{len(names):,} ({'; '.join(names[:_NAMED])}{more})."
