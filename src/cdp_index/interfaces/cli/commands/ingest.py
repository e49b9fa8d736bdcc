"""`ingest`: bring feedback and metrics into the repository."""

from cdp_index.interfaces.cli.frame import group


@group()
def ingest() -> None:
    """Sync feedback and metrics from a service, or read a downloaded file."""
