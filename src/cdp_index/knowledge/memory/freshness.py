"""The check before every read: has any file that an atom cites been touched?"""

import time

import apsw

from cdp_index.store.index.kinds import CODE
from cdp_index.store.index.stamps import moved
from cdp_index.store.repo.root import Repository

# Watched in place of every file of code while a name is lost. Its stamp is `newest_code`.
ANY_FILE = ""
_ANY_DUE = """
    SELECT EXISTS (SELECT 1 FROM atom_evidence WHERE is_due)
        OR EXISTS (SELECT 1 FROM atom_names WHERE is_due)
"""


def newest_code(db: apsw.Connection) -> int:
    """Return a number that rises whenever a file of code is indexed."""
    return int(db.execute(f"SELECT max(id) FROM {CODE.words.items}_docsize").get or 0)


def refresh_evidence(repo: Repository, db: apsw.Connection, patience: float | None) -> bool:
    """Bring `atom_evidence` in step with the checkout, and say whether that was done in time.

    With nothing touched, it costs a `stat` for each watched path, and writes nothing.
    """
    stamps = dict(db.execute("SELECT path, stamp FROM evidence_paths"))
    mark = stamps.pop(ANY_FILE, None)
    touched = moved(repo.root, stamps.items())
    if mark is not None and mark != newest_code(db):
        touched.append(ANY_FILE)
    if not touched and not db.execute(_ANY_DUE).get:
        return True
    from cdp_index.knowledge.memory.drift import recheck

    return recheck(repo, db, touched, None if patience is None else time.monotonic() + patience)
