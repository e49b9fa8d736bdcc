import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import Client

import cdp_index
from cdp_index.interfaces.mcp.server import create_server
from cdp_index.interfaces.mcp.tools import select_tools


def test_a_task_keeps_what_a_checkpoint_leaves_out(kb):
    started = kb.work.start("Add a CSV export", next="Write the header", blocker="No sample")
    task = kb.work.checkpoint(done="The header", blocker="")

    assert (task.key, task.branch, task.goal) == (started.key, "main", "Add a CSV export")
    assert (task.done, task.next, task.blocker) == ("The header", "Write the header", None)
    assert kb.work.start("Add a CSV export").key == started.key
    assert kb.work.finish().status == "finished"
    assert kb.work.list().tasks == []
    assert [each.key for each in kb.work.list(everything=True).tasks] == [started.key]


def test_work_belongs_to_its_branch_until_it_is_resumed_elsewhere(repo, kb, tmp_path):
    repo.commit()
    kb.work.start("Add a CSV export")
    kb.work.handoff(next="Quote commas")
    with cdp_index.open(repo.worktree(tmp_path / "other").path) as other:
        assert other.work.list().tasks == []
        assert other.work.take() is None
        key = kb.work.park().key
        assert [task.status for task in other.work.list().tasks] == ["parked"]
        assert other.work.resume(key[:6].upper()).branch == "other"
    assert kb.work.list().tasks == []
    assert kb.work.take().next == "Quote commas"


def test_a_handoff_is_taken_once(kb):
    kb.work.start("Add a CSV export", done="The header")
    kb.work.handoff(next="Quote commas")
    with ThreadPoolExecutor(8) as pool:
        [taken] = filter(None, pool.map(lambda _: kb.work.take(), range(8)))

    assert (taken.goal, taken.done, taken.next) == (
        "Add a CSV export",
        "The header",
        "Quote commas",
    )


@pytest.mark.parametrize(
    ("act", "code"),
    [
        (lambda work: work.start(" "), "usage"),
        (lambda work: work.start("x" * 2001), "limit"),
        (lambda work: work.start("a\0b"), "bad_input"),
        (lambda work: work.start("Use postgres://app:s3cr3tPw9x@db/app"), "sensitive"),
        (lambda work: work.handoff(next="Use postgres://app:s3cr3tPw9x@db/app"), "sensitive"),
        (lambda work: work.handoff(), "usage"),
        (lambda work: work.checkpoint(done="Something"), "not_found"),
        (lambda work: work.resume(""), "not_found"),
        (lambda work: work.approve("abc"), "not_found"),
    ],
)
def test_bad_input_is_refused_and_stores_nothing(kb, act, code):
    with pytest.raises(cdp_index.CdpIndexError) as refusal:
        act(kb.work)

    assert refusal.value.code == code
    assert kb.work.list(everything=True) == cdp_index.TaskList("main", [], None)


def test_the_public_reads_no_work(repo):
    with cdp_index.open(repo.path, audience="public") as kb, pytest.raises(cdp_index.RefusedError):
        kb.work.list()


def test_a_backup_brings_tasks_back(kb, tmp_path):
    key = kb.work.start("Add a CSV export").key
    kb.backup(tmp_path / "backup")
    kb.work.finish()
    kb.restore(tmp_path / "backup")

    assert [task.key for task in kb.work.list().tasks] == [key]


def test_the_commands(repo):
    started = repo.run("work", "task", "start", "Add", "an", "export", "--next", "Header", "--json")
    key = json.loads(started.stdout)["key"]

    assert key in repo.run("work", "park").stderr
    assert "Header" in repo.run("work", "resume", key).stdout
    assert "Add an export" in repo.run("work", "handoff", "--blocker", "No sample").stdout
    assert "No sample" in repo.run("work", "task", "list").stdout


def test_the_tool_works_and_keeps_the_default_list_small(kb):
    async def talk():
        tools = select_tools(streams=("feedback", "analytics"))
        async with Client(create_server(kb, tools)) as client:
            await client.call_tool("work", {"action": "start", "goal": "Add an export"})
            await client.call_tool("work", {"action": "handoff", "next": "Header"})
            return await client.list_tools(), await client.call_tool("work", {"action": "take"})

    listing, taken = asyncio.run(talk())

    assert taken.structured_content["handoff"]["goal"] == "Add an export"
    assert {"why", "work", "feedback", "analytics"} <= {tool.name for tool in listing.tools}
    assert len(listing.model_dump_json(by_alias=True, exclude_none=True)) <= 6000


def test_a_handoff_moves_its_own_task_on_and_no_other(kb):
    kb.work.start("Add a CSV export", next="Write the header")
    kb.work.handoff(next="Quote commas")
    kb.work.handoff("Review the import", next="Read the parser")

    assert [task.next for task in kb.work.list().tasks] == ["Quote commas"]
