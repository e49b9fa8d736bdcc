"""`forget`: a tombstone, then removal, in an order that can be run again after any crash."""

import posixpath
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

import msgspec
from msgspec.structs import replace

from cdp_index.errors import AmbiguousError, NotFoundError, RefusedError, ServiceError
from cdp_index.knowledge.feedback import stored
from cdp_index.knowledge.feedback.records import TRIAGE_STREAM
from cdp_index.knowledge.graph import erasure
from cdp_index.sharing.generated import remove_holding
from cdp_index.store.index.access import Access
from cdp_index.store.index.events import forgotten_ids
from cdp_index.store.index.kinds import (
    ENTITY,
    FEEDBACK,
    MEMORY,
    RELATIONSHIP,
    Kind,
    kind_of,
    kinds_sql,
)
from cdp_index.store.index.view import View
from cdp_index.store.index.writer import Writer
from cdp_index.store.records.text import well_formed
from cdp_index.store.repo.git import GitError
from cdp_index.store.repo.root import Repository
from cdp_index.store.vectors.facade import Vectors
from cdp_index.upkeep.forget import atom_records, response_records
from cdp_index.upkeep.forget.history import History
from cdp_index.upkeep.forget.holders import Holders
from cdp_index.upkeep.forget.resurrected import rewrite, settle, tombstoned
from cdp_index.upkeep.forget.scrub import scrub, still_held
from cdp_index.upkeep.forget.tombstones import (
    bury_graph_records,
    commit_command,
    keep_locally,
    spare_records,
    tombstone_files,
    uncommitted,
)

if TYPE_CHECKING:
    from cdp_index.knowledge.feedback.originals import Authored

T = TypeVar("T")


class Forgotten(msgspec.Struct, frozen=True, kw_only=True):
    """What was removed, and who still holds the text."""

    id: str
    # False if the text is left in this checkout's records, copies of them, index or caches.
    complete: bool
    # The summaries that quoted it, and were forgotten with it.
    summaries: list[str] = []
    # Every response that was forgotten, of which `id` is the first.
    responses: list[str] = []
    # The record files and attachments that were rewritten or deleted, and the new tombstones.
    paths: list[str]
    # What the team lacks until it is committed, and the shell command that does so.
    to_commit: list[str] = []
    commit_command: str | None = None
    # The exports and reports that were deleted.
    generated: list[str]
    # The rest still hold the text. `items` are the ids of other records, files and commit messages.
    items: list[str] = []
    # Copies of record files, such as those that a merge or an editor leaves.
    copies: list[str] = []
    commits: list[str] = []
    staged: list[str] = []
    worktrees: list[str] = []
    backups: list[str]
    # True if the transcript index is on. It and the agents' logs may hold the text too.
    transcripts: bool = False
    warnings: list[str]


def forget(access: Access, vectors: Vectors, reference: str) -> Forgotten:
    """Remove the text of an atom, a response or a graph record from this checkout for good."""

    def remove(writer: Writer) -> tuple[Forgotten, Holders]:
        try:
            item_id, kind = _resolve(writer.view, access.folder, reference)
        except NotFoundError:
            # Its file has left the working tree, so only this machine needs the tombstone.
            spare = spare_records(writer, reference.strip().lower())
            if len(spare) != 1:
                raise
            keep_locally(writer, [(stream, each) for each, stream in spare.items()])
            item_id, kind = _resolve(writer.view, access.folder, min(spare))
        if kind.is_response:
            return _remove_responses(writer, vectors, [item_id], {})
        if kind.is_statement:
            return _remove_atom(writer, vectors, item_id)
        return _remove_from_graph(writer, vectors, item_id)

    return _run(access, remove)


def forget_author(access: Access, vectors: Vectors, found: "Authored") -> Forgotten:
    """Remove the responses that hold an address, and keep them out of every later sync."""
    if not found.homes and found.faults:
        raise ServiceError(
            found.faults[0], "This machine lacks the raw payloads. Nothing was changed."
        )
    if not found.homes:
        raise NotFoundError(
            " ".join(["No response holds that address.", *found.notes]),
            "Check its spelling, or forget the response by its id.",
        )
    ids = sorted(found.homes)
    done = _run(
        access,
        lambda writer: _remove_responses(writer, vectors, ids, found.homes),
    )
    warnings = [*done.warnings, *found.faults, *found.notes]
    return replace(done, complete=done.complete and not found.faults, warnings=warnings)


def _remove_atom(writer: Writer, vectors: Vectors, atom_id: str) -> tuple[Forgotten, Holders]:
    db = writer.view.db
    ids = atom_records.with_summaries(db, atom_id)
    lines = atom_records.lines_about(db, ids)
    summaries = _visible(writer.view, ids[1:])
    copying = atom_records.copying_atoms(writer, atom_id, lines)
    quoted, still_quoted = _remove_quotes(writer, vectors, ids)
    atom_records.write_tombstones(writer, lines)
    settle(writer, ids)
    # Before the files change, since only the text says which vectors are its own.
    held = vectors.erase(db, atom_records.embedded_texts(lines))
    paths = rewrite(writer, [line for line in lines if line.holds_text])
    generated = remove_holding(writer.repo, ids)
    held += scrub(writer, paths, ids)
    holders = Holders(writer.repo, ids, atom_records.line_pattern(ids))
    faults = _faults(writer, holders, held + still_quoted)
    named = _visible(writer.view, copying)
    faults += [f"Atom {each} has its text, reasoning or alternatives. Forget it." for each in named]
    if len(named) < len(copying):
        faults.append("An atom that you cannot read has it. Repeat with `--audience restricted`.")
    repeating = {*atom_records.repeating(writer.view, lines, atom_id), *named}
    return Forgotten(
        id=atom_id,
        complete=not faults,
        summaries=summaries,
        paths=paths + quoted,
        generated=generated,
        items=sorted(repeating),
        backups=holders.backups(),
        warnings=writer.warnings + faults,
    ), holders


def _remove_responses(
    writer: Writer, vectors: Vectors, ids: Sequence[str], expected: Mapping[str, stored.Home]
) -> tuple[Forgotten, Holders]:
    db = writer.view.db
    quoted, still_quoted = _remove_quotes(writer, vectors, ids)
    response_records.write_tombstones(writer, ids, expected)
    settle(writer, ids)
    # Earlier wordings have vectors too, and their text is no longer known.
    held = vectors.erase(db, None)
    paths = rewrite(writer, stored.response_lines(db, ids))
    generated = remove_holding(writer.repo, ids)
    held += scrub(writer, paths, ids)
    # Last, since the raw payload is what finds a response by its address on a second try.
    files, kept = response_records.erase_originals(writer, ids)
    holders = Holders(writer.repo, ids, response_records.line_pattern(ids))
    faults = _faults(writer, holders, held + kept + still_quoted)
    return Forgotten(
        id=ids[0],
        complete=not faults,
        responses=list(ids),
        paths=paths + files + quoted,
        generated=generated,
        backups=holders.backups(),
        warnings=writer.warnings + faults,
    ), holders


def _remove_from_graph(writer: Writer, vectors: Vectors, uuid: str) -> tuple[Forgotten, Holders]:
    db = writer.view.db
    own, dependents = erasure.with_dependents(db, uuid)
    ids = own + dependents
    lines = erasure.worded_lines(db, ids)
    bury_graph_records(writer, lines)
    settle(writer, ids)
    # An entity has had a vector for each of its wordings.
    held = vectors.erase(db, None)
    paths = rewrite(writer, lines)
    generated = remove_holding(writer.repo, ids)
    held += scrub(writer, paths, ids)
    holders = Holders(writer.repo, ids, erasure.line_pattern(own))
    faults = _faults(writer, holders, held)
    return Forgotten(
        id=uuid,
        complete=not faults,
        paths=paths,
        generated=generated,
        backups=holders.backups(),
        warnings=writer.warnings + faults,
    ), holders


def _remove_quotes(
    writer: Writer, vectors: Vectors, items: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Take quotes of `items` out of the graph. Return the changed files, and what holds on."""
    db = writer.view.db
    ids, quotes = erasure.quoting(db, items)
    if not quotes:
        return [], []
    whole = erasure.worded_lines(db, ids)
    bury_graph_records(writer, whole)
    settle(writer, ids)
    held = vectors.erase(db, None)
    paths = rewrite(writer, sorted({*whole, *quotes}))
    generated = remove_holding(writer.repo, {*ids, *(line.subject for line in quotes)})
    return paths + generated, held + scrub(writer, paths, ids)


def _faults(writer: Writer, holders: Holders, held: Sequence[str]) -> list[str]:
    return [still_held(path) for path in held] + [
        f"{path} may still hold the text where it cannot be read. "
        "Mend it as `cdp-index status` says, then forget again."
        for path in holders.unread_files(writer.view.db)
    ]


def _resolve(view: View, folder: str, reference: str) -> tuple[str, Kind]:
    given = well_formed(reference.strip())
    prefix = given.lower()
    rows = view.db.execute(
        f"""
        SELECT id, kind, path FROM knowledge_items AS item
        WHERE {view.visible("item")} AND :prefix != '' AND (
            id >= :prefix AND id < :prefix || '~'
            OR kind IN {kinds_sql(lambda kind: kind.is_file)} AND path IN (:given, :near)
        )
        ORDER BY id LIMIT 5
        """,
        {"prefix": prefix, "given": given, "near": posixpath.normpath(f"./{folder}/{given}")},
    )
    found = {item_id: (kind_of(kind), path) for item_id, kind, path in rows}
    found |= {
        each: (MEMORY, "") for each in tombstoned(view.db) if prefix and each.startswith(prefix)
    }
    found |= dict.fromkeys(erasure.matching(view, prefix), (ENTITY, ""))
    responses = stored.matching(view, given)
    buried = forgotten_ids(view.db, TRIAGE_STREAM)
    found |= dict.fromkeys((*responses, *buried.intersection(found)), (FEEDBACK, ""))
    found = {each: found[each] for each, is_exact in responses.items() if is_exact} or found
    if not found:
        raise NotFoundError(
            f"No record has the id {given[:64]!r}.",
            "Use the id of a search result. A restricted one needs `--audience restricted`.",
        )
    if len(found) > 1 and prefix not in found:
        raise AmbiguousError(
            f"Several ids start with {prefix!r}: {', '.join(sorted(found)[:5])}.",
            "Give more of the id.",
        )
    item_id: str = min(found)
    kind, path = found[item_id]
    if kind.is_commit:
        raise RefusedError(
            "That commit is read from git, so it cannot be forgotten.",
            "Rewrite the history, or set `index.history` to false in knowledge.json.",
        )
    if kind not in (MEMORY, FEEDBACK, ENTITY, RELATIONSHIP):
        raise RefusedError(
            f"That {kind.name} is read from {path}, so it cannot be forgotten.",
            "Delete the file, or edit the text out of it.",
        )
    return item_id, kind


def _visible(view: View, ids: Sequence[str]) -> list[str]:
    sql = f"SELECT 1 FROM knowledge_items AS item WHERE id = :id AND {view.visible('item')}"
    return [each for each in ids if view.db.execute(sql, {"id": each}).get]


def _run(access: Access, remove: Callable[[Writer], tuple[Forgotten, Holders]]) -> Forgotten:
    """Remove under the write lock, and search git's history once the lock is free."""

    def locked(writer: Writer) -> tuple[Forgotten, Holders, set[str]]:
        db = writer.view.db
        before = tombstone_files(db)
        done, holders = remove(writer)
        copies = holders.stray_files(writer)
        notes = [f"{path} is a copy that still holds the text. Delete it." for path in copies]
        done = replace(
            done,
            complete=done.complete and not copies,
            paths=[*done.paths, *sorted(tombstone_files(db) - before)],
            copies=copies,
            warnings=done.warnings + notes,
        )
        return done, holders, tombstone_files(db, holders.ids)

    done, holders, tombstones = access.write(locked)
    repo = access.index.repo
    return _with_git(repo, done, holders, tombstones) if repo.git_dir else done


def _with_git(
    repo: Repository, done: Forgotten, holders: Holders, tombstones: set[str]
) -> Forgotten:
    """Add what git knows. A question that it cannot answer does not stop the others."""
    history, warnings = History(repo, holders.pattern), list(done.warnings)

    def asked(places: str, question: Callable[[], T], otherwise: T) -> T:
        try:
            return question()
        except GitError as error:
            warnings.append(f"{places} were not searched: {error.message}")
            return otherwise

    none: list[str] = []
    seen = asked("Past record files", history.paths, none)
    paths = sorted({*seen, *filter(repo.holds, done.paths)})
    ours = [path for path in (*paths, *tombstones) if path not in done.copies]
    changes = asked("Uncommitted files", lambda: uncommitted(repo, ours), dict[str, str]())
    return replace(
        done,
        to_commit=list(changes),
        commit_command=commit_command(repo, changes),
        commits=asked("Commits", lambda: history.commits(paths), none),
        staged=asked("Staged files", lambda: history.staged(paths), none),
        worktrees=asked("Other worktrees", lambda: holders.worktrees([*seen, *done.paths]), none),
        warnings=warnings + asked("Missing objects", history.gaps, none),
    )
