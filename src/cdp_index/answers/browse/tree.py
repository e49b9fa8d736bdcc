"""The indexed files as a tree, opened along one path."""

from collections.abc import Sequence

import msgspec

from cdp_index.store.index.items import as_json
from cdp_index.store.index.kinds import all_of
from cdp_index.store.index.view import View

_SHOWN = 200


class Entry(msgspec.Struct, frozen=True):
    """A file or a folder. Only a folder on the path has a `branch`."""

    name: str
    path: str
    is_folder: bool
    is_current: bool
    branch: "Branch | None"


class Branch(msgspec.Struct, frozen=True):
    """What a folder holds, folders first. Of a long list, only the part around the path."""

    path: str
    entries: list[Entry]
    omitted: int


def branch(view: View, current: str, folder: str = "") -> Branch:
    """Return the entries of `folder`, with those that lead to `current` opened."""
    prefix = f"{folder}/" if folder else ""
    # '0' follows '/'.
    rows = view.db.execute(
        f"""
        SELECT DISTINCT instr(rest, '/') > 0 AS is_folder,
            substr(rest, 1, instr(rest || '/', '/') - 1) AS name
        FROM (
            SELECT substr(path, length(:prefix) + 1) AS rest FROM knowledge_items AS item
            WHERE {all_of("item", lambda kind: kind.is_file)}
              AND path >= :prefix AND path < :end AND {view.visible("item")}
        ) ORDER BY is_folder DESC, name COLLATE NOCASE, name
        """,
        {"prefix": prefix, "end": f"{folder}0" if folder else "\U0010ffff"},
    )
    found = [(name, prefix + name, bool(is_folder)) for is_folder, name in rows]
    at = next((n for n, each in enumerate(found) if f"{current}/".startswith(f"{each[1]}/")), -1)
    start = max(min(at - _SHOWN // 2, len(found) - _SHOWN), 0)
    entries = []
    for n, (name, path, is_folder) in enumerate(found[start : start + _SHOWN], start):
        below = branch(view, current, path) if is_folder and n == at else None
        entries.append(Entry(name, path, is_folder, path == current, below))
    return Branch(folder, entries, len(found) - len(entries))


def among_files(view: View, paths: Sequence[str]) -> set[str]:
    """Return those of `paths` that the reader can open."""
    rows = view.db.execute(
        f"""
        SELECT path FROM knowledge_items AS item
        WHERE path IN (SELECT value FROM json_each(:paths))
          AND {all_of("item", lambda kind: kind.is_file)} AND {view.visible("item")}
        """,
        {"paths": as_json(paths)},
    )
    return {path for (path,) in rows}
