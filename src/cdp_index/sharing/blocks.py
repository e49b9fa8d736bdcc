"""The pieces of Markdown that a report is made of. Each keeps users' text inert."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

from cdp_index.store.records.inert import markdown_text


def cited(item_id: str) -> str:
    """Name a record. `forget` finds the reports that hold one by its whole id."""
    return f"`{item_id}`"


def change(fraction: float | None) -> str | None:
    """Write a change as a signed percentage."""
    return None if fraction is None else f"{fraction:+.1%}"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Write a table. Only its header may hold markup."""
    lines = [header, ["---"] * len(header), *([_cell(value) for value in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        short = f"{value:.3g}" if abs(value) < 1 else f"{value:.2f}"
        return f"{Decimal(short).normalize():,f}"
    # A sign starts a list only at the start of a line, which a cell never is.
    text = "–" if value is None else markdown_text(str(value))
    return text[1:] if text.startswith(("\\+", "\\-")) else text
