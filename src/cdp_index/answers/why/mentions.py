"""Finding the items whose text names a path or a symbol.

The full-text index offers candidates, and each is then matched letter for letter.
"""

import posixpath
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cdp_index.store.index.kinds import kinds_sql
from cdp_index.store.index.view import View
from cdp_index.store.records.text import double_quoted

_MAX_CANDIDATES = 2000
_FORGE = re.compile(r"/(?:blob|tree)/[^/]+/(.+)")


class Mention(NamedTuple):
    """An item, with the line and text of the place that names something."""

    id: str
    line: int | None
    text: str


def path_mentions(
    view: View, path: str, *, is_folder: bool = False, is_unique: bool = False, firm: bool = False
) -> Iterator[Mention]:
    """Yield the items that spell `path` from the root, from their own folder or as a forge's URL.

    If no other file has its name (`is_unique`), any ending of the path will do. `firm` looks only
    for the whole path, and only in atoms and decision records.
    """
    name = posixpath.basename(path)
    # A bare word, such as the folder `tests`, is seldom meant as a path.
    is_word = "." not in name or is_folder
    ending = r"(?![\w-]|\.\w)" if is_folder else r"(?![\w/-]|\.\w)"
    pattern = rf"(?<![\w.@/-])((?:[\w.@-]*/)*){re.escape(name)}{ending}"

    def find(text: str, source: str) -> re.Match[str] | None:
        for found in re.finditer(pattern, text):
            written = found[0]
            if is_word and not found[1] and not text.startswith(("/", "`"), found.end()):
                continue
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(source), written))
            forge = _FORGE.search(written)
            if path in (written.removeprefix("./").lstrip("/"), beside, forge and forge[1]) or (
                is_unique and path.endswith(f"/{written}")
            ):
                return found
        return None

    return _mentions(view, path if firm else name, find, firm=firm)


def module_mentions(view: View, path: str) -> Iterator[Mention]:
    """Yield the items that name a Python module as an import would, with its package."""
    stem = path.removesuffix(".py").removesuffix("/__init__")
    name = re.sub(r"^(?:.*/)?(?:src|lib)/", "", stem).replace("/", ".")
    if stem == path or "." not in name:
        return iter(())
    # What follows a package's name is most often another module.
    ending = r"(?!\w|\.\w)" if path.endswith("/__init__.py") else r"(?!\w)"
    pattern = re.compile(rf"(?<![\w./]){re.escape(name)}{ending}")
    return _mentions(view, name, lambda text, _: pattern.search(text))


def symbol_mentions(
    view: View, qualified: str, path: str | None, *, is_unique: bool
) -> Iterator[Mention]:
    """Yield the items that name a symbol. A plain word counts only where it is written as code.

    A name that other definitions have counts only in a passage that names its class or its file.
    """
    *outer, name = qualified.split(".")
    bare = re.escape(name)
    is_word = name.isalpha() and name[1:] == name[1:].lower()
    as_code = rf"(?<=`){bare}(?=`)|{bare}(?=\()" if is_word else bare
    alone = re.compile(rf"(?<!\w)(?:{as_code})(?!\w)")
    owner = outer[-1] if outer else posixpath.basename(path or "").partition(".")[0]
    whole = re.compile(rf"(?<!\w){re.escape(owner)}(?:\.|::|#){bare}(?!\w)")
    names_owner = re.compile(rf"(?<!\w){re.escape(owner)}(?!\w)").search

    def find(text: str, _: str) -> re.Match[str] | None:
        if owner and (found := whole.search(text)):
            return found
        return alone.search(text) if is_unique or (owner and names_owner(text)) else None

    return _mentions(view, name, find, also=None if is_unique else owner)


def _mentions(
    view: View,
    words: str,
    find: Callable[[str, str], re.Match[str] | None],
    *,
    firm: bool = False,
    also: str | None = None,
) -> Iterator[Mention]:
    statements = kinds_sql(lambda kind: kind.is_statement)
    wanted = f"AND (item.kind IN {statements} OR item.type = 'decision')" if firm else ""
    # Files are read by their passages, and the graph has its own way to a path.
    records = kinds_sql(lambda kind: not (kind.is_file or kind.is_graph_record))
    phrase = double_quoted(words) + (f" {double_quoted(also)}" if also else "")
    rows = view.db.execute(
        f"""
        SELECT item.id, item.path, passages.line, passages.text FROM passages_fts
        CROSS JOIN passages ON passages.num = passages_fts.rowid
        CROSS JOIN knowledge_items AS item ON item.num = passages.item_num
        WHERE passages_fts MATCH :phrase AND {view.visible("item")} {wanted}
        UNION ALL
        SELECT item.id, NULL, NULL, coalesce(item.title, '') || ' ' || coalesce(item.body, '')
        FROM knowledge_items_fts
        CROSS JOIN knowledge_items AS item ON item.num = knowledge_items_fts.rowid
        WHERE knowledge_items_fts MATCH :phrase AND item.kind IN {records}
          AND {view.visible("item")} {wanted}
        ORDER BY 1, 3 LIMIT :limit
        """,
        {
            "phrase": phrase,
            "limit": _MAX_CANDIDATES,
        },
    )
    for item_id, source, line, text in list(rows):
        if found := find(text, source or ""):
            offset = text.count("\n", 0, found.start())
            yield Mention(item_id, line and line + offset, text.split("\n")[offset].strip())
