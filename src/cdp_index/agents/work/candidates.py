"""Candidates for memory. Hooks propose them, and only an approval makes one an atom."""

import hashlib
from collections.abc import Sequence
from typing import Literal

import msgspec

from cdp_index.agents.work.journal import Journal
from cdp_index.errors import AmbiguousError, CdpIndexError, NotFoundError
from cdp_index.store.records.checks import check_record

Source = Literal["commit", "fix"]
_MOST_FILES = 5


class Candidate(msgspec.Struct, frozen=True):
    """A commit's stated reason, or a failure and its fix."""

    id: str
    branch: str
    source: Source
    text: str
    created_at: str
    evidence: tuple[str, ...] = ()


def propose(journal: Journal, source: Source, text: str, evidence: Sequence[str]) -> None:
    """Offer `text` once. Text that could not be remembered is not kept."""
    try:
        check_record({"text": text, "evidence": evidence}, tracked=True)
    except CdpIndexError:
        return
    journal.db.execute(
        """
        INSERT OR IGNORE INTO candidates (id, branch, source, text, evidence_json, created_at)
        VALUES (:id, :branch, :source, :text, :evidence, :now)
        """,
        {
            "id": hashlib.sha256(text.encode()).hexdigest()[:12],
            "branch": journal.branch,
            "source": source,
            "text": text,
            "evidence": msgspec.json.encode(evidence).decode(),
            "now": journal.now,
        },
    )


def propose_fix(journal: Journal, check: str, files: Sequence[str]) -> None:
    """Offer the files whose change made a failing check pass."""
    if 0 < len(files) <= _MOST_FILES:
        text = f"`{check}` failed, and passed after a change to {', '.join(files)}."
        propose(journal, "fix", text, files)


def waiting_candidates(journal: Journal) -> list[Candidate]:
    """Return the candidates of every branch, the newest first."""
    rows = journal.db.execute(
        """
        SELECT id, branch, source, text, created_at, evidence_json FROM candidates
        WHERE text IS NOT NULL ORDER BY created_at DESC, id
        """
    )
    return [
        Candidate(id_, branch, source, text, at, tuple(msgspec.json.decode(evidence)))
        for id_, branch, source, text, at, evidence in rows
    ]


def find_candidate(journal: Journal, id: str) -> Candidate:
    """Return a waiting candidate by its id or an unambiguous prefix."""
    prefix = id.strip().lower()
    found = [each for each in waiting_candidates(journal) if prefix and each.id.startswith(prefix)]
    if not found:
        raise NotFoundError(
            f"No candidate {id[:40]!a} is waiting.", "`cdp-index work candidates` lists them."
        )
    if len(found) > 1:
        raise AmbiguousError(f"{prefix!r} fits {len(found)} candidates.", "Give more of the id.")
    return found[0]


def settle(journal: Journal, candidate: Candidate) -> None:
    """Drop a candidate's text, and keep it from being offered again."""
    journal.db.execute(
        "UPDATE candidates SET text = NULL, evidence_json = '[]' WHERE id = :id",
        {"id": candidate.id},
    )
