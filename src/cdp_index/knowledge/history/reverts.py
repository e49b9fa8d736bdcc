"""Which commits are reverted, derived from what all the messages claim."""

from collections import Counter, defaultdict
from typing import Any

import apsw

from cdp_index.store.index.items import amend_item, as_json


def mark_reverts(db: apsw.Connection) -> None:
    """Bring each commit's `reverts`, `reverted_by`, status and details in line with the claims."""
    pairs = _pairs(db)
    reverts = dict(reversed(pairs))
    reverted_by = _standing(pairs)
    wanted = {each: (reverts.get(each), reverted_by.get(each)) for each in reverts | reverted_by}
    rows = db.execute(
        """
        SELECT hash, reverts, reverted_by FROM commits WHERE reverts IS NOT NULL
        UNION SELECT hash, reverts, reverted_by FROM commits WHERE reverted_by IS NOT NULL
        """
    )
    stored = {commit: (target, by) for commit, target, by in rows}
    for commit in sorted(wanted | stored):
        if wanted.get(commit) != stored.get(commit):
            _mark(db, commit, *wanted.get(commit, (None, None)))


def _pairs(db: apsw.Connection) -> list[tuple[str, str]]:
    """Return each revert with a commit that it undoes, oldest revert first."""
    claims: list[Any] = db.execute(
        """
        SELECT own.hash, own.at, claim.subject, (
            SELECT min(hash) FROM commits WHERE hash >= claim.hash AND hash < claim.hash || 'g'
        )
        FROM revert_claims AS claim CROSS JOIN commits AS own USING (item_num)
        ORDER BY own.at, own.hash, claim.ordinal
        """
    ).fetchall()
    titled = _titled(db, [subject for _, _, subject, target in claims if subject and not target])
    pairs = []
    for commit, at, subject, named in claims:
        earlier = (other for other, other_at in titled[subject] if other_at <= at)
        if target := named or next(earlier, None):
            pairs.append((commit, target))
    return pairs


def _titled(db: apsw.Connection, subjects: list[str]) -> dict[str, list[tuple[str, str]]]:
    """Return the commits with each subject, and their dates, newest first."""
    titled = defaultdict(list)
    if subjects:
        for title, commit, at in db.execute(
            """
            SELECT title, id, updated_at FROM knowledge_items
            WHERE project_id = 'root' AND kind = 'commit'
              AND title IN (SELECT value FROM json_each(:subjects))
            ORDER BY updated_at DESC, id
            """,
            {"subjects": as_json(subjects)},
        ):
            titled[title].append((commit, at))
    return titled


def _standing(pairs: list[tuple[str, str]]) -> dict[str, str]:
    """Return who reverted each commit. A revert that was itself reverted does not count."""
    targets = defaultdict(list)
    for commit, target in pairs:
        targets[commit].append(target)
    # A commit is settled once all of its reverts are.
    waiting = Counter(target for _, target in pairs)
    settled = [commit for commit in targets if not waiting[commit]]
    reverted_by: dict[str, str] = {}
    for commit in settled:
        for target in targets[commit]:
            if commit not in reverted_by:
                reverted_by.setdefault(target, commit)
            waiting[target] -= 1
            if not waiting[target]:
                settled.append(target)
    return reverted_by


def _mark(db: apsw.Connection, commit: str, reverts: str | None, reverted_by: str | None) -> None:
    fields = {"reverts": reverts, "reverted_by": reverted_by}
    db.execute(
        "UPDATE commits SET reverts = :reverts, reverted_by = :reverted_by WHERE hash = :hash",
        fields | {"hash": commit},
    )
    amend_item(db, commit, "reverted" if reverted_by else "active", fields)
