"""The `graph` commands that record, read and change entities and relationships."""

import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from cdp_index.errors import NotFoundError, UsageError
from cdp_index.interfaces.cli.commands.remember import read_text
from cdp_index.interfaces.cli.entities import open_graph, say_entity, say_relationship, sentence
from cdp_index.interfaces.cli.frame import (
    Command,
    Invocation,
    WordsCommand,
    allow_sensitive_option,
    command,
    yes_option,
)
from cdp_index.interfaces.cli.terminal import count, note, say, say_table, styled, warn

if TYPE_CHECKING:
    from cdp_index import Entity, Recorded, Relationship, Similar, Written

_visibility = click.option(
    "--visibility", metavar="LEVEL", help="public, internal (the default), private, restricted."
)
_set = click.option(
    "--set", "values", metavar="KEY=VALUE", multiple=True, help="A property. Repeat for more."
)
_alias = click.option("--alias", "aliases", multiple=True, help="Another name. Repeat for more.")


@command()
@click.argument("name")
@click.option("--type", default="entity", help="Any word, such as service or person.")
@_alias
@_set
@click.option(
    "--observe", "observations", metavar="TEXT", multiple=True, help="An observation about it."
)
@_visibility
@allow_sensitive_option
def create(run: Invocation, values: Sequence[str], **fields: Any) -> None:
    """Record an entity, or add to the one with this name and type.

    \b
      cdp-index graph create Billing --type service --set tier=1 --observe "Stores cents."
    """
    _emit(run, open_graph(run).create_entity(properties=_properties(values), **fields))


@command(reads=True)
@click.argument("words", metavar="[SOURCE] TYPE [TARGET]", nargs=-1, required=True)
@click.option(
    "--member", "roles", metavar="ROLE=ENTITY", multiple=True, help="A member of a hyperedge."
)
@_set
@_visibility
@allow_sensitive_option
def relate(
    run: Invocation,
    words: Sequence[str],
    roles: Sequence[str],
    values: Sequence[str],
    **fields: Any,
) -> None:
    """Record an edge between two entities, or a hyperedge among several.

    \b
      cdp-index graph relate Billing writes_to Ledger
      cdp-index graph relate outage --member cause=Ledger --member affected=Billing
    """
    if len(words) == 3:
        fields |= {"source": words[0], "type": words[1], "target": words[2]}
    elif len(words) == 1 and roles:
        fields["type"] = words[0]
    else:
        raise UsageError(
            "Give SOURCE TYPE TARGET, or TYPE with --member.", "Quote a name that has spaces."
        )
    members = []
    for role, sign, entity in (each.partition("=") for each in roles):
        members.append({"role": role, "entity": entity} if sign else {"entity": role})
    graph = open_graph(run)
    _emit(run, graph.create_relationship(members=members, properties=_properties(values), **fields))


@command(reads=True)
@click.argument("reference", metavar="NAME|ID")
@click.option("--history", is_flag=True, help="Show every observation, not the newest five.")
def get(run: Invocation, reference: str, history: bool) -> None:
    """Show an entity or a relationship."""
    from cdp_index.knowledge.graph.model import Entity

    found = _find(run, reference, history)
    if isinstance(found, Entity):
        run.emit(found, lambda entity: say_entity(run, entity))
    else:
        run.emit(found, lambda link: say_relationship(run, link))


@command(reads=True)
@click.argument("reference", metavar="NAME|ID")
@click.option("--name", help="An entity's new name.")
@click.option("--type", help="The new type.")
@_alias
@click.option("--remove-alias", "remove_aliases", multiple=True, help="An alias to remove.")
@_set
@click.option("--unset", metavar="KEY", multiple=True, help="A property to remove.")
@allow_sensitive_option
def update(
    run: Invocation, reference: str, values: Sequence[str], unset: Sequence[str], **fields: Any
) -> None:
    """Change an entity or a relationship, keeping what is not named."""
    from cdp_index.knowledge.graph.model import Entity

    found, graph = _find(run, reference), run.open().graph
    fields["properties"] = dict.fromkeys(unset) | _properties(values)
    if isinstance(found, Entity):
        _emit(run, graph.update_entity(found.id, **fields))
    elif fields["name"] is not None or fields["aliases"] or fields["remove_aliases"]:
        raise UsageError("A relationship has no name or alias.", "Use --type, --set or --unset.")
    else:
        kept = {name: fields[name] for name in ("type", "properties", "allow_sensitive")}
        _emit(run, graph.update_relationship(found.id, **kept))


@command(reads=True)
@click.argument("reference", metavar="NAME|ID")
@click.option(
    "--cascade/--no-cascade",
    default=True,
    help="Delete an entity's relationships with it (the default), or refuse if it has any.",
)
@yes_option
def delete(run: Invocation, reference: str, cascade: bool, yes: bool) -> None:
    """Delete an entity or a relationship.

    Its lines stay in the event files. `cdp-index forget ID` removes them.
    """
    from cdp_index.knowledge.graph.model import Entity

    found, graph = _find(run, reference), run.open().graph
    if isinstance(found, Entity):
        links = count(graph.find_relationships(found.id, limit=1).total, "relationship")
        run.confirm(f"Delete {found.name or found.id}, which has {links}?", yes=yes)
        _emit(run, graph.delete_entity(found.id, cascade=cascade))
    else:
        run.confirm(f"Delete {sentence(found)}?", yes=yes)
        _emit(run, graph.delete_relationship(found.id))


@command(reads=True, cls=WordsCommand)
@click.argument("entity")
@click.argument("words", metavar="TEXT...", nargs=-1, required=True)
@click.option("--category", help="A label, such as risk or decision.")
@_visibility
@allow_sensitive_option
def observe(run: Invocation, entity: str, words: Sequence[str], **fields: Any) -> None:
    """Add an observation to an entity. A lone - reads it from standard input."""
    done = open_graph(run).add_observations(entity, read_text(words), **fields)
    verb = "Added " if done.created else "Already there: "
    run.emit(done, lambda _: say(verb, styled(done.observations[0], "strong")))
    _warn(done)


@command(reads=True)
@click.argument("entity")
@click.argument("observations", metavar="ID|TEXT...", nargs=-1, required=True)
def unobserve(run: Invocation, entity: str, observations: Sequence[str]) -> None:
    """Remove observations from an entity, each named by its id or its exact text."""
    _emit(run, open_graph(run).remove_observations(entity, observations))


@command(reads=True)
@click.argument("entity")
@click.argument("duplicates", metavar="DUPLICATE...", nargs=-1, required=True)
def merge(run: Invocation, entity: str, duplicates: Sequence[str]) -> None:
    """Join duplicates to ENTITY, which takes their names, observations and relationships."""
    _emit(run, open_graph(run).merge(entity, duplicates))


@command(reads=True, cls=WordsCommand)
@click.argument("words", metavar="[QUERY]...", nargs=-1)
@click.option("--like", metavar="NAME|ID", help="Find what is similar to this one.")
@click.option("--relationships", is_flag=True, help="Find relationships, not entities.")
@click.option("--type", "types", metavar="TYPE", multiple=True, help="Only this type.")
@click.option("--limit", metavar="N", default=10, show_default=True, help="How many to list.")
def similar(run: Invocation, words: Sequence[str], relationships: bool, **options: Any) -> None:
    """Find recorded entities or relationships by meaning."""
    graph = open_graph(run)
    search = graph.search_similar_relationships if relationships else graph.search_similar_nodes
    run.emit(search(" ".join(words) or None, **options), _say_similar)


@command()
@click.argument("file")
@click.option("--create-missing", is_flag=True, help="Create entities that only a relation names.")
@_visibility
@allow_sensitive_option
def import_(run: Invocation, file: str, **options: Any) -> None:
    """Record the memory.jsonl of the MCP memory server, all or nothing.

    FILE may be - for standard input. Importing it again adds only what is new.
    """
    done = open_graph(run).import_(sys.stdin.buffer if file == "-" else run.file(file), **options)
    run.emit(done, _say_imported)
    _warn(done)


@command()
@click.argument("file")
@allow_sensitive_option
def batch(run: Invocation, file: str, allow_sensitive: bool) -> None:
    """Record the entities, relationships and observations in a JSON file, all or nothing.

    FILE may be - for standard input.

    \b
      {"entities": [{"name": "Mailer", "type": "service"}],
       "relationships": [{"source": "Billing", "type": "calls", "target": "Mailer"}],
       "observations": [{"entity": "Mailer", "content": "Sends receipts."}]}
    """
    from cdp_index.knowledge.graph.batch_file import read_batch

    lists = read_batch(sys.stdin.buffer if file == "-" else run.file(file))
    done = open_graph(run).batch(**lists, allow_sensitive=allow_sensitive)
    run.emit(done, _say_imported)
    _warn(done)


COMMANDS: dict[str, Command] = {
    "create": create,
    "relate": relate,
    "get": get,
    "update": update,
    "delete": delete,
    "observe": observe,
    "unobserve": unobserve,
    "merge": merge,
    "similar": similar,
    "batch": batch,
    "import": import_,
}


def _find(run: Invocation, reference: str, history: bool = False) -> "Entity | Relationship":
    graph = open_graph(run)
    try:
        return graph.get_entity(reference, history=history)
    except NotFoundError as no_entity:
        try:
            return graph.get_relationship(reference)
        except NotFoundError:
            raise NotFoundError(
                f"No entity or relationship has the name or id {reference[:80]!r}.", no_entity.hint
            ) from None


def _properties(values: Sequence[str]) -> dict[str, Any]:
    from cdp_index.knowledge.collections.changes import Spelled, parse_change

    properties = {}
    for key, sign, value in map(parse_change, values):
        if sign != "=" or "." in key:
            raise UsageError(
                "--set replaces a whole property.", "Write 'tags=[a, b]' or 'owner={team: core}'."
            )
        if isinstance(value, Spelled) and json.dumps(value) != value.spelling:
            warn(
                f"{key} is the number {float(value)}. For text, write '{key}=\"{value.spelling}\"'."
            )
        properties[key] = float(value) if isinstance(value, float) else value
    return properties


def _emit(run: Invocation, done: "Written") -> None:
    run.emit(done, _say_written)
    _warn(done)


def _warn(done: "Written | Recorded") -> None:
    for warning in done.warnings:
        warn(warning)


def _say_written(done: "Written") -> None:
    adjective = "repeated " if done.outcome == "merged" else ""
    removed = " and ".join(
        count(len(ids), adjective + noun)
        for ids, noun in (
            (done.removed_relationships, "relationship"),
            (done.removed_observations, "observation"),
        )
        if ids
    )
    verb = "Merged into" if done.outcome == "merged" else done.outcome.capitalize()
    say(f"{verb} ", styled(done.id, "strong"), f"; removed {removed}." if removed else "")


def _say_imported(done: "Recorded") -> None:
    new = set(done.created)
    entities = count(len(new.intersection(done.entities)), "entity", "entities")
    links = count(len(new.intersection(done.relationships)), "relationship")
    noted = count(len(new.intersection(done.observations)), "observation")
    known = len({*done.entities, *done.relationships, *done.observations} - new)
    say(f"Added {entities}, {links} and {noted}", f"; {known:,} already there." if known else ".")


def _say_similar(found: "Similar") -> None:
    rows = []
    for match in found.matches:
        if entity := match.entity:
            rows.append((match.score, entity.id, f"{entity.name or ''} ({entity.type})".strip()))
        elif link := match.relationship:
            rows.append((match.score, link.id, sentence(link)))
    say_table((f"{score:.2f}", styled(uuid[:12], "faint"), text) for score, uuid, text in rows)
    if not rows:
        note("Nothing similar was found.")
    if found.notice:
        note(found.notice)
    elif found.pending:
        note(f"{count(found.pending, 'item')} to embed yet; `cdp-index build` does it.")
