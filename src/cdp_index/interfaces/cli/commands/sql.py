"""`sql`."""

import csv
import sys
from codecs import getwriter
from typing import TYPE_CHECKING

import click

from cdp_index.errors import UsageError
from cdp_index.interfaces.cli.frame import Invocation, command
from cdp_index.interfaces.cli.terminal import Part, count, say_table, styled, tell
from cdp_index.store.records.inert import csv_cell
from cdp_index.store.records.text import shortened

if TYPE_CHECKING:
    from cdp_index import Table

CELL_CHARACTERS = 80


@command()
@click.argument("statement")
@click.argument("params", nargs=-1)
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV that is safe in a spreadsheet.")
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(min=0, min_open=True),
    default=10,
    show_default=True,
    help="Give up after this long.",
)
def sql(
    run: Invocation, statement: str, params: tuple[str, ...], as_csv: bool, timeout: float
) -> None:
    """Run a read-only SQL query on the index.

    It sees every project and every visibility. PARAMS fill the statement's ? marks.

    \b
      cdp-index sql "SELECT status, count(*) FROM knowledge_items GROUP BY 1"
      cdp-index sql "SELECT path FROM knowledge_items WHERE status = ?" draft
    """
    if as_csv and run.json:
        raise UsageError("Give --csv or --json, not both.")
    run.emit(run.open().sql(statement, params, timeout=timeout), _csv if as_csv else _aligned)


def _aligned(table: "Table") -> None:
    header = [styled(name, "strong") for name in table.columns]
    say_table([header, *([_cell(value) for value in row] for row in table.rows)])
    tell(styled(count(len(table.rows), "row"), "faint"))


def _cell(value: object) -> Part:
    if value is None:
        return styled("NULL", "faint")
    text = value.hex() if isinstance(value, bytes) else str(value)
    return shortened(text, CELL_CHARACTERS) if sys.stdout.isatty() else text


def _csv(table: "Table") -> None:
    # Written as UTF-8 bytes, so that neither the locale nor Windows' line ends alter the data.
    writer = csv.writer(getwriter("utf-8")(sys.stdout.buffer), lineterminator="\n")
    writer.writerow(map(csv_cell, table.columns))
    writer.writerows(map(csv_cell, row) for row in table.rows)
