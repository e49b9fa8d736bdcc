"""The values that each of a search's filters can take, for one reader."""

import msgspec

from cdp_index.store.index.kinds import all_of, kinds_sql
from cdp_index.store.index.view import View


class Choices(msgspec.Struct, frozen=True):
    """Only what some visible item has. `projects` gives each slug's folder."""

    types: list[str]
    # The most used first.
    tags: list[str]
    projects: dict[str, str]
    # The shallowest first.
    folders: list[str]


def choices(view: View) -> Choices:
    """Return what the reader can filter by."""
    seen = view.visible("item")
    types = view.db.execute(
        f"SELECT DISTINCT lower(type) FROM knowledge_items AS item WHERE type != '' AND {seen}"
    )
    tags = view.db.execute(
        f"""
        SELECT tag FROM item_tags JOIN knowledge_items AS item ON num = item_num
        WHERE {seen} AND kind IN {kinds_sql(lambda kind: view.reads_tags(kind.name))}
        GROUP BY tag ORDER BY count(*) DESC, tag
        """
    )
    projects = view.db.execute(
        f"""
        SELECT id, coalesce(path, '') FROM projects WHERE EXISTS (
            SELECT 1 FROM knowledge_items AS item WHERE project_id = projects.id AND {seen}
        ) ORDER BY id
        """
    )
    return Choices(
        sorted(name for (name,) in types), [tag for (tag,) in tags], dict(projects), _folders(view)
    )


def _folders(view: View) -> list[str]:
    # Trimming every character but the slash leaves a path's folder.
    rows = view.db.execute(
        f"""
        SELECT DISTINCT rtrim(path, replace(path, '/', '')) FROM knowledge_items AS item
        WHERE {all_of("item", lambda kind: kind.is_file)} AND {view.visible("item")}
        """
    )
    found = {path[:at] for (path,) in rows for at, letter in enumerate(path or "") if letter == "/"}
    return sorted(found, key=lambda path: (path.count("/"), path))
