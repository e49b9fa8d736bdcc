"""The page of limits against the constants, and refusals that no feature's own tests reach."""

import json
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest
import xlsxwriter

from cdp_index.errors import InputError, LimitError
from cdp_index.interfaces.cli.app import run
from cdp_index.providers.d1.client import BURST, INTERVAL
from cdp_index.store.records.checks import _SHORT
from cdp_index.store.records.sheets import read_sheet
from cdp_index.store.repo.sources import TypeformSettings

UNITS = {"MB": 10**6, "MiB": 2**20}
# The start of each row, and the figures that it must give, in order.
ROWS = {
    "A site's settings": [
        "knowledge.documents.sites:MAX_SETTINGS_BYTES",
        "knowledge.documents.sites:MAX_DEPTH",
    ],
    "A document": ["knowledge.collections.files:MAX_FILE_BYTES"],
    "A section of `memory review": ["interfaces.cli.summaries:SECTION_BYTES"],
    "Embeds on a page": [
        "interfaces.viewer.rendering.page:_EMBED_DEPTH",
        "interfaces.viewer.rendering.page:_EMBEDS",
        "interfaces.viewer.rendering.page:_EMBEDDED_CHARS",
    ],
    "Coloured code": [
        "interfaces.viewer.rendering.code:_LONGEST",
        "interfaces.viewer.rendering.code:_LONGEST_LINE",
    ],
    "A formula": ["interfaces.viewer.rendering.formulas:_LONGEST"],
    "A notebook": [
        "knowledge.documents.loader:MAX_ILLUSTRATED_BYTES",
        "knowledge.documents.readers.notebook:MAX_CELL_BYTES",
        "knowledge.documents.readers.pdf:MAX_PAGES",
        "knowledge.documents.readers.pdf:MAX_CHARACTERS",
    ],
    "JSON or XML": [
        "knowledge.code.item:MAX_SETTINGS_CHARACTERS",
        "knowledge.code.item:MAX_DATA_CHARACTERS",
    ],
    "A passage of code": ["knowledge.code.passages:_MOST"],
    "A `.gitattributes`": ["knowledge.code.screen:_MAX_ATTRIBUTES_CHARACTERS", 6],
    "Frontmatter": [
        "knowledge.documents.codecs.frontmatter:MAX_CHARACTERS",
        "knowledge.documents.codecs.frontmatter:MAX_DEPTH",
    ],
    "YAML aliases": ["knowledge.documents.codecs.frontmatter:MAX_EXPANDED_CHARACTERS"],
    "Nesting in a JSON": ["knowledge.documents.codecs.json_values:MAX_DEPTH"],
    "`knowledge.json`": ["store.repo.settings:MAX_SETTINGS_BYTES"],
    "The root's": ["store.index.listing:MAX_IGNORE_BYTES"],
    "An agent host's": ["agents.hosts.files:MAX_BYTES"],
    "A host's user-level": ["agents.hosts.files:MAX_USER_BYTES"],
    "A source or": ["knowledge.code.names:MAX_SOURCE_BYTES"],
    "A cited file": ["knowledge.memory.checkout:MAX_BYTES"],
    "A file of events": ["store.index.events:MAX_FILE_BYTES"],
    "A snapshot": ["store.index.snapshots:MAX_SNAPSHOT_BYTES"],
    "A line of events": ["store.records.json_lines:MAX_LINE_CHARACTERS"],
    "Lines in a file": ["store.index.events:MAX_LINES", "store.index.events:MAX_BROKEN_LINES"],
    "A skill |": [
        f"agents.skills.folders:MAX_{name}" for name in ("TEXT_BYTES", "ENTRIES", "FOLDER_BYTES")
    ],
    "Text, reasoning": ["store.records.checks:MAX_TEXT"],
    "Title; key": [_SHORT[name] for name in ("title", "key", "tags", "evidence")],
    "A list": ["store.records.checks:MAX_ENTRIES"],
    "A whole record": [
        f"store.records.checks:MAX_{name}" for name in ("RECORD", "VALUES", "DEPTH")
    ],
    "An entity's name": ["knowledge.graph.drafts:MAX_NAME", _SHORT["type"]],
    "Properties": ["knowledge.graph.drafts:MAX_PROPERTIES"],
    "Each field of a task": ["agents.work.tasks:MAX_NOTE"],
    "A metric's label": ["knowledge.analytics.intake:MAX_LABEL"],
    "`memory import`": [
        f"store.records.json_lines:MAX_IMPORT_{name}" for name in ("BYTES", "LINES")
    ],
    "Markdown for": ["knowledge.documents.loader:MAX_BYTES", "knowledge.memory.markdown:MAX_NOTES"],
    "A file given": ["store.records.sheets:MAX_BYTES"],
    "JSON in any": ["store.records.json_lines:MAX_JSON_VALUES"],
    "A CSV file": ["store.records.sheets:MAX_LINES", "store.records.sheets:MAX_CELL_CHARACTERS"],
    "A table": ["store.records.sheets:MAX_COLUMNS", "store.records.sheets:MAX_CELLS"],
    "Rows down": ["store.records.sheets:MAX_TITLE_ROWS"],
    "Notes for": ["answers.ai.notes:MAX_NOTES_BYTES"],
    "A statement": ["interfaces.cli.commands.remember:MAX_STDIN_BYTES"],
    "A hook's": [
        "interfaces.hooks.payloads:MAX_INPUT_BYTES",
        "interfaces.hooks.main:INPUT_SECONDS",
    ],
    "A line of a transcript": ["agents.transcripts.reading:MAX_LINE_BYTES"],
    "A message of": ["agents.transcripts.reading:MAX_MESSAGE_CHARACTERS"],
    "A query": ["answers.search.query:MAX_QUERY_CHARS"],
    "Distinct words": ["answers.search.query:MAX_TERMS"],
    "`--limit` of a search": ["answers.search.engine:MAX_LIMIT"],
    "A question": ["answers.ai.facade:MAX_QUESTION"],
    "The result of": [
        f"store.index.sql:MAX_{name}" for name in ("ROWS", "COLUMNS", "VALUE_BYTES", "RESULT_BYTES")
    ],
    "`--limit` and": ["knowledge.graph.steps:MAX_LIMIT", "knowledge.graph.steps:MAX_DEPTH"],
    "A walk": ["knowledge.graph.steps:MAX_REACH", "knowledge.graph.steps:TIMEOUT_SECONDS"],
    "`graph export`": ["knowledge.graph.finding:EXPORT_LIMIT"],
    "A SQLite table": [
        f"knowledge.collections.tables:MAX_{n}" for n in ("ROWS", "ROW_BYTES", "SECONDS")
    ],
    "`$ref`s": [
        f"knowledge.collections.checks.schemas:MAX_{name}"
        for name in ("CHAIN", "TARGETS", "SUBSCHEMAS")
    ],
    "Repeated steps": ["knowledge.collections.checks.schemas:MAX_REPEATS"],
    "Findings": ["knowledge.collections.checks.kinds.base:MAX_FINDINGS"],
    "A skill's script": ["agents.skills.facade:MAX_SECONDS", "agents.skills.run:MAX_OUTPUT_BYTES"],
    "An HTTP body": ["interfaces.http.app:MAX_MESSAGE_BYTES"],
    "A Typeform delivery": ["providers.typeform.webhooks:MAX_DELIVERY_BYTES"],
    "An MCP message": ["interfaces.mcp.stdio:MAX_LINE_CHARACTERS"],
    "An MCP reply": [
        "interfaces.mcp.replies:MAX_REPLY_BYTES",
        "interfaces.mcp.tools.finding:PAGE_BYTES",
    ],
    "Waiting": ["store.index.fresh:READ_WAIT_SECONDS", "store.index.fresh:WRITE_WAIT_SECONDS"],
    "A reply from": ["providers.http:MAX_REPLY_BYTES"],
    "Tries": ["providers.http:TRIES", "providers.http:MAX_WAIT_SECONDS"],
    "Requests to D1": [round(BURST + 300 / INTERVAL), 300],
    "Requests to Typeform": [TypeformSettings().requests_per_second],
    "An upload": [TypeformSettings().max_attachment_mb * 10**6],
    "A PostHog": [f"providers.posthog.sync:MAX_{name}" for name in ("DIMENSIONS", "ROWS_A_DAY")],
    "A text sent": ["providers.remote:MAX_TEXT_BYTES"],
    "An item published": ["providers.d1.target:MAX_ROW_BYTES"],
    "A git command": ["store.repo.unattended:TIMEOUT_SECONDS"],
}


def test_the_page_agrees_with_the_constants():
    page = (Path(__file__).parents[1] / "docs/reference/limits.md").read_text("utf-8")
    documented = {}
    for row in re.findall(r"^\| (?!What \|)(.*)", page, re.M):
        [start] = [each for each in ROWS if row.startswith(each)]
        figures = re.findall(r"(\d[\d,]*)(?: (MB|MiB))?", row.split("|")[1])
        documented[start] = [int(n.replace(",", "")) * UNITS.get(unit, 1) for n, unit in figures]
    assert documented == {
        start: [pkgutil.resolve_name(f"cdp_index.{n}") if isinstance(n, str) else n for n in names]
        for start, names in ROWS.items()
    }


@pytest.mark.parametrize(("limit", "junk"), [("MAX_LINES", "\n"), ("MAX_BROKEN_LINES", "x\n")])
def test_a_record_file_of_junk_is_read_only_so_far(repo, kb, monkeypatch, limit, junk):
    monkeypatch.setattr(f"cdp_index.store.index.events.{limit}", 5)
    file = repo.path / kb.memory.remember("Deploys run on Fridays.").path
    file.write_text(file.read_text() + junk * 50)
    status = kb.status()
    assert status.items == {"memory": 1}
    assert status.problems[-1].code == "too_large"
    assert status.problems[-1].line < 10


def test_an_import_of_too_many_values_is_refused(repo, kb, monkeypatch):
    monkeypatch.setattr("cdp_index.store.records.json_lines.MAX_JSON_VALUES", 50)
    file = repo.write("wide.json", json.dumps({"items": [{}] * 30}))
    for read in (kb.memory.import_, kb.graph.import_, lambda f: kb.ingest.typeform(file=f)):
        with pytest.raises(LimitError, match="over 50 values"):
            read(file)


def test_a_long_line_of_an_import_is_named(kb):
    with pytest.raises(LimitError, match="line 2: This line is over 4,000,000"):
        kb.memory.import_(['{"text": "Fine."}', "[" * 4_000_001])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b" + "\n" * 2_000_001, "over 2,000,000 lines"),
        ("a,b\n" + "," * 20_000_001, "over 20,000,000 cells"),
        ("a" + ",b" * 1999 + "\n1" * 10_001, "over 20,000,000 cells"),
        ('a,b\n"' + "x" * 10_000_001, "line 2: a cell is over 10,000,000"),
    ],
    ids=["lines", "one row", "short rows", "cell"],
)
def test_a_csv_file_past_a_limit_is_refused(repo, text, message):
    with pytest.raises((LimitError, InputError), match=message):
        read_sheet(repo.write("a.csv", text), lambda cells: "a" in cells)


def test_a_far_cell_is_refused_before_the_workbook_is_read_unless_it_is_empty(tmp_path):
    def header(far):
        with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_row("A1", ["a", "b"])
            sheet.write("Z1048576", far, book.add_format({"bold": True}))
        return read_sheet(tmp_path / "a.xlsx", lambda cells: "a" in cells).header

    assert header(None) == ["a", "b"]
    with pytest.raises(LimitError, match="far outside the table"):
        header(1)


def test_a_huge_ignore_file_is_refused(repo, kb):
    repo.write(".gitignore", "#" * 10_000_001)
    with pytest.raises(LimitError, match=r"\.gitignore is over 10 MB"):
        kb.search("anything")


def test_a_huge_body_on_standard_input_is_refused(repo):
    repo.write("knowledge.json", '{"collections": {"notes": {"path": "notes"}}}')
    done = repo.run("item", "add", "notes/a", "--body", "-", input="x" * 2_000_001)
    assert (done.returncode, "Standard input is over 2 MB" in done.stderr) == (1, True)


def test_running_out_of_memory_is_an_error_and_no_traceback(repo, monkeypatch, capsys):
    monkeypatch.setattr("cdp_index.knowledge.memory.transfer.read_objects", lambda *_: bytes(2**62))
    assert run(["-C", str(repo.path), "memory", "import", "a"]) == 1
    assert capsys.readouterr().err.startswith("error: Memory ran out.")


def test_a_stdio_server_drops_a_huge_message_and_reads_the_next(repo):
    ping = json.dumps({"jsonrpc": "2.0", "id": 7, "method": "ping"})
    huge = json.dumps({"jsonrpc": "2.0", "id": 6, "method": "ping", "pad": "x" * 20_000_000})
    command, pipe = [sys.executable, "-m", "cdp_index", "serve"], subprocess.PIPE
    streams = {"stdin": pipe, "stdout": pipe, "stderr": pipe}
    with subprocess.Popen(command, cwd=repo.path, text=True, **streams) as server:
        print(huge, ping, sep="\n", file=server.stdin, flush=True)
        assert json.loads(server.stdout.readline())["id"] == 7
        assert "over 20,000,000 characters" in server.communicate()[1]
