"""The indexed commits that changed some paths, and what else they changed. Hooks load this."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec

from cdp_index.store.index.kinds import all_of
from cdp_index.store.index.view import View
from cdp_index.store.repo.sections import Visibility

# A larger commit is a sweep, and says little about any one of its files.
SMALL_COMMIT_FILES = 20
MAX_COMMITS = 5000
_RECENT_COMMITS = 20
# A path stands for itself and for everything under it.
_TOUCHED = """
    SELECT item_num, change FROM json_each(:paths) CROSS JOIN commit_paths AS changed
        ON changed.path = value
    UNION ALL
    SELECT item_num, change FROM json_each(:paths) CROSS JOIN commit_paths AS changed
        ON changed.path > value || '/' AND changed.path < value || '0'
    UNION ALL
    SELECT item_num, 'M' FROM json_each(:paths) CROSS JOIN commits WHERE value = '.'
"""
_COLUMNS = """
    item.id, item.type, coalesce(item.title, ''), coalesce(item.body, ''), item.status,
    item.visibility, item.occurred_at, commits.author, commits.file_count, commits.reverts,
    commits.reverted_by
"""


class Commit(NamedTuple):
    """An indexed commit. Its `type` is None unless it is a merge, a bot's or minor."""

    hash: str
    type: str | None
    subject: str
    message: str
    status: str
    visibility: Visibility
    at: str | None
    author: str | None
    file_count: int
    reverts: str | None
    reverted_by: str | None
    # Whether it added one of the files that were asked about.
    adds: bool = False


def commits_touching(view: View, paths: Sequence[str]) -> list[Commit]:
    """Return the newest commits that changed these files or folders, newest first."""
    rows = view.db.execute(
        f"""
        WITH touched AS ({_TOUCHED})
        SELECT {_COLUMNS}, max(touched.change = 'A') FROM touched
        CROSS JOIN commits USING (item_num)
        CROSS JOIN knowledge_items AS item ON item.num = commits.item_num
        WHERE {view.visible("item")}
        GROUP BY item.num ORDER BY commits.at DESC, item.id LIMIT :limit
        """,
        {"paths": _json(paths), "limit": MAX_COMMITS},
    )
    return [Commit(*row) for row in rows]


def commits_named(view: View, hashes: Collection[str]) -> list[Commit]:
    """Return those of these commits that are indexed, newest first."""
    rows = view.db.execute(
        f"""
        SELECT {_COLUMNS} FROM json_each(:hashes)
        CROSS JOIN knowledge_items AS item ON item.id = value
        CROSS JOIN commits ON commits.item_num = item.num
        WHERE {view.visible("item")} ORDER BY commits.at DESC, item.id
        """,
        {"hashes": _json(hashes)},
    )
    return [Commit(*row) for row in rows]


def has_commits(view: View) -> bool:
    """Say whether the reader may see any history."""
    query = f"""
        SELECT 1 FROM commits CROSS JOIN knowledge_items AS item ON item.num = item_num
        WHERE {view.visible("item")} LIMIT 1
    """
    return bool(view.db.execute(query).get)


def recent_reverts(view: View, path: str) -> list[str]:
    """Return the reverts that still stand among a file's latest commits, newest first."""
    rows = view.db.execute(
        f"""
        WITH recent AS (
            SELECT commits.* FROM commit_paths CROSS JOIN commits USING (item_num)
            WHERE path = :path ORDER BY at DESC, hash LIMIT :recent
        )
        SELECT item.id FROM recent CROSS JOIN knowledge_items AS item ON item.num = item_num
        WHERE reverts IS NOT NULL AND item.status != 'reverted' AND file_count <= :small
          AND {view.visible("item")}
          -- Reverting a revert brings the change back, and the file shows that.
          AND NOT EXISTS (
              SELECT 1 FROM recent AS undone
              WHERE undone.hash = recent.reverts AND undone.reverts IS NOT NULL
          )
        ORDER BY at DESC, hash
        """,
        {"path": path, "recent": _RECENT_COMMITS, "small": SMALL_COMMIT_FILES},
    )
    return [commit for (commit,) in rows]


def changed_with(view: View, hashes: Collection[str], least: int) -> list[tuple[str, int, int]]:
    """Return the indexed files that at least `least` of these commits changed.

    Each comes with how many of them did, and how many small commits did in all.
    """
    rows = view.db.execute(
        f"""
        WITH shared AS (
            SELECT changed.path, count(*) AS together FROM json_each(:hashes)
            CROSS JOIN knowledge_items AS item ON item.id = value
            CROSS JOIN commit_paths AS changed ON changed.item_num = item.num
            GROUP BY changed.path HAVING together >= :least
        )
        SELECT path, together, (
            SELECT count(*) FROM commit_paths AS changed CROSS JOIN commits USING (item_num)
            WHERE changed.path = shared.path AND file_count <= :small
        )
        FROM shared WHERE path IN (
            SELECT path FROM knowledge_items AS item
            WHERE {all_of("item", lambda kind: kind.is_file)} AND {view.visible("item")}
        )
        """,
        {"hashes": _json(hashes), "least": least, "small": SMALL_COMMIT_FILES},
    )
    return list(rows)


def count_small_commits(view: View) -> int:
    """Return how many commits changed a few files."""
    query = "SELECT count(*) FROM commits WHERE file_count BETWEEN 1 AND :small"
    return int(view.db.execute(query, {"small": SMALL_COMMIT_FILES}).get)


def _json(values: Collection[str]) -> str:
    return msgspec.json.encode(list(values)).decode()
