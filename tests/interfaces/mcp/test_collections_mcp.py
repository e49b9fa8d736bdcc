import asyncio
import json

import pytest
from mcp import Client

import cdp_index
from cdp_index.interfaces.mcp.server import create_server
from cdp_index.interfaces.mcp.tools import reading_tools, select_tools


@pytest.fixture
def agent(repo):
    checks = [{"kind": "object_field_type", "field": "year", "type": "integer"}]
    repo.write("knowledge.json", json.dumps({"collections": {"notes": {"checks": checks}}}))
    repo.write("notes/dune.md", "---\nyear: 1965 # first\n---\nSpice\n")
    repo.write("notes/quokka.md", "---\nvisibility: private\nyear: quokka\n---\n[x](quokka2.md)")
    with cdp_index.open(repo.path, audience="internal") as kb:
        yield kb


def ask(kb, *calls):
    """Send the calls without waiting, and return each reply's content."""

    async def talk():
        async with Client(create_server(kb, select_tools(["collections"]))) as client:
            replies = await asyncio.gather(*(client.call_tool(*call) for call in calls))
        return [reply.structured_content for reply in replies]

    return asyncio.run(talk())


def update(selector, *changes):
    return "edit_item", {"action": "update", "selector": selector, "changes": changes}


def test_edits_sent_together_all_land_and_an_invalid_one_does_not(agent, repo):
    tags = (update("notes/dune", f"tags+=t{n}") for n in range(5))
    refused, *_ = ask(agent, update("notes/dune", "year=soon"), *tags)
    [listed] = ask(agent, ("items", {"selector": "notes", "filter": ["year=1965"]}))

    assert refused["error"]["code"] == "invalid_item"
    assert sorted(listed["items"][0]["attributes"]["tags"]) == [f"t{n}" for n in range(5)]
    assert "year: 1965 # first\n" in (repo.path / "notes/dune.md").read_text()


def test_no_tool_tells_of_a_private_document(agent):
    calls = [("items", {}), ("items", {"selector": "notes"}), ("check", {}), ("fix", {})]
    said = ask(agent, *calls, ("inspect", {}), ("inspect", {"target": "notes"}))
    named = ask(agent, ("items", {"selector": "notes/quokka"}), update("notes/quokka", "year=1"))

    assert [reply for reply in said if "error" in reply] == []
    assert "quokka" not in json.dumps(said)
    assert [reply["error"]["code"] for reply in named] == ["not_found"] * 2


def test_an_export_is_not_served_with_tools_that_read_files():
    with pytest.raises(cdp_index.UsageError, match="export"):
        reading_tools(["collections"])
