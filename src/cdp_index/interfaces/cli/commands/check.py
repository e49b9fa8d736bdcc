"""`check`."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import click

from cdp_index import __version__
from cdp_index.errors import UsageError
from cdp_index.interfaces.cli import terminal
from cdp_index.interfaces.cli.frame import Invocation, command
from cdp_index.interfaces.cli.terminal import count, styled
from cdp_index.store.records.inert import clean

if TYPE_CHECKING:
    from cdp_index.knowledge.collections.checking import Checked
    from cdp_index.knowledge.collections.items import Diagnostic


@command(reads=True)
@click.argument("selectors", nargs=-1)
@click.option("-s", "--schema", metavar="FILE", help="Validate with this JSON Schema instead.")
@click.option("--changed", metavar="REF", help="Report only on the work done since leaving REF.")
@click.option("--conflicts", is_flag=True, help="Also fail on open conflicts in memory.")
@click.option("--ignore", metavar="RULE", multiple=True, help="Drop this rule's findings.")
@click.option(
    "--format",
    type=click.Choice(["text", "json", "sarif", "github"], case_sensitive=False),
    help="How to print the findings.",
)
def check(
    run: Invocation,
    selectors: tuple[str, ...],
    schema: str | None,
    changed: str | None,
    conflicts: bool,
    ignore: tuple[str, ...],
    format: str | None,
) -> int:
    """Check links, frontmatter, collections and records.

    SELECTORS are collections (notes), items (notes/dune), files or folders. Without any,
    everything is checked. Exits 1 if there is an error; warnings never fail.
    """
    if run.json and format not in (None, "json"):
        raise UsageError("Give --json or --format, not both.", "Drop one.")
    run.json = run.json or format == "json"
    checked = run.open().collections.check(
        selectors,
        schema=run.file(schema) if schema else None,
        changed=changed,
        conflicts=conflicts,
        ignore=ignore,
    )
    run.emit(checked, partial(_render, run, format))
    return 0 if checked.ok else 1


def _render(run: Invocation, format: str | None, checked: "Checked") -> None:
    if format == "sarif":
        terminal.say_json(sarif(checked.diagnostics))
        return
    hints: dict[str, str] = {}
    for found in checked.diagnostics:
        if format == "github":
            terminal.say(annotation(found))
            continue
        terminal.say(
            styled(f"{run.place(found.path, found.line)}:{found.column}: ", "place"),
            styled(found.severity, "bad" if found.severity == "error" else "warning"),
            f": {found.message} ",
            styled(f"[{found.rule}]", "faint"),
        )
        if found.hint and found.rule not in hints:
            hints[found.rule] = f"{run.place(found.path, found.line)}: {found.hint}"
    # One remedy for each rule keeps a long list readable. The other formats carry them all.
    for hint in hints.values():
        terminal.tell(styled("hint: ", "faint"), hint)
    faults = f"{count(checked.errors, 'error')}, {count(checked.warnings, 'warning')}"
    terminal.tell(f"Checked {count(checked.items, 'item')}: {faults}.")
    if checked.unchecked_links:
        links = count(checked.unchecked_links, "link")
        terminal.tell(f"{links} could not be checked, such as URLs and what a site's build makes.")


def annotation(found: "Diagnostic") -> str:
    """Return a GitHub Actions workflow command that marks the place."""

    def data(text: str) -> str:
        return clean(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))

    def value(text: str) -> str:
        return data(text).replace(":", "%3A").replace(",", "%2C")

    place = f"file={value(found.path)},line={found.line},col={found.column}"
    return f"::{found.severity} {place},title={value(found.rule)}::{data(_text(found))}"


def sarif(diagnostics: Sequence["Diagnostic"]) -> dict[str, Any]:
    """Return a SARIF 2.1.0 log, with paths from the repository's root."""
    rules = [{"id": rule} for rule in sorted({found.rule for found in diagnostics})]
    run = {
        "tool": {"driver": {"name": "cdp-index", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(found) for found in diagnostics],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return {"$schema": schema, "version": "2.1.0", "runs": [run]}


def _result(found: "Diagnostic") -> dict[str, Any]:
    place = {
        "artifactLocation": {"uri": quote(found.path, errors="surrogateescape")},
        "region": {"startLine": found.line, "startColumn": found.column},
    }
    # In a SARIF message, [text](url) is a link and {0} a placeholder.
    text = _text(found).replace("](", "\\](").replace("{", "{{").replace("}", "}}")
    return {
        "ruleId": found.rule,
        "level": found.severity,
        "message": {"text": text},
        "locations": [{"physicalLocation": place}],
    }


def _text(found: "Diagnostic") -> str:
    return f"{found.message} {found.hint}".rstrip()
