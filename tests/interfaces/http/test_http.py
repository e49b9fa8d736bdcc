import asyncio
import json
import os
import shutil
import signal
import socket
import subprocess
import sys

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from serving import (
    BEARER,
    HELLO,
    PUBLIC,
    TOKEN,
    call,
    found,
    over_http,
    over_websocket,
    request,
    serving,
    write_zebras,
)
from websockets.sync.client import connect

import cdp_index
from cdp_index.interfaces.http.app import MAX_MESSAGE_BYTES
from cdp_index.interfaces.http.listening import host_names
from cdp_index.interfaces.mcp.tools import reading_tools

SERVE = ["-m", "cdp_index", "serve"]
INITIALIZE, LIST = request("initialize", HELLO), request("tools/list")


@pytest.fixture
def team(repo):
    write_zebras(repo)
    with cdp_index.open(repo.path, audience="internal") as kb:
        yield kb


@pytest.fixture
def url(team):
    with serving(team, allowed=["KB.example.com", "proxy.example.com:8443"]) as url:
        yield url


def post(url, headers=None, content=INITIALIZE):
    headers = {"Content-Type": "application/json", "Accept": "application/json"} | (headers or {})
    return httpx2.post(url, headers=headers, content=content, trust_env=False, verify=False)


def session(url, headers=None):
    return {"Mcp-Session-Id": post(url, headers).headers["Mcp-Session-Id"]}


def test_a_session_is_no_substitute_for_the_token(url):
    ours = session(url, BEARER)
    assert "remember" in post(url, ours | BEARER, LIST).text
    assert post(url, ours, LIST).status_code == 404


def test_the_token_decides_what_is_read_and_whether_anything_is_written(url, team):
    assert found(over_http(url)) == ["open.md"]
    assert found(over_http(url, BEARER)) == ["open.md", "team.md"]
    tools = post(url, session(url), LIST).json()["result"]["tools"]
    assert {tool["annotations"]["readOnlyHint"] for tool in tools} == {True}

    refused = call(over_http(url), "remember", text="Deploys run on Mondays.")
    assert "token" in refused["error"]["message"]
    wrote = call(over_http(url, BEARER), "remember", text="Deploys run on Fridays.")
    assert [atom.id for atom in team.memory.list()] == [wrote["id"]]


def test_a_wrong_token_is_refused_and_not_downgraded(url):
    for header in (f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", "Bearer", f"Basic {TOKEN}", TOKEN):
        reply = post(url, {"Authorization": header})
        assert reply.status_code == 401
        assert reply.headers["WWW-Authenticate"].startswith("Bearer")
        assert TOKEN[:-1] not in reply.text
    assert post(url, {"Authorization": "Bearer é".encode()}).status_code == 401
    assert post(f"{url}?access_token={TOKEN}").status_code == 401
    assert post(url, {"Authorization": f"bearer {TOKEN}"}).status_code == 200


def test_a_server_with_no_token_accepts_none(team):
    with serving(team, token=None) as url:
        assert found(over_http(url)) == ["open.md"]
        for header in ("Bearer", "Bearer None"):
            assert post(url, {"Authorization": header}).status_code == 401


def test_a_foreign_host_or_origin_is_refused_even_with_the_token(url):
    for name, value, status in [
        ("Host", "other.example.com", 421),
        ("Host", "localhost.example.com", 421),
        ("Host", "proxy.example.com:9000", 421),
        ("Host", "proxy.example.com:8443", 200),
        ("Host", "kb.example.com", 200),
        ("Host", "kb.example.com:8080", 200),
        ("Origin", "https://other.example.com", 403),
        ("Origin", "null", 403),
        ("Origin", "https://kb.example.com", 200),
        ("Origin", "http://localhost:6274", 200),
    ]:
        assert post(url, BEARER | {name: value}).status_code == status, value


def test_binding_every_address_allows_no_more_names():
    assert host_names("0.0.0.0", []) == host_names("::", []) == ["localhost", "127.0.0.1", "[::1]"]


def test_bad_bodies_are_refused(url):
    assert post(url, content=b" " * (MAX_MESSAGE_BYTES + 1)).status_code == 413
    assert post(url, content=iter([b" " * MAX_MESSAGE_BYTES, b" "])).status_code == 413
    for body in (b"", b"{", b"\xff", b"[]", b"[" * 100_000):
        assert post(url, content=body).status_code == 400


def test_hidden_rows_do_not_move_an_anonymous_score(url, repo):
    for number in range(5):
        repo.write(f"other{number}.md", f"{PUBLIC}# Horse {number}\n\nA horse.\n")
    before = call(over_http(url), "search", query="zebra stripes")
    for number in range(20):
        repo.write(f"hidden{number}.md", f"# Zebra {number}\n\nzebra zebra stripes\n")
    assert call(over_http(url), "search", query="zebra stripes") == before


def test_the_projection_follows_the_repository(url, repo, kb):
    assert found(over_http(url)) == ["open.md"]
    repo.write("team.md", f"{PUBLIC}zebra\n")
    assert found(over_http(url)) == ["open.md", "team.md"]
    repo.write("open.md", "zebra\n")
    # Another reader does the catching up.
    kb.search("zebra")
    assert found(over_http(url)) == ["team.md"]
    shutil.rmtree(repo.path / ".cdp-index")
    (repo.path / "team.md").unlink()
    assert found(over_http(url)) == []


def test_an_anonymous_caller_is_not_told_of_settings_or_hidden_projects(url, repo):
    repo.write("projects/merger/knowledge.json", "{}")
    assert "merger" not in str(call(over_http(url), "search", query="zebra", project="merge"))
    repo.write("knowledge.json", '{"takeover": 1}')
    assert "takeover" in call(over_http(url, BEARER), "search", query="zebra")["error"]["message"]
    error = call(over_http(url), "search", query="zebra")["error"]
    assert error["message"] == "The public records cannot be read now."


def test_an_export_is_served_to_both_audiences_and_followed(team, repo, tmp_path):
    file = team.export(tmp_path / "kb.sqlite", "internal").path
    with cdp_index.open_database(file) as kb, serving(kb, reading_tools()) as url:
        assert found(over_http(url)) == ["open.md"]
        assert found(over_http(url, BEARER)) == ["open.md", "team.md"]
        repo.write("new.md", f"{PUBLIC}zebra\n")
        team.export(file, "public")
        assert found(over_http(url)) == found(over_http(url, BEARER)) == ["new.md", "open.md"]


def test_fifty_clients_at_once_get_no_error(url, team):
    async def converse(number):
        transport = over_websocket if number % 5 == 0 else over_http
        mode = "legacy" if number % 3 == 0 else "auto"
        async with Client(transport(url, BEARER if number % 2 else None), mode=mode) as client:
            replies = [await client.call_tool("search", {"query": "stripes Fridays"})]
            if number % 2:
                fact = {"text": f"Queue {number} exists.", "key": f"q{number}"}
                replies.append(await client.call_tool("remember", fact | {"visibility": "public"}))
            replies.append(await client.call_tool("show", {"reference": "team.md"}))
            return [reply.structured_content.get("error", {}).get("code") for reply in replies]

    async def crowd():
        return await asyncio.gather(*map(converse, range(50)))

    assert asyncio.run(crowd()) == [[None, "not_found"], [None, None, None]] * 25
    assert len(team.memory.list(limit=100)) == 25


def test_stdio_gives_the_public_the_same_projection(repo, kb):
    atom = kb.memory.remember("Zebras are striped.", reasoning="hearsay", visibility="public")
    arguments = [*SERVE, "--audience", "public"]
    server = StdioServerParameters(
        command=sys.executable, args=arguments, cwd=repo.path, env=dict(os.environ)
    )
    shown = str(call(server, "show", reference=atom.id))
    assert "striped" in shown
    assert "hearsay" not in shown
    assert "tester" not in shown


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send SIGTERM")
def test_the_command_serves_until_it_is_stopped_and_never_prints_the_token(repo, monkeypatch):
    write_zebras(repo)
    # It would be warned of.
    (repo.path / "mine.md").unlink()
    monkeypatch.setenv("CDP_INDEX_TOKEN", f"{TOKEN}\n")
    command = [sys.executable, *SERVE, "--http", "--port", "0", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

    with subprocess.Popen(command, cwd=repo.path, **pipes) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            assert url.startswith("http://127.0.0.1:")
            assert found(over_http(url, BEARER)) == ["open.md", "team.md"]
            assert post(f"{url}?token={TOKEN}").status_code == 401
            events = session(url) | {"Accept": "text/event-stream"}
            with (
                connect(url.replace("http", "ws", 1), proxy=None),
                httpx2.stream("GET", url, headers=events, trust_env=False) as stream,
            ):
                assert stream.status_code == 200
                server.send_signal(signal.SIGTERM)
                assert server.communicate(timeout=60) == ("", "")
        finally:
            server.kill()
    assert server.returncode == 0


def test_a_busy_port_is_a_clear_error(repo):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = repo.run("serve", "--http", "--port", str(port), timeout=60)
    assert done.returncode == 1
    assert f"Port {port} of 127.0.0.1 is in use" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "token", "message"),
    [
        ([], "", "go with --http"),
        (["--http"], "hunter2", "16 or more"),
        (["--http", "--audience", "private"], "", "Nothing private"),
        (["--http", "--allowed-host", "*"], "", "not a host name"),
    ],
)
def test_wrong_usage_is_explained(repo, monkeypatch, arguments, token, message):
    monkeypatch.setenv("CDP_INDEX_TOKEN", token)
    done = repo.run("serve", "--port", "0", *arguments, timeout=60)
    assert done.returncode == 2
    assert message in done.stderr
    assert "hunter2" not in done.stderr
