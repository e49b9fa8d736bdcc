"""The recorded graph from the command line, and the `graph` tools through a real MCP client."""

import asyncio
import json
import os
import shlex
import sys

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from cdp_index.interfaces.mcp.tools import TOOL_SETS


def test_the_command_line_records_changes_and_shows(repo):
    def run(line, code=0, **options):
        done = repo.run(*shlex.split(line), **options)
        assert done.returncode == code, done.stderr
        return done.stdout + done.stderr

    lines = '{"type": "entity", "name": "Ledger", "entityType": "database"}'
    assert "Added 1 entity" in run("graph import -", input=lines)
    made = json.loads(run("graph create Billing --set tier=1 --set 'tags=[a, b]' --json"))
    edge = json.loads(run("graph relate Billing writes_to Ledger --json"))
    run("graph relate outage --member cause=Ledger --member affected=Billing")
    run("graph observe Billing Stores cents \x1b[2J")
    run(f"graph update {edge['id']} --set rate=2.5")
    run("graph update Billing --unset tier")

    shown = run(f"show {made['id']}")
    assert shown == run("graph get billing")
    for part in ("Stores cents", "Billing -writes_to-> Ledger", "cause: Ledger", '["a","b"]'):
        assert part in shown
    assert "tier" not in shown and "\x1b" not in shown
    assert "rate = 2.5" in run(f"graph get {edge['id'][:8]}")
    assert "Billing" in run("graph similar cents")
    assert "--yes" in run("graph delete Ledger", 1, input="")
    assert "removed 2 relationships" in run("graph delete Ledger --yes")
    assert "No entity or relationship" in run("graph get Ledger", 1)


def test_every_graph_tool_works_over_stdio(repo):
    called = set()

    async def work(client):
        async def call(tool, error=None, **arguments):
            called.add(tool)
            content = (await client.call_tool(tool, arguments)).structured_content
            assert content.get("error", {}).get("code") == error, content
            return content

        await call("create_entity", name="Billing", properties={"tier": 1, "old": True})
        await call(
            "batch",
            entities=[{"name": "Ledger"}, {"name": "Mailer"}],
            relationships=[{"source": "Billing", "type": "writes_to", "target": "Ledger"}],
        )
        members = [{"entity": "Ledger", "role": "cause"}, {"entity": "Mailer"}]
        outage = (await call("create_relationship", type="outage", members=members))["id"]
        await call("update_relationship", id=outage, properties={"year": 2024})
        assert (await call("get_relationship", id=outage))["properties"] == {"year": 2024}
        await call("update_entity", entity="Billing", properties={"old": None})
        await call("add_observations", entity="Billing", observations=["Stores cents.", "No."])
        await call("remove_observations", entity="Billing", observations=["No."])
        billing = await call("get_entity", entity="billing", history=True)
        assert (billing["properties"], len(billing["observations"])) == ({"tier": 1}, 1)

        nodes = await call("search_similar_nodes", query="cents")
        assert nodes["matches"][0]["entity"]["id"] == billing["id"]
        links = await call("search_similar_relationships", query="outage")
        assert links["matches"][0]["relationship"]["id"] == outage
        assert (await call("get_neighbors", entity="Billing", depth=2))["total"] == 2
        for shortest in (False, True):
            found = await call("find_paths", source="Billing", target="Mailer", shortest=shortest)
            assert [len(path["relationships"]) for path in found["paths"]] == [2]
        assert (await call("find_entities", filter="tier=1"))["total"] == 1
        assert (await call("find_relationships", filter=["year>2020"]))["total"] == 1

        await call("create_relationship", "not_found", type="a", source="Billing", target="None")
        await call("create_entity", "refused", name="Mine", visibility="private")
        await call("create_entity", "sensitive", name="ghp_" + "a1B2" * 9)
        await call("create_entity", "usage", name="Any", allow_sensitive=True)
        await call("delete_relationship", id=outage)
        assert len((await call("delete_entity", entity="Ledger"))["removed_relationships"]) == 1

    async def connect():
        arguments = ["-m", "cdp_index", "serve", "--tools", "graph"]
        server = StdioServerParameters(
            command=sys.executable, args=arguments, cwd=repo.path, env=dict(os.environ)
        )
        async with Client(stdio_client(server)) as client:
            await work(client)

    asyncio.run(connect())
    assert called == {tool.name for tool in TOOL_SETS["graph"]}
