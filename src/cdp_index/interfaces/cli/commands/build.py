"""`build`."""

from typing import TYPE_CHECKING

import click

from cdp_index.interfaces.cli.frame import Invocation, command
from cdp_index.interfaces.cli.progress import progress_bars
from cdp_index.interfaces.cli.terminal import count, note, say, warn

if TYPE_CHECKING:
    from cdp_index import BuildReport


@command()
@click.option("--full", is_flag=True, help="Read every file again. Embeddings are reused.")
@click.option("--no-embed", is_flag=True, help="Index words only, and fetch no model.")
@click.option("--retry", is_flag=True, help="Embed again what failed, dead letters too.")
def build(run: Invocation, full: bool, no_embed: bool, retry: bool) -> int:
    """Index what changed, and embed it for semantic search.

    Every read indexes changed files by itself, but leaves the embedding to this command and
    to `serve`. Ctrl-C keeps what is done. Exits with 1 if a passage could not be embedded.
    """
    with progress_bars() as progress:
        report = run.open().build(full=full, embed=not no_embed, retry=retry, progress=progress)
    run.emit(report, _render)
    return 1 if report.failed else 0


def _render(report: "BuildReport") -> None:
    changes = [f"Indexed {count(report.indexed, 'file')}." if report.indexed else ""]
    if report.removed:
        changes.append(f"Removed {count(report.removed, 'file')}.")
    if report.embedded or report.reused:
        reused = f", and reused {report.reused:,}" if report.reused else ""
        changes.append(f"Embedded {count(report.embedded, 'passage')}{reused}.")
    summary = " ".join(changes).strip() or "Nothing changed."
    waiting = f", {report.pending:,} not yet embedded" if report.pending else ""
    say(f"{summary} The index holds {count(report.items, 'item')}{waiting}.")
    if report.failed:
        warn(f"{count(report.failed, 'passage')} failed to embed. See `cdp-index status`.")
    if report.notice:
        note(report.notice)
