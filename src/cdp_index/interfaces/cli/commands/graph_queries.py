"""The `graph` commands that walk, filter and export."""

from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeVar

import click

from cdp_index.errors import UsageError
from cdp_index.interfaces.cli.entities import open_graph, sentence
from cdp_index.interfaces.cli.frame import (
    Command,
    Handler,
    Invocation,
    command,
    force_option,
    together,
)
from cdp_index.interfaces.cli.terminal import count, note, say, say_table, say_text, styled
from cdp_index.interfaces.encoding import to_json
from cdp_index.store.records.text import shortened

if TYPE_CHECKING:
    from cdp_index import GraphPaths, Neighborhood, Subgraph
    from cdp_index.knowledge.graph.formats import Drawable
    from cdp_index.knowledge.graph.model import Entity, Relationship

R = TypeVar("R", bound="Drawable")

_FORMATS = click.Choice(["mermaid", "dot", "graphml", "json"], case_sensitive=False)
_WHY_CUT = {
    "size": "The search stopped at its bound on entities. Narrow it with --type or --direction.",
    "time": "The search ran out of time. Narrow it with --type, or raise --timeout.",
}


def _number(name: str, default: int, help: str) -> Callable[[Handler], Handler]:
    return click.option(name, metavar="N", default=default, show_default=True, help=help)


def _types(help: str) -> Callable[[Handler], Handler]:
    return click.option("--type", "types", metavar="TYPE", multiple=True, help=help)


_query = together(
    click.option(
        "--timeout", metavar="SECONDS", default=10.0, show_default=True, help="When to give up."
    ),
    click.option("--format", type=_FORMATS, help="Print the answer in this format."),
)
_walk = together(
    click.option(
        "--direction",
        type=click.Choice(["out", "in", "both"], case_sensitive=False),
        default="both",
        help="Follow edges forwards, backwards or, by default, both ways.",
    ),
    _types("Cross only relationships of this type."),
    _query,
)
_page = together(
    _number("--limit", 50, "How many to list."), _number("--offset", 0, "How many to skip.")
)
_filter = click.option(
    "--filter", metavar="TEST", multiple=True, help="A test of a property, such as year>=2020."
)


@command(reads=True)
@click.argument("entity")
@_number("--depth", 1, "How many steps to go.")
@_page
@_walk
def neighbors(run: Invocation, entity: str, format: str | None, **options: Any) -> None:
    """List the entities near ENTITY, nearest first.

    \b
      cdp-index graph neighbors Checkout --depth 2 --format mermaid
    """
    found = open_graph(run).get_neighbors(entity, **options)
    _answer(run, found, format, _say_neighbors)
    if not run.json:
        if found.cut in _WHY_CUT:
            note(f"{_WHY_CUT[found.cut]} This is all within {count(found.depth, 'step')}.")
        _note_page(found.offset, len(found.neighbors), found.total, "neighbors")


@command(reads=True)
@click.argument("source")
@click.argument("target")
@_number("--depth", 4, "The most steps in a path.")
@_number("--limit", 20, "How many paths to list.")
@_walk
def paths(run: Invocation, source: str, target: str, format: str | None, **options: Any) -> None:
    """List the paths from SOURCE to TARGET, shortest first."""
    _answer_paths(run, open_graph(run).find_paths(source, target, **options), format)


@command(reads=True)
@click.argument("source")
@click.argument("target")
@_number("--depth", 6, "The most steps in the path.")
@_walk
def shortest_path(
    run: Invocation, source: str, target: str, format: str | None, **options: Any
) -> None:
    """Show one shortest path from SOURCE to TARGET."""
    _answer_paths(run, open_graph(run).shortest_path(source, target, **options), format)


@command(reads=True)
@click.argument("name", required=False)
@_types("Only entities of this type.")
@_filter
@_page
@_query
def find(run: Invocation, name: str | None, format: str | None, **options: Any) -> None:
    """List entities, by part of a NAME, by type and by properties.

    \b
      cdp-index graph find --type service --filter tier=1 --filter 'year>=2020'
    """
    _answer_subgraph(run, open_graph(run).find_entities(name, **options), format, "entities")


@command(reads=True)
@click.argument("entity", required=False)
@_types("Only relationships of this type.")
@_filter
@_page
@_query
def relationships(run: Invocation, entity: str | None, format: str | None, **options: Any) -> None:
    """List edges and hyperedges, by a member ENTITY, by type and by properties."""
    found = open_graph(run).find_relationships(entity, **options)
    _answer_subgraph(run, found, format, "relationships")


@command(reads=True)
@click.option("-o", "--output", metavar="FILE", help="By default, graph-AUDIENCE.FORMAT.")
@click.option("--format", type=_FORMATS, help="By default, what the file's name says, else json.")
@_types("Only entities of this type, and the relationships among them.")
@_number("--limit", 100_000, "Refuse a graph with more entities, or relationships, than this.")
@force_option
def export(run: Invocation, output: str | None, format: str | None, **options: Any) -> None:
    """Write the whole graph to a file.

    --audience is required, and is public or internal.

    \b
      cdp-index graph export --audience internal -o graph.graphml
    """
    if not run.audience:
        raise UsageError("Say who the export is for.", "Pass --audience public or internal.")
    file = run.file(output or f"graph-{run.audience}.{format or 'json'}")
    run.emit(
        open_graph(run).export(file, run.audience, format=format, **options),
        lambda done: say(
            "Wrote " if done.changed else "Unchanged: ",
            styled(run.place(str(done.path)), "place"),
            f" for the {done.audience} audience",
            f" ({count(done.counts['entity'], 'entity', 'entities')},",
            f" {count(done.counts['relationship'], 'relationship')}).",
        ),
    )


COMMANDS: tuple[Command, ...] = (neighbors, paths, shortest_path, find, relationships, export)


def _answer(run: Invocation, result: R, format: str | None, render: Callable[[R], None]) -> None:
    if format in (None, "json"):
        run.json |= format == "json"
        run.emit(result, render)
    elif run.json:
        raise UsageError(f"--json and --format {format} ask for different output.", "Give one.")
    else:
        say_text(run.open().graph.render(result, format))


def _answer_paths(run: Invocation, found: "GraphPaths", format: str | None) -> None:
    _answer(run, found, format, _say_paths)
    if run.json:
        return
    if found.cut == "depth":
        note(f"There is no path within {count(found.depth, 'step')}. Raise --depth to look on.")
    elif found.cut == "limit":
        note(f"These are the first {len(found.paths):,}. Raise --limit for more.")
    elif found.cut:
        note(_WHY_CUT[found.cut])
    elif not found.paths:
        note("There is no path.")


def _answer_subgraph(run: Invocation, found: "Subgraph", format: str | None, noun: str) -> None:
    _answer(run, found, format, _say_subgraph)
    if not run.json:
        _note_page(found.offset, len(found.entities or found.relationships), found.total, noun)


def _note_page(offset: int, shown: int, total: int, noun: str) -> None:
    if not total:
        note(f"No {noun} found.")
    elif not shown:
        note(f"--offset {offset} is past the last of {total:,}.")
    elif offset + shown < total:
        more = f"--offset {offset + shown} gives the next."
        note(f"These are {offset + 1:,} to {offset + shown:,} of {total:,} {noun}. {more}")


def _say_neighbors(found: "Neighborhood") -> None:
    links = {link.id: link for link in found.relationships}
    say_table(
        (
            styled(each.depth, "faint"),
            styled(_name(each.entity), "strong"),
            each.entity.type,
            sentence(links[each.via[0]])
            + (f" (and {each.via_total - 1:,} more)" if each.via_total > 1 else ""),
        )
        for each in found.neighbors
    )


def _say_paths(found: "GraphPaths") -> None:
    for path in found.paths:
        parts: list[Any] = [styled(_name(path.entities[0]), "strong")]
        for (here, there), link in zip(pairwise(path.entities), path.relationships, strict=True):
            parts += [f" {_arrow(link, here.id)} ", styled(_name(there), "strong")]
        say(*parts)


def _say_subgraph(found: "Subgraph") -> None:
    def properties(record: "Entity | Relationship") -> str:
        text = to_json(record.properties).decode() if record.properties else ""
        return shortened(text, 80)

    say_table(
        (styled(each.id[:12], "faint"), styled(_name(each), "strong"), each.type, properties(each))
        for each in found.entities
    )
    say_table(
        (styled(each.id[:12], "faint"), sentence(each), properties(each))
        for each in found.relationships
    )


def _name(entity: "Entity") -> str:
    return entity.name or entity.id


def _arrow(link: "Relationship", origin: str) -> str:
    from cdp_index.knowledge.graph.formats import is_edge

    if not is_edge(link):
        return f"-{{{link.type}}}-"
    return f"-{link.type}->" if link.members[0].entity == origin else f"<-{link.type}-"
