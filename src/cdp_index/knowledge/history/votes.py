"""Which files were changed by the commits that resemble a text, and by the latest ones."""

from collections.abc import Container, Mapping

import msgspec

from cdp_index.store.index.view import View

# A commit that changes more is a sweep, and says nothing of any one file.
_MOST_FILES = 30
# So many times the commits wanted are read, as some turn out to be bots' or out of view.
_SPARE = 5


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
        scored = """
            WITH matched AS MATERIALIZED (
                SELECT commits_fts.rowid AS item_num,
                    -bm25(commits_fts, 2.0, 1.0, 0.0, 0.5) * word.value AS score
                FROM json_each(:weights) AS word CROSS JOIN commits_fts
                WHERE commits_fts MATCH word.key
            )
            SELECT item_num, sum(score) AS score FROM matched GROUP BY item_num
        """
        return self._best(scored, count, weights=msgspec.json.encode(weights).decode())

    def latest(self, count: int) -> list[Change]:
        """Return the newest commits."""
        newest = """
            SELECT item_num, 1.0 AS score FROM commits WHERE file_count BETWEEN 1 AND :most_files
            ORDER BY at DESC, hash LIMIT :count * :spare
        """
        return self._best(newest, count)

    def _best(self, scored: str, count: int, **params: str) -> list[Change]:
        """Read the best commits of the query `scored`, and of equals the newest."""
        rows = self._view.db.execute(
            f"""
            WITH likely AS MATERIALIZED (
                SELECT item_num, hash, at, score, file_count
                FROM ({scored}) CROSS JOIN commits USING (item_num)
                WHERE score > 0 AND file_count BETWEEN 1 AND :most_files
                ORDER BY score DESC, at DESC, hash LIMIT :count * :spare
            ), chosen AS MATERIALIZED (
                SELECT likely.*, item.title
                FROM likely CROSS JOIN knowledge_items AS item ON item.num = likely.item_num
                WHERE item.type IS NOT 'bot' AND {self._view.in_scope("item")}
                ORDER BY score DESC, at DESC, hash LIMIT :count
            )
            SELECT hash, title, score, file_count,
                (SELECT json_group_array(path) FROM commit_paths WHERE item_num = chosen.item_num)
            FROM chosen ORDER BY score DESC, at DESC, hash
            """,
            {**params, "most_files": _MOST_FILES, "count": count, "spare": _SPARE},
        )
        return [
            Change(hash_, subject or "", score, files, self._today(msgspec.json.decode(paths)))
            for hash_, subject, score, files, paths in rows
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
