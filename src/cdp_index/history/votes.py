"""Which files were changed by the commits that resemble a text, and by the latest ones."""

from collections.abc import Container, Iterable, Mapping
from typing import Any

import msgspec

from cdp_index.index.view import View

# A commit that changes more is a sweep, and says nothing of any one file.
_MOST_FILES = 30
_IS_TELLING = f"commits.file_count BETWEEN 1 AND {_MOST_FILES} AND item.type IS NOT 'bot'"
_PATHS = "(SELECT json_group_array(path) FROM commit_paths WHERE item_num = chosen.num)"


class Change(msgspec.Struct, frozen=True):
    """A commit, with the paths that its files have today."""

    hash: str
    subject: str
    score: float
    file_count: int
    paths: tuple[str, ...]


class Changes:
    """Reads commits for the sake of the files in `present`, past their renames."""

    def __init__(self, view: View, present: Container[str]) -> None:
        self._view, self._present = view, present
        self._renamed: dict[str, str] = dict(
            view.db.execute(
                f"""
                SELECT old_path, commit_paths.path FROM commit_paths
                CROSS JOIN commits USING (item_num)
                CROSS JOIN knowledge_items AS item ON item.num = commits.item_num
                WHERE old_path IS NOT NULL AND {view.in_scope("item")}
                ORDER BY commits.at, commits.hash, commit_paths.path
                """
            )
        )

    def similar(self, weights: Mapping[str, float], count: int) -> list[Change]:
        """Return the commits whose messages best match some weighted FTS5 expressions."""
        rows = self._view.db.execute(
            f"""
            WITH matched AS MATERIALIZED (
                SELECT commits_fts.rowid AS num,
                    -bm25(commits_fts, 2.0, 1.0, 0.0, 0.5) * word.value AS score
                FROM json_each(:weights) AS word CROSS JOIN commits_fts
                WHERE commits_fts MATCH word.key
            ), chosen AS MATERIALIZED (
                SELECT num, commits.hash, item.title, score, commits.file_count
                FROM (SELECT num, sum(score) AS score FROM matched GROUP BY num) AS scored
                CROSS JOIN commits ON commits.item_num = scored.num
                CROSS JOIN knowledge_items AS item USING (num)
                WHERE score > 0 AND {_IS_TELLING} AND {self._view.in_scope("item")}
                ORDER BY score DESC, commits.at DESC, commits.hash LIMIT :count
            )
            SELECT hash, title, score, file_count, {_PATHS} FROM chosen
            """,
            {"weights": msgspec.json.encode(weights).decode(), "count": count},
        )
        return self._changes(rows)

    def latest(self, count: int) -> list[Change]:
        """Return the newest commits."""
        rows = self._view.db.execute(
            f"""
            WITH chosen AS MATERIALIZED (
                SELECT item.num, commits.hash, item.title, commits.file_count
                FROM commits CROSS JOIN knowledge_items AS item ON item.num = commits.item_num
                WHERE {_IS_TELLING} AND {self._view.in_scope("item")}
                ORDER BY commits.at DESC, commits.hash LIMIT :count
            )
            SELECT hash, title, 1.0, file_count, {_PATHS} FROM chosen
            """,
            {"count": count},
        )
        return self._changes(rows)

    def _changes(self, rows: Iterable[Any]) -> list[Change]:
        return [
            Change(hash_, subject or "", score, count, self._today(msgspec.json.decode(paths)))
            for hash_, subject, score, count, paths in rows
        ]

    def _today(self, paths: list[str]) -> tuple[str, ...]:
        found = set()
        for path in paths:
            seen = set()
            while path not in self._present and path in self._renamed and path not in seen:
                seen.add(path)
                path = self._renamed[path]
            found.add(path)
        return tuple(sorted(path for path in found if path in self._present))
