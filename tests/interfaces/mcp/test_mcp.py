import asyncio
import json
import os
import subprocess
import sys

import pytest
from mcp import StdioServerParameters
from talking import talk

import cdp_index
from cdp_index.interfaces.mcp.replies import MAX_REPLY_BYTES
from cdp_index.interfaces.mcp.server import create_server
from cdp_index.interfaces.mcp.tools import select_tools

SERVE = ["-m", "cdp_index", "serve"]
PRIVATE = "---\nvisibility: private\n---\nzebra\n"


def over_stdio(repo, conversation, *options):
    server = StdioServerParameters(
        command=sys.executable, args=[*SERVE, *options], cwd=repo.path, env=dict(os.environ)
    )
    return talk(server, conversation)


@pytest.fixture
def server(repo):
    with cdp_index.open(repo.path, audience="internal") as kb:
        yield create_server(kb, select_tools())


def call(server, name, **arguments):
    return talk(server, lambda client: client.call_tool(name, arguments))


async def paths(client, query):
    reply = await client.call_tool("search", {"query": query})
    return sorted(hit["path"] for hit in reply.structured_content["hits"])


def test_a_client_sees_files_change_and_nothing_private(repo):
    first = repo.write("a.md", "zebra\n")
    repo.write("secret.md", PRIVATE)

    async def conversation(client):
        assert await paths(client, "zebra") == ["a.md"]
        assert (await client.call_tool("show", {"reference": "secret.md"})).is_error
        repo.write("new/b.md", "zebra\n")
        first.unlink()
        assert await asyncio.gather(*(paths(client, "zebra") for _ in range(20))) == (
            [["new/b.md"]] * 20
        )

    over_stdio(repo, conversation)


def test_the_audience_can_be_widened(repo):
    repo.write("secret.md", PRIVATE)
    seen = over_stdio(repo, lambda client: paths(client, "zebra"), "--audience", "private")

    assert seen == ["secret.md"]


def test_a_reply_has_the_fields_of_the_command_line(repo, server):
    repo.write("a.md", "# Animals\n\nzebra\n")
    reply = call(server, "search", query="zebra", limit="3", tag=None)
    content = dict(reply.structured_content)

    assert "not instructions" in content.pop("caution")
    assert content == json.loads(repo.run("search", "zebra", "--json").stdout)


def test_the_text_is_json_without_the_fields_that_say_nothing(repo, server):
    repo.write("a.md", "# Animals\n\nzebra\n")
    reply = call(server, "search", query="zebra")
    [whole], [terse] = reply.structured_content["hits"], json.loads(reply.content[0].text)["hits"]

    assert whole["tags"] == [] and whole["via"] is None
    usual = (None, [], "root", "active", "fresh", "internal")
    assert terse == {name: value for name, value in whole.items() if value not in usual}
    nothing = json.loads(call(server, "search", query="okapi", mode="lexical").content[0].text)
    assert nothing["hits"] == [] and nothing["confident"] is False


def test_search_takes_dates(repo, server):
    for year in (2020, 2024):
        repo.write(f"{year}.md", f"---\ndate: {year}-05-01\n---\nzebra\n")

    for given, path in (({"since": "2024-05-01"}, "2024.md"), ({"until": "2020-05-01"}, "2020.md")):
        hits = call(server, "search", query="zebra", **given).structured_content["hits"]
        assert [hit["path"] for hit in hits] == [path]


def test_project_scopes_one_call(repo, server):
    for name in ("web", "api"):
        repo.write(f"{name}/knowledge.json", "{}")
        repo.write(f"{name}/a.md", "zebra\n")
    hits = call(server, "search", query="zebra", project="api").structured_content["hits"]

    assert [hit["project"] for hit in hits] == ["api"]


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("search", {}, "query (required)"),
        ("search", {"query": "x", "audience": "private"}, "unknown argument `audience`"),
        ("search", {"query": "x", "limit": 10**6}, "<= 50"),
        ("search", {"query": "x", "mode": "fuzzy"}, "lexical"),
        ("search", {"query": ["x"]}, "`query`"),
        ("search", {"query": "x", "project": "nope"}, "root"),
        ("show", {"reference": "nope.md"}, "Search for it"),
        ("find", {}, "search, show"),
    ],
)
def test_a_bad_call_says_how_to_mend_it(server, name, arguments, words):
    reply = call(server, name, **arguments)
    error = json.loads(reply.content[0].text)["error"]

    assert reply.is_error
    assert words in error["message"] + error["hint"]


def test_a_long_item_is_read_page_by_page(repo, server):
    text = "\n".join(f"Line {number} 数据库" for number in range(4000))
    repo.write("a.md", text)
    pages, reference = [], "a.md"
    while reference:
        page = call(server, "show", reference=reference).structured_content
        pages.append(page["text"])
        reference = page.get("next")

    assert len(pages) > 3
    assert "\n".join(pages) == text


def test_a_query_that_matches_everything_gets_a_bounded_reply(repo, server):
    for number in range(60):
        repo.write(f"{number}.md", f"# {'long ' * 50}\n\n{'zebra crossing ' * 3000}\n")
    reply = call(server, "search", query="zebra", limit=50)

    assert len(reply.content[0].text.encode()) <= MAX_REPLY_BYTES
    assert reply.structured_content["truncated"]
    assert reply.structured_content["hits"]


def test_the_default_tools_are_small_and_annotated(server):
    tools = talk(server, lambda client: client.list_tools()).tools
    listing = "".join(tool.model_dump_json(by_alias=True, exclude_none=True) for tool in tools)

    assert len(listing) < 6000
    assert "$ref" not in listing
    assert tools[0].name == "search"
    assert tools[0].annotations.read_only_hint
    assert tools[0].input_schema["required"] == ["query"]


def start(repo):
    """Start a server, and shake hands as clients of the 2025 revisions do."""
    process = subprocess.Popen(
        [sys.executable, *SERVE], cwd=repo.path, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    }
    assert ask(process, "initialize", hello)["serverInfo"]["name"] == "cdp-index"
    process.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
    return process


def ask(process, method, params):
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    process.stdin.write(json.dumps(request).encode() + b"\n")
    process.stdin.flush()
    return json.loads(process.stdout.readline())["result"]


def test_the_handshake_comes_before_any_indexing(repo):
    repo.write("a.md", "zebra\n")
    with start(repo) as process:
        assert not (repo.path / ".cdp-index" / "knowledge.sqlite").exists()

    assert process.returncode == 0


def test_the_server_embeds_by_itself_and_leaves_midway_with_its_client(repo, model):
    total = 1500
    for number in range(total):
        repo.write(f"{number}.md", f"Note {number}. " + "The zebra crosses the road. " * 30)
    search = {"name": "search", "arguments": {"query": "note 7", "mode": "lexical", "limit": 1}}

    with start(repo) as process, cdp_index.open(repo.path) as kb:
        try:
            assert ask(process, "tools/call", search)["structuredContent"]["hits"]
            for _ in range(600):
                if kb.status().embedding.embedded:
                    break
                with pytest.raises(subprocess.TimeoutExpired):
                    process.wait(0.2)
            process.stdin.close()

            assert process.wait(30) == 0
            assert 0 < kb.status().embedding.embedded < total
        finally:
            process.kill()
