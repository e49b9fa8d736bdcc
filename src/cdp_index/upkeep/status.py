"""`status`: what the knowledge base holds, and what needs attention."""

from collections import Counter

import apsw
import msgspec

from cdp_index.knowledge.memory.atoms import count_drifted
from cdp_index.knowledge.memory.branch import uncommitted
from cdp_index.knowledge.memory.disputes import open_disputes
from cdp_index.store.index.access import Access
from cdp_index.store.index.kinds import kinds_sql
from cdp_index.store.index.loader import Problem
from cdp_index.store.index.runs import SourceStatus, source_states
from cdp_index.store.index.view import View
from cdp_index.store.records.audiences import readable_by
from cdp_index.store.repo.root import Repository
from cdp_index.store.repo.trust import Request, Trust
from cdp_index.store.vectors.facade import VectorHealth, Vectors
from cdp_index.upkeep.metrics import Timing, timings
from cdp_index.upkeep.passed_over import PassedOver, passed_over


class ProjectStatus(msgspec.Struct, frozen=True):
    """A project, its folder from the repository root, and how many items it has."""

    slug: str
    title: str
    status: str
    path: str
    items: int


class Status(msgspec.Struct, frozen=True, kw_only=True):
    """The state of a knowledge base. `items` counts, by kind, what the audience may read here."""

    root: str
    index_path: str
    local_dir: str
    project: str
    projects: list[ProjectStatus]
    items: dict[str, int]
    # Atoms among `items` that are only in history.
    ended: int
    conflicts: int
    # Atoms that need review because of what they cite.
    drift: int
    # Shared events that no commit holds yet.
    uncommitted: int
    sources: list[SourceStatus]
    embedding: VectorHealth
    transactions: Timing | None = None
    lock_waits: Timing | None = None
    problems: list[Problem]
    # Empty for the public audience, and for a reader on another machine.
    passed_over: list[PassedOver] = []
    untrusted: list[Request]
    stale: bool


def status(access: Access, vectors: Vectors, trust: Trust) -> Status:
    """Catch up, and describe the knowledge base as `access` sees it."""
    index = access.index
    untrusted = trust.pending()

    def describe(view: View) -> Status:
        projects = index.projects(view.db)
        by_kind: Counter[str] = Counter()
        by_project: Counter[str] = Counter()
        ended = 0
        statements = kinds_sql(lambda kind: kind.is_statement)
        for project, kind, count, inactive in view.db.execute(
            f"""
            SELECT project_id, kind, count(*),
                count(*) FILTER (WHERE kind IN {statements} AND status != 'active')
            FROM knowledge_items AS item
            WHERE {view.visible("item")} GROUP BY project_id, kind ORDER BY kind
            """
        ):
            by_project[project] += count
            if view.projects is None or project in view.projects:
                by_kind[kind] += count
                ended += inactive
        index.new_problems()
        sees_files = view.is_team and not view.is_outward
        current, known = access.current(projects), view.known_projects(projects)
        return Status(
            root=str(index.repo.root),
            index_path=str(index.store.path),
            local_dir=str(index.repo.local_dir),
            project=current.slug,
            projects=[
                ProjectStatus(p.slug, p.title, p.settings.status, p.path, by_project[p.slug])
                for p in projects.all
                if p is current or p in known
            ],
            items=dict(by_kind),
            ended=ended,
            conflicts=len(open_disputes(view)),
            drift=count_drifted(view),
            uncommitted=uncommitted(view, index.repo),
            sources=source_states(view) if view.is_team else [],
            embedding=vectors.health(view.db, view.audience),
            problems=_readable_problems(view, index.repo),
            passed_over=passed_over(index, view.db) if sees_files else [],
            untrusted=untrusted if view.is_team else [],
            stale=view.stale,
        )

    found = access.read(describe)
    # Only now are this read's own timings in the log.
    transactions, lock_waits = timings(index.store)
    return msgspec.structs.replace(found, transactions=transactions, lock_waits=lock_waits)


def _readable_problems(view: View, repo: Repository) -> list[Problem]:
    """A problem may quote any part of its file, so it is only for those who may read all of it."""
    problems = stored_problems(view.db) if view.is_team else []
    if not problems:
        return []
    rows = view.db.execute(
        f"""
        SELECT DISTINCT path FROM knowledge_items AS item
        WHERE path IN (SELECT path FROM problems) AND NOT ({view.row_visible("item")})
        """
    )
    hidden = {path for (path,) in rows}
    private = () if "private" in readable_by(view.audience) else f"{repo.key_of(repo.private_dir)}/"
    return [p for p in problems if p.path not in hidden and not p.path.startswith(private)]


def stored_problems(db: apsw.Connection) -> list[Problem]:
    """Return everything that is wrong with the files, in file order."""
    rows = db.execute(
        "SELECT path, line, severity, code, message, hint FROM problems"
        " ORDER BY path, line, message"
    )
    return [
        Problem(path=path, line=line, severity=severity, code=code, message=message, hint=hint)
        for path, line, severity, code, message, hint in rows
    ]
