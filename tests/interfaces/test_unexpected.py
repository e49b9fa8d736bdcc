"""A bug of ours is one line, stops no server's thread, and leaves `doctor --fix` working."""

import asyncio
import json
import threading
import time

import httpx2
import pytest
from mcp import Client
from serving import BEARER, serving

import cdp_index
from cdp_index.interfaces import background
from cdp_index.interfaces.cli.app import run
from cdp_index.interfaces.mcp.server import create_server
from cdp_index.interfaces.mcp.tools import reading_tools
from cdp_index.store.index.catch_up import CatchUp


@pytest.fixture
def bug(repo, monkeypatch):
    def crash(*_arguments, **_options):
        raise KeyError("first\nsecond")

    monkeypatch.chdir(repo.path)
    monkeypatch.setattr(cdp_index.KnowledgeBase, "search", crash)


def test_a_crash_is_one_line_and_says_where_to_report_it(bug, capsys):
    assert run(["search", "x"]) == 1
    error, hint = capsys.readouterr().err.splitlines()
    assert "failed unexpectedly: KeyError" in error
    assert "report it" in hint


def test_a_crash_is_a_json_error(bug, capsys):
    assert run(["search", "x", "--json"]) == 1
    said = capsys.readouterr()
    assert (json.loads(said.out)["error"]["code"], said.err) == ("unexpected", "")


def test_the_debug_variable_gives_the_traceback(bug, capsys, monkeypatch):
    monkeypatch.setenv("CDP_INDEX_DEBUG", "1")
    run(["search", "x"])
    assert "in crash" in capsys.readouterr().err


@pytest.mark.parametrize("audience", ["internal", "public"])
def test_a_tool_that_crashes_answers_with_an_error_that_only_the_team_reads(repo, bug, audience):
    async def ask(kb):
        async with Client(create_server(kb, reading_tools())) as client:
            return await client.call_tool("search", {"query": "x"})

    with cdp_index.open(repo.path, audience=audience) as kb:
        error = asyncio.run(ask(kb)).structured_content["error"]
    assert error["code"] == "unexpected"
    assert ("first" in error["message"]) == (audience == "internal")


def test_doctor_rebuilds_an_index_whose_catch_up_crashes(repo, kb, monkeypatch):
    repo.write("a.md", "# Zebra\n")
    kb.search("zebra")
    repo.write("b.md", "# Zebra too\n")
    real = CatchUp.run

    def run_unless_poisoned(self, *arguments):
        if kb._index.use(lambda db: db.execute("SELECT 1 FROM meta WHERE key = 'poison'").get):
            raise ValueError("poisoned")
        return real(self, *arguments)

    kb._index.use(lambda db: db.execute("INSERT INTO meta VALUES ('poison', '')").fetchall())
    monkeypatch.setattr(CatchUp, "run", run_unless_poisoned)

    assert not kb.doctor().ok
    assert kb.doctor(fix=True).findings[0].fixed
    assert len(kb.search("zebra").hits) == 2


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_thread_outlives_its_crashes_and_health_reports_them(kb, monkeypatch):
    monkeypatch.setattr(background, "FIRST_REST_SECONDS", 0.01)
    monkeypatch.setattr(background, "LONGEST_REST_SECONDS", 0.01)
    mended, working, reported = threading.Event(), threading.Event(), []

    def push(stop):
        if not mended.is_set():
            raise ValueError("odd record")
        working.set()
        stop.wait()

    threads = background.Background(kb, reported.append)
    worker = threads.run("push", push)
    with serving(kb, background=threads) as url, httpx2.Client(trust_env=False) as client:

        def health(headers=BEARER):
            return client.get(url.replace("/mcp", "/health"), headers=headers).json()

        wait_for(lambda: worker.crashes > 2)
        assert health()["status"] == "degraded"
        assert "odd record" in health()["threads"]["push"]["error"]
        assert health({}) == {"status": "ok"}
        assert len(reported) == 1

        monkeypatch.setattr(background, "RECOVERY_SECONDS", 0)
        wait_for(lambda before=worker.crashes: worker.crashes > before + 1)
        mended.set()
        wait_for(lambda: working.is_set() and health()["status"] == "ok")
    worker.finish()


def test_a_resting_thread_gets_a_last_turn(monkeypatch):
    monkeypatch.setattr(background, "FIRST_REST_SECONDS", 600)
    turns = []

    def push(stop):
        turns.append(stop.is_set())
        raise ValueError

    worker = background.Worker("push", push, None)
    wait_for(lambda: worker.crashes)
    worker.finish()
    assert turns == [False, True]
