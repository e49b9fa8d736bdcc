"""Units as NDJSON and as CSV, for people and other programs."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from cdp_index.sharing.projection import METRIC, Row, Unit, shared_kinds
from cdp_index.sharing.tables import ITEMS, OBSERVATIONS, TABLES, Table
from cdp_index.store.index.kinds import FEEDBACK, MEMORY
from cdp_index.store.records.inert import csv_cell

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
