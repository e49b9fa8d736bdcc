"""A sparse checkout says which records it lacks, and its remedy works."""

import pytest
from hooked import context
from talking import call_tools

import cdp_index
from cdp_index.interfaces.mcp.tools import select_tools

REMEDY = "git sparse-checkout add .knowledge libs/api/data"


@pytest.fixture(params=["--no-sparse-index", "--sparse-index"])
def sparse(repo, request):
    repo.write("apps/web/README.md", "# Web\n")
    repo.write("libs/api/knowledge.json", "{}")
    repo.write("fixtures/rows.ndjson", "{}\n")
    for folder in ("", "libs/api"):
        with cdp_index.open(repo.path / folder) as kb:
            kb.memory.remember(f"Never log card numbers in /{folder}.", type="constraint")
    repo.commit()
    repo.git("sparse-checkout", "set", request.param, "apps/web")
    return repo


@pytest.mark.parametrize(
    "command", ["memory list", "search card", "status", "--json memory list", "remember A --key q"]
)
def test_commands_say_it_once(sparse, command):
    done = sparse.run(*command.split())
    assert (done.returncode, (done.stdout + done.stderr).count(REMEDY)) == (0, 1)


def test_a_write_warns_until_the_remedy_is_followed(sparse):
    with cdp_index.open(sparse.path) as kb:
        assert REMEDY in kb.memory.remember("Jobs are in Redis.", key="queue").warnings[0]
        sparse.git(*REMEDY.split()[1:])
        assert not kb.memory.remember("Jobs are in Postgres.", key="queue").warnings
        assert len(kb.memory.list()) == 3


def test_the_public_is_not_told_the_folders(sparse):
    said = sparse.run("search", "card", "--audience", "public").stderr
    assert "sparse checkout" in said
    assert "libs/api" not in said


def test_doctor_finds_fault(sparse):
    with cdp_index.open(sparse.path) as kb:
        assert [REMEDY in each.hint for each in kb.doctor().findings if not each.ok] == [True]


def test_a_pack_says_it_even_when_it_has_nothing_else(sparse):
    with cdp_index.open(sparse.path) as kb:
        assert REMEDY in kb.context("log card numbers").text


def test_tools_say_it(sparse):
    with cdp_index.open(sparse.path) as kb:
        calls = ("search", {"query": "card"}), ("remember", {"text": "Redis.", "key": "queue"})
        replies = call_tools(kb, select_tools(), *calls)
    assert [REMEDY in reply.content[0].text for reply in replies] == [True, True]


def test_a_session_is_told_at_its_start(sparse):
    assert REMEDY in context(sparse, "SessionStart")
