"""Diagnostics in the formats that CI systems read."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from cdp_index import __version__
from cdp_index.store.records.inert import clean

if TYPE_CHECKING:
    from cdp_index.knowledge.collections.items import Diagnostic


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
