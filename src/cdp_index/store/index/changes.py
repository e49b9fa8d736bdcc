"""How what is derived from the index learns of changes, without their makers knowing of it."""

from collections.abc import Iterable

import apsw

# A key of `meta`: the num of the last item that the graph has seen.
SEEN = "graph_seen"
# How the id of a source file starts in `graph_due`.
CODE_PREFIX = "code:"
# Stamps are reduced by this prime, so that their sum is exact as a float.
_STAMP_MODULUS = 1_000_000_007


def note_changed_code(db: apsw.Connection, paths: Iterable[str]) -> None:
    """Queue the source files whose imports may have changed."""
    db.executemany(
        "INSERT OR IGNORE INTO graph_due VALUES (:source)",
        [{"source": CODE_PREFIX + path} for path in paths],
    )


def layout_stamp(db: apsw.Connection) -> str:
    """Return a value that changes with any folder, ignore rule or settings file."""
    stamp: str = db.execute(
        "SELECT count(*) || ' ' || total(stamp % :modulus) FROM files"
        " WHERE role IN ('folder', 'rules', 'git rules', 'git index', 'settings')",
        {"modulus": _STAMP_MODULUS},
    ).get
    return stamp
