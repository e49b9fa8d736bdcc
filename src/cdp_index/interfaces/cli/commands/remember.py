"""`remember`, and the options that `memory revise` shares with it."""

from collections.abc import Sequence
from typing import Any

import click

from cdp_index.interfaces.cli.atoms import emit_write
from cdp_index.interfaces.cli.frame import (
    Invocation,
    WordsCommand,
    allow_sensitive_option,
    command,
    together,
)
from cdp_index.interfaces.cli.stdin import read_stdin

# Far over what an atom may hold. It only keeps an endless pipe out of memory.
MAX_STDIN_BYTES = 1_000_000

field_options = together(
    click.option("--title", help="A short name for its subject."),
    click.option(
        "--type", help="fact (the default), decision, goal, constraint, architecture, state, skill."
    ),
    click.option("--key", help="A name for the value. Reusing a key replaces its atom."),
    click.option("--tag", "tags", multiple=True, help="A tag. Repeat for more."),
    click.option(
        "--evidence",
        multiple=True,
        help="A path, path#symbol, path::test, commit, URL or id. Repeat for more.",
    ),
    click.option(
        "--visibility", metavar="LEVEL", help="public, internal (the default), private, restricted."
    ),
    click.option("--reasoning", help="Why it is so."),
    click.option(
        "--alternative", "alternatives", multiple=True, help="A rejected option. Repeat for more."
    ),
    click.option("--confidence", type=click.FloatRange(0, 1), help="How sure it is; 1 by default."),
    click.option("--provenance", help="stated (the default), observed or inferred."),
    allow_sensitive_option,
)


def read_text(words: Sequence[str]) -> str:
    """Join the words of a statement, or read it from standard input if they are a lone dash."""
    return read_stdin(MAX_STDIN_BYTES) if list(words) == ["-"] else " ".join(words)


@command(cls=WordsCommand)
@click.argument("words", metavar="TEXT...", nargs=-1, required=True)
@click.option("--supersedes", metavar="ID", multiple=True, help="An atom that this one replaces.")
@field_options
def remember(run: Invocation, words: tuple[str, ...], **fields: Any) -> None:
    """Record a fact or a decision.

    A lone - reads the text from standard input.

    \b
      cdp-index remember "The API listens on port 8080."
      cdp-index remember "Jobs are queued in Postgres." --type decision --key queue
    """
    emit_write(run, run.open().memory.remember(read_text(words), **fields))
