"""`show`."""

import json
from typing import TYPE_CHECKING

import click

from cdp_index.interfaces.cli.atoms import say_atom
from cdp_index.interfaces.cli.entities import say_entity, say_relationship
from cdp_index.interfaces.cli.frame import Invocation, command
from cdp_index.interfaces.cli.hits import badges, say_later
from cdp_index.interfaces.cli.responses import say_response
from cdp_index.interfaces.cli.terminal import say, say_text, styled, warn
from cdp_index.store.index.kinds import ENTITY, RELATIONSHIP, kind_of

if TYPE_CHECKING:
    from cdp_index import Shown


@command(reads=True)
@click.argument("reference", metavar="ID|PATH")
def show(run: Invocation, reference: str) -> None:
    """Print a document, a source file, a commit or a record, or some of its lines.

    Any unambiguous start of an id or a commit's hash will do.

    \b
      cdp-index show docs/releasing.md
      cdp-index show docs/releasing.md:12-40
      cdp-index show src/net.py#Client.send
    """
    shown = run.open().show(reference)
    kind = kind_of(shown.kind)
    if shown.owner:
        run.emit(shown, lambda _: _render(run, shown))
    elif kind.is_statement:
        run.emit(shown, lambda _: _render_atom(run, shown))
    elif kind.is_response:
        run.emit(shown, lambda _: say_response(run.open().feedback.show(shown.id)))
    elif kind is ENTITY:
        run.emit(shown, lambda _: say_entity(run, run.open().graph.get_entity(shown.id)))
    elif kind is RELATIONSHIP:
        run.emit(
            shown, lambda _: say_relationship(run, run.open().graph.get_relationship(shown.id))
        )
    elif kind.is_commit:
        run.emit(shown, lambda _: _render_commit(run, shown))
    else:
        run.emit(shown, lambda _: _render(run, shown))


def _render_atom(run: Invocation, shown: "Shown") -> None:
    say_atom(run, run.open().memory.get(shown.id))
    if shown.later:
        say()
    say_later(shown.later)


def _render_commit(run: Invocation, shown: "Shown") -> None:
    about = "  ".join(filter(None, [(shown.occurred_at or "")[:10], shown.details.get("author")]))
    labels = badges(shown.status, shown.visibility)
    say(styled(shown.id, "place"), styled(f"  {about}", "faint"), *labels)
    say()
    say_text(shown.text)
    if paths := shown.details.get("paths"):
        say()
        for path in paths:
            say(styled("changed ", "faint"), run.place(path))


def _render(run: Invocation, shown: "Shown") -> None:
    place = run.place(shown.path, shown.line) if shown.path else shown.id
    title = styled(f"  {shown.title}" if shown.title else "", "strong")
    owner = [f"from {shown.owner}"] if shown.owner else []
    say(styled(place, "place"), title, *badges(shown.status, shown.visibility, *owner))
    for field, value in shown.details.get("sidecars", {}).items():
        say(f"sidecar field {field}: {json.dumps(value, ensure_ascii=False)}")
    say()
    say_text(shown.text)
    say_later(shown.later)
    if shown.stale:
        warn("The index is still catching up, so the file may have changed.")
