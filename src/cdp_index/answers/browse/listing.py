"""Items without a query: by time, or by folder."""

import msgspec

from cdp_index.answers.search.results import Filters
from cdp_index.answers.search.scope import ITEM_DATE, scope_of
from cdp_index.errors import UsageError
from cdp_index.store.index.items import as_json
from cdp_index.store.index.kinds import KINDS, all_of, kinds_sql
from cdp_index.store.index.view import View
from cdp_index.store.repo.sections import Visibility

MAX_LIMIT = 1000
# A checkout gives a file a new mtime, but one that is not edited is no newer than its last commit.
_CHANGED = """coalesce((
    SELECT min(at, item.updated_at) FROM path_dates
    WHERE path = item.path AND item.kind IN (SELECT value FROM json_each(:files))
), item.updated_at)"""


class Listed(msgspec.Struct, frozen=True):
    """An item in a list. `title` is the start of its text if it has no other."""

    id: str
    kind: str
    type: str | None
    project: str
    title: str
    path: str | None
    status: str
    visibility: Visibility
    occurred_at: str | None
    updated_at: str


class Folder(msgspec.Struct, frozen=True):
    """The folders in one, each with its count of files, and a page of its `total` own."""

    path: str
    folders: dict[str, int]
    documents: list[Listed]
    total: int


def recent(
    view: View, kinds: tuple[str, ...], type: str | None, limit: int, offset: int
) -> list[Listed]:
    """Return a page of items, the last changed first."""
    _check_page(limit, offset)
    rows = view.db.execute(
        f"""
        SELECT num FROM knowledge_items AS item
        WHERE kind IN (SELECT value FROM json_each(:kinds)) AND {view.in_scope("item")}
          AND (:type IS NULL OR type = :type)
        ORDER BY {_CHANGED} DESC, id LIMIT :limit OFFSET :offset
        """,
        {"kinds": as_json(kinds), "type": type, "limit": limit, "offset": offset} | _dating(),
    )
    return read_listed(view, [num for (num,) in rows])


def matching(view: View, filters: Filters, limit: int, offset: int) -> tuple[list[Listed], int]:
    """Return a page of the items that pass a search's filters, newest first, and their count."""
    _check_page(limit, offset)
    scope = scope_of(view, filters)
    passing = f"FROM knowledge_items AS item WHERE {scope.where}"
    rows = view.db.execute(
        f"SELECT num {passing} ORDER BY {ITEM_DATE} DESC, path, id LIMIT :limit OFFSET :offset",
        {**scope.params, "limit": limit, "offset": offset},
    )
    listed = read_listed(view, [num for (num,) in rows])
    return listed, view.db.execute(f"SELECT count(*) {passing}", scope.params).get


def decisions(view: View, since: str, until: str) -> list[Listed]:
    """Return the decisions made from `since` and before `until`, ended or not, oldest first."""
    rows = view.db.execute(
        f"""
        SELECT num FROM knowledge_items AS item
        WHERE type = 'decision' AND {all_of("item", lambda kind: kind.is_note)}
          AND {view.in_scope("item")}
          AND occurred_at >= :since AND occurred_at < :until
        ORDER BY occurred_at, id
        """,
        {"since": since, "until": until},
    )
    return read_listed(view, [num for (num,) in rows])


def folder(view: View, path: str, limit: int, offset: int) -> Folder:
    """Return what a folder holds, by name. The root's path is empty."""
    _check_page(limit, offset)
    path = path.strip("/")
    prefix = f"{path}/" if path else ""
    # '0' follows '/'.
    params = {"prefix": prefix, "end": f"{path}0" if path else "\U0010ffff"}
    below = f"""
        SELECT num, path, substr(path, length(:prefix) + 1) AS rest FROM knowledge_items AS item
        WHERE {all_of("item", lambda kind: kind.is_file)}
          AND path >= :prefix AND path < :end AND {view.in_scope("item")}
    """
    counts: dict[str, int] = dict(
        view.db.execute(
            f"SELECT substr(rest, 1, instr(rest, '/')), count(*) FROM ({below}) GROUP BY 1", params
        )
    )
    total = counts.pop("", 0)
    rows = view.db.execute(
        f"SELECT num FROM ({below}) WHERE NOT instr(rest, '/')"
        " ORDER BY path LIMIT :limit OFFSET :offset",
        {**params, "limit": max(min(limit, total - offset), 0), "offset": offset},
    )
    folders = {name[:-1]: count for name, count in counts.items()}
    return Folder(path, folders, read_listed(view, [num for (num,) in rows]), total)


def read_listed(view: View, nums: list[int]) -> list[Listed]:
    """Return these items, in this order."""
    rows = view.db.execute(
        f"""
        SELECT item.id, kind, item.type, project_id,
            coalesce(iif(kind IN {kinds_sql(lambda kind: kind.is_file or kind.is_commit)},
                title, NULL),
                nullif(substr(body, 1, 300), ''), title, item.id),
            item.path, status, visibility, occurred_at, {_CHANGED}
        FROM json_each(:nums) AS wanted CROSS JOIN knowledge_items AS item ON num = wanted.value
        ORDER BY wanted.key
        """,
        {"nums": msgspec.json.encode(nums).decode()} | _dating(),
    )
    return [Listed(*row) for row in rows]


def _dating() -> dict[str, str]:
    files = [kind.name for kind in KINDS.values() if kind.is_file]
    return {"files": as_json(files)}


def _check_page(limit: int, offset: int) -> None:
    if not (1 <= limit <= MAX_LIMIT and 0 <= offset <= 10**9):
        raise UsageError(
            f"There is no page of {limit} from {offset}.",
            f"Give a limit from 1 to {MAX_LIMIT:,}, and an offset from 0.",
        )
