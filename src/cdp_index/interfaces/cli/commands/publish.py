"""`publish` and its targets."""

from typing import TYPE_CHECKING

import click

from cdp_index.errors import UsageError
from cdp_index.interfaces.cli.frame import Invocation, group
from cdp_index.interfaces.cli.terminal import note, say, styled, warn

if TYPE_CHECKING:
    from cdp_index import Published

_dry_run = click.option("--dry-run", is_flag=True, help="Count what differs, and change nothing.")


@group()
def publish() -> None:
    """Bring a hosted copy up to date, sending only what differs."""


@publish.command(reads=True)
@click.argument("file")
@_dry_run
def sqlite(run: Invocation, file: str, dry_run: bool) -> None:
    """Update a SQLite file, which `serve --database` serves and Litestream replicates.

    --audience is required, and is public or internal. The copy covers every project.

    \b
      cdp-index publish sqlite /srv/knowledge/public.sqlite --audience public
    """
    audience = _audience(run)
    _report(run, run.open().publish.sqlite(run.file(file), audience, dry_run=dry_run))


def _audience(run: Invocation) -> str:
    if not run.audience:
        raise UsageError("Say who the copy is for.", "Pass --audience public or internal.")
    if run.project:
        raise UsageError(
            "A hosted copy covers every project.",
            "Leave out --project, or use `cdp-index export` for one project.",
        )
    return run.audience


def _report(run: Invocation, done: "Published") -> None:
    run.emit(done, _render)
    for warning in done.warnings:
        warn(warning)


def _render(done: "Published") -> None:
    verb = "Would publish to " if done.dry_run else "Published to "
    say(
        verb if done.added or done.changed or done.removed else "Up to date: ",
        styled(done.target, "place"),
        f" for the {done.audience} audience ({done.added:,} added, {done.changed:,} changed,"
        f" {done.removed:,} removed, {done.unchanged:,} unchanged).",
    )
    if done.audience == "public" and not (done.added or done.changed or done.unchanged):
        note("Records are internal until they are marked public, or reviewed for the public.")
