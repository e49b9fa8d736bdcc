"""`kb.publish`: hosted copies of what an audience may read."""

import os
from collections.abc import Mapping

from cdp_index.providers.d1.hosts import connect
from cdp_index.sharing.export import outward
from cdp_index.sharing.litestream import Replication, write_configuration
from cdp_index.sharing.publish import Published
from cdp_index.sharing.sqlite import publish_file
from cdp_index.sharing.worker.files import WorkerFiles, write_worker
from cdp_index.store.index.access import Access
from cdp_index.store.records.arguments import output_path
from cdp_index.store.repo.projects import root_settings
from cdp_index.store.repo.trust import Trust


class Publish:
    """Each method brings one kind of copy up to date with every project of the repository."""

    def __init__(self, access: Access, trust: Trust) -> None:
        self._access, self._trust = access, trust

    def sqlite(
        self, path: str | os.PathLike[str], audience: str, *, dry_run: bool = False
    ) -> Published:
        """Make a SQLite file hold what `public` or `internal` may read, writing what differs."""
        return publish_file(self._access, output_path(path), audience, dry_run=dry_run)

    def init_sqlite(self, path: str | os.PathLike[str], replica: str | None = None) -> Replication:
        """Write, beside the file, the Litestream configuration that replicates it to a URL."""
        return write_configuration(self._access, output_path(path), replica)

    def init_d1(
        self, folder: str | os.PathLike[str], protocol: Mapping[str, object]
    ) -> WorkerFiles:
        """Internal: write the Worker and its wrangler configuration, leaving edited files alone.

        `protocol` is what `cdp_index.interfaces.http.hosted.worker_protocol` returns.
        """
        from cdp_index.providers.typeform.webhooks import MAX_DELIVERY_BYTES

        shared = {**protocol, "MAX_DELIVERY_BYTES": MAX_DELIVERY_BYTES}
        return write_worker(self._access, output_path(folder), shared)

    def d1(self, audience: str, *, dry_run: bool = False) -> Published:
        """Make the audience's D1 database hold what it may read, sending what differs."""
        from cdp_index.providers.d1.target import publish_d1

        audience = outward(self._access, audience).audience
        settings = root_settings(self._access.index.repo).publish.d1
        with connect(settings, self._trust, audience) as client:
            return publish_d1(self._access, client, audience, dry_run=dry_run)
