"""`code index` and `code symbols`."""

from collections import Counter
from typing import TYPE_CHECKING

import click

from cdp_index.interfaces.cli.frame import Invocation, group
from cdp_index.interfaces.cli.progress import progress_bars
from cdp_index.interfaces.cli.terminal import count, note, say, say_table, styled

if TYPE_CHECKING:
    from cdp_index import CodeReport, SymbolList


@group()
def code() -> None:
    """Index source code, and list its definitions."""


@code.command()
def index(run: Invocation) -> None:
    """Parse the source files that changed."""
    with progress_bars() as progress:
        report = run.open().code.index(progress)
    run.emit(report, _render_report)


@code.command()
@click.argument("query", metavar="[QUERY|PATH]", default="")
@click.option("--kind", metavar="KIND", help="Only this kind, such as class or constant.")
@click.option(
    "--limit", type=click.IntRange(min=1), default=100, show_default=True, help="Symbols to list."
)
def symbols(run: Invocation, query: str, kind: str | None, limit: int) -> None:
    """List definitions by part of their name, or by file or folder."""
    found = run.open().code.symbols(query, kind=kind, limit=limit)
    run.emit(found, lambda _: _render_symbols(run, found))


def _render_report(report: "CodeReport") -> None:
    say(
        f"{count(report.files, 'file')}, {count(report.symbols, 'symbol')},"
        f" {count(report.imports, 'import')}; {report.parsed:,} parsed, {report.removed:,} removed."
    )
    if report.skipped:
        reasons = Counter(report.skipped.values())
        listed = ", ".join(f"{number:,} {reason}" for reason, number in reasons.most_common())
        note(f"Skipped: {listed}. --json names them.")
    if faulty := report.syntax_errors:
        note(f"{count(len(faulty), 'file')} parsed only in part, such as {faulty[0]}.")


def _render_symbols(run: Invocation, found: "SymbolList") -> None:
    say_table(
        [
            styled(run.place(each.path, each.line), "place"),
            styled(each.kind, "faint"),
            each.qualified,
        ]
        for each in found.symbols
    )
    if not found.total:
        note(
            "No definition matches. Only Python, JavaScript, TypeScript, Go, Rust and Java are"
            " listed here; `why NAME` and `search NAME --kind code` read any language."
        )
    elif found.total > len(found.symbols):
        note(f"Showing {len(found.symbols):,} of {found.total:,}. Raise --limit for more.")
