"""A column chart for a terminal."""

import sys
from collections.abc import Sequence

HEIGHT = 8
WIDTH = 64


def figure(value: float | None) -> str:
    """Spell a value with no more digits than a reader needs."""
    if value is None:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 100 or value == int(value) else f"{value:.3g}"


def chart(values: Sequence[float | None], first: str, last: str) -> list[str]:
    """Draw `values` from zero, between two labels. A gap in the axis marks a missing value."""
    is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    blocks, side, floor = (" ▁▂▃▄▅▆▇█", "│", "─") if is_unicode else (" ___####", "|", "-")
    each = -(-len(values) // WIDTH)
    groups = [
        [value for value in values[at : at + each] if value is not None]
        for at in range(0, len(values), each)
    ]
    columns = [sum(group) / len(group) if group else None for group in groups]
    known = [0.0, *(value for value in columns if value is not None)]
    low, high, steps = min(known), max(known), len(blocks) - 1
    tops = [
        0 if value == low else max(1, round((value - low) / (high - low) * HEIGHT * steps))
        for value in (low if column is None else column for column in columns)
    ]
    wide = min(WIDTH // len(columns), 4)
    labels = {HEIGHT - 1: figure(high), 0: figure(low)}
    margin = max(map(len, labels.values()))
    lines = []
    for row in reversed(range(HEIGHT)):
        bars = (blocks[min(max(top - row * steps, 0), steps)] * max(wide - 1, 1) for top in tops)
        drawn = "".join(bar.ljust(wide) for bar in bars)
        lines.append(f"{labels.get(row, ''):>{margin}} {side}{drawn}".rstrip())
    indent = " " * (margin + 2)
    lines.append(indent + "".join((" " if value is None else floor) * wide for value in columns))
    ends = first if first == last else f"{first} {last:>{max(wide * len(tops) - 11, 0)}}"
    lines.append(indent + ends + (f"  (each column is the mean of {each})" if each > 1 else ""))
    return lines
