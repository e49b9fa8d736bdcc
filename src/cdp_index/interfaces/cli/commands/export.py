"""`export` and `report`."""

from typing import TYPE_CHECKING

import click

from cdp_index.errors import UsageError
from cdp_index.interfaces.cli.frame import Invocation, command, force_option
from cdp_index.interfaces.cli.terminal import note, say, styled
from cdp_index.store.index.kinds import KINDS

if TYPE_CHECKING:
    from cdp_index import Exported


@command(reads=True)
@click.option("-o", "--output", metavar="FILE", help="By default, knowledge-AUDIENCE.FORMAT.")
@click.option(
    "--format",
    type=click.Choice(["ndjson", "csv", "sqlite"], case_sensitive=False),
    help="By default, what the file's name says, else ndjson.",
)
@click.option(
    "--kind",
    metavar="KIND",
    multiple=True,
    help="Only document, memory, feedback or metric; or code or commit, if they are shared.",
)
@force_option
def export(
    run: Invocation, output: str | None, format: str | None, kind: tuple[str, ...], force: bool
) -> None:
    """Write what an audience may read to a file.

    --audience is required, and is public or internal. `serve --database` serves a SQLite export.

    \b
      cdp-index export --audience public -o public.sqlite
      cdp-index export --audience internal --kind feedback -o feedback.csv
    """
    if not run.audience:
        raise UsageError("Say who the export is for.", "Pass --audience public or internal.")
    file = run.file(output or f"knowledge-{run.audience}.{format or 'ndjson'}")
    done = run.open().export(file, run.audience, format=format, kind=kind, force=force)
    run.emit(done, lambda done: _written(run, done, kind))


@command(reads=True)
@click.argument("subjects", nargs=-1, metavar="[feedback|analytics|decisions]...")
@click.option("-o", "--output", metavar="FILE", help="By default, SUBJECT-report.md.")
@click.option("--since", metavar="WHEN", help="From this date on, or 7d ago.")
@click.option("--until", metavar="WHEN", help="Up to this date. By default, now.")
@click.option("--full", is_flag=True, help="Hold every response whole, and every slice.")
@force_option
def report(
    run: Invocation,
    subjects: tuple[str, ...],
    output: str | None,
    since: str | None,
    until: str | None,
    full: bool,
    force: bool,
) -> None:
    """Write Markdown about feedback, analytics and decisions.

    With no subject, it covers all three in knowledge-report.md. With --since, it compares that
    period with the one before. The audience is internal unless --audience says public.

    \b
      cdp-index report --since 7d
      cdp-index report feedback --full -o archive.md
    """
    file = run.file(output or f"{'-'.join(subjects).lower() or 'knowledge'}-report.md")
    audience = run.audience or "internal"
    done = run.open().report(
        file, subjects, audience=audience, since=since, until=until, full=full, force=force
    )
    run.emit(done, lambda done: _written(run, done))


def _written(run: Invocation, done: "Exported", kinds: tuple[str, ...] = ()) -> None:
    counts = ", ".join(f"{kind} {number:,}" for kind, number in done.counts.items())
    say(
        "Wrote " if done.changed else "Unchanged: ",
        styled(run.place(str(done.path)), "place"),
        f" for the {done.audience} audience ({counts or 'no records'}).",
    )
    for kind, traits in KINDS.items():
        word = traits.shared_as
        if word and kind in map(str.lower, kinds) and not done.counts.get(kind):
            note(f'Items of kind {kind} leave only if `share` in knowledge.json lists "{word}".')
    if not done.counts and done.audience == "public":
        note("Records are internal until they are marked public, or reviewed for the public.")
