"""`export`: one audience's projection, as a file."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from cdp_index.errors import RefusedError, UsageError
from cdp_index.knowledge.documents.formats import MARKDOWN_SUFFIXES
from cdp_index.sharing.database import write_database
from cdp_index.sharing.output import generate
from cdp_index.sharing.projection import METRIC, Row, Unit, project, shared_kinds
from cdp_index.sharing.tables import ITEMS, OBSERVATIONS, TABLES, Table
from cdp_index.store.index.access import Access
from cdp_index.store.index.kinds import FEEDBACK, MEMORY
from cdp_index.store.index.view import View
from cdp_index.store.records.audiences import is_tracked, parse_level
from cdp_index.store.records.inert import csv_cell
from cdp_index.store.records.results import Exported

_SUFFIXES = {
    ".ndjson": "ndjson", ".jsonl": "ndjson", ".csv": "csv", ".sqlite": "sqlite",
    ".sqlite3": "sqlite", ".db": "sqlite",
}  # fmt: skip
_COMMON = ("id", "kind", "project_id", "visibility")
_ITEM = ("type", "status", "occurred_at", "title", "body", "tags", "path")
# The kinds with columns of their own. Any other has an item's.
_COLUMNS = {
    MEMORY.name: (*_ITEM, "key", "provenance", "confidence", "created_by", "reasoning"),
    FEEDBACK.name: (
        *_ITEM, "external_id", "rating", "area", "sentiment", "severity", "triage_status", "note",
        "answers",
    ),
    METRIC: (
        "metric_name", "period_start", "period_end", "numeric_value", "text_value", "unit",
        "dimensions_json", "additive", "time_zone",
    ),
}  # fmt: skip


def export(
    access: Access,
    file: Path,
    audience: str,
    format: str | None,
    kinds: Sequence[str],
    *,
    force: bool,
) -> Exported:
    """Write what `audience` may read to `file`."""
    access, kinds = outward(access, audience), kinds or shared_kinds()
    if file.suffix.lower() in MARKDOWN_SUFFIXES:
        raise UsageError("An export is not Markdown.", "`cdp-index report` writes Markdown.")
    format = chosen_format(file, format, _SUFFIXES)
    counts: Counter[str] = Counter()

    def write(view: View, draft: Path) -> None:
        units = counted(project(view, access.index.projects(view.db), kinds), counts)
        if format == "sqlite":
            write_database(draft, view.audience, units)
        elif format == "csv":
            write_csv(draft, units, kinds)
        else:
            write_ndjson(draft, units)

    changed = generate(access, file, lambda to: access.read(lambda v: write(v, to)), force=force)
    return Exported(file, format, access.audience, dict(sorted(counts.items())), changed)


def outward(access: Access, audience: str) -> Access:
    """Return `access` for an audience that may be given a file."""
    level = parse_level(audience)
    if not is_tracked(level):
        raise UsageError(
            f"Nothing {level} is exported or reported.",
            "Give the audience public or internal. `cdp-index backup` copies private records.",
        )
    narrowed = access.narrowed(level)
    if narrowed.audience != level:
        raise RefusedError(
            f"This knowledge base was opened for the {access.audience} audience.",
            f"Open it with audience={level!r}.",
        )
    return narrowed


def counted(units: Iterable[Unit], counts: Counter[str]) -> Iterator[Unit]:
    """Pass `units` on, and set `counts` to the number of records of each kind."""
    counts.clear()
    for unit in units:
        if unit.table in (ITEMS.name, OBSERVATIONS.name):
            counts[unit.row.get("kind", METRIC)] += 1
        yield unit


def chosen_format(file: Path, given: str | None, suffixes: Mapping[str, str]) -> str:
    """Return the format that was given, or that the file's name implies. They must agree."""
    implied = suffixes.get(file.suffix.lower())
    format = (given or implied or "").lower()
    if format not in suffixes.values():
        *others, last = dict.fromkeys(suffixes.values())
        raise UsageError(
            f"There is no format {given!r}." if given else f"{file.name} names no format.",
            f"Give the format {', '.join(others)} or {last}, or end the file's name with one.",
        )
    if implied not in (None, format):
        raise UsageError(f"{file.name} is no name for {format}.", f"End it with .{format}.")
    return format


def write_ndjson(file: Path, units: Iterable[Unit]) -> None:
    """Write a line for each unit: its table, its columns, and its parts by table."""
    with file.open("wb") as output:
        for unit in units:
            line = {"table": unit.table} | _shown(TABLES[unit.table], unit.row)
            for name, rows in unit.parts.items():
                table = TABLES[name]
                if table.columns != table.search_only:
                    shown = [_shown(table, row) for row in rows]
                    line[name] = shown if table.key else shown[0]
            output.write(msgspec.json.encode(line) + b"\n")


def write_csv(file: Path, units: Iterable[Unit], kinds: Iterable[str]) -> None:
    """Write a row for each item and observation, with the columns that these `kinds` have."""
    chosen = (kind for kind in shared_kinds() if kind in kinds)
    own = (name for kind in chosen for name in _COLUMNS.get(kind, _ITEM))
    columns = list(dict.fromkeys([*_COMMON, *own]))
    # Without the byte order mark, Excel reads the file in the local code page.
    with file.open("w", encoding="utf-8-sig", newline="") as output:
        writer = csv.writer(output, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(columns)
        for unit in units:
            if unit.table in (ITEMS.name, OBSERVATIONS.name):
                cells = _flat(unit)
                writer.writerow(csv_cell(cells.get(name)) for name in columns)


def _shown(table: Table, row: Row) -> dict[str, Any]:
    return {
        name.removesuffix("_json"): msgspec.Raw(value) if name.endswith("_json") else value
        for name, value in row.items()
        if value is not None and name not in table.search_only
    }


def _flat(unit: Unit) -> Row:
    if unit.table == OBSERVATIONS.name:
        return unit.row | {"kind": METRIC}
    cells: Row = msgspec.json.decode(unit.row["payload_json"])
    for row in (*unit.parts.get("atoms", ()), *unit.parts.get("feedback_items", ()), unit.row):
        cells |= row
    cells["tags"] = ", ".join(row["tag"] for row in unit.parts.get("item_tags", ()))
    cells["answers"] = "\n".join(
        f"{row['question']} {row['answer_text']}"
        for row in unit.parts.get("feedback_answers", ())
        if row["answer_text"]
    )
    return cells
