"""`feedback`: reading, sorting and reviewing what users said."""

from typing import TYPE_CHECKING, Any

import click

from cdp_index.interfaces.cli.frame import (
    Invocation,
    WordsCommand,
    group,
    mode_option,
    together,
    yes_option,
)
from cdp_index.interfaces.cli.responses import (
    answer_lines,
    mean_rating,
    say_response,
    say_responses,
    say_themes,
)
from cdp_index.interfaces.cli.terminal import count, note, say, say_table, styled, tell, warn

if TYPE_CHECKING:
    from cdp_index import FeedbackList, Preview, Waiting
    from cdp_index.knowledge.feedback.review import Approved

_STATUSES = "new, triaged, planned, done or dismissed"
_SHOWN = 20
_filters = together(
    click.option("--since", metavar="WHEN", help="From this date, or a span ago such as 30d."),
    click.option("--until", metavar="WHEN", help="Up to this date, or a span ago."),
    click.option(
        "--rating", metavar="N", type=int, multiple=True, help="1 to 5. Repeat to allow several."
    ),
    click.option("--area", help="Only this area of the product."),
    click.option("--type", help="Only this type, such as bug."),
    click.option("--triage", metavar="STATUS", help=f"Only {_STATUSES}."),
    click.option("--sentiment", help="Only this sentiment, such as negative."),
    click.option("--severity", help="Only this severity, such as high."),
    click.option("--tag", help="Only those with this tag."),
    click.option("--note", metavar="TEXT", help="Only those whose note holds this text."),
)


@group()
def feedback() -> None:
    """Read, sort and review what users said."""


@feedback.command("list", reads=True)
@_filters
@click.option("--limit", metavar="N", default=20, show_default=True, help="Only the newest N.")
@click.option("--offset", metavar="N", default=0, help="Skip the newest N, for a later page.")
@click.option("--theme", metavar="ID", help="Only the members of this theme.")
def list_(run: Invocation, **options: Any) -> None:
    """List responses, newest first."""
    found = run.open().feedback.list(**options)
    run.emit(found, lambda _: _say_list(found, options["offset"]))
    _caution(found.stale)


@feedback.command(cls=WordsCommand, reads=True)
@click.argument("words", metavar="QUERY...", nargs=-1, required=True)
@_filters
@click.option("--limit", metavar="N", default=10, show_default=True, help="Only the best N.")
@mode_option
def search(run: Invocation, words: tuple[str, ...], **options: Any) -> None:
    """Find responses by their words and meaning."""
    found = run.open().feedback.search(" ".join(words), **options)
    run.emit(found, lambda _: say_responses(found.items) if found.items else say("No responses."))
    if found.items and not found.confident:
        note("Nothing matched well; these are the nearest.")
    if found.pending and not found.notice and options["mode"] != "lexical":
        note(f"{count(found.pending, 'item')} can match only by words until `cdp-index build`.")
    _caution(found.stale, found.notice)


@feedback.command(reads=True)
@click.argument("id")
def show(run: Invocation, id: str) -> None:
    """Print a response, by the start of its id or by its source's own id."""
    run.emit(run.open().feedback.show(id), say_response)


@feedback.command(reads=True)
@_filters
@click.option("--limit", metavar="N", default=10, show_default=True, help="Only the largest N.")
def themes(run: Invocation, **options: Any) -> None:
    """Group similar responses, with counts, ratings, trends and quotes."""
    found = run.open().feedback.themes(**options)
    run.emit(found, say_themes)
    _caution(found.stale, found.notice)


@feedback.command(reads=True)
@_filters
def areas(run: Invocation, **options: Any) -> None:
    """List the areas of the product, with how many responses name each."""
    found = run.open().feedback.areas(**options)
    rows = [[each.area, count(each.count, "response")] for each in found]
    run.emit({"areas": found}, lambda _: say_table(rows) if rows else say("No areas."))


@feedback.command(reads=True)
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--theme", metavar="ID", help="Every member of this theme.")
@click.option("--status", help=f"One of {_STATUSES}.")
@click.option("--type", help="Such as bug or request.")
@click.option("--area", help="The part of the product.")
@click.option("--sentiment", help="Such as negative.")
@click.option("--severity", help="Such as high.")
@click.option("--note", help="A remark for the team.")
@click.option("--tag", "tags", multiple=True, help="Add a tag. Repeat for several.")
def triage(run: Invocation, ids: tuple[str, ...], **changes: Any) -> None:
    """Set the status, labels or note of responses.

    Fields that are not given are kept, and an empty value clears one.
    """
    items = run.open().feedback.triage(ids, **changes)
    run.emit({"items": items}, lambda _: say_responses(items[:_SHOWN]))
    if len(items) > _SHOWN and not run.json:
        say(styled(f"{count(len(items), 'response')} changed; {_SHOWN} shown.", "faint"))


@feedback.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option(
    "--visibility",
    type=click.Choice(["public", "internal"], case_sensitive=False),
    default="public",
    show_default=True,
    help="Who may read the text. internal releases a withheld response to the team.",
)
@click.option("--attachments", is_flag=True, help="Also move uploads to assets/typeform-feedback/.")
@click.option(
    "--mask", metavar="PHRASE", multiple=True, help="Replace it with [masked]. Repeat for several."
)
@yes_option
def review(
    run: Invocation, ids: tuple[str, ...], visibility: "Approved", yes: bool, **options: Any
) -> None:
    """Approve responses for an audience, or list those that wait.

    Shows each response and asks. What this machine lacks is fetched with the Typeform token.
    """
    responses = run.open().feedback
    if options["mask"] and not ids:
        raise click.UsageError("--mask needs the id of a response.")
    if not ids:
        waiting = responses.waiting()
        run.emit({"waiting": waiting}, lambda _: _say_waiting(waiting))
        return
    items = []
    # All are looked up first, so that a mistyped id approves none.
    for preview in [responses.preview(id, **options) for id in dict.fromkeys(ids)]:
        _tell_preview(preview)
        run.confirm(f"Approve {preview.id} as {visibility}?", yes=yes)
        items.append(responses.review(preview, visibility))
        if not run.json:
            say("Approved ", styled(preview.id, "strong"), f" as {visibility}.")
            for path in filter(None, (file.path for file in items[-1].attachments)):
                say("  ", styled(run.place(path), "place"))
    run.emit({"items": items}, lambda _: None)


def _say_list(found: "FeedbackList", offset: int) -> None:
    if not found.total:
        say("No responses.")
        return
    say_responses(found.items)
    end, shown = offset + len(found.items), ""
    if not found.items:
        shown = f"; none after the newest {offset:,}"
    elif offset:
        shown = f"; {offset + 1:,} to {end:,} shown"
    elif end < found.total:
        shown = f"; the newest {end:,} shown"
    more = f" For more, add --offset {end}." if end < found.total else ""
    say(styled(f"{count(found.total, 'response')}{mean_rating(found)}{shown}.{more}", "faint"))


def _say_waiting(waiting: "list[Waiting]") -> None:
    say_table([styled(w.id, "place"), w.submitted_at[:10], ", ".join(w.reasons)] for w in waiting)
    if not waiting:
        say("Nothing waits for review.")


def _tell_preview(preview: "Preview") -> None:
    tell(styled(preview.id, "place"))
    for line in answer_lines(preview.answers, preview.attachments):
        tell(*line)
    for text in preview.notes:
        tell(styled("Team note: ", "strong"), text)


def _caution(stale: bool, notice: str | None = None) -> None:
    if notice:
        note(notice)
    if stale:
        warn("The index is still catching up, so recent changes may be missing.")
