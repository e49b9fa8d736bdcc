"""The sites for which the graph was derived. When they change, it is derived again."""

import time

import apsw
import msgspec

from cdp_index.knowledge.documents.sites import Site, find_sites
from cdp_index.knowledge.graph.derived.dropped import SEEN
from cdp_index.store.index.database import transaction
from cdp_index.store.index.items import as_json
from cdp_index.store.index.meta import get_meta, layout_stamp, listed_folders, set_meta
from cdp_index.store.index.stamps import stamp
from cdp_index.store.repo.root import Repository

_KEY = "graph_sites"


class _Known(msgspec.Struct, frozen=True):
    # A settings file that comes or goes shows in the layout, and an edit in its own stamp.
    layout: str = ""
    stamps: dict[str, int] = {}
    sites: list[Site] = []


def known_sites(db: apsw.Connection) -> list[Site]:
    """Return the sites as they were last seen."""
    return _known(db).sites


def follow_sites(repo: Repository, db: apsw.Connection) -> bool:
    """Note any change to the sites' settings, and say whether the index is in step with them."""
    known, layout, now = _known(db), layout_stamp(db), time.time_ns()
    if layout == known.layout and all(stamp(repo.root / p) == s for p, s in known.stamps.items()):
        return True
    sites, read = find_sites(repo.root, listed_folders(db))
    stamps = {path: stamp(repo.root / path, now) for path in read}
    try:
        with transaction(db):
            if sites != known_sites(db):
                set_meta(db, SEEN, "0")
            set_meta(db, _KEY, as_json(_Known(layout, stamps, sites)))
    except apsw.BusyError:
        return sites == known.sites
    return True


def _known(db: apsw.Connection) -> _Known:
    return msgspec.json.decode(get_meta(db, _KEY) or "{}", type=_Known)
