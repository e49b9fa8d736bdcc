"""`workspace` and its commands."""

from typing import TYPE_CHECKING

import click

from cdp_index.interfaces.cli.frame import Invocation, group
from cdp_index.interfaces.cli.terminal import count, one_line, say, say_table, styled, warn

if TYPE_CHECKING:
    from cdp_index import Links, Peer


@group()
def workspace() -> None:
    """Search what other repositories have promoted."""


@workspace.command()
@click.argument("path")
@click.option("--name", metavar="NAME", help="Label its hits with NAME, not its folder's name.")
def add(run: Invocation, path: str, name: str | None) -> None:
    """Link the repository at PATH, for you on this machine.

    Searches here then include its promoted atoms. Nothing is ever written to it.
    """
    run.emit(run.open().workspace.add(run.file(path), name), _render_added)


@workspace.command("list")
def list_(run: Invocation) -> None:
    """List the peers, and the atoms promoted here."""
    run.emit(run.open().workspace.list(), _render_links)


@workspace.command()
@click.argument("name")
def remove(run: Invocation, name: str) -> None:
    """Unlink a peer."""
    run.emit(run.open().workspace.remove(name), lambda peer: say(f"Unlinked {peer.name}."))


@workspace.command()
@click.argument("id")
def promote(run: Invocation, id: str) -> None:
    """Offer an atom to the repositories that link this one."""
    run.emit(run.open().workspace.promote(id), lambda atom: say(f"{atom.id} is promoted."))


@workspace.command()
@click.argument("id")
def demote(run: Invocation, id: str) -> None:
    """Stop offering an atom to other repositories."""
    run.emit(run.open().workspace.demote(id), lambda atom: say(f"{atom.id} is not promoted."))


def _render_added(peer: "Peer") -> None:
    say(f"Linked {peer.name}, which offers {count(peer.atoms, 'atom')}.")
    if peer.notice:
        warn(peer.notice)
    elif not peer.atoms:
        say("Run `cdp-index workspace promote ID` there to offer one.")


def _render_links(links: "Links") -> None:
    say(styled("Peers", "strong") if links.peers else "No peers. `workspace add PATH` links one.")
    say_table(
        (
            [p.name, count(p.atoms, "atom"), styled(p.path, "place"), styled(p.notice or "", "bad")]
            for p in links.peers
        ),
        indent="  ",
    )
    if links.promoted:
        say(styled("Promoted here", "strong"))
    for atom in links.promoted:
        say(styled(f"  {atom.id}  ", "place"), one_line(atom.text))
