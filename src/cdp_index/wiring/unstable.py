"""`kb.unstable`: what only our own interfaces need. Any release may change it."""

from functools import cached_property
from typing import TYPE_CHECKING

from cdp_index.errors import CdpIndexError
from cdp_index.store.index.access import Access
from cdp_index.store.index.loader import Problem

if TYPE_CHECKING:
    from cdp_index.answers.browse.facade import Browse
    from cdp_index.answers.browse.listing import Listed
    from cdp_index.sharing.pushing import Pusher


class Unstable:
    """Calls for the command line, the servers and the viewer."""

    def __init__(self, access: Access) -> None:
        self._access, self._index = access, access.index

    @cached_property
    def browse(self) -> "Browse":
        """Items by time, folder and link."""
        from cdp_index.answers.browse.facade import Browse

        return Browse(self._access)

    def recently_changed(self, limit: int) -> "list[Listed]":
        """Return the documents and records that changed last, with edits not yet committed."""
        from cdp_index.answers.browse.changes import recently_changed

        return self._access.read(lambda view: recently_changed(view, self._index.repo, limit))

    def pusher(self, branch: str, remote: str = "origin") -> "Pusher":
        """Return what commits this checkout's new records, pushes them and follows `branch`."""
        from cdp_index.sharing.pushing import Pusher
        from cdp_index.upkeep.forget.resurrected import repair, tombstoned
        from cdp_index.upkeep.stray_folders import stray_files

        return Pusher(
            self._access,
            branch,
            remote,
            repair=repair,
            forgotten=tombstoned,
            stray_folders=lambda db: (file.folder for file in stray_files(self._index, db)),
        )

    def streams(self) -> set[str]:
        """Name the snapshots that are here, such as `feedback`, without waiting for the index."""
        from cdp_index.store.repo.streams import streams

        private = self._access.audience in ("private", "restricted")
        try:
            return streams(self._index.repo, private=private)
        except (CdpIndexError, OSError):
            # The first read reports broken settings.
            return set()

    def new_problems(self) -> list[Problem]:
        """Return, once, what this process's reads skipped or warned of while catching up."""
        return self._index.new_problems()

    def missing(self) -> str:
        """Say which tracked records this checkout lacks and how to get them, or return ""."""
        return self._access.missing()

    def first_time(self, key: str) -> bool:
        """Say whether this is the first call with `key` for this index, so a notice shows once."""
        return self._index.store.first_time(key)
