"""`kb.publish`: hosted copies of what an audience may read."""

import os
from pathlib import Path

from cdp_index.index.access import Access
from cdp_index.publishing.publish import Published
from cdp_index.publishing.sqlite import publish_file


class Publish:
    """Each method brings one kind of copy up to date with every project of the repository."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def sqlite(
        self, path: str | os.PathLike[str], audience: str, *, dry_run: bool = False
    ) -> Published:
        """Make a SQLite file hold what `public` or `internal` may read, writing what differs."""
        return publish_file(self._access, Path(os.path.realpath(path)), audience, dry_run=dry_run)
