"""`forget`."""

from contextlib import suppress
from typing import TYPE_CHECKING

import click

from cdp_index.errors import NotFoundError, UsageError
from cdp_index.interfaces.cli.frame import Invocation, command, yes_option
from cdp_index.interfaces.cli.terminal import count, say, styled, warn

if TYPE_CHECKING:
    from cdp_index import Forgotten

_SHOWN = 10


@command(reads=True)
@click.argument("id", required=False)
@click.option("--email", metavar="ADDRESS", help="Forget every response that gave this address.")
@yes_option
def forget(run: Invocation, id: str | None, email: str | None, yes: bool) -> int:
    """Remove a record's text from files, index and caches, for good.

    ID is that of an atom, a response, or an entity, relationship or observation of the graph.
    Lists the files to commit, and the copies, commits, worktrees and backups that still hold it.
    Exits with 1 if some of it is left here.
    """
    kb = run.open()
    if email is not None and id is None:
        run.confirm("Forget every response that gave this address? This is permanent.", yes=yes)
        forgotten = kb.forget_email(email)
    elif id is not None and email is None:
        what = id
        if not yes:
            # It may be withheld, or forgotten already and in need of another scrub.
            with suppress(NotFoundError):
                shown = kb.show(id)
                id, what = shown.id, f"{shown.id} ({shown.text[:80]!r})"
        run.confirm(
            f"Forget {what} and the summaries or graph records that rest on it? This is permanent.",
            yes=yes,
        )
        forgotten = kb.forget(id)
    else:
        raise UsageError("Give an id or --email, and not both.", "See `cdp-index forget --help`.")
    run.emit(forgotten, _render)
    for warning in forgotten.warnings:
        warn(warning)
    return 0 if forgotten.complete else 1


def _render(done: "Forgotten") -> None:
    verb = "Forgot " if done.complete else "Partly forgot "
    ids = ", ".join(done.responses or [done.id])
    say(verb, styled(ids, "strong"), f"; {count(len(done.paths), 'file')} changed.")
    if done.generated:
        say(f"Deleted the exports and reports that held it: {', '.join(done.generated)}")
    say("Any hosted copy keeps it until the next `publish`, and its backups until they expire.")
    if done.responses:
        say("The provider keeps its own copy until you delete it there.")
    if done.transcripts:
        say(
            styled("Transcripts are on. ", "warning"),
            "If an agent's log holds it, delete the log; `cdp-index transcripts search` finds it.",
        )
    if done.summaries:
        say(f"Also forgot the summaries that quoted it: {', '.join(done.summaries)}")
    for holders, noun, remedy in (
        (done.items, "other item", "`cdp-index show` names each. Forget, edit or reword it."),
        (done.copies, "stray file", "Delete each."),
        (done.staged, "staged file", "Stage the change with `git add`."),
        (
            done.commits,
            "commit",
            "Only rewriting history removes it. If it is a secret, revoke it.",
        ),
        (done.worktrees, "other worktree", "Forget it there too."),
        (done.backups, "backup", "Make a new backup, and delete the old."),
    ):
        if holders:
            say(styled(f"Still in {count(len(holders), noun)}. ", "warning"), remedy)
            for holder in holders[:_SHOWN]:
                say("  ", styled(holder, "place"))
            if len(holders) > _SHOWN:
                say(f"  and {len(holders) - _SHOWN:,} more, which --json lists")
    if done.commit_command:
        say(
            styled(f"Commit {count(len(done.to_commit), 'file')}. ", "warning"),
            "Your team needs the tombstone, and `git commit -a` leaves a new file out:",
        )
        say("  ", done.commit_command)
