"""A report's sections, as Markdown blocks. Each reads a projected database from a day on."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from typing import Any

from cdp_index.knowledge.analytics.trends import trends
from cdp_index.knowledge.documents.stored import successor_of
from cdp_index.knowledge.memory.atoms import read_atoms
from cdp_index.knowledge.memory.disputes import open_disputes
from cdp_index.store.index.kinds import DOCUMENT, MEMORY, Kind
from cdp_index.store.index.view import View
from cdp_index.store.records.inert import markdown_text
from cdp_index.store.records.text import shortened

QUOTES = 20
QUOTE_CHARACTERS = 600
SLICES = 10
METRIC_DAYS = 30
_RESPONSES = """
    FROM feedback_items JOIN knowledge_items AS item ON item.id = item_id
    WHERE item.status = 'active' AND item.occurred_at >= :since
"""
_BREAKDOWNS = {
    "Rating": "rating",
    "Month": "substr(item.occurred_at, 1, 7)",
    "Area": "area",
    "Type": "feedback_type",
    "Triage": "triage_status",
}


def feedback(view: View, since: str) -> Iterator[str]:
    """Count responses by each label, and quote the newest."""

    def rows(columns: str, rest: str = "") -> list[Any]:
        return view.db.execute(f"SELECT {columns} {_RESPONSES} {rest}", {"since": since}).fetchall()

    yield "## Feedback"
    [(total, mean, first, last)] = rows("count(*), avg(rating), min(occurred_at), max(occurred_at)")
    if not total:
        yield "No responses."
        return
    rated = "" if mean is None else f" Mean rating: {mean:.2f} of 5."
    yield f"Responses: {total:,}, from {first[:10]} to {last[:10]}.{rated}"
    for name, column in _BREAKDOWNS.items():
        order = "1 DESC" if name in ("Rating", "Month") else "2 DESC, 1"
        groups = rows(f"{column}, count(*), avg(rating)", f"GROUP BY 1 ORDER BY {order}")
        if any(label is not None for label, _, _ in groups):
            width = 2 if name == "Rating" or mean is None else 3
            yield _table((name, "Responses", "Mean rating")[:width], (g[:width] for g in groups))
    yield "### Newest responses"
    for item_id, at, rating, area, type_, text in rows(
        "item.id, occurred_at, rating, area, feedback_type, body",
        f"AND body != '' ORDER BY occurred_at DESC, item.id LIMIT {QUOTES}",
    ):
        cut = shortened(text, QUOTE_CHARACTERS)
        labels = filter(None, [at[:10], rating and f"{rating} of 5", area, type_])
        yield f"> {markdown_text(cut)}\n\n{markdown_text(', '.join(labels))} ({_id(item_id)})"


def analytics(view: View, since: str) -> Iterator[str]:
    """Give each metric's value and change, and its largest slices."""
    yield "## Analytics"
    end = view.db.execute("SELECT max(period_end) FROM metric_observations").get
    # Counted back from the data and not from today, so that the report changes only with it.
    if end and not since:
        since = str(date.fromisoformat(end[:10]) - timedelta(METRIC_DAYS))
    found = trends(view, since)
    if not found:
        yield "No observations."
        return
    yield f"Periods from {since}, beside as long a stretch before."
    yield _table(
        ("Metric", "Project", "Measure", "Value", "Unit", "Before", "Change", "Latest period"),
        (
            (
                each.metric, each.project, f"{each.aggregation} by {each.interval}", each.value,
                each.unit, each.previous, _change(each.change), each.latest,
            )
            for each in found
        ),
    )  # fmt: skip
    for trend in found:
        if trend.slices:
            yield f"### {markdown_text(f'{trend.metric} ({trend.project}, by {trend.interval})')}"
            yield _table(
                ("Slice", "Value", "Before", "Change"),
                (
                    (
                        ", ".join(f"{name}: {value}" for name, value in each.dimensions.items()),
                        each.value, each.previous, _change(each.change),
                    )
                    for each in trend.slices[:SLICES]
                ),
            )  # fmt: skip


def decisions(view: View, since: str) -> Iterator[str]:
    """List decision records, remembered decisions, and the disputes among those."""

    def rows(kind: Kind) -> list[Any]:
        return view.db.execute(
            f"""
            SELECT item.id, title, status, substr(occurred_at, 1, 10), path, {successor_of("item")}
            FROM knowledge_items AS item
            WHERE kind = :kind AND coalesce(occurred_at, '') >= :since
            ORDER BY iif(:is_file, path, ''), occurred_at DESC, item.id
            """,
            {"kind": kind.name, "is_file": kind.is_file, "since": since},
        ).fetchall()

    yield "## Decisions"
    records, atoms = rows(DOCUMENT), read_atoms(view, [row[0] for row in rows(MEMORY)])
    if not records and not atoms:
        yield "No decisions."
    if records:
        yield "### Decision records"
        yield _table(("Title", "Status", "Date", "File", "Superseded by"), (r[1:] for r in records))
    for heading, holds in (("In force", True), ("No longer in force", False)):
        if listed := [atom for atom in atoms if (atom.status == "active") == holds]:
            yield f"### {heading}"
            lines = []
            for atom in listed:
                text = f"{atom.title}: {atom.text}" if atom.title else atom.text
                facts = filter(None, [atom.at[:10], atom.by, "" if holds else atom.status])
                about = f"{markdown_text(', '.join(facts))}, {_id(atom.id)}"
                lines.append(f"- {markdown_text(text)} ({about})")
                if atom.reasoning:
                    lines.append(f"  - Why: {markdown_text(atom.reasoning)}")
                lines += (f"  - Instead of: {markdown_text(each)}" for each in atom.alternatives)
            yield "\n".join(lines)
    if disputes := open_disputes(view):
        yield "### In dispute"
        yield "\n".join(
            "- " + " **or** ".join(f"{markdown_text(side.text)} ({_id(side.id)})" for side in sides)
            for sides in disputes
        )


def _id(item_id: str) -> str:
    """`forget` finds the reports that hold a record by its whole id."""
    return f"`{item_id}`"


def _change(fraction: float | None) -> str | None:
    return None if fraction is None else f"{fraction:+.1%}"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([_cell(value) for value in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:.3g}" if abs(value) < 1 else f"{value:,.2f}".rstrip("0").rstrip(".")
    return "–" if value is None else markdown_text(str(value))
