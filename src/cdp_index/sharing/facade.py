"""`kb.publish`: hosted copies of what an audience may read."""

import os
from collections.abc import Callable, Mapping

from cdp_index.sharing.export import outward
from cdp_index.sharing.litestream import Replication, write_configuration
from cdp_index.sharing.publish import Published
from cdp_index.sharing.sqlite import publish_file
from cdp_index.sharing.worker.files import WorkerFiles, write_worker
from cdp_index.store.index.access import Access
from cdp_index.store.records.arguments import output_path


class Publish:
    """Each method brings one kind of copy up to date with every project of the repository."""

    def __init__(
        self, access: Access, send_to_d1: Callable[[str, bool], Published], max_delivery_bytes: int
    ) -> None:
        self._access, self._send_to_d1 = access, send_to_d1
        self._max_delivery_bytes = max_delivery_bytes

    def sqlite(
        self, path: str | os.PathLike[str], audience: str, *, dry_run: bool = False
    ) -> Published:
        """Make a SQLite file hold what `public` or `internal` may read, writing what differs.

        :param path: The SQLite file, outside the repository or in a folder that git ignores.
        :param audience: `public` or `internal`.
        :param dry_run: Count what differs, and change nothing.

        Example::

            done = kb.publish.sqlite("../public.sqlite", "public")
            print(done.added, done.changed, done.removed)
        """
        return publish_file(self._access, output_path(path), audience, dry_run=dry_run)

    def init_sqlite(self, path: str | os.PathLike[str], replica: str | None = None) -> Replication:
        """Write, beside the file, the Litestream configuration that replicates it to a URL.

        :param path: The SQLite file, outside the repository or in a folder that git ignores.
        :param replica: The URL that Litestream copies the file to, such as `s3://bucket/knowledge`.
        """
        return write_configuration(self._access, output_path(path), replica)

    def init_d1(
        self, folder: str | os.PathLike[str], protocol: Mapping[str, object]
    ) -> WorkerFiles:
        """Internal: write the Worker and its wrangler configuration, leaving edited files alone.

        `protocol` is what `cdp_index.interfaces.http.hosted.worker_protocol` returns.
        """
        shared = {**protocol, "MAX_DELIVERY_BYTES": self._max_delivery_bytes}
        return write_worker(self._access, output_path(folder), shared)

    def d1(self, audience: str, *, dry_run: bool = False) -> Published:
        """Make the audience's D1 database hold what it may read, sending what differs.

        :param audience: `public` or `internal`.
        :param dry_run: Count what differs, and change nothing.
        """
        return self._send_to_d1(outward(self._access, audience).audience, dry_run)
