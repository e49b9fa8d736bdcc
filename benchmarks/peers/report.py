"""The results as a table, a chart and a headline, and putting them in the docs."""

import math
from html import escape
from pathlib import Path

import msgspec

OURS = "cdp-index"
COLUMNS = (OURS, "qmd", "basic-memory", "server-memory", "git")
# Units of which more is better.
_SCORES = ("nDCG", "share")
CHART = "side-by-side.svg"
_START, _END = "<!-- make bench: start -->\n", "<!-- make bench: end -->\n"


class Cell(msgspec.Struct):
    """One program's figure."""

    value: float
    # Stopped at `value` seconds.
    is_capped: bool = False
    # Measured on a part of the data.
    on_part: bool = False
    # Not everything was embedded in the time.
    is_partial: bool = False


class Row(msgspec.Struct):
    """One kind of work. `goal` is a ratio to the best peer, and `ceiling` a figure of our own."""

    work: str
    unit: str
    goal: float | None
    cells: dict[str, Cell]
    ceiling: float | None = None

    @property
    def ratio(self) -> float | None:
        """How many times better we are than the best peer."""
        ours = self.cells[OURS].value
        theirs = [cell.value for name, cell in self.cells.items() if name != OURS]
        if not theirs:
            return None
        return ours / max(theirs) if self.unit in _SCORES else min(theirs) / ours

    @property
    def is_met(self) -> bool:
        if self.ceiling:
            return self.cells[OURS].value <= self.ceiling
        return self.goal is None or self.ratio >= self.goal


def table(rows: list[Row]) -> str:
    lines = [["Work", *COLUMNS, "Against the best peer", "Goal"], ["---"] * (len(COLUMNS) + 3)]
    for row in rows:
        cells = [_figure(row.cells.get(name), row.unit) for name in COLUMNS]
        lines.append([row.work, *cells, _times(row.ratio) if row.ratio else "", _verdict(row)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def headline(rows: list[Row]) -> str:
    """Return the README's short table."""
    wanted = ("First lexical", "Whole-process", "Warm MCP search, median", "Warm MCP write", "Peak")
    lines = ["| Work | cdp-index, embeddings off | The best peer |\n", "|---|---|---|\n"]
    for row in rows:
        is_wanted = row.work.startswith(wanted) or row.unit == "share" or "s, lexical" in row.work
        if is_wanted and row.goal and "md-tldr" not in row.work:
            pick = max if row.unit in _SCORES else min
            name = pick(row.cells.keys() - {OURS}, key=lambda name: row.cells[name].value)
            ours, theirs = (_figure(row.cells[each], row.unit) for each in (OURS, name))
            lines.append(f"| {row.work} | {ours} | {theirs.rstrip(' †')} ({name}) |\n")
    return "".join(lines)


def chart(rows: list[Row]) -> str:
    """Draw each ratio that has a goal, on a log scale. The colours suit light and dark pages."""
    rows = [row for row in rows if row.goal]
    low = min(-1, *(math.floor(math.log2(row.ratio)) for row in rows))
    high = max(2, *(math.ceil(math.log2(row.ratio)) for row in rows))
    bottom = 36 + 24 * len(rows)

    def x(ratio):
        return round(330 + 340 * (math.log2(ratio) - low) / (high - low), 1)

    def text(left, top, words, anchor="start"):
        return f'<text x="{left}" y="{top}" text-anchor="{anchor}">{escape(words)}</text>'

    parts = [
        text(8, 18, "Times better than the best peer. A tick marks the goal; orange misses it.")
    ]
    for power in range(low, high + 1):
        line = f'<path d="M{x(2**power)} 30V{bottom}" opacity="{0.25 if power else 1}"/>'
        parts += [line, text(x(2**power), bottom + 16, f"{2**power:g}×", "middle")]
    for number, row in enumerate(rows):
        top = 36 + 24 * number
        left, right = sorted((x(1), x(row.ratio)))
        colour = "#3b82d6" if row.is_met else "#d9782d"
        parts += [
            text(320, top + 12, row.work, "end"),
            f'<rect x="{left}" y="{top}" width="{right - left:.1f}" height="15" fill="{colour}"/>',
            f'<path d="M{x(row.goal)} {top - 3}v21" stroke-width="2"/>',
            text(732, top + 12, _times(row.ratio), "end"),
        ]
    # Its own backdrop, since a page's theme need not be the system's.
    style = (
        "text{font:13px sans-serif;fill:#24292f}path{stroke:#24292f}.page{fill:#fff}"
        "@media(prefers-color-scheme:dark)"
        "{text{fill:#e6edf3}path{stroke:#e6edf3}.page{fill:#0d1117}}"
    )
    size = f'width="740" height="{bottom + 26}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 740 {bottom + 26}" {size}>'
    backdrop = f'<rect class="page" {size} rx="6"/>'
    return "\n".join([opening, f"<style>{style}</style>", backdrop, *parts, "</svg>\n"])


def write_docs(checkout: Path, rows: list[Row]) -> None:
    (checkout / "docs" / CHART).write_text(chart(rows), "utf-8")
    picture = f"![Each ratio of the table below, against its goal]({CHART})\n\n"
    _replace(checkout / "docs" / "benchmarks.md", picture + table(rows))
    _replace(checkout / "README.md", headline(rows))


def _replace(page: Path, content: str) -> None:
    before, _, rest = page.read_text("utf-8").partition(_START)
    _, found, after = rest.partition(_END)
    if not found:
        raise SystemExit(f"{page} lacks the marks {_START.strip()} and {_END.strip()}.")
    page.write_text(f"{before}{_START}\n{content}\n{_END}{after}", "utf-8")


def _times(ratio: float) -> str:
    # Rounded down, so that a near miss never reads as its goal.
    return f"{math.floor(ratio * 100) / 100:.2f}×"


def _figure(cell: Cell | None, unit: str) -> str:
    if cell is None:
        return ""
    value = cell.value
    if cell.is_capped:
        return f"over {value:.0f} s"
    if unit == "s":
        text = f"{value:.2f} s" if value >= 1 else f"{value * 1e3:.{int(value < 0.1)}f} ms"
    else:
        forms = {"nDCG": "{:.3f}", "share": "{:.2f}", "MB": "{:.0f} MB", "%": "{:.0f}%"}
        text = forms.get(unit, "{:.2f}×").format(value)
    return text + " †" * cell.on_part + " ‡" * cell.is_partial


def _verdict(row: Row) -> str:
    if row.ceiling:
        goal = f"at most {_figure(Cell(row.ceiling), row.unit)}"
    elif row.goal:
        goal = f"{row.goal:g}×"
    else:
        return ""
    return f"{goal}, met" if row.is_met else f"{goal}, **missed**"
