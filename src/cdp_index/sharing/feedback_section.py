"""A report's section on feedback: how much, how well rated, and about what."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from cdp_index.knowledge.feedback import reading
from cdp_index.knowledge.feedback.reading import RESPONSE_ROWS, FeedbackItem, Selection, select
from cdp_index.knowledge.feedback.spread import Spread, spreads
from cdp_index.knowledge.feedback.themes import Theme, Themes
from cdp_index.sharing.blocks import change, cited, table
from cdp_index.sharing.dates import Dates
from cdp_index.store.index.view import View
from cdp_index.store.records.inert import markdown_text
from cdp_index.store.records.text import shortened

NEWEST = 20
# A period's themes have their own quotes, so fewer of the newest follow them.
NEWEST_AFTER_THEMES = 5
QUOTED_THEMES = 8
QUOTES = 3
QUOTE_CHARACTERS = 600
# A quote comes from this many of a theme's most typical members, and is telling from this length.
_CANDIDATES, _TELLING_CHARACTERS = 20, 50
_BREAKDOWNS = {
    "Month": "substr(submitted_at, 1, 7)",
    "Type": "feedback_type",
    "Triage": "triage_status",
}
Grouper = Callable[[Selection], Themes]


def feedback(view: View, dates: Dates, full: bool, group: Grouper) -> Iterator[str]:
    """Compare the period with the one before, then give its themes, counts and responses."""
    now, earlier = select(dates.since, dates.until), dates.before()
    ids = reading.selected_ids(view, now)
    yield "## Feedback"
    yield _headline(view, now)
    if earlier:
        yield _comparison(view, dates, earlier)
    if not ids:
        return
    # Both periods are grouped together, so that a theme means the same in each.
    both = select(earlier.since, dates.until) if earlier else now
    found = group(both.among(reading.selected_ids(view, both)))
    themes = list(_themes(view, found, set(ids), full))
    yield from themes
    yield "### Counts"
    yield from _counts(view, now)
    shown = ids if full else ids[: NEWEST_AFTER_THEMES if themes and earlier else NEWEST]
    yield "### All responses" if full else "### Newest responses"
    for item in reading.read_items(view, shown):
        if item.text or full:
            yield _quote(item, None if full else QUOTE_CHARACTERS)
    if len(shown) < len(ids):
        yield f"These are the newest {len(shown)} of {len(ids):,}."


def _rows(view: View, selection: Selection, columns: str, rest: str = "") -> list[Any]:
    sql = f"SELECT {columns} FROM {RESPONSE_ROWS} WHERE {selection.where(view)} {rest}"
    return view.db.execute(sql, selection.params).fetchall()


def _means(found: Sequence[Spread]) -> str | None:
    return " and ".join(f"{each.mean:.2f} of {each.high}" for each in found) or None


def _headline(view: View, now: Selection) -> str:
    [(total, first, last)] = _rows(view, now, "count(*), min(submitted_at), max(submitted_at)")
    if not total:
        [(newest,)] = _rows(view, select(), "max(submitted_at)")
        return "No responses." + (f" The newest stored is of {newest[:10]}." if newest else "")
    rated = f" Mean rating: {means}." if (means := _means(spreads(view, now))) else ""
    return f"Responses: {total:,}, from {first[:10]} to {last[:10]}.{rated}"


def _comparison(view: View, dates: Dates, earlier: Dates) -> str:
    sides = [select(each.since, each.until) for each in (dates, earlier)]
    total, before = (_rows(view, side, "count(*)")[0][0] for side in sides)
    rows: list[Sequence[object]] = [
        ("Responses", total, before, change(total / before - 1 if before else None))
    ]
    # Means are compared only on one scale.
    new, old = ({(s.low, s.high): s.mean for s in spreads(view, side)} for side in sides)
    for scale in new | old:
        moved = f"{new[scale] - old[scale]:+.2f}" if scale in new and scale in old else None
        means = (f"{side[scale]:.2f}" if scale in side else None for side in (new, old))
        rows.append((f"Mean rating, {scale[0]} to {scale[1]}", *means, moved))
    return table(("Measure", str(dates), f"Before: {earlier}", "Change"), rows)


def _themes(view: View, found: Themes, ids: set[str], full: bool) -> Iterator[str]:
    """List every theme of the period, and quote the largest and any that is rising."""
    pairs = [(theme, [each for each in theme.members if each in ids]) for theme in found.themes]
    pairs = sorted((p for p in pairs if p[1] or p[0].trend == "falling"), key=lambda p: -len(p[1]))
    if not pairs:
        return
    yield "### Themes"
    if found.earlier and found.later:
        before, after = (
            f"the {each.total:,} written from {Dates(each.start, each.end)}"
            for each in (found.earlier, found.later)
        )
        yield f"A trend compares a theme's share of {after} with its share of {before}."
    yield table(
        ("Theme", "Responses", "Mean rating", "Share", "Share before", "Trend"),
        (
            (theme.label, len(own), _means(spreads(view, select().among(own))), *_trend(theme))
            for theme, own in pairs
        ),
    )
    grouped = sum(len(own) for _, own in pairs)
    how = "meaning" if found.mode == "semantic" else "shared words"
    yield f"Grouped by {how}, {grouped:,} of the {len(ids):,} responses are in a theme."
    for place, (theme, own) in enumerate(pairs):
        if own and (full or place < QUOTED_THEMES or theme.trend == "rising"):
            yield f"#### {markdown_text(theme.label)}"
            yield from (_quote(each, QUOTE_CHARACTERS) for each in _telling(view, theme.label, own))


def _trend(theme: Theme) -> tuple[str | None, ...]:
    sides = (theme.later_share, theme.later), (theme.earlier_share, theme.earlier)
    shares = [None if share is None else f"{n:,} = {share:.1%}" for share, n in sides]
    word = "no clear trend" if theme.trend == "steady" else theme.trend
    return *shares, word if all(shares) else None


def _telling(view: View, label: str, members: Sequence[str]) -> list[FeedbackItem]:
    """Choose typical responses that differ, bear out the theme's name, and say more than it."""
    distinct: dict[str, FeedbackItem] = {}
    for item in reading.read_items(view, members[:_CANDIDATES]):
        distinct.setdefault(" ".join(item.text.casefold().split())[:QUOTE_CHARACTERS], item)
    words = [re.compile(rf"\b{word}") for word in re.findall(r"\w{3,}", label.casefold())]

    def weakness(text: str) -> tuple[bool, bool, int]:
        used = sum(bool(word.search(text)) for word in words)
        return not used, len(text) < _TELLING_CHARACTERS, -used

    return [distinct[text] for text in sorted(distinct, key=weakness)[:QUOTES]]


def _counts(view: View, now: Selection) -> Iterator[str]:
    scales = spreads(view, now)
    for each in scales:
        scale = "" if len(scales) == 1 else f", {each.low} to {each.high}"
        yield table((f"Rating{scale}", "Responses"), (p for p in each.counts.items() if p[1]))
    # Ratings from several scales have only their mapping onto 1 to 5 in common.
    mean = "round(avg(coalesce(score, rating)), 2)" if len(scales) == 1 else "round(avg(rating), 2)"
    heading = "Mean rating" if len(scales) == 1 else "Mean rating, as 1 to 5"
    width = 3 if scales else 2
    areas = [
        (each.area, each.count, _rows(view, _in_area(now, each.area), mean)[0][0])
        for each in reading.count_areas(view, now)
    ]
    tables = {"Area": areas}
    for name, column in _BREAKDOWNS.items():
        order = "1 DESC" if name == "Month" else "2 DESC, 1"
        groups = _rows(view, now, f"{column}, count(*), {mean}", f"GROUP BY 1 ORDER BY {order}")
        # One row would only repeat the headline.
        tables[name] = groups if len(groups) > 1 else []
    for name, rows in tables.items():
        if rows:
            yield table((name, "Responses", heading)[:width], (row[:width] for row in rows))


def _in_area(selection: Selection, area: str) -> Selection:
    return Selection(selection.params | {"area": area})


def _quote(item: FeedbackItem, length: int | None) -> str:
    text = shortened(item.text, length) if length else item.text
    score, high = (item.score, item.scale[1]) if item.scale else (item.rating, 5)
    rated = None if score is None else f"{score:g} of {high}"
    triage = item.triage != "new" and item.triage
    labels = filter(None, [item.submitted_at[:10], rated, item.area, item.type, triage])
    about = f"{markdown_text(', '.join(map(str, labels)))} ({cited(item.id)})"
    return f"> {markdown_text(text or 'No text.')}\n>\n> — {about}"
