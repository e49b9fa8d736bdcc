"""The files that a brief catch-up noted, and left for the next to read."""

import apsw

from cdp_index.store.index.stamps import UNSETTLED


def unread_paths(db: apsw.Connection, loader: str, limit: int) -> list[str]:
    """Return some of a loader's files whose items may be missing or out of date."""
    rows = db.execute(
        f"SELECT path FROM files WHERE stamp = {UNSETTLED} AND role = :role LIMIT :limit",
        {"role": loader, "limit": limit},
    )
    return [path for (path,) in rows]
