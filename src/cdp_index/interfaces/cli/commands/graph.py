"""`graph`: record and walk the knowledge graph."""

from cdp_index.interfaces.cli.commands import graph_queries, graph_records
from cdp_index.interfaces.cli.commands.ai import extract
from cdp_index.interfaces.cli.frame import group


@group()
def graph() -> None:
    """Record entities and relationships, and walk them."""


graph.add_command(extract)


for name, record in graph_records.COMMANDS.items():
    graph.add_command(record, name)
for query in graph_queries.COMMANDS:
    graph.add_command(query)
