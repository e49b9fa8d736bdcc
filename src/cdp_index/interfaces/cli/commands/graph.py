"""`graph`: record and walk the knowledge graph."""

from cdp_index.interfaces.cli.frame import group


@group()
def graph() -> None:
    """Record entities and relationships, and walk them."""
