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
from cdp_index.knowledge.memory.events import Evidence, Named, Seen
from cdp_index.knowledge.memory.freshness import ANY_FILE, newest_code
from cdp_index.knowledge.memory.named import examine_names, is_searched, lacking, store_standings
from cdp_index.knowledge.memory.sighting import Cause, Finding, examine
from cdp_index.store.index.database import BUSY_MS, transaction
from cdp_index.store.index.items import as_json
from cdp_index.store.index.stamps import stamp
from cdp_index.store.index.view import View
from cdp_index.store.records.audiences import LEVELS
from cdp_index.store.repo.git import GitError, git_paths
from cdp_index.store.repo.projects import Projects
from cdp_index.store.repo.root import Repository


class Drift(msgspec.Struct, frozen=True):
    """What became of something that the atom `id` cites or names.

    `now` is where its `evidence` is, if that has moved. `commit` made the change, unless it is
    uncommitted or was not found, and `lines` are from its diff.
    """

    id: str
    text: str
    evidence: str
    cause: Cause
    reason: str
    now: str | None
    commit: str | None = None
    subject: str | None = None
    lines: tuple[str, ...] = ()


class _Citation(NamedTuple):
    item_id: str
    ordinal: int
    seen_json: str | None
    is_due: bool
    cause: Cause | None
    now_path: str | None
    evidence: Evidence


def list_drift(
    view: View, repo: Repository, since: str | None, projects: Projects | None = None
) -> list[Drift]:
    """Return the drift of active atoms. With `since`, only in files changed since leaving it.

    Given the `projects`, whose levels say who may read a file, each row has its commit and lines.
    """
    paths = None
    if since is not None:
        base = merge_base(repo, since)
        paths = git_paths(repo, "diff", "--name-only", "--no-renames", "--relative", base, "--")
        paths += git_paths(repo, "ls-files", "--others", "--exclude-standard")
    rows: list[Any] = view.db.execute(
        f"""
        WITH changed AS (SELECT value FROM json_each(:paths))
        SELECT item.id, item.body, target, cause, reason, now_target, cited.kind, seen_json,
               cited.path, item.path IN changed
        FROM (
            SELECT item_id, ordinal, kind, target, cause, reason, now_target, seen_json, path,
                   now_path
            FROM atom_evidence WHERE cause IS NOT NULL
            UNION ALL
            SELECT item_id, ordinal, NULL, name, 'named', reason, NULL, named_json, path, NULL
            FROM atom_names WHERE reason IS NOT NULL
        ) AS cited CROSS JOIN knowledge_items AS item ON item.id = cited.item_id
        WHERE {view.in_scope("item")} AND (
            :paths IS NULL OR cited.path IN changed OR now_path IN changed OR item.path IN changed
            OR EXISTS (SELECT 1 FROM changed WHERE instr(value, cited.path || '/') = 1)
            OR cited.kind IS NULL
        )
        ORDER BY target, item.id, ordinal
        """,
        {"paths": None if paths is None else as_json([p for p in paths if p.isprintable()])},
    ).fetchall()
    if since is not None:
        rows = [r for r in rows if r[6] or r[9] or _was_in(repo, base, paths or [], r[7])]
    if not view.is_team:
        # What an atom cites is for the team.
        vague = {Drift(r[0], r[1], "", r[3], "What it cites has changed.", None) for r in rows}
        return sorted(vague, key=lambda each: (each.id, each.cause))
    # Code and commits leave the machine only as `share` allows, so they are told to no one else.
    if projects is None or not rows or view.is_outward:
        return [Drift(*row[:6]) for row in rows]
    return _explained(view, repo, projects, rows)


def _was_in(repo: Repository, base: str, paths: Sequence[str], named_json: str) -> bool:
    """Say whether one of `paths` bore a name out at the commit `base`."""
    from cdp_index.knowledge.memory.culprits import Version

    named = msgspec.json.decode(named_json, type=Named)
    if named.is_path:
        return named.text in paths
    try:
        listed = git_paths(repo, "grep", "-lF", "--no-textconv", "-e", named.text, base, "--")
    except GitError:
        return False
    having = filter(is_searched, {each.partition(":")[2] for each in listed} & set(paths))
    return any(not lacking(Version(repo, base, path), named, path) for path in having)


def _explained(
    view: View, repo: Repository, projects: Projects, rows: Sequence[Any]
) -> list[Drift]:
    from cdp_index.knowledge.memory.culprits import Past

    def may_show(path: str) -> bool:
        level = projects.at(path).settings.visibility
        return LEVELS.index(level) <= LEVELS.index(view.audience)

    past, found = Past(repo, may_show), []
    for atom_id, text, target, cause, reason, now, kind, seen_json, path, _ in rows:
        if kind:
            seen = msgspec.json.decode(seen_json or "null", type=Seen | None)
            cited = Evidence(kind, target, seen=seen)
            culprit = past.of_evidence(cited, cause, Evidence(kind, now) if now else None)
        else:
            culprit = past.of_name(msgspec.json.decode(seen_json, type=Named), path)
        found.append(Drift(atom_id, text, target, cause, reason, now, *culprit))
    return found


def recheck_lost(repo: Repository, db: apsw.Connection) -> None:
    """Search the whole checkout again for what is gone, whatever the stamps say."""
    is_due = False
    for table, lost in (("atom_evidence", "cause = 'gone'"), ("atom_names", "reason IS NOT NULL")):
        if db.execute(f"SELECT 1 FROM {table} WHERE {lost} LIMIT 1").get:
            db.execute(f"UPDATE {table} SET is_due = 1 WHERE {lost}")
            is_due = True
    if is_due:
        recheck(repo, db, (), None)


def recheck(
    repo: Repository, db: apsw.Connection, touched: Collection[str], deadline: float | None
) -> bool:
    """Examine the evidence that is new or in `touched` paths. Say whether all of it was."""
    started, checkout, touched = time.time_ns(), Checkout(repo), set(touched)
    watched = {path for (path,) in db.execute("SELECT path FROM evidence_paths")}
    citations = _citations(db, touched)

    def is_late() -> bool:
        return deadline is not None and time.monotonic() > deadline

    findings = [None if is_late() else _examine(checkout, e, touched, watched) for e in citations]
    mark, standings = newest_code(db), examine_names(db, checkout, touched, is_late)
    try:
        if deadline is not None:
            db.set_busy_timeout(max(0, int((deadline - time.monotonic()) * 1000)))
        with transaction(db):
            _store(db, citations, findings)
            store_standings(db, standings)
            if touched or citations or any(not e or e.reason for e in standings.values()):
                _watch(db, checkout, touched, started, mark)
            else:
                # After a write, the work must not grow with the store.
                new = {each.path for each in standings.values() if each and each.path}
                _stamp(db, repo, new - watched, started)
    except apsw.BusyError:
        return False
    finally:
        db.set_busy_timeout(BUSY_MS)
    return None not in findings and None not in standings.values()


def _citations(db: apsw.Connection, touched: Collection[str]) -> list[_Citation]:
    if not touched and not db.execute("SELECT 1 FROM atom_evidence WHERE is_due LIMIT 1").get:
        return []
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


def _watch(
    db: apsw.Connection, checkout: Checkout, touched: set[str], started: int, mark: int
) -> None:
    """Stamp the paths whose change could change a finding, and forget the others."""
    rows: list[Any] = db.execute(
        f"""
        SELECT DISTINCT path, now_path, cause IS 'gone' AND seen_json IS NOT NULL
        FROM atom_evidence CROSS JOIN atoms USING (item_id)
        WHERE path IS NOT NULL AND ended_at = '{NEVER}'
        """
    ).fetchall()
    wanted = {path for row in rows for path in row[:2] if path}
    wanted |= {path for (path,) in db.execute("SELECT path FROM atom_names") if path}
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
    _stamp(db, checkout.repo, wanted - (watched - touched), started)
    if db.execute("SELECT 1 FROM atom_names WHERE reason IS NOT NULL LIMIT 1").get:
        db.execute("INSERT INTO evidence_paths VALUES (?, ?)", (ANY_FILE, mark))


def _stamp(db: apsw.Connection, repo: Repository, paths: set[str], started: int) -> None:
    db.executemany(
        "INSERT OR REPLACE INTO evidence_paths VALUES (?, ?)",
        [(path, stamp(repo.root / path, started)) for path in paths],
    )
