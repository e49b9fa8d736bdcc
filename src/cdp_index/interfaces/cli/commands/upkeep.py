"""`doctor`, `backup` and `restore`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from cdp_index.interfaces.cli.atoms import moment
from cdp_index.interfaces.cli.frame import Invocation, command, yes_option
from cdp_index.interfaces.cli.terminal import count, note, say, styled

if TYPE_CHECKING:
    from cdp_index import Diagnosis


@command()
@click.option("--fix", is_flag=True, help="Repair what can be repaired.")
@click.option("--recover", is_flag=True, help="Bring back records lost before a commit.")
@click.option("--discard", is_flag=True, help="Delete the spare copies of lost records.")
def doctor(run: Invocation, fix: bool, recover: bool, discard: bool) -> int:
    """Check the index, the embeddings and the settings.

    Exits with 1 if a fault remains.
    """
    diagnosis = run.open().doctor(fix=fix, recover=recover, discard=discard)
    run.emit(diagnosis, _render)
    return 0 if diagnosis.ok else 1


@command()
@click.argument("destination", required=False, type=click.Path(path_type=Path))
def backup(run: Invocation, destination: Path | None) -> None:
    """Copy the index and your local data, with checksums.

    The copy holds private records, so keep it out of git.
    """
    made = run.open().backup(run.file(destination) if destination else None)
    summary = f"Backed up {count(made.files, 'file')} ({made.bytes / 1e6:,.1f} MB) to "
    run.emit(made, lambda _: say(summary, styled(made.path, "place")))


@command()
@click.argument("source", type=click.Path(path_type=Path))
@yes_option
def restore(run: Invocation, source: Path, yes: bool) -> None:
    """Replace the index and your local data with a backup.

    The backup is verified first. Tracked files are never touched.
    """
    run.confirm(f"Replace the index and your local data with {source}?", yes=yes)
    restored = run.open().restore(run.file(source))
    run.emit(restored, lambda _: say(f"Restored the backup made at {moment(restored.created_at)}."))
    if restored.previous:
        note(f"What it replaced is in {restored.previous}")


def _render(diagnosis: "Diagnosis") -> None:
    width = max((len(finding.check) for finding in diagnosis.findings), default=0)
    for finding in diagnosis.findings:
        if finding.fixed:
            verdict = styled("fixed  ", "good")
        elif not finding.ok:
            verdict = styled("FAULT  ", "bad")
        else:
            verdict = styled("note   ", "warning") if finding.hint else styled("ok     ", "good")
        say(verdict, styled(finding.check.ljust(width + 2), "strong"), finding.message)
        if finding.hint and not finding.fixed:
            say(" " * (width + 9), styled(finding.hint, "faint"))
