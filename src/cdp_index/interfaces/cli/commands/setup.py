"""`init`, `trust`, `schema` and `completion`."""

from typing import TYPE_CHECKING

import click
import msgspec

from cdp_index.errors import UsageError
from cdp_index.interfaces.cli.frame import COMPLETE_VARIABLE, Invocation, command, yes_option
from cdp_index.interfaces.cli.terminal import count, note, say, say_text, styled, tell, warn
from cdp_index.store.repo.settings import settings_schema

if TYPE_CHECKING:
    from cdp_index import Converted


@command()
@click.option("--from-katalyst", is_flag=True, help="Convert the .katalyst/ folder instead.")
@click.option("--dry-run", is_flag=True, help="With --from-katalyst, only show the result.")
def init(run: Invocation, from_katalyst: bool, dry_run: bool) -> int:
    """Write a knowledge.json, and fetch the embedding model.

    Optional: every other command works without it. It overwrites nothing. Run in
    projects/SLUG, or with a new --project SLUG, it starts that project there.
    """
    if dry_run and not from_katalyst:
        raise UsageError("--dry-run previews a conversion.", "Add --from-katalyst.")
    kb = run.open()
    if from_katalyst:
        converted = kb.collections.from_katalyst(dry_run=dry_run)
        run.emit(converted, lambda _: _say_converted(run, converted))
        return 1 if converted.skipped else 0
    done = kb.init()
    if notice := kb.fetch_model():
        done = msgspec.structs.replace(done, notes=[*done.notes, notice])

    def render(_: object) -> None:
        for path in done.created:
            say("Created ", styled(run.place(path), "place"))
        if not done.created:
            say("Already set up; nothing was changed.")
        for text in done.notes:
            note(text)
        say("Next: `cdp-index build`, then `cdp-index search YOUR QUESTION`.")

    run.emit(done, render)
    return 0


def _say_converted(run: Invocation, done: "Converted") -> None:
    if done.dry_run:
        added = {"collections": done.collections, "scopes": done.scopes}
        say_text(msgspec.json.format(msgspec.json.encode(added)).decode())
    for path in done.written:
        say("Would write " if done.dry_run else "Wrote ", styled(run.place(path), "place"))
    for text in done.notes:
        note(text)
    for text in done.skipped:
        warn(f"not carried over: {text}")
    made = f"{count(len(done.collections), 'collection')} and {count(len(done.scopes), 'scope')}"
    if not done.written:
        say("There is nothing to add; nothing was changed.")
    elif done.dry_run:
        say(f"Would add {made}. Nothing was changed.")
    else:
        say(f"Added {made}, and left .katalyst/ as it was. Next: `cdp-index check`.")


@command()
@click.option("--revoke", is_flag=True, help="Withdraw every approval for this repository.")
@yes_option
def trust(run: Invocation, revoke: bool, yes: bool) -> None:
    """Approve what this repository's settings ask for.

    Until you do, no tracked file can run a command, reach outside the repository or choose
    where your text is sent. An approval covers exactly what was listed.
    """
    kb = run.open()
    if revoke:
        revoked = kb.trust.revoke()
        summary = f"Withdrew {count(revoked, 'approval')}."
        run.emit({"approved": [], "revoked": revoked}, lambda _: say(summary))
        return
    requests = kb.trust.pending()
    if requests:
        tell("This repository's settings ask to:")
        for request in requests:
            tell(f"  {request.description}")
        run.confirm("Approve these requests?", yes=yes)
        kb.trust.approve(requests)
    summary = f"Approved {count(len(requests), 'request')}." if requests else "Nothing to approve."
    run.emit({"approved": requests, "revoked": 0}, lambda _: say(summary))


@command()
def schema(run: Invocation) -> None:
    """Print the JSON Schema of knowledge.json."""
    run.emit(
        settings_schema(),
        lambda found: say_text(msgspec.json.format(msgspec.json.encode(found)).decode()),
    )


@command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(run: Invocation, shell: str) -> None:
    """Print a script that completes commands in your shell.

    \b
      eval "$(cdp-index completion bash)"     in ~/.bashrc
      eval "$(cdp-index completion zsh)"      in ~/.zshrc
      cdp-index completion fish | source      in ~/.config/fish/config.fish
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer is not None
    root = click.get_current_context().find_root().command
    script = completer(root, {}, "cdp-index", COMPLETE_VARIABLE).source()
    run.emit({"shell": shell, "script": script}, lambda _: say_text(script))
