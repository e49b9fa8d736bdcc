"""How one entity or relationship of the graph is printed."""

import sys
from typing import TYPE_CHECKING

from cdp_index.interfaces.cli.frame import Invocation
from cdp_index.interfaces.cli.hits import badges
from cdp_index.interfaces.cli.progress import bars_if_needed
from cdp_index.interfaces.cli.terminal import is_terminal, note, one_line, say, say_table, styled
from cdp_index.interfaces.encoding import to_json

if TYPE_CHECKING:
    from cdp_index import Entity, Relationship
    from cdp_index.knowledge.graph.facade import Graph

_RELATIONSHIPS_SHOWN = 20


def say_entity(run: Invocation, entity: "Entity") -> None:
    """Print an entity with its observations and its first relationships."""
    _say_head(run, entity, entity.name or "")
    if entity.aliases:
        say(styled("  also called ", "faint"), ", ".join(entity.aliases))
    if entity.observations:
        say("Observations, newest first:")
    for each in entity.observations:
        text = " ".join([f"[{each.category}]" if each.category else "", *each.content.split()])
        when = styled(f"  {each.id[:12]}  {each.created_at[:10]}  ", "faint")
        say(when, text.strip(), *badges(each.visibility))
    links = run.open().graph.find_relationships(entity.id, limit=_RELATIONSHIPS_SHOWN)
    if links.relationships:
        say("Relationships:")
    for link in links.relationships:
        say(styled(f"  {link.id[:12]}  ", "faint"), sentence(link), *badges(link.visibility))
    if links.cut:
        note(f"`cdp-index graph relationships {entity.id}` lists all {links.total:,}.")


def say_relationship(run: Invocation, link: "Relationship") -> None:
    """Print a relationship with every member."""
    _say_head(run, link, "")
    say("Members:")
    rows = ((styled(m.entity[:12], "faint"), m.role, m.name or "") for m in link.members)
    say_table(rows, indent="  ")


def sentence(link: "Relationship") -> str:
    """Return a relationship on one line."""
    from cdp_index.knowledge.graph.formats import is_edge

    names = [member.name or member.entity for member in link.members]
    if is_edge(link):
        return f"{names[0]} -{link.type}-> {names[1]}"
    roles = [f"{member.role}: {name}" for member, name in zip(link.members, names, strict=True)]
    return f"{link.type} {{{', '.join(roles[:5])}{', …' if roles[5:] else ''}}}"


def _say_head(run: Invocation, record: "Entity | Relationship", name: str) -> None:
    title = styled(f"  {name}" if name else "", "strong")
    kind = styled(f"  {record.type}", "faint")
    say(styled(record.id, "place"), kind, title, *badges(record.visibility))
    source = record.source
    place = f" in {run.place(source.path, source.line)}" if source.path else ""
    say(styled(f"  {source.provenance}{place}", "faint"))
    if source.quote:
        say(styled("  quote ", "faint"), one_line(source.quote))
    for key, value in record.properties.items():
        say(f"  {key} = {to_json(value).decode()}")


def open_graph(run: "Invocation") -> "Graph":
    """Return the graph. At a terminal, show a bar while source files are parsed for it."""
    graph = run.open().graph
    if is_terminal(sys.stderr):
        with bars_if_needed() as progress:
            graph.refresh(progress)
    return graph
