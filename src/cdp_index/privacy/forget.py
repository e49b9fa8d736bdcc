"""`forget`: a tombstone, then removal, in an order that can be run again after any crash."""

import posixpath
from collections.abc import Callable, Collection, Mapping, Sequence

import msgspec

from cdp_index.errors import AmbiguousError, NotFoundError, RefusedError
from cdp_index.feedback.records import TRIAGE_STREAM
from cdp_index.index.access import Access
from cdp_index.index.events import forgotten_ids
from cdp_index.index.kinds import kind_of
from cdp_index.index.view import View
from cdp_index.index.writer import Writer
from cdp_index.privacy import atom_records, graph_records, response_records
from cdp_index.privacy.holders import Holders
from cdp_index.privacy.resurrected import rewrite, tombstoned
from cdp_index.privacy.scrub import scrub, still_held
from cdp_index.records.text import well_formed
from cdp_index.repo.git import GitError
from cdp_index.repo.root import Repository
from cdp_index.vectors.service import Vectors

# Deletes the exports and reports that hold any of these ids, and returns their paths.
RemoveGenerated = Callable[[Repository, Collection[str]], list[str]]


class Forgotten(msgspec.Struct, frozen=True, kw_only=True):
    """What was removed, and who still holds the text."""

    id: str
    # False if the text is left in this checkout's records, index or caches; `warnings` say where.
    complete: bool
    # The summaries that quoted it, and were forgotten with it.
    summaries: list[str] = []
    # Every response that was forgotten, of which `id` is the first.
    responses: list[str] = []
    # The record files and attachments that were rewritten or deleted.
    paths: list[str]
    # The exports and reports that were deleted.
    generated: list[str]
    # The rest still hold the text. `items` are the ids of other records, files and commit messages.
    items: list[str] = []
    commits: list[str] = []
    staged: list[str] = []
    worktrees: list[str] = []
    backups: list[str]
    # True if the transcript index is on. It and the agents' logs may hold the text too.
    transcripts: bool = False
    warnings: list[str]


def forget(
    access: Access, vectors: Vectors, reference: str, remove_generated: RemoveGenerated
) -> Forgotten:
    """Remove the text of an atom, a response or a graph record from this checkout for good."""

    def remove(writer: Writer) -> tuple[Forgotten, Holders]:
        item_id, kind = _resolve(writer.view, access.folder, reference)
        if kind == "feedback":
            return _remove_responses(writer, vectors, [item_id], {}, remove_generated)
        if kind == "graph":
            return _remove_from_graph(writer, vectors, item_id, remove_generated)
        return _remove_atom(writer, vectors, item_id, remove_generated)

    return _run(access, remove)


def forget_responses(
    access: Access,
    vectors: Vectors,
    ids: Sequence[str],
    expected: Mapping[str, response_records.Home],
    remove_generated: RemoveGenerated,
) -> Forgotten:
    """Remove these responses, and keep out those `expected` from a later sync."""
    return _run(
        access, lambda writer: _remove_responses(writer, vectors, ids, expected, remove_generated)
    )


def _remove_atom(
    writer: Writer, vectors: Vectors, atom_id: str, remove_generated: RemoveGenerated
) -> tuple[Forgotten, Holders]:
    db = writer.view.db
    ids = atom_records.with_summaries(db, atom_id)
    lines = atom_records.lines_about(db, ids)
    summaries = _visible(writer.view, ids[1:])
    quoted, still_quoted = _remove_quotes(writer, vectors, ids, remove_generated)
    atom_records.write_tombstones(writer, lines)
    # Before the files change, since only the text says which vectors are its own.
    held = vectors.erase(db, atom_records.embedded_texts(lines))
    paths = rewrite(writer, [line for line in lines if line.holds_text])
    generated = remove_generated(writer.repo, ids)
    held += scrub(writer, paths, ids)
    holders = Holders(writer.repo, ids, atom_records.line_pattern(ids))
    faults = _faults(writer, holders, held + still_quoted)
    repeating = atom_records.repeating(writer.view, lines, atom_id)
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
    writer: Writer,
    vectors: Vectors,
    ids: Sequence[str],
    expected: Mapping[str, response_records.Home],
    remove_generated: RemoveGenerated,
) -> tuple[Forgotten, Holders]:
    db = writer.view.db
    quoted, still_quoted = _remove_quotes(writer, vectors, ids, remove_generated)
    response_records.write_tombstones(writer, ids, expected)
    # Earlier wordings have vectors too, and their text is no longer known.
    held = vectors.erase(db, None)
    paths = rewrite(writer, response_records.response_lines(db, ids))
    generated = remove_generated(writer.repo, ids)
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


def _remove_from_graph(
    writer: Writer, vectors: Vectors, uuid: str, remove_generated: RemoveGenerated
) -> tuple[Forgotten, Holders]:
    db = writer.view.db
    own, dependents = graph_records.with_dependents(db, uuid)
    ids = own + dependents
    lines = graph_records.worded_lines(db, ids)
    graph_records.write_tombstones(writer, lines)
    # An entity has had a vector for each of its wordings.
    held = vectors.erase(db, None)
    paths = rewrite(writer, lines)
    generated = remove_generated(writer.repo, ids)
    held += scrub(writer, paths, ids)
    holders = Holders(writer.repo, ids, graph_records.line_pattern(own))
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
    writer: Writer, vectors: Vectors, items: Sequence[str], remove_generated: RemoveGenerated
) -> tuple[list[str], list[str]]:
    """Take quotes of `items` out of the graph. Return the changed files, and what holds on."""
    db = writer.view.db
    ids, quotes = graph_records.quoting(db, items)
    if not quotes:
        return [], []
    whole = graph_records.worded_lines(db, ids)
    graph_records.write_tombstones(writer, whole)
    held = vectors.erase(db, None)
    paths = rewrite(writer, sorted({*whole, *quotes}))
    generated = remove_generated(writer.repo, {*ids, *(line.subject for line in quotes)})
    return paths + generated, held + scrub(writer, paths, ids)


def _faults(writer: Writer, holders: Holders, held: Sequence[str]) -> list[str]:
    return [still_held(path) for path in held] + [
        f"{path} may still hold the text where it cannot be read. "
        "Mend it as `cdp-index status` says, then forget again."
        for path in holders.unread_files(writer.view.db)
    ]


def _resolve(view: View, folder: str, reference: str) -> tuple[str, str]:
    given = well_formed(reference.strip())
    prefix = given.lower()
    rows = view.db.execute(
        f"""
        SELECT id, kind, path FROM knowledge_items AS item
        WHERE {view.visible("item")} AND :prefix != '' AND (
            id >= :prefix AND id < :prefix || '~'
            OR kind IN ('document', 'code') AND path IN (:given, :near)
        )
        ORDER BY id LIMIT 5
        """,
        {"prefix": prefix, "given": given, "near": posixpath.normpath(f"./{folder}/{given}")},
    )
    found = {item_id: (kind, path) for item_id, kind, path in rows}
    found |= {
        each: ("memory", "") for each in tombstoned(view.db) if prefix and each.startswith(prefix)
    }
    found |= dict.fromkeys(graph_records.matching(view, prefix), ("graph", ""))
    responses = response_records.matching(view, given)
    buried = forgotten_ids(view.db, TRIAGE_STREAM)
    found |= dict.fromkeys((*responses, *buried.intersection(found)), ("feedback", ""))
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
    if kind in ("entity", "relationship"):
        return item_id, "graph"
    if kind_of(kind).is_commit:
        raise RefusedError(
            "That commit is read from git, so it cannot be forgotten.",
            "Rewrite the history, or set `index.history` to false in knowledge.json.",
        )
    if kind not in ("memory", "feedback", "graph"):
        raise RefusedError(
            f"That {kind} is read from {path}, so it cannot be forgotten.",
            "Delete the file, or edit the text out of it.",
        )
    return item_id, kind


def _visible(view: View, ids: Sequence[str]) -> list[str]:
    sql = f"SELECT 1 FROM knowledge_items AS item WHERE id = :id AND {view.visible('item')}"
    return [each for each in ids if view.db.execute(sql, {"id": each}).get]


def _run(access: Access, remove: Callable[[Writer], tuple[Forgotten, Holders]]) -> Forgotten:
    """Remove under the write lock, and search git's history once the lock is free."""
    done, holders = access.write(remove)
    if access.index.repo.git_dir is None:
        return done
    try:
        paths = holders.git_paths()
        return msgspec.structs.replace(
            done,
            commits=holders.commits(paths),
            staged=holders.staged(paths),
            worktrees=holders.worktrees([*paths, *done.paths]),
        )
    except GitError as error:
        warning = f"Commits and other worktrees were not searched: {error.message}"
        return msgspec.structs.replace(done, warnings=[*done.warnings, warning])
