"""The Worker as an MCP server: revisions, tokens and limits."""

import asyncio

import httpx2
import pytest
from hosting import NO_REUSE, SECRETS, answers, deploy, post
from mcp import Client
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS
from serving import BEARER, HELLO, TOKEN, call, found, over_http, request, write_zebras

from cdp_index.interfaces.mcp.replies import DATA_MARK, MAX_REPLY_BYTES
from cdp_index.interfaces.mcp.server import create_server
from cdp_index.interfaces.mcp.tools import reading_tools

SEARCH = request("tools/call", {"name": "search", "arguments": {"query": "zebra"}})


@pytest.fixture
def url(d1, repo, kb):
    write_zebras(repo)
    return deploy(d1, repo, kb, SECRETS | {"ALLOWED_ORIGINS": "https://app.example"}) + "/mcp"


def test_each_revision_lists_the_local_tools_and_calls_them(url, kb):
    async def use(transport, mode="auto"):
        async with Client(transport, mode=mode) as client:
            reply = await client.call_tool("search", {"query": "zebra"})
            return client.protocol_version, (await client.list_tools()).tools, reply

    _, local, _ = asyncio.run(use(create_server(kb, reading_tools())))
    for mode, versions in (
        ("auto", MODERN_PROTOCOL_VERSIONS),
        ("legacy", HANDSHAKE_PROTOCOL_VERSIONS),
    ):
        version, tools, reply = asyncio.run(use(over_http(url), mode))
        assert version == versions[-1]
        assert tools == [each for each in local if each.name not in ("context", "why")]
        assert DATA_MARK in reply.content[0].text
    for version in HANDSHAKE_PROTOCOL_VERSIONS:
        hello = post(url, request("initialize", HELLO | {"protocolVersion": version}))
        assert hello.json()["result"]["protocolVersion"] == version
        assert "open.md" in post(url, SEARCH, {"MCP-Protocol-Version": version}).text


def test_the_token_chooses_the_audience_and_bad_requests_are_refused(url):
    assert found(over_http(url)) == ["open.md"]
    assert found(over_http(url, BEARER)) == ["open.md", "team.md"]
    for wrong in (f"Bearer {TOKEN}x", "Bearer", f"Basic {TOKEN}", TOKEN):
        assert post(url, SEARCH, {"Authorization": wrong}).status_code == 401
    assert post(f"{url}?token={TOKEN}", SEARCH).status_code == 401
    for origin, status in (
        ("https://other.example", 403),
        ("null", 403),
        ("https://app.example", 200),
    ):
        assert post(url, SEARCH, {"Origin": origin}).status_code == status
    assert post(url, iter([b" " * 300_000])).status_code == 413
    assert post(url, SEARCH, {"Content-Type": "text/plain"}).status_code == 415
    assert httpx2.get(url, trust_env=False).status_code == 405
    for body, code in (
        ("{", -32700),
        ("[]", -32600),
        ("null", -32600),
        (request("toString"), -32601),
    ):
        assert post(url, body).json()["error"]["code"] == code
    unknown = post(url, SEARCH, {"MCP-Protocol-Version": "2099-01-01"})
    assert unknown.json()["error"]["code"] == -32022


@pytest.mark.parametrize("variables", [{}, {"CDP_INDEX_TOKEN": "short"}])
def test_no_token_fits_a_missing_or_weak_secret(d1, repo, kb, variables):
    url = deploy(d1, repo, kb, variables, audiences=()) + "/mcp"
    for given in ("Bearer", "Bearer short", "Bearer undefined"):
        assert post(url, SEARCH, {"Authorization": given}).status_code == 401
    assert "publish d1" in call(over_http(url), "search", query="zebra")["error"]["hint"]


def test_swapped_bindings_serve_nothing(url, d1, repo):
    d1.ids |= {"public": d1.ids["internal"], "internal": d1.ids["public"]}
    url = d1.run_worker(repo.path.parent / "worker/src/index.js", SECRETS)
    assert call(over_http(f"{url}/mcp"), "search", query="zebra")["error"]["code"] == "refused"


def test_what_needs_the_local_server_says_so_and_replies_are_bounded(url, repo, kb):
    for n in range(50):
        repo.write(f"{n}.md", f"# Okapi {n}\n\n{'An okapi é. ' * 120}\n")
    kb.publish.d1("internal")
    calls = [
        ("search", {"query": "okapi", "limit": 50}),
        ("search", {"query": "okapi", "mode": "semantic"}),
        ("search", {"query": "okapi", "filter": "year>1"}),
        ("feedback", {"action": "themes"}),
    ]
    large, *refused = answers(over_http(url, BEARER), calls)
    assert large["truncated"]
    assert len(str(large)) < MAX_REPLY_BYTES * 1.1
    assert all("hosted copy" in each["error"]["message"] for each in refused)


def test_fifty_clients_at_once_each_get_their_own_audience(url):
    async def use(headers):
        async with Client(over_http(url, headers | NO_REUSE)) as client:
            replies = [await client.call_tool("search", {"query": "zebra"}) for _ in range(2)]
            return [len(each.structured_content["hits"]) for each in replies]

    async def crowd():
        return await asyncio.gather(*(use(each) for each in [{}, BEARER] * 25))

    assert asyncio.run(crowd()) == [[1, 1], [2, 2]] * 25
