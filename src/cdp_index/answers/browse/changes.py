"""What changed last. A file's frontmatter says when it was written, not when it was edited."""

from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from cdp_index.answers.browse.listing import Listed, read_listed, recent
from cdp_index.store.index.kinds import all_of, kinds_where
from cdp_index.store.index.view import View
from cdp_index.store.repo.git import GitError, git_paths
from cdp_index.store.repo.root import Repository


def recently_changed(view: View, repo: Repository, limit: int) -> list[Listed]:
    """Return the documents and records that changed last, with edits not yet committed."""
    records = kinds_where(lambda kind: kind.is_statement or kind.is_response)
    found = [*_documents(view, repo, limit), *recent(view, records, None, limit, 0)]
    return sorted(found, key=lambda each: each.updated_at, reverse=True)[:limit]


def _documents(view: View, repo: Repository, limit: int) -> list[Listed]:
    """A checkout gives a file a new mtime, so one that is not edited goes by its last commit."""
    edited = _edited(repo)
    rows = view.db.execute(
        f"""
        SELECT num, path, at, updated_at
        FROM knowledge_items AS item LEFT JOIN path_dates USING (path)
        WHERE {all_of("item", lambda kind: kind.is_prose)} AND {view.in_scope("item")}
        ORDER BY path
        """
    )
    changed = {
        num: at if at and path not in edited else _modified(repo.root / path) or stated
        for num, path, at, stated in rows
    }
    nums = sorted(changed, key=changed.__getitem__, reverse=True)[:limit]
    listed = zip(nums, read_listed(view, nums), strict=True)
    return [replace(each, updated_at=changed[num]) for num, each in listed]


def _edited(repo: Repository) -> set[str]:
    try:
        lines = git_paths(repo, "status", "--porcelain", "--no-renames", "-uno")
    except GitError:
        return set()
    return {line[3:] for line in lines}


def _modified(file: Path) -> str | None:
    try:
        moment = datetime.fromtimestamp(file.stat().st_mtime, UTC)
    except OSError:
        return None
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
