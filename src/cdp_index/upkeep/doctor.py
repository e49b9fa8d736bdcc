"""`doctor`: checks of everything that can go wrong outside the user's files, and their repair."""

import os
from collections.abc import Iterator

import apsw
import msgspec

from cdp_index.agents.hosts.verify import try_hosts
from cdp_index.agents.work.failures import clear_failures, read_failures
from cdp_index.errors import CdpIndexError
from cdp_index.knowledge.feedback.records import TRIAGE_STREAM
from cdp_index.knowledge.memory.freshness import refresh_evidence
from cdp_index.sharing.generated import remove_holding
from cdp_index.store.index.access import Access
from cdp_index.store.index.database import DAMAGE, is_damage
from cdp_index.store.index.events import forgotten_ids
from cdp_index.store.index.fresh import WRITE_WAIT_SECONDS, Index
from cdp_index.store.index.home import left_behind
from cdp_index.store.index.items import check_words
from cdp_index.store.index.writer import Writer
from cdp_index.store.repo.root import Repository
from cdp_index.store.repo.sparse import sparse_notice
from cdp_index.store.repo.trust import Trust
from cdp_index.store.vectors.facade import Vectors
from cdp_index.upkeep.forget.atom_records import embedded_texts, lines_about
from cdp_index.upkeep.forget.response_records import erase_originals
from cdp_index.upkeep.forget.resurrected import (
    conflicted,
    repair,
    resurrected,
    resurrected_lines,
    settle,
)
from cdp_index.upkeep.forget.scrub import scrub, still_held
from cdp_index.upkeep.forget.tombstones import unkept
from cdp_index.upkeep.lost import check_lost
from cdp_index.upkeep.passed_over import passed_over
from cdp_index.upkeep.status import stored_problems
from cdp_index.upkeep.stray_folders import check_folders

_FIX = "Run `cdp-index doctor --fix`."


class Finding(msgspec.Struct, frozen=True):
    """One check's result. A finding that is `ok` may still carry a hint."""

    check: str
    ok: bool
    message: str
    hint: str = ""
    fixed: bool = False


class Diagnosis(msgspec.Struct, frozen=True):
    """Every finding, and whether all are well."""

    findings: list[Finding]
    ok: bool


def doctor(
    index: Index,
    vectors: Vectors,
    trust: Trust,
    keys: list[str],
    *,
    fix: bool,
    recover: bool,
    discard: bool,
) -> Diagnosis:
    """Check the knowledge base, and with `fix` repair what can be repaired."""
    findings = [_check_index(index, fix)]
    if findings[0].ok:
        # These go first: a tombstone that they bring back or move must be seen.
        findings += [Finding(*each) for each in check_lost(index, recover=recover, discard=discard)]
        findings += [Finding(*each) for each in check_folders(index, fix)]
        findings.append(_check_records(index, vectors, fix))
        findings += index.use(
            lambda db: [_check_files(index, db), *_check_vectors(db, vectors, fix)]
        )
        findings += [_check_permissions(index, fix), _check_trust(trust)]
    findings += _check_whereabouts(index.repo)
    findings += [Finding(*trial) for trial in try_hosts(index.repo, keys, fix=fix)]
    findings += _check_hook_log(index, fix)
    index.new_problems()
    return Diagnosis(findings, all(finding.ok for finding in findings))


def _check_whereabouts(repo: Repository) -> Iterator[Finding]:
    """Look for records that exist, but not where this checkout reads them."""
    if notice := sparse_notice(repo):
        cause, _, remedy = notice.partition(". ")
        yield Finding("checkout", False, f"{cause}.", remedy)
    for folder in left_behind(repo):
        yield Finding(
            "local folder",
            True,
            f"{folder} holds private records or tasks of a folder that this one may replace.",
            f"If they belong here, move its contents into {repo.local_dir}.",
        )


def _crash_in_catching_up(index: Index, db: apsw.Connection) -> str | None:
    """Catch up, and describe a failure that only a rebuild could cure."""
    try:
        index.update(db, WRITE_WAIT_SECONDS)
        refresh_evidence(index.repo, db, None)
    except (CdpIndexError, OSError):
        raise
    except Exception as error:
        # `Index.use` mends a damaged file, and explains the failures of the disk and of locks.
        is_query = isinstance(error, apsw.SQLError | apsw.ConstraintError)
        if is_damage(error) or (isinstance(error, apsw.Error) and not is_query):
            raise
        return f"catching up failed with {type(error).__name__}: {str(error)[:200]}"
    return None


def _check_index(index: Index, fix: bool) -> Finding:
    def damage(db: apsw.Connection) -> str | None:
        if crash := _crash_in_catching_up(index, db):
            return crash
        try:
            if (report := db.execute("PRAGMA integrity_check(1)").get) != "ok":
                return str(report)
            if db.execute("PRAGMA foreign_key_check").fetchone():
                return "a row refers to one that is missing"
            return check_words(db)
        except DAMAGE as error:
            return str(error)

    try:
        found = index.use(damage)
        if found is None:
            return Finding("index", True, "The index is sound and up to date.")
        if not fix:
            return Finding("index", False, f"The index is damaged: {found}.", _FIX)
        index.reset()
        index.use(lambda db: index.update(db, WRITE_WAIT_SECONDS))
    except CdpIndexError as error:
        return Finding("index", False, error.message, error.hint)
    return Finding("index", True, f"The index was damaged ({found}) and is rebuilt.", fixed=True)


def _check_records(index: Index, vectors: Vectors, fix: bool) -> Finding:
    def mend(writer: Writer) -> Finding:
        db = writer.view.db
        ids = {line.subject for line in resurrected_lines(db)}
        responses = sorted(ids & forgotten_ids(db, TRIAGE_STREAM))
        texts = None if responses else embedded_texts(lines_about(db, ids))
        held = vectors.erase(db, texts) if ids else []
        held += erase_originals(writer, responses)[1] if responses else []
        remove_holding(writer.repo, ids)
        paths = repair(writer)
        if held := held + scrub(writer, paths, ids):
            return Finding("records", False, still_held(held[0]))
        message = f"Removed forgotten text or conflict markers from {', '.join(paths)}."
        return Finding("records", True, message, fixed=True)

    problems = index.use(resurrected)
    if fix and (problems or index.use(conflicted)):
        return Access(index=index, audience="restricted").write(mend)
    if fix and (pulled := index.use(unkept)):
        ids = {subject for _, subject in pulled}
        Access(index=index, audience="restricted").write(lambda writer: settle(writer, ids))
    if not problems:
        return Finding("records", True, "No forgotten text has come back.")
    first = problems[0]
    message = f"Lines of forgotten text: {len(problems)}. {first.path}:{first.line}: "
    return Finding("records", False, message + first.message, _FIX)


def _check_files(index: Index, db: apsw.Connection) -> Finding:
    problems = stored_problems(db)
    passed = ", ".join(f"{each.reason} {each.files:,}" for each in passed_over(index, db))
    passed = passed and f" Passed over: {passed}."
    if not problems:
        return Finding(
            "files", True, f"No file has a fault.{passed}" if passed else "Every file was read."
        )
    errors = [problem for problem in problems if problem.severity == "error"]
    first = (errors or problems)[0]
    place = f"{first.path}:{first.line}" if first.line else first.path
    return Finding(
        "files",
        not errors,
        f"Errors: {len(errors)}; warnings: {len(problems) - len(errors)}. {place}: {first.message}"
        + passed,
        f"{first.hint} `cdp-index status` lists them all.",
    )


def _check_vectors(db: apsw.Connection, vectors: Vectors, fix: bool) -> Iterator[Finding]:
    if reason := vectors.unavailable():
        yield Finding("model", True, reason, "Without a model, search is lexical.")
        return
    yield Finding("model", True, f"{vectors.embedder.name} is ready.")
    faults = vectors.reconcile(db, fix=fix)
    for fault in faults:
        yield Finding("vectors", fix, fault, "" if fix else _FIX, fixed=fix)
    if pending := vectors.pending(db):
        yield Finding(
            "vectors", True, f"Items waiting to be embedded: {pending}.", "Run `cdp-index build`."
        )
    elif not faults:
        yield Finding("vectors", True, "Every item is embedded.")


def _check_permissions(index: Index, fix: bool) -> Finding:
    folders = [folder for folder in (index.store.folder, index.repo.local_dir) if folder.exists()]
    # Windows has no permission bits; there the folders inherit the checkout's access list.
    shared = [folder for folder in folders if os.name != "nt" and folder.stat().st_mode & 0o077]
    if not shared:
        return Finding("permissions", True, "Only you can read the index and the local folder.")
    if fix:
        for folder in shared:
            folder.chmod(0o700)
    names = " and ".join(map(str, shared))
    return Finding("permissions", fix, f"Other users could read {names}.", "" if fix else _FIX, fix)


def _check_hook_log(index: Index, fix: bool) -> Iterator[Finding]:
    if failures := read_failures(index.repo.local_dir):
        last = failures[-1]
        hook = f"{last.host} {last.event}".strip()
        message = (
            f"Hooks that failed: {len(failures)}. The last was {hook}, at {last.at}: {last.message}"
        )
        if fix:
            clear_failures(index.repo.local_dir)
        hint = "" if fix else "Once the cause is gone, `cdp-index doctor --fix` clears the log."
        yield Finding("hooks", fix, message, hint, fixed=fix)


def _check_trust(trust: Trust) -> Finding:
    if pending := trust.pending():
        wants = "; ".join(request.description for request in pending)
        return Finding(
            "trust",
            False,
            f"This repository wants to {wants}.",
            "Review it with `cdp-index trust`.",
        )
    return Finding("trust", True, "Nothing is waiting for your approval.")
