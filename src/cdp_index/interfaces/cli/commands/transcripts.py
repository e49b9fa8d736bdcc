"""`transcripts`."""

from typing import TYPE_CHECKING

import click

from cdp_index.interfaces.cli.frame import Invocation, WordsCommand, group, yes_option
from cdp_index.interfaces.cli.terminal import count, note, say, styled, warn

if TYPE_CHECKING:
    from cdp_index import TranscriptMessages, TranscriptStatus


@group()
def transcripts() -> None:
    """Search your own agent sessions in this repository."""


@transcripts.command()
@yes_option
def enable(run: Invocation, yes: bool) -> None:
    """Index this repository's Claude Code, Codex and Gemini logs, on this machine only."""
    service = run.open().transcripts
    if not service.enabled:
        run.confirm("Read your agents' logs for this repository, and index their prose?", yes=yes)
    run.emit(service.enable(), _render_status)


@transcripts.command()
def disable(run: Invocation) -> None:
    """Turn transcripts off and delete their index."""
    run.emit(run.open().transcripts.disable(), _render_status)


@transcripts.command()
def status(run: Invocation) -> None:
    """Count what is indexed, and name the logs that could not be read."""
    run.emit(run.open().transcripts.status(), _render_status)


@transcripts.command(cls=WordsCommand)
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=int, default=10, show_default=True, help="Messages to list.")
@click.option("--host", help="Only claude-code, codex or gemini.")
@click.option("--role", help="Only user or assistant.")
def search(
    run: Invocation, query: tuple[str, ...], limit: int, host: str | None, role: str | None
) -> None:
    """Find what was said about QUERY."""
    run.emit(run.open().transcripts.search(" ".join(query), limit, host=host, role=role), _render)


@transcripts.command()
@click.argument("reference")
@click.option("--around", type=int, default=2, show_default=True, help="Messages on each side.")
def show(run: Invocation, reference: str, around: int) -> None:
    """Read a hit among its neighbours; without :LINE, the whole session."""
    run.emit(run.open().transcripts.show(reference, around), _render)


def _render(found: "TranscriptMessages") -> None:
    for message in found.messages:
        about = " ".join(filter(None, (message.host, message.role, message.said_at)))
        say(styled(message.reference, "strong"), "  ", styled(about, "faint"))
        say(styled(f"{message.path}:{message.line}", "place"))
        for line in message.text.split("\n"):
            say("  ", line)
        say()
    if not found.messages:
        note("Nothing was found.")
    if found.problems:
        logs = count(len(found.problems), "log")
        warn(f"{logs} could not be read in full; see `cdp-index transcripts status`.")


def _render_status(status: "TranscriptStatus") -> None:
    if not status.enabled:
        say("Transcripts are off. `cdp-index transcripts enable` turns them on.")
        return
    say("Transcripts are on, in ", styled(status.path, "place"))
    for host, logs in status.logs.items():
        say(f"  {host}: {count(status.messages[host], 'message')} in {count(logs, 'log')}")
    if not status.logs:
        say("  No session of this repository has been found yet.")
    for problem in status.problems:
        place = f"{problem.path}:{problem.line}" if problem.line else problem.path
        warn(f"{place}: {problem.message} {problem.hint}")
