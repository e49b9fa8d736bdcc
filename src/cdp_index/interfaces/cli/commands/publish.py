"""`publish` and its targets."""

import shlex
from typing import TYPE_CHECKING

import click

from cdp_index.errors import UsageError
from cdp_index.interfaces.cli.frame import Invocation, group
from cdp_index.interfaces.cli.terminal import note, say, styled, warn

if TYPE_CHECKING:
    from cdp_index import Published, Replication, WorkerFiles

_dry_run = click.option("--dry-run", is_flag=True, help="Count what differs, and change nothing.")


@group()
def publish() -> None:
    """Bring a hosted copy up to date, sending only what differs."""


@publish.command(reads=True)
@click.argument("file")
@_dry_run
@click.option("--init", is_flag=True, help="Only write Litestream's configuration, beside FILE.")
@click.option("--replica", metavar="URL", help="With --init: replicate here, not to FILE-replica.")
def sqlite(run: Invocation, file: str, dry_run: bool, init: bool, replica: str | None) -> None:
    """Update a SQLite file, which `serve --database` serves and Litestream replicates.

    --audience is required, and is public or internal. The copy covers every project.

    \b
      cdp-index publish sqlite /srv/knowledge/public.sqlite --audience public
      cdp-index publish sqlite /srv/knowledge/public.sqlite --init --replica s3://bucket/public
    """
    if init and dry_run:
        raise UsageError("--init has no dry run.", "Leave out one of them.")
    if init:
        run.emit(run.open().publish.init_sqlite(run.file(file), replica), _render_replication)
        return
    if replica:
        raise UsageError("--replica goes with --init.", "Add --init.")
    audience = _audience(run)
    done = run.open().publish.sqlite(run.file(file), audience, dry_run=dry_run)
    _report(run, done)
    if done.removed and not dry_run:
        note(
            "Litestream's backups keep what was removed until their snapshots expire: about two"
            " days with the configuration from --init. Other backups keep it until you delete them."
        )


@publish.command(reads=True)
@_dry_run
@click.option("--init", is_flag=True, help="Only write the Worker that serves the databases.")
@click.option("--folder", metavar="DIR", help="With --init: write here, not in ./cdp-index-worker.")
def d1(run: Invocation, dry_run: bool, init: bool, folder: str | None) -> None:
    """Update the Cloudflare D1 database that `publish.d1` in knowledge.json names.

    --audience is required, and is public or internal: each has a database of its own. Exits 1 if
    an item is too large for D1, after publishing the rest.

    \b
      cdp-index publish d1 --audience public
      cdp-index publish d1 --init
    """
    if init and dry_run:
        raise UsageError("--init has no dry run.", "Leave out one of them.")
    if init:
        _write_worker(run, folder or "cdp-index-worker")
        return
    if folder:
        raise UsageError("--folder goes with --init.", "Add --init.")
    audience = _audience(run)
    done = run.open().publish.d1(audience, dry_run=dry_run)
    _report(run, done)
    if done.removed and not dry_run:
        note("D1's Time Travel keeps what was removed for 30 days, or 7 on the free plan.")
    for refusal in done.refused:
        warn(refusal)
    if done.refused:
        raise click.exceptions.Exit(1)


def _write_worker(run: Invocation, folder: str) -> None:
    from cdp_index.interfaces.http.hosted import worker_protocol

    done = run.open().publish.init_d1(run.file(folder), worker_protocol())
    run.emit(done, _render_worker)
    for name in done.kept:
        warn(f"{name} has edits, and was kept. Replace it with {name}.new, and make them again.")
    if done.kept:
        raise click.exceptions.Exit(1)


def _render_worker(done: "WorkerFiles") -> None:
    say(
        "The Worker is in ",
        styled(str(done.folder), "place"),
        f" ({len(done.written)} files written, {len(done.unchanged)} unchanged).",
    )
    if done.written and not done.kept:
        say("In that folder, run:")
        say("  npx wrangler deploy")
        say("  npx wrangler secret put CDP_INDEX_TOKEN           # once, for the team's records")
        say("  npx wrangler secret put TYPEFORM_WEBHOOK_SECRET   # once, for the webhook")


def _render_replication(done: "Replication") -> None:
    say("Wrote ", styled(str(done.configuration), "place"), ". After the first publish, run here:")
    say("  ", shlex.join(["litestream", "replicate", "-config", str(done.configuration)]))
    say("and for each read replica, in an empty folder:")
    say("  ", shlex.join(["litestream", "restore", "-f", "-o", "replica.sqlite", done.replica]))
    say("  cdp-index serve --database replica.sqlite --http")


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
        verb if done.added or done.changed or done.removed or done.refused else "Up to date: ",
        styled(done.target, "place"),
        f" for the {done.audience} audience ({done.added:,} added, {done.changed:,} changed,"
        f" {done.removed:,} removed, {done.unchanged:,} unchanged).",
    )
    if done.audience == "public" and not (done.added or done.changed or done.unchanged):
        note("Records are internal until they are marked public, or reviewed for the public.")
