"""What applies to a path by a rule file's globs: the file, and the atoms that came from it."""

from collections.abc import Iterator

from cdp_index.knowledge.documents.rules import matching, rules_for
from cdp_index.knowledge.memory.lookups import CITED_PLACES
from cdp_index.store.index.view import View

# An atom carries its globs as tags if its rule file is not in the index to be asked.
GLOB_TAG = "paths:"


def applying_to(view: View, path: str, *, is_folder: bool = False) -> Iterator[tuple[str, str]]:
    """Yield the id of each item that applies to `path`, and the reason."""
    for item_id, rule, glob in rules_for(view, path, is_folder=is_folder):
        yield item_id, f"applies to {glob}"
        # An atom's evidence is internal, even when the atom is public.
        if view.audience != "public":
            for atom_id in _citing(view, rule):
                yield atom_id, f"from {rule}, which applies to {glob}"
    for atom_id, globs in _tagged(view).items():
        # Tags are kept in lower case.
        if found := matching(globs, path.lower(), is_folder=is_folder):
            yield atom_id, f"applies to {found}"


def _citing(view: View, rule: str) -> list[str]:
    rows = view.db.execute(
        f"""
        SELECT DISTINCT item.id FROM {CITED_PLACES} AS cited
        CROSS JOIN knowledge_items AS item ON item.id = cited.item_id
        WHERE place = :rule AND relation = 'supports' AND {view.visible("item")} ORDER BY item.id
        """,
        {"rule": rule},
    )
    return [atom_id for (atom_id,) in rows]


def _tagged(view: View) -> dict[str, list[str]]:
    rows = view.db.execute(
        f"""
        SELECT item.id, tag FROM item_tags CROSS JOIN knowledge_items AS item ON item.num = item_num
        WHERE tag > :prefix AND tag < :prefix || char(0x10FFFF) AND {view.visible("item")}
        ORDER BY item.id, tag GLOB '*:!*', tag
        """,
        {"prefix": GLOB_TAG},
    )
    globs: dict[str, list[str]] = {}
    for atom_id, tag in rows:
        globs.setdefault(atom_id, []).append(tag.removeprefix(GLOB_TAG))
    return globs
