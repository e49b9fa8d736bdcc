"""How templates write addresses, numbers and marked text."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from html import unescape
from typing import Any
from urllib.parse import quote, urlencode

import nh3
import pyromark
from markupsafe import Markup, escape

from cdp_index.answers.search.highlight import excerpt
from cdp_index.answers.search.results import Hit
from cdp_index.answers.search.show import Shown
from cdp_index.answers.why.results import WhyItem
from cdp_index.knowledge.code.outline import name_at
from cdp_index.knowledge.collections.checks.anchors import slug
from cdp_index.knowledge.documents.targets import MARKDOWN
from cdp_index.store.index.kinds import CODE, kind_of

# A document's own ids get this prefix, so that none can stand in for one of the page's.
ID_PREFIX = "doc-"
_EXCERPT_LINES, _LINE_CHARS, _LEAD_CHARS = 3, 260, 60
# What opens or closes a callout: [!NOTE], :::tip or !!! warning.
_CALLOUT_SIGN = re.compile(r"(?m)^(?:\[![\w-]+\][+-]?|:{3,}[a-z]*(?!\S)|(?:!!!|\?\?\?\+?) \w+) *")


def address(path: str, /, **params: object) -> str:
    """Return `path` with the parameters that have a value."""
    query = urlencode({k: v for k, v in params.items() if v not in (None, "")}, doseq=True)
    return f"{path}?{query}" if query else path


def item_address(reference: str, heading: str | None = None) -> str:
    """Return the page of an id or a path, at the last heading of a trail."""
    page = f"/items/{quote(reference)}"
    return page + anchor(slug(heading.rpartition(" > ")[2])) if heading else page


def is_markdown(item: Hit | Shown | WhyItem) -> bool:
    """Say whether an item is a file to render. Any other is shown as the lines that it has."""
    return kind_of(item.kind).is_file and (item.path or "").lower().endswith(MARKDOWN)


def hit_address(hit: Hit | WhyItem, query: str = "") -> str:
    """Return a hit's page, with its passage marked and in view."""
    if not (kind_of(hit.kind).is_file and hit.path):
        return item_address(hit.id)
    first = hit.line or 1
    lines = f"{first}-{hit.end_line or first}"
    if is_markdown(hit):
        return address(item_address(hit.path), lines=lines, q=query) + anchor("~passage")
    # A passage of code can be taller than the screen.
    best = excerpt(hit.text, query, 1) if query else []
    return address(item_address(hit.path), lines=lines) + f"#L{first + (best[0][0] if best else 0)}"


def part_name(hit: Hit, query: str) -> str:
    """Return the last heading over a hit, or in code the definition at its best line."""
    heading = hit.heading or ""
    if hit.kind == CODE.name and (best := excerpt(hit.text, query, 1)):
        heading = name_at(hit.path or "", hit.text, heading, best[0][0])
    return heading.rpartition(" > ")[2]


def anchor(fragment: str) -> str:
    """Return the `#fragment` of a place in a rendered document."""
    return f"#{ID_PREFIX}{quote(fragment.lower())}" if fragment else ""


def figure(value: float | None) -> str:
    """Write a number with separators, and no more decimals than its size deserves."""
    if value is None:
        return "–"
    return f"{value:,.0f}" if abs(value) >= 100 or value == int(value) else f"{value:.3g}"


def exact(value: float | None, digits: int | None = None) -> str:
    """Write a number with separators and all of its digits, or the first `digits`."""
    if value is None:
        return "–"
    return f"{Decimal(f'{value:.{digits}g}' if digits else str(value)).normalize():,f}"


def compact(value: float | None) -> str:
    """Write a number to fit a tile: `99.95`, `1,358`, `28.5K` or `2.85M`."""
    if value is None:
        return "–"
    if abs(value) < 10_000:
        return exact(value, 4)
    short = float(f"{value:.3g}")
    for suffix in "KMBT":
        short /= 1000
        if abs(short) < 1000:
            return f"{short:g}{suffix}"
    return f"{value:.3g}"


def outline(values: Sequence[float | None]) -> str:
    """Return an SVG path through `values`, from their least to their most, in a box of 100."""
    known = [value for value in values if value is not None]
    low, high = min(known, default=0), max(known, default=0)
    steps = []
    for n, value in enumerate(values):
        if value is not None:
            x = 100 * n / (len(values) - 1) if len(values) > 1 else 50
            y = 100 * (high - value) / (high - low) if high > low else 50
            # A stroke of no length shows a lone value as a dot.
            is_joined = n and values[n - 1] is not None
            steps.append(f"L{x:.1f} {y:.1f}" if is_joined else f"M{x:.1f} {y:.1f}h0")
    return "".join(steps)


def counted(count: int, noun: str) -> str:
    """Write `1 atom` or `2 atoms`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def with_code(text: str) -> Markup:
    """Show what stands between backticks as code, and everything else as text."""
    parts = text.split("`")
    if len(parts) % 2 == 0:
        return escape(text)
    return Markup().join(
        Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in enumerate(parts)
    )


def plain(markdown: str) -> str:
    """Return the words of a passage, without its markup and headings."""
    html = pyromark.html(
        markdown, options=pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_WIKILINKS
    )
    words = nh3.clean(
        re.sub(r"</t[dh]>(?=<t)", " · ", html),
        tags=set(),
        clean_content_tags={"script", "style", "h1", "h2", "h3", "h4", "h5", "h6"},
    )
    return _CALLOUT_SIGN.sub("", unescape(words)).strip() or markdown


def marked(text: str, query: str) -> list[Markup]:
    """Return the lines of a passage that show most of `query`, with its words marked."""
    lines = []
    for _, line, spans in excerpt(text, query, _EXCERPT_LINES):
        start = max(spans[0][0] - _LEAD_CHARS, 0) if spans and len(line) > _LINE_CHARS else 0
        end, parts = start + _LINE_CHARS, ["…" if start else ""]
        for left, right in spans:
            if right <= end:
                parts += [line[start:left], Markup("<mark>{}</mark>").format(line[left:right])]
                start = right
        lines.append(Markup().join([*parts, line[start:end], "…" if line[end:] else ""]))
    return lines


FILTERS: dict[str, Callable[..., Any]] = {
    "address": address,
    "item": item_address,
    "hit": hit_address,
    "part": part_name,
    "traits": kind_of,
    "is_markdown": is_markdown,
    "anchor": anchor,
    "figure": figure,
    "exact": exact,
    "compact": compact,
    "outline": outline,
    "counted": counted,
    "code": with_code,
    "plain": plain,
    "marked": marked,
}
