"""`ingest`: bring feedback and metrics into the repository."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from cdp_index.interfaces.cli.commands.ai import text
from cdp_index.interfaces.cli.frame import Invocation, group
from cdp_index.interfaces.cli.terminal import note, say, styled, tell, warn

if TYPE_CHECKING:
    from cdp_index import Synced

_IDS_SHOWN = 10


@group()
def ingest() -> None:
    """Bring in feedback, metrics or notes, from a service or a file."""


ingest.add_command(text)


@ingest.command(reads=True)
@click.option("--file", metavar="PATH", help="Read a CSV, XLSX or JSON download, with no token.")
@click.option("--form", metavar="ID", help="Sync only this form, or name the form of --file.")
@click.option("--reconcile", is_flag=True, help="Re-read a wide window for edits and deletions.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
def typeform(
    run: Invocation, file: str | None, form: str | None, reconcile: bool, dry_run: bool
) -> int:
    """Sync Typeform responses into a redacted, tracked snapshot.

    The forms are listed under `sources.typeform` in knowledge.json, and the token is in
    TYPEFORM_ACCESS_TOKEN. From the repository's root, every project's forms are synced.
    """
    path = None if file is None else run.file(file)
    results = run.open().ingest.typeform(path, form=form, reconcile=reconcile, dry_run=dry_run)
    return report(run, results)


@ingest.command(reads=True)
@click.option("--file", metavar="PATH", help="Read a CSV or XLSX of observations, with no key.")
@click.option("--since", metavar="WHEN", help="Read again from this date, or from 6mo ago.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
def posthog(run: Invocation, file: str | None, since: str | None, dry_run: bool) -> int:
    """Sync PostHog's daily aggregates into a tracked snapshot.

    The PostHog project is named under `sources.posthog` in knowledge.json, and the key is in
    POSTHOG_PERSONAL_API_KEY. From the repository's root, every project's metrics are synced.
    """
    path = None if file is None else run.file(file)
    return report(run, run.open().ingest.posthog(path, since=since, dry_run=dry_run))


def report(run: Invocation, results: Sequence["Synced"]) -> int:
    """Print what each source's sync did, and return the exit code."""

    def render(_: object) -> None:
        for synced in results:
            _render(synced)
        for path in dict.fromkeys(path for synced in results for path in synced.paths):
            say("Commit ", styled(run.place(path), "place"), " to share it.")
        if any(synced.dry_run for synced in results):
            note("This was a dry run; nothing was changed.")

    run.emit({"sources": results}, render)
    return int(any(synced.error for synced in results))


def _render(synced: "Synced") -> None:
    # A file that names no form has "file" as both its source and its mode.
    mode = "" if synced.mode == synced.source else f", {synced.mode}"
    origin = " ".join(dict.fromkeys((synced.provider, synced.source)))
    name = f"{origin} (project {synced.project}{mode})"
    if synced.error:
        tell(styled("error: ", "bad"), f"{name}: {synced.error}")
        return
    counts = [f"{synced.added:,} added"] + [
        f"{number:,} {word}"
        for word in ("changed", "deleted", "unchanged", "forgotten")
        if (number := getattr(synced, word))
    ]
    say(styled(name, "strong"), ": ", ", ".join(counts))
    for word, ids in (("changed", synced.changed_ids), ("deleted", synced.deleted_ids)):
        if ids:
            more = ", and more, which --json lists" if len(ids) > _IDS_SHOWN else ""
            say(f"  {word}: {', '.join(ids[:_IDS_SHOWN])}{more}")
    if synced.withheld:
        say(f"  {synced.withheld:,} withheld until `cdp-index feedback review`")
    for warning in synced.warnings:
        warn(warning)
