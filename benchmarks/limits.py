"""Input far past each limit, given to whole processes that may use 1 GB of memory.

Usage: python benchmarks/limits.py [PART_OF_A_NAME...]

A case passes if it ends in ten seconds of CPU time, with the expected message and no traceback.
It needs Linux, for the cap and for sparse files, and the `xlsx` extra. Exits 1 if a case fails.
"""

import http.client
import io
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness import CLI, new_repository

MEMORY, SECONDS = 10**9, 10
# A file of 20 GB, all NUL, which takes no room.
HUGE = 20 * 10**9
EVENTS, SNAPSHOT = ".knowledge/memory/2026-01/a.ndjson", ".knowledge/feedback/responses.ndjson"
SKILL = ".agents/skills/big/SKILL.md"
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30)
)
NOTES = {"knowledge.json": '{"collections": {"notes": {"path": "notes"}}}', "notes/a.md": "# A\n"}
SIDED = {"notes": {"path": "notes", "sidecars": {"meta": {"type": "json"}}}}
SIDECARS = NOTES | {"knowledge.json": json.dumps({"collections": SIDED})}


class Case(NamedTuple):
    """`files` holds texts, sizes, or lists of (text, times). A file named `-` is the stdin."""

    name: str
    command: str
    files: dict
    expected: str


def deep(times=400_000):
    return [("[", times), ("]", times)]


def wide(megabytes, start="", end=""):
    """Return JSON whose every three bytes become an object in memory."""
    return [(f"{start}[", 1), ("{},", megabytes * 10**6 // 3), (f"{{}}]{end}", 1)]


def front(*parts):
    return {"a.md": [("---\n", 1), *parts, ("\n---\n# A\n", 1)]}


def workbook(cells):
    """Return an XLSX file with a number in each of `cells`."""
    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    rows = "".join(f'<row r="{r}"><c r="{c}{r}"><v>1</v></c></row>' for c, r in cells)
    parts = {
        "_rels/.rels": f'<Relationships><Relationship Id="r" Type="{office}/officeDocument"'
        ' Target="xl/workbook.xml"/></Relationships>',
        "xl/workbook.xml": f'<workbook xmlns:r="{office}"><sheets>'
        '<sheet name="A" sheetId="1" r:id="r"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": f'<Relationships><Relationship Id="r"'
        f' Type="{office}/worksheet" Target="worksheets/a.xml"/></Relationships>',
        "xl/worksheets/a.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
    }
    return archive({name: [text.encode()] for name, text in parts.items()})


def archive(parts):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, True, 1) as packed:
        for name, pieces in parts.items():
            with packed.open(name, "w") as part:
                part.writelines(pieces)
    return content.getvalue()


def stored_cases():
    yield Case("huge document", "status", {"a.md": HUGE}, "over 2 MB")
    yield Case("huge document, checked", "check", {"a.md": HUGE}, "over 2 MB")
    yield Case("huge document, inspected", "inspect .", {"a.md": HUGE}, "over 2 MB")
    yield Case("long frontmatter", "check", front(("a: b\n", 300_000)), "64,000")
    yield Case("deep frontmatter", "check", front(("a: ", 1), *deep(30_000)), "32 levels")
    yield Case("deep block frontmatter", "status", front(("a:\n", 1), ("- ", 30_000)), "32 levels")
    yield Case("alias bomb", "status", front((BOMB, 1)), "alias")
    toml = {"a.md": [("+++\na = ", 1), *deep(30_000), ("\n+++\n", 1)]}
    yield Case("deep TOML", "status", toml, "32 levels")
    for mark in (">", "[", "- ", "[[a]]", "# a\n"):
        page = {"a.md": [(mark, 1_900_000 // len(mark))]}
        yield Case(f"document of {mark!r}", "build --no-embed", page, "1 ")
    yield Case("huge settings", "status", {"knowledge.json": HUGE}, "1 MB")
    yield Case("deep settings", "status", {"knowledge.json": deep()}, "too deeply")
    yield Case("huge ignore file", "status", {".gitignore": HUGE, "a.md": "# A"}, "over 10 MB")
    yield Case("huge schema", "check -s s.json", NOTES | {"s.json": HUGE}, "over 2 MB")
    yield Case("deep schema", "check -s s.json", NOTES | {"s.json": deep()}, "32 levels")
    yield Case("alias bomb as a schema", "check -s s.yaml", NOTES | {"s.yaml": BOMB}, "alias")
    yield Case("huge sidecar", "check", SIDECARS | {"notes/a.json": HUGE}, "over 2 MB")
    yield Case("deep sidecar", "check", SIDECARS | {"notes/a.json": deep()}, "32 levels")
    yield Case("huge item", "item update notes/a x=1", NOTES | {"notes/a.md": HUGE}, "over 2 MB")
    yield Case("huge source file", "code index", {"a.py": HUGE}, "over 1 MB")
    yield Case("huge cited file", "remember It. --evidence a.py", {"a.py": HUGE}, "dded")
    yield Case("huge skill", "skill list", {SKILL: HUGE}, "MB")
    yield Case("huge host file", "connect claude-code", {".mcp.json": HUGE}, "Left untouched")
    yield Case("deep host file", "connect claude-code", {".mcp.json": deep()}, "nested|deep")
    for name, path, size in (("event", EVENTS, 190), ("snapshot", SNAPSHOT, 900)):
        yield Case(f"huge {name} file", "status", {path: HUGE}, "over [0-9,]+ MB")
        yield Case(f"huge {name} file, mended", "doctor --fix", {path: HUGE}, "over [0-9,]+ MB")
        yield Case(f"long {name} line", "status", {path: [("x", size * 10**6)]}, "4,000,000")
        yield Case(f"deep {name} line", "status", {path: deep()}, "not a valid record")
        yield Case(f"blank {name} lines", "status", {path: [("\n", 190 * 10**6)]}, "lines")
        yield Case(f"broken {name} lines", "status", {path: [("x\n", 95 * 10**6)]}, "lines")


def given_cases():
    for command in ("memory import", "graph import", "graph batch"):
        yield Case(f"{command}, huge file", f"{command} a", {"a": HUGE}, "over 100 MB")
        yield Case(f"{command}, huge stdin", f"{command} -", {"-": HUGE}, "over 100 MB")
        yield Case(f"{command}, deep", f"{command} a", {"a": deep()}, "recursion|deep")
        yield Case(f"{command}, wide", f"{command} a", {"a": wide(90, '{"a":', "}")}, "over")
    lines = {"a": [('{"text":"x"}\n', 7 * 10**6)]}
    yield Case("memory import, long line", "memory import a", {"a": [("x", 9 * 10**7)]}, "4,000")
    yield Case("memory import, many lines", "memory import a", lines, "250,000 lines")
    for command in ("remember", "ingest text", "item add notes/b --body"):
        yield Case(f"{command}, huge stdin", f"{command} -", NOTES | {"-": HUGE}, "over . MB")
    yield Case("long statement", f"remember {'x' * 100_000}", {}, "20,000")
    yield Case("deep value", f"item add notes/b x={'{a:[' * 3000}{']}' * 3000}", NOTES, "YAML")
    for command in ("search", "context", "feedback search"):
        yield Case(f"{command}, long query", f"{command} {'x,' * 50_000}", {}, "10,000")
    endless = "WITH\tc(x)\tAS(VALUES(1)UNION\tALL\tSELECT\tx+1\tFROM\tc)SELECT"
    yield Case("sql, many rows", f"sql {endless}\tx\tFROM\tc", {}, "100,000")
    yield Case("sql, huge value", "sql SELECT\tzeroblob(2e9)", {}, "10 MB")
    sort = f"sql --timeout 1 {endless}\tx,zeroblob(9e6)||x\tFROM\tc\tORDER\tBY-x"
    yield Case("sql, huge sort", sort, {}, "memory|1 seconds")
    yield Case("hook, huge", "hook claude-code", {"-": HUGE}, r"\{\}")
    yield Case("hook, deep", "hook claude-code", {"-": deep()}, r"\{\}")
    yield Case("hook, wide", "hook claude-code", {"-": wide(19, '{"a":', "}")}, r"\{\}")
    yield Case("MCP on stdio, huge line", "serve", {"-": [("x", 15 * 10**8)]}, "over")
    yield Case("huge backup", "restore --yes a", {"a": HUGE}, "backup")


def sheet_cases():
    header = "date,metric,value"
    for source in ("posthog", "typeform"):
        yield Case(f"{source}, huge file", f"ingest {source} --file a", {"a": HUGE}, "200 MB")
    read = "ingest posthog --file a"
    yield Case("CSV, many columns", read, {"a": [(header, 1), (",", 10**7)]}, "columns")
    long_row = [(f"{header}\n1", 1), (",", 19 * 10**7)]
    yield Case("CSV, a row of many cells", read, {"a": long_row}, "cells")
    rows = [(header, 1), (",x", 1900), ("\n1", 10**6)]
    yield Case("CSV, many short rows", read, {"a": rows}, "cells")
    yield Case("CSV, many rows", read, {"a": [(header, 1), ("\n1", 9 * 10**7)]}, "lines")
    yield Case("CSV, blank rows", read, {"a": [(header, 1), ("\n", 19 * 10**7)]}, "lines")
    yield Case("CSV, open quote", read, {"a": [(f'{header}\n"', 1), ("x", 19 * 10**7)]}, "line 2")
    bomb = archive({"xl/a.xml": [bytes(10**6)] * 300})
    yield Case("XLSX, compressed", read, {"a": bomb}, "200 MB")
    yield Case("XLSX, far cell", read, {"a": workbook([("A", 1), ("BZ", 2**20)])}, "cells")
    read = "ingest typeform --file a"
    yield Case("saved responses, deep", read, {"a": deep()}, "nested")
    yield Case("saved responses, wide", read, {"a": wide(190)}, "values")


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("wb") as output:
        if isinstance(content, int):
            output.truncate(content)
        elif isinstance(content, list):
            for text, times in content:
                for done in range(0, times, 10**6):
                    output.write(text.encode() * min(10**6, times - done))
        else:
            output.write(content.encode() if isinstance(content, str) else content)


def start(arguments, folder, **streams):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS + 1))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    return subprocess.Popen([*CLI, *arguments], cwd=folder, preexec_fn=cap, **streams)


def verdict(name, child, said, expected):
    """Wait for `child`, print its row, and say whether it passed."""
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode, text = os.waitstatus_to_exitcode(status), said()
    found = re.search(f".*(?:{expected}).*", text) if len(text) < 100_000 else None
    passed = bool(found) and child.returncode in (0, 1, 2) and "Traceback" not in text
    shown = found[0] if passed else f"exit {child.returncode}: {text[-200:]!r}"
    print(
        f"{'ok' if passed else 'FAILED':6} {name:34} {usage.ru_utime + usage.ru_stime:5.1f} s"
        f" {usage.ru_maxrss / 1e3:4.0f} MB  {shown[:220]}",
        flush=True,
    )
    return passed


def run(case, scratch):
    folder = new_repository(scratch / "repository")
    write(scratch / "stdin", case.files.get("-", ""))
    for name in case.files.keys() - {"-"}:
        write(folder / name, case.files[name])
    with (scratch / "stdin").open() as stdin, (said := scratch / "said").open("w") as output:
        child = start(case.command.split(" "), folder, stdin=stdin, stdout=output, stderr=output)
    return verdict(case.name, child, lambda: said.read_text(errors="replace"), case.expected)


def post(port, path, body, headers):
    """Return the status of the reply. A server may answer and hang up while we still send."""
    client = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    kinds = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    with suppress(ConnectionError):
        client.request("POST", path, body, kinds | headers)
    return client.getresponse().status


def serving(scratch):
    """Send huge and deep bodies to one HTTP server of our own, on the loopback interface."""
    folder = new_repository(scratch / "repository")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    child = start(["serve", "--http", "--port", "0"], folder, **pipes)
    try:
        found = next(filter(None, map(re.compile(r"127\.0\.0\.1:(\d+)").search, child.stdout)))
        bodies = [
            (b"", {"Content-Length": str(HUGE)}),
            ((bytes(10**6) for _ in range(1500)), {}),
            (b"[" * 400_000 + b"]" * 400_000, {}),
        ]
        statuses = [post(int(found[1]), "/mcp", *each) for each in bodies]
    finally:
        child.terminate()
    return verdict(
        "HTTP bodies", child, lambda: f"{statuses} {child.stdout.read()}", "413, 413, 400"
    )


def main(wanted):
    results = []
    for case in (*stored_cases(), *given_cases(), *sheet_cases(), None):
        if not wanted or any(part in (case.name if case else "HTTP bodies") for part in wanted):
            with tempfile.TemporaryDirectory() as name:
                os.environ.update(HOME=name, HF_HUB_OFFLINE="1")
                results.append(run(case, Path(name)) if case else serving(Path(name)))
    print(f"{sum(results)} of {len(results)} passed")
    return not all(results)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
