"""How responses and themes look, for every command that prints them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from cdp_index.interfaces.cli.atoms import moment
from cdp_index.interfaces.cli.hits import badges
from cdp_index.interfaces.cli.terminal import Part, count, one_line, say, styled
from cdp_index.store.records.text import shortened

if TYPE_CHECKING:
    from cdp_index import FeedbackAnswer, FeedbackAttachment, FeedbackDetail, FeedbackItem, Themes

_WIDTH = 200


def say_responses(items: Iterable["FeedbackItem"]) -> None:
    """Print a heading and the start of the text for each response."""
    for item in items:
        say(*_heading(item, item.submitted_at[:10]))
        if text := one_line(item.text):
            say("    ", shortened(text, _WIDTH))


def say_response(item: "FeedbackDetail") -> None:
    """Print all of a response."""
    say(*_heading(item, moment(item.submitted_at)))
    facts = {
        "response id": item.external_id, "project": item.project, "sentiment": item.sentiment,
        "severity": item.severity, "tags": ", ".join(item.tags), "note": item.note,
    }  # fmt: skip
    for name, value in facts.items():
        if value:
            say(styled(f"  {name}: ", "faint"), one_line(value))
    say()
    for line in answer_lines(item.answers, item.attachments):
        say(*line)


def answer_lines(
    answers: Iterable["FeedbackAnswer"], attachments: Iterable["FeedbackAttachment"]
) -> list[list[Part]]:
    """Lay out answers. A respondent's lines are indented, so none can pass for one of ours."""
    lines: list[list[Part]] = []
    for answer in answers:
        lines.append([styled(answer.question, "strong")])
        lines += [["    ", line] for line in (answer.text or "").replace("\r\n", "\n").split("\n")]
    for file in attachments:
        size = "" if file.byte_size is None else count(file.byte_size, "byte")
        facts = styled(f"  {file.media_type or ''} {size}".rstrip(), "faint")
        lines.append([styled("Attachment: ", "strong"), file.path or "waits for review", facts])
    return lines


def say_themes(found: "Themes") -> None:
    """Print each theme with its quotes."""
    for theme in found.themes:
        rating = "" if theme.mean_rating is None else f", mean rating {theme.mean_rating:.1f}"
        verdict = "no clear trend" if theme.trend == "steady" else theme.trend
        trend = f"{verdict} ({theme.earlier:,} then {theme.later:,})"
        say(styled(theme.label, "strong"), f"  {count(theme.count, 'response')}{rating}, {trend}")
        for quote in theme.quotes:
            say("    ", styled(quote.id[:8], "place"), "  ", quote.text)
    summary = f"{count(found.total, 'written response')}, {found.ungrouped:,} in no theme."
    if found.themes and found.midpoint:
        summary += f" Trends compare before and after {found.midpoint[:10]}."
    say(styled(summary, "faint"))


def _heading(item: "FeedbackItem", when: str) -> list[Part]:
    facts = [when, f"{item.rating}/5" if item.rating else None, item.type, item.area, item.triage]
    public = [styled(" [public]", "good")] if item.visibility == "public" else []
    about = "  " + "  ".join(filter(None, facts))
    return [styled(item.id, "place"), about, *public, *badges(item.status, item.visibility)]
