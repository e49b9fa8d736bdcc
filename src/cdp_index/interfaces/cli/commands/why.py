"""`why`."""

import textwrap
from typing import TYPE_CHECKING

import click

from cdp_index.interfaces.cli.frame import Invocation, command
from cdp_index.interfaces.cli.hits import badges, dated, say_later
from cdp_index.interfaces.cli.terminal import count, note, one_line, say, say_table, styled
from cdp_index.store.index.kinds import kind_of

if TYPE_CHECKING:
    from cdp_index import Why, WhyItem

_INDENT = " " * 4
_HASH_CHARS = 12
_WIDTH = 92


@command(reads=True)
@click.argument("reference", metavar="PATH|SYMBOL")
@click.option(
    "--limit", type=click.IntRange(min=1), default=20, show_default=True, help="Items to list."
)
def why(run: Invocation, reference: str, limit: int) -> None:
    """Explain some code: decisions, comments, commits, and the files that change with it.

    \b
      cdp-index why src/net.py
      cdp-index why src/net.py:42
      cdp-index why Client.fetch
    """
    found = run.open().why(reference, limit)
    run.emit(found, lambda _: _render(run, found))


def _render(run: Invocation, found: "Why") -> None:
    for place in found.places:
        where = run.place(place.path, place.line) if place.path else None
        former = f"  (was {', '.join(place.former_paths)})" if place.former_paths else ""
        say(styled(" ".join(filter(None, (where, place.symbol))), "strong"), former)
    for item in found.items:
        _say_item(run, item)
    if found.history:
        say()
        say(styled("History", "strong"))
    for item in found.history:
        _say_item(run, item)
    if found.changes_with:
        say()
        say(styled("Usually changes with", "strong"))
        rows = [
            (styled(run.place(each.path), "place"), f"{each.together} of {each.of} commits")
            for each in found.changes_with
        ]
        say_table(rows, indent=_INDENT)
    if found.notice:
        note(found.notice)
    if found.omitted:
        note(f"{count(found.omitted, 'more item')} left out. Raise --limit to see all.")
    if not found.items and not found.history:
        note("Nothing recorded bears on it. `cdp-index remember TEXT --evidence PATH` adds a fact.")


def _say_item(run: Invocation, item: "WhyItem") -> None:
    kind = kind_of(item.kind)
    what = item.kind if kind.is_response or kind.is_commit else item.type or item.kind
    where = run.place(item.path, item.line) if kind.is_file and item.path else item.id
    width = _HASH_CHARS if item.commit else None
    say()
    say(
        styled(where[:width], "place"),
        dated(what, item.at, item.key),
        styled(f"  {one_line(item.title)}" if item.title else "", "strong"),
        *badges(item.status, item.freshness, item.visibility),
        *badges(*["inferred"] * (item.provenance == "inferred")),
        styled("".join(f" by {each[:width]}" for each in item.superseded_by), "faint"),
    )
    if kind.is_file and not kind.is_prose:
        for line in item.text.expandtabs(4).split("\n"):
            say(f"{_INDENT}{line}".rstrip())
    elif item.commit:
        for line in textwrap.wrap(one_line(item.text), _WIDTH, break_long_words=False):
            say(_INDENT, line)
    elif item.text:
        say(_INDENT, one_line(item.text))
    for reason in item.drift:
        say(_INDENT, styled(f"needs review: {reason}", "warning"))
    say_later(item.later, _INDENT)
    if item.reasoning:
        say(_INDENT, f"Because: {one_line(item.reasoning)}")
    for alternative in item.alternatives:
        say(_INDENT, f"Instead of: {one_line(alternative)}")
    author = f" ({one_line(item.author)})" if item.author else ""
    say(_INDENT, styled("; ".join(item.reasons) + author, "faint"))
