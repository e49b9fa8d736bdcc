"""A report's sections on metrics and decisions, as Markdown blocks from a projected database."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from cdp_index.knowledge.analytics.trends import trends
from cdp_index.knowledge.documents.stored import successor_of
from cdp_index.knowledge.memory.atoms import read_atoms
from cdp_index.knowledge.memory.disputes import open_disputes
from cdp_index.sharing.blocks import change, cited, table
from cdp_index.sharing.dates import Dates
from cdp_index.store.index.kinds import DOCUMENT, MEMORY, Kind
from cdp_index.store.index.view import View
from cdp_index.store.records.inert import markdown_text

SLICES = 10
METRIC_DAYS = 30


def analytics(view: View, dates: Dates, full: bool) -> Iterator[str]:
    """Give each metric's value and change, and its largest slices."""
    yield "## Analytics"
    since = (dates.since or "")[:10]
    last = dates.until and min(date.fromisoformat(dates.until[:10]), date.max - timedelta(1))
    until = str(last + timedelta(1)) if last else None
    end = view.db.execute(
        "SELECT max(period_end) FROM metric_observations"
        " WHERE :until IS NULL OR period_start < :until",
        {"until": until},
    ).get
    # Counted back from the data and not from today, so that the report changes only with it.
    if end and not since:
        since = str(date.fromisoformat(end[:10]) - timedelta(METRIC_DAYS))
    found = trends(view, since, until=until)
    if not found:
        yield "No observations."
        return
    yield f"Periods from {since}, beside as long a stretch before."
    yield table(
        ("Metric", "Project", "Measure", "Value", "Unit", "Before", "Change", "Latest period"),
        (
            (
                each.metric, each.project, f"{each.aggregation} by {each.interval}", each.value,
                each.unit, each.previous, change(each.change), each.latest,
            )
            for each in found
        ),
    )  # fmt: skip
    for trend in found:
        if shown := trend.slices[: None if full else SLICES]:
            yield f"### {markdown_text(f'{trend.metric} ({trend.project}, by {trend.interval})')}"
            yield table(
                ("Slice", "Value", "Before", "Change"),
                (
                    (
                        ", ".join(f"{name}: {value}" for name, value in each.dimensions.items()),
                        each.value, each.previous, change(each.change),
                    )
                    for each in shown
                ),
            )  # fmt: skip
            if len(shown) < len(trend.slices):
                yield f"These are the largest {len(shown)} of {len(trend.slices):,}."


def decisions(view: View, dates: Dates) -> Iterator[str]:
    """List decision records, remembered decisions, and the disputes among those."""
    # A record may be dated by its day alone.
    since, until = (dates.since or "")[:10], dates.until or "9999"

    def rows(kind: Kind) -> list[Any]:
        return view.db.execute(
            f"""
            SELECT item.id, title, status, substr(occurred_at, 1, 10), path, {successor_of("item")}
            FROM knowledge_items AS item
            WHERE kind = :kind AND coalesce(occurred_at, '') BETWEEN :since AND :until
            ORDER BY iif(:is_file, path, ''), occurred_at DESC, item.id
            """,
            {"kind": kind.name, "is_file": kind.is_file, "since": since, "until": until},
        ).fetchall()

    yield "## Decisions"
    records, atoms = rows(DOCUMENT), read_atoms(view, [row[0] for row in rows(MEMORY)])
    if not records and not atoms:
        yield "No decisions."
    if records:
        yield "### Decision records"
        yield table(("Title", "Status", "Date", "File", "Superseded by"), (r[1:] for r in records))
    for heading, holds in (("In force", True), ("No longer in force", False)):
        if listed := [atom for atom in atoms if (atom.status == "active") == holds]:
            yield f"### {heading}"
            lines = []
            for atom in listed:
                text = f"{atom.title}: {atom.text}" if atom.title else atom.text
                facts = filter(None, [atom.at[:10], atom.by, "" if holds else atom.status])
                about = f"{markdown_text(', '.join(facts))}, {cited(atom.id)}"
                lines.append(f"- {markdown_text(text)} ({about})")
                if atom.reasoning:
                    lines.append(f"  - Why: {markdown_text(atom.reasoning)}")
                lines += (f"  - Instead of: {markdown_text(each)}" for each in atom.alternatives)
            yield "\n".join(lines)
    listed_ids = {atom.id for atom in atoms}
    if disputes := [d for d in open_disputes(view) if any(side.id in listed_ids for side in d)]:
        yield "### In dispute"
        yield "\n".join(
            "- "
            + " **or** ".join(f"{markdown_text(side.text)} ({cited(side.id)})" for side in sides)
            for sides in disputes
        )
