"""`ingest`: bring feedback and metrics into the repository."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from cdp_index.interfaces.cli.commands.ai import text
from cdp_index.interfaces.cli.frame import Invocation, group
from cdp_index.interfaces.cli.terminal import note, say, styled, tell, warn

if TYPE_CHECKING:
    from cdp_index import Synced

_IDS_SHOWN = 10
_COLUMNS_SHOWN = 20
# For each role of a table's columns: its label, and what to say if no column has it.
_ROLES = {
    "text": ("text", "none"),
    "rating": ("rating", "none"),
    "date": ("date", "none, so responses are dated by their first import"),
    "id": ("id", "none, so ids are made from the content"),
    "kept": ("kept", ""),
    "author": ("only for redaction and `forget --email`", ""),
    "left_out": ("left out, unless named with --keep", ""),
}


@group()
def ingest() -> None:
    """Bring in feedback, metrics or notes, from a service or a file."""


ingest.add_command(text)


@ingest.command(reads=True)
@click.option("--file", metavar="PATH", required=True, help="A CSV, XLSX, JSON or NDJSON file.")
@click.option("--source", metavar="NAME", help="Where it came from, such as app-store.")
@click.option("--text", metavar="COLUMN", multiple=True, help="A column of text. Repeatable.")
@click.option("--rating", metavar="COLUMN", help="The column of the rating, or none.")
@click.option("--date", metavar="COLUMN", help="The column of the date, or none.")
@click.option("--id", metavar="COLUMN", help="The column of the id, or none.")
@click.option("--keep", metavar="COLUMN", multiple=True, help="Track this column too. Repeatable.")
@click.option("--scale", metavar="LOW-HIGH", help="The rating's ends, such as 0-10.")
@click.option(
    "--date-order", type=click.Choice(["day-first", "month-first"]), help="How to read 01/02/2026."
)
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
def feedback(run: Invocation, file: str, **options: Any) -> int:
    """Read reviews, tickets, issues or survey answers into a redacted, tracked snapshot.

    It finds the text, rating, date and id, and says which columns it took. The others stay out
    of git. Reading a file again adds no copies. Defaults go under `sources.feedback` in
    knowledge.json.
    """
    return report(run, run.open().ingest.feedback(run.file(file), **options))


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
    _render_columns(synced)
    for word, ids in (("changed", synced.changed_ids), ("deleted", synced.deleted_ids)):
        if ids:
            more = ", and more, which --json lists" if len(ids) > _IDS_SHOWN else ""
            say(f"  {word}: {', '.join(ids[:_IDS_SHOWN])}{more}")
    if synced.withheld:
        say(f"  {synced.withheld:,} withheld until `cdp-index feedback review`")
    for warning in synced.warnings:
        warn(warning)


def _render_columns(synced: "Synced") -> None:
    for role, titles in synced.columns.items():
        label, otherwise = _ROLES[role]
        shown = ", ".join(repr(each[:100]) for each in titles[:_COLUMNS_SHOWN])
        if len(titles) > _COLUMNS_SHOWN:
            shown += ", and more, which --json lists"
        if role == "rating" and synced.scale:
            shown += f", from {synced.scale[0]} to {synced.scale[1]}"
        if shown or otherwise:
            say(f"  {label}: {shown or otherwise}")
