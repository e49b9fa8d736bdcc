"""Reading the code index, and the paths that people type at it."""

import apsw
import msgspec

from cdp_index.errors import UsageError
from cdp_index.store.repo.root import Repository


class CodeSymbol(msgspec.Struct, frozen=True):
    """A definition. `digest` is a hash of its code, without formatting or comments."""

    path: str
    name: str
    qualified: str
    kind: str
    line: int
    end_line: int
    digest: str


class SymbolList(msgspec.Struct, frozen=True):
    """The first definitions that matched, and how many did."""

    symbols: list[CodeSymbol]
    total: int


def find_symbols(
    db: apsw.Connection,
    name: str = "",
    path: str = "",
    *,
    kind: str | None = None,
    exact: bool = False,
    limit: int,
) -> SymbolList:
    """Return the definitions in the file or folder `path` whose qualified name holds `name`.

    With `exact`, it must end in `name`, in the same letter case. Such matches always come first.
    """
    rows = db.execute(
        """
        SELECT path, name, qualified, kind, line, end_line, symbol.digest, count(*) OVER ()
        FROM code_files AS file JOIN code_symbols AS symbol ON file_num = num
        WHERE (:path = '' OR path = :path OR (path > :path || '/' AND path < :path || '0'))
          AND instr(lower(qualified), lower(:name))
          AND (:kind IS NULL OR kind = :kind)
          AND (NOT :exact OR substr('.' || qualified, -length(:name) - 1) = '.' || :name)
        ORDER BY substr('.' || qualified, -length(:name) - 1) != '.' || :name,
                 lower(name) != lower(:name), NOT instr(lower(name), lower(:name)), path, ordinal
        LIMIT :limit
        """,
        {"name": dotted(name), "path": path, "kind": kind, "exact": exact, "limit": limit},
    )
    found = list(rows)
    return SymbolList([CodeSymbol(*row[:-1]) for row in found], found[0][-1] if found else 0)


def dotted(name: str) -> str:
    """Spell `Type::method()` or `Type#method` as the index does."""
    return name.replace("::", ".").replace("#", ".").replace("..", ".#").removesuffix("()")


def typed_path(repo: Repository, folder: str, typed: str) -> str:
    """Spell a path from the root. It is tried from `folder`, then from the root, which is ''."""
    path = repo.typed(folder, typed)
    if path is None:
        raise UsageError(f"{typed[:200]} is not in this repository.", "Give a path inside it.")
    return path


def checked(reference: str) -> str:
    """Return `reference` without outer spaces, if it could be a path or a name."""
    if len(reference) > 1000 or not reference.strip().isprintable():
        raise UsageError(
            "That is not a path or a symbol.", "Give one line of at most 1,000 characters."
        )
    return reference.strip()
