"""The check before every read: has any file that an atom cites been touched?"""

import time

import apsw

from cdp_index.store.index.stamps import moved
from cdp_index.store.repo.root import Repository


def refresh_evidence(repo: Repository, db: apsw.Connection, patience: float | None) -> bool:
    """Bring `atom_evidence` in step with the checkout, and say whether that was done in time.

    With nothing touched, it costs a `stat` for each watched path, and writes nothing.
    """
    touched = moved(repo.root, db.execute("SELECT path, stamp FROM evidence_paths"))
    if not touched and not db.execute("SELECT 1 FROM atom_evidence WHERE is_due LIMIT 1").get:
        return True
    from cdp_index.knowledge.memory.drift import recheck

    return recheck(repo, db, touched, None if patience is None else time.monotonic() + patience)
