"""What the graph reads of the code index. Every command loads this, so it imports no parser."""

from collections.abc import Callable, Collection, Iterator, Sequence

import apsw

from cdp_index.store.index.items import as_json
from cdp_index.store.index.stamps import moved
from cdp_index.store.repo.root import Repository

# Each is told, in the same transaction, of the paths whose imports may have changed.
AFTER_INDEXING: list[Callable[[apsw.Connection, Collection[str]], None]] = []


def announce(db: apsw.Connection, paths: Collection[str]) -> None:
    """Tell those who follow the code index that these files changed or went."""
    for follow in AFTER_INDEXING:
        follow(db, paths)


def any_source_moved(repo: Repository, db: apsw.Connection) -> bool:
    """Say whether a source file has changed or gone since it was parsed."""
    return bool(moved(repo.root, db.execute("SELECT path, stamp FROM code_files")))


def parsed_files(
    db: apsw.Connection, paths: Sequence[str]
) -> Iterator[tuple[str, str, list[tuple[str, int]]]]:
    """Yield each parsed file among `paths`, its project, and its imports' targets and lines."""
    rows = db.execute(
        """
        SELECT num, path, (
            SELECT id FROM projects
            WHERE path = '' OR substr(code_files.path, 1, length(path) + 1) = path || '/'
            ORDER BY length(path) DESC LIMIT 1
        )
        FROM code_files WHERE path IN (SELECT value FROM json_each(:paths)) AND skipped IS NULL
        ORDER BY path
        """,
        {"paths": as_json(paths)},
    )
    for num, path, project in rows:
        imported = db.execute(
            "SELECT target, line FROM code_imports"
            " WHERE file_num = :num AND target IS NOT NULL ORDER BY ordinal",
            {"num": num},
        )
        yield path, project, list(imported)
