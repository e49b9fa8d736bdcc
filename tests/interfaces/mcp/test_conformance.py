"""The protocol's own test programs, at the versions in tests/node/package.json."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from serving import serving, write_zebras

import cdp_index
from cdp_index.interfaces.mcp.tools import select_tools

PROGRAMS = Path(__file__).parents[2] / "node" / "node_modules" / ".bin"
# The other scenarios need fixture tools, or features that are optional.
SCENARIOS = (
    "server-initialize",
    "ping",
    "tools-list",
    "resources-list",
    "prompts-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
)


def run(name, *arguments, cwd):
    program = shutil.which(name, path=PROGRAMS)
    if not (program and shutil.which("node")):
        pytest.skip(f"{name} needs Node and `make node-tools`")
    done = subprocess.run(
        [program, *arguments], cwd=cwd, capture_output=True, encoding="utf-8", timeout=120
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def url(repo):
    write_zebras(repo)
    with cdp_index.open(repo.path, audience="internal") as kb, serving(kb) as url:
        yield url


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_conformance(url, tmp_path, scenario):
    arguments = ("server", "--url", url, "--scenario", scenario, "--output-dir", "results")
    run("conformance", *arguments, cwd=tmp_path)
    (results,) = tmp_path.glob("results/**/checks.json")
    checks = json.loads(results.read_text())
    assert {check["status"] for check in checks} - {"INFO"} == {"SUCCESS"}, checks


def test_the_inspector_calls_a_tool_over_http(url, tmp_path):
    call = ("--method", "tools/call", "--tool-name", "search", "--tool-arg", "query=zebra")
    reply = json.loads(
        run("mcp-inspector", "--cli", url, "--transport", "http", *call, cwd=tmp_path)
    )
    assert [hit["path"] for hit in reply["structuredContent"]["hits"]] == ["open.md"]


def test_the_inspector_lists_the_tools_over_stdio(repo):
    server = (sys.executable, "-m", "cdp_index", "serve")
    reply = json.loads(
        run("mcp-inspector", "--cli", *server, "--method", "tools/list", cwd=repo.path)
    )
    reads = {tool["name"]: tool["annotations"]["readOnlyHint"] for tool in reply["tools"]}
    assert reads == {tool.name: not tool.writes for tool in select_tools()}
