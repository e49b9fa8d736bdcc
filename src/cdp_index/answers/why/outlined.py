"""Definitions in the languages that have no parser, read from the indexed code by its layout."""

import re
from collections.abc import Iterator

from cdp_index.knowledge.code.outline import marks_of
from cdp_index.knowledge.code.symbols import Symbol, language_of
from cdp_index.store.index.items import stable_id
from cdp_index.store.index.kinds import CODE
from cdp_index.store.index.view import View
from cdp_index.store.records.text import double_quoted

_MAX_FILES = 200
_COMMENT = ("#", "//", "/*", "*", "--", ";", "%", "<!--", "(*")
_CONSTANT = re.compile(
    r"\s*(?:#\s*define\s+(\w+)|(?:[a-z]\w* +){0,5}\**([A-Z]\w*) *(?:[:?]?=)(?![=~>]))"
)


def outlined_in(view: View, path: str) -> list[Symbol]:
    """Return the definitions of one file, if the reader may see it."""
    body = view.db.execute(
        f"SELECT body FROM knowledge_items AS item WHERE id = :id AND {view.visible('item')}",
        {"id": stable_id(CODE.name, path)},
    ).get
    return list(_symbols(path, body)) if body else []


def outlined_as(view: View, name: str) -> list[tuple[str, str]]:
    """Return the path and the qualified name of each definition whose name ends in `name`."""
    last = name.rpartition(".")[2]
    rows = view.db.execute(
        f"""
        SELECT item.path, item.body FROM code_fts
        CROSS JOIN knowledge_items AS item ON item.num = code_fts.rowid
        WHERE code_fts MATCH :phrase AND instr(item.body, :last) AND {view.visible("item")}
        ORDER BY item.type IS NOT NULL, code_fts.rank, item.id LIMIT :limit
        """,
        {"phrase": double_quoted(last), "last": last, "limit": _MAX_FILES},
    )
    found = {
        (path, symbol.qualified)
        for path, body in list(rows)
        if not language_of(path)
        for symbol in _symbols(path, body)
        if f".{symbol.qualified}".endswith(f".{name}")
    }
    return sorted(found)


def _symbols(path: str, text: str) -> Iterator[Symbol]:
    lines = text.split("\n")
    around: list[tuple[str, int]] = []
    for start, heading in [*sorted(marks_of(path, text, lines).items()), (len(lines), "")]:
        while around and not f"{heading}.".startswith(f"{around[-1][0]}."):
            yield _symbol(lines, *around.pop(), start)
        if heading and not (around and around[-1][0] == heading):
            around.append((heading, start))
    for number, line in enumerate(lines, 1):
        if found := _CONSTANT.match(line[:200]):
            name = found[1] or found[2]
            yield Symbol(name, name, "constant", number, number, "")


def _symbol(lines: list[str], heading: str, start: int, end: int) -> Symbol:
    """Return the definition between two marks, less the comment above and blank lines below."""
    qualified = heading.replace("::", ".")
    name = qualified.rpartition(".")[2]
    code = (at for at in range(start, end) if not lines[at].lstrip().startswith(_COMMENT))
    first = next(code, start)
    while end > first + 1 and not lines[end - 1].strip():
        end -= 1
    return Symbol(name, qualified, "function", first + 1, end, "")
