"""How responses and themes look, for every command that prints them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from cdp_index.interfaces.cli.atoms import moment
from cdp_index.interfaces.cli.hits import badges
from cdp_index.interfaces.cli.terminal import Part, count, one_line, say, styled
from cdp_index.store.records.text import shortened

if TYPE_CHECKING:
    from cdp_index import (
        FeedbackAnswer,
        FeedbackAttachment,
        FeedbackDetail,
        FeedbackItem,
        FeedbackList,
        Period,
        Theme,
        Themes,
    )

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
        size = f"{count(theme.count, 'response')}{mean_rating(theme)}"
        say(styled(theme.label, "strong"), f"  {size}{_trend(theme)}  ", styled(theme.id, "place"))
        for quote in theme.quotes:
            say("    ", styled(quote.id[:8], "faint"), "  ", quote.text)
    summary = f"{count(found.total, 'written response')}, {found.ungrouped:,} in no theme"
    if found.set_aside:
        summary += f" ({found.set_aside:,} set aside as praise or abuse with no subject)"
    say(styled(f"{summary}.", "faint"))
    if found.themes and found.earlier and found.later:
        periods = f"{_period(found.earlier)} with {_period(found.later)}"
        say(styled(f"Trends compare shares of {periods}.", "faint"))
    if found.found > len(found.themes):
        say(styled(f"For all {found.found} themes, add --limit {found.found}.", "faint"))
    if found.themes:
        say(styled("`feedback list --theme ID` lists a theme's responses.", "faint"))


def mean_rating(rated: "Theme | FeedbackList") -> str:
    """Return a clause with the mean, on the responses' own scale if they share one."""
    if rated.scale and rated.mean_score is not None and rated.scale != (1, 5):
        return f", mean rating {rated.mean_score:.2f} of {rated.scale[1]}"
    return "" if rated.mean_rating is None else f", mean rating {rated.mean_rating:.1f}"


def _trend(theme: "Theme") -> str:
    if theme.earlier_share is None or theme.later_share is None:
        return ""
    verdict = "no clear trend" if theme.trend == "steady" else theme.trend
    shares = f"{theme.earlier_share:.0%} to {theme.later_share:.0%}"
    return f", {verdict} ({theme.earlier:,} then {theme.later:,}; {shares})"


def _period(period: "Period") -> str:
    is_days = period.start[11:19] == "00:00:00" and period.end[11:19] == "23:59:59"
    start, end = (at[:10] if is_days else moment(at) for at in (period.start, period.end))
    return f"{start} to {end} ({count(period.total, 'response')})"


def _heading(item: "FeedbackItem", when: str) -> list[Part]:
    rating = f"{item.rating}/5" if item.rating else None
    if item.scale and item.score is not None:
        rating = f"{item.score:g}/{item.scale[1]}"
    facts = [when, rating, item.type, item.area, item.triage]
    public = [styled(" [public]", "good")] if item.visibility == "public" else []
    about = "  " + "  ".join(filter(None, facts))
    return [styled(item.id, "place"), about, *public, *badges(item.status, item.visibility)]
