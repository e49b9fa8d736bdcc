"""Drift: what has become of the code that atoms cite. It is derived, and kept only in the index."""

import posixpath
import time
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import apsw
import msgspec

from cdp_index.knowledge.memory.atoms import NEVER
from cdp_index.knowledge.memory.branch import merge_base
from cdp_index.knowledge.memory.checkout import Checkout, is_kin
from cdp_index.knowledge.memory.events import Evidence, Seen
from cdp_index.knowledge.memory.sighting import Cause, Finding, examine
from cdp_index.store.index.database import BUSY_MS, transaction
from cdp_index.store.index.items import as_json
from cdp_index.store.index.stamps import stamp
from cdp_index.store.index.view import View
from cdp_index.store.repo.git import git_paths
from cdp_index.store.repo.root import Repository


class Drift(msgspec.Struct, frozen=True):
    """Why the atom `id` needs review. `now` is where its `evidence` is, if that has moved."""

    id: str
    text: str
    evidence: str
    cause: Cause
    reason: str
    now: str | None


class _Citation(NamedTuple):
    item_id: str
    ordinal: int
    seen_json: str | None
    is_due: bool
    cause: Cause | None
    now_path: str | None
    evidence: Evidence


def list_drift(view: View, repo: Repository, since: str | None) -> list[Drift]:
    """Return the drift of active atoms. With `since`, only in files changed since leaving it."""
    paths = None
    if since is not None:
        base = merge_base(repo, since)
        paths = git_paths(repo, "diff", "--name-only", "--no-renames", "--relative", base, "--")
        paths += git_paths(repo, "ls-files", "--others", "--exclude-standard")
    rows = view.db.execute(
        f"""
        WITH changed AS (SELECT value FROM json_each(:paths))
        SELECT item.id, item.body, target, cause, reason, now_target
        FROM atom_evidence AS cited CROSS JOIN knowledge_items AS item ON item.id = cited.item_id
        WHERE cause IS NOT NULL AND {view.in_scope("item")} AND (
            :paths IS NULL OR cited.path IN changed OR now_path IN changed OR item.path IN changed
            OR EXISTS (SELECT 1 FROM changed WHERE instr(value, cited.path || '/') = 1)
        )
        ORDER BY target, item.id, ordinal
        """,
        {"paths": None if paths is None else as_json([p for p in paths if p.isprintable()])},
    )
    found = [Drift(*row) for row in rows]
    if view.is_team:
        return found
    # What an atom cites is for the team.
    vague = {Drift(d.id, d.text, "", d.cause, "What it cites has changed.", None) for d in found}
    return sorted(vague, key=lambda each: (each.id, each.cause))


def recheck_lost(repo: Repository, db: apsw.Connection) -> None:
    """Search the whole checkout again for what is gone, whatever the stamps say."""
    if db.execute("SELECT 1 FROM atom_evidence WHERE cause = 'gone' LIMIT 1").get:
        db.execute("UPDATE atom_evidence SET is_due = 1 WHERE cause = 'gone'")
        recheck(repo, db, (), None)


def recheck(
    repo: Repository, db: apsw.Connection, touched: Collection[str], deadline: float | None
) -> bool:
    """Examine the evidence that is new or in `touched` paths. Say whether all of it was."""
    started, checkout, touched = time.time_ns(), Checkout(repo), set(touched)
    watched = {path for (path,) in db.execute("SELECT path FROM evidence_paths")}
    citations = _citations(db, touched)
    findings: list[Finding | None] = []
    for each in citations:
        is_late = deadline is not None and time.monotonic() > deadline
        findings.append(None if is_late else _examine(checkout, each, touched, watched))
    try:
        if deadline is not None:
            db.set_busy_timeout(max(0, int((deadline - time.monotonic()) * 1000)))
        with transaction(db):
            _store(db, citations, findings)
            _watch(db, checkout, touched, started)
    except apsw.BusyError:
        return False
    finally:
        db.set_busy_timeout(BUSY_MS)
    return None not in findings


def _citations(db: apsw.Connection, touched: Collection[str]) -> list[_Citation]:
    rows: list[Any] = db.execute(
        f"""
        WITH touched AS (SELECT value FROM json_each(:touched))
        SELECT item_id, ordinal, seen_json, is_due, cause, now_path, kind, target, relation
        FROM atom_evidence CROSS JOIN atoms USING (item_id)
        WHERE path IS NOT NULL AND ended_at = '{NEVER}'
          AND (is_due OR cause = 'gone' OR path IN touched OR now_path IN touched)
        ORDER BY cause IS 'gone', path, item_id, ordinal
        """,
        {"touched": as_json(list(touched))},
    ).fetchall()
    return [
        _Citation(
            item_id, ordinal, seen, bool(is_due), cause, now_path,
            Evidence(kind, target, relation, msgspec.json.decode(seen or "null", type=Seen | None)),
        )
        for item_id, ordinal, seen, is_due, cause, now_path, kind, target, relation in rows
    ]  # fmt: skip


def _examine(
    checkout: Checkout, cited: _Citation, touched: Collection[str], watched: Collection[str]
) -> Finding:
    last = [cited.now_path] if cited.now_path else []
    if cited.cause == "gone" and not cited.is_due:
        # It was nowhere, so it can only have come back in a file that is new or was touched.
        fresh = [path for path in checkout.files if path in touched or path not in watched]
        return examine(checkout, cited.evidence, sorted({*last, *fresh}))
    if last and (finding := examine(checkout, cited.evidence, last)).cause != "gone":
        return finding
    return examine(checkout, cited.evidence)


def _store(
    db: apsw.Connection, citations: Sequence[_Citation], findings: Sequence[Finding | None]
) -> None:
    # Another process may have confirmed the atom meanwhile.
    unchanged = "item_id = ? AND ordinal = ? AND target = ? AND seen_json IS ?"
    for cited, found in zip(citations, findings, strict=True):
        key = (cited.item_id, cited.ordinal, cited.evidence.target, cited.seen_json)
        if found is None:
            db.execute(f"UPDATE atom_evidence SET is_due = 1 WHERE {unchanged}", key)
            continue
        now = (found.now.target, found.now.path, found.now.symbol) if found.now else (None,) * 3
        db.execute(
            "UPDATE atom_evidence SET is_due = 0, cause = ?, reason = ?,"
            f" now_target = ?, now_path = ?, now_symbol = ? WHERE {unchanged}",
            (found.cause, found.reason, *now, *key),
        )


def _watch(db: apsw.Connection, checkout: Checkout, touched: set[str], started: int) -> None:
    """Stamp the paths whose change could change a finding, and forget the others."""
    rows: list[Any] = db.execute(
        f"""
        SELECT DISTINCT path, now_path, cause IS 'gone' AND seen_json IS NOT NULL
        FROM atom_evidence CROSS JOIN atoms USING (item_id)
        WHERE path IS NOT NULL AND ended_at = '{NEVER}'
        """
    ).fetchall()
    wanted = {path for row in rows for path in row[:2] if path}
    # What is gone may turn up in any file of its kind, or in a new one, which stamps its folder.
    if lost := {path for path, _, is_lost in rows if is_lost}:
        for path in checkout.files:
            if any(is_kin(each, path) for each in lost):
                wanted.add(path)
            while path := posixpath.dirname(path):
                wanted.add(path)
        wanted.add(".")
    watched = {path for (path,) in db.execute("SELECT path FROM evidence_paths")}
    db.executemany("DELETE FROM evidence_paths WHERE path = ?", [(p,) for p in watched - wanted])
    db.executemany(
        "INSERT OR REPLACE INTO evidence_paths VALUES (?, ?)",
        [(p, stamp(checkout.repo.root / p, started)) for p in wanted - (watched - touched)],
    )
